"""Joins nodes of different trees that share samples (Perbet et al. 2014, section 2.2).

Two nodes can be joined if they were leaves at the same stage of growth. An inner node looks at the stage when it was
made, and a leaf at the last. Only leaves count their samples: a parent adds up its children's overlaps, which is exact
and takes less work at each level upward.

An overlap's strength is the share of the two nodes' samples that both hold (the Jaccard index). By the bare count,
no edge would lead into a small leaf, and searches would miss it.
"""

import numpy as np

from ..kernels import in_threads, kernel
from .machine import prefetch
from .trees import Trees

_AHEAD = 16
_BISECTIONS = 10


def leaves_of_samples(trees: Trees, threads: int | None) -> np.ndarray:
    """(n, trees) the leaf that holds each sample in each tree."""
    orders = trees.order.reshape(trees.roots, -1)
    held = np.empty(orders.shape[::-1], np.int32)

    def fill(tree: int) -> None:
        nodes = trees.of_tree(tree)
        leaves = nodes[trees.children[nodes] < 0].astype(np.int32)
        leaves = leaves[np.argsort(trees.starts[leaves])]
        held[orders[tree], tree] = np.repeat(leaves, trees.counts[leaves])

    in_threads(fill, range(trees.roots), threads)
    return held


def link(trees: Trees, parents: np.ndarray, held: np.ndarray, cap: int, threads: int | None) -> np.ndarray:
    """(nodes, cap) each node's neighbours, the strongest overlaps first, padded with -1."""
    neighbours = np.empty((len(parents), cap), np.int32)
    level_starts = np.searchsorted(trees.levels, np.arange(trees.levels[-1] + 2))
    # At most two lists of overlaps wait at each level.
    widest = np.where(trees.children < 0, len(parents), level_starts[trees.levels + 1])
    longest = np.minimum(trees.counts.astype(np.int64) * (trees.roots - 1), widest)
    room = 2 * np.maximum.reduceat(longest, level_starts[:-1]).sum() + 1

    def link_tree(tree: int) -> None:
        layout = trees.order, trees.starts, trees.counts, trees.children, parents, level_starts
        scratch = np.zeros(len(parents), np.int32), np.empty((3, room), np.uint32), np.empty((2, room), np.float32)
        _link(tree, *layout, held, *scratch, np.empty_like(level_starts), neighbours)

    in_threads(link_tree, range(trees.roots), threads)
    return neighbours


@kernel
def _link(
    tree: int,
    order: np.ndarray,
    starts: np.ndarray,
    counts: np.ndarray,
    children: np.ndarray,
    parents: np.ndarray,
    level_starts: np.ndarray,
    held: np.ndarray,
    tally: np.ndarray,
    stack: np.ndarray,
    measures: np.ndarray,
    bases: np.ndarray,
    neighbours: np.ndarray,
) -> None:
    """Visits the tree children first. `stack` holds the (other node, shared samples) lists that await their parent."""
    # The long loops have no branches, which would be guessed wrong half the time, and index without a sign.
    others, shared, chosen = stack[0], stack[1], stack[2]
    sizes, strengths = measures[0], measures[1]
    node, level, top, descending = tree, 0, np.uint64(0), True
    while True:
        if descending:
            bases[level] = base = top
            if children[node] >= 0:
                node, level = children[node], level + 1
                continue
            for at in range(starts[node], starts[node] + counts[node]):
                prefetch(held, order[min(at + _AHEAD, len(order) - 1)])
                sample = order[at]
                for step in range(1, held.shape[1]):
                    others[top] = other = np.uint32(held[sample, step - (step <= tree)])
                    seen = tally[other]
                    tally[other] = seen + 1
                    top += np.uint64(seen == 0)
        else:
            end, base, deeper = top, np.uint64(bases[level]), level_starts[level + 1]
            # Both children's lists, with each node of their level replaced by its parent.
            for entry in range(base, end):
                other = others[entry]
                others[entry] = other - (other - np.uint32(parents[other])) * np.uint32(other >= deeper)
            top = base
            for entry in range(base, end):
                others[top] = other = others[entry]
                seen = tally[other]
                tally[other] = seen + shared[entry]
                top += np.uint64(seen == 0)
        size = top - base
        for index in range(size):
            other = others[base + index]
            shared[base + index], tally[other], sizes[index] = tally[other], 0, counts[other]
        for index in range(size):
            both = np.float32(shared[base + index])
            strengths[index] = both / (np.float32(counts[node]) + sizes[index] - both)
        _keep_strongest(others, base, size, strengths, chosen, neighbours, node)
        if children[node] < 0:
            # The parent's turn lifts its lists by one level, but a leaf's reaches to any depth.
            _lift(others, base, top, parents, level_starts[level + 1], chosen)

        if level == 0:
            return
        descending = node == children[parents[node]]
        if descending:
            node += 1
        else:
            node, level = parents[node], level - 1


@kernel
def _keep_strongest(
    others: np.ndarray,
    base: np.uint64,
    size: np.uint64,
    strengths: np.ndarray,
    chosen: np.ndarray,
    neighbours: np.ndarray,
    node: int,
) -> None:
    """Fill the node's row from `others[base:][:size]`. Overwrites their `strengths[:size]`."""
    cap = neighbours.shape[1]
    # Bisect for a strength that few more than `cap` reach, and sort only those.
    floor, ceiling, above = np.float32(0), np.float32(1), np.int32(size)
    for _ in range(_BISECTIONS):
        if above <= cap + 2:
            break
        trial, reached = np.float32(0.5) * (floor + ceiling), np.int32(0)
        for index in range(size):
            reached = np.int32(reached + (strengths[index] >= trial))
        floor, ceiling, above = (trial, ceiling, reached) if reached >= cap else (floor, trial, above)
    kept = np.uint64(0)
    for index in range(size):
        chosen[kept] = index
        kept += np.uint64(strengths[index] >= floor)
    for slot in range(np.int64(kept), cap):
        neighbours[node, slot] = -1
    for index in range(np.int64(kept)):
        strength, slot = strengths[chosen[index]], min(cap - 1, index)
        if index < cap or strength > strengths[slot]:
            while slot > 0 and strengths[slot - 1] < strength:
                neighbours[node, slot], strengths[slot] = neighbours[node, slot - 1], strengths[slot - 1]
                slot -= 1
            neighbours[node, slot], strengths[slot] = others[base + chosen[index]], strength


@kernel
def _lift(
    others: np.ndarray, base: np.uint64, top: np.uint64, parents: np.ndarray, deeper: int, pending: np.ndarray
) -> None:
    """Replace each node of `others[base:top]` by its first ancestor with a number below `deeper`."""
    size = np.uint64(0)
    for entry in range(base, top):
        pending[size] = entry
        size += np.uint64(others[entry] >= deeper)
    while size:
        waiting, size = size, np.uint64(0)
        for entry in range(waiting):
            pending[size] = place = pending[entry]
            others[place] = parents[others[place]]
            size += np.uint64(others[place] >= deeper)
