"""Local linear models of the manifold (Perbet et al. 2014, section 3.2)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..kernels import kernel
from .graph import Graph
from .machine import draw

_PATIENCE = 400
"""Steps after which a walk that has found nothing new counts as shut in."""
_DIFFERENCE_STEP = 1e-2
"""In standard deviations. It is wide enough for costs in single precision, and for those with corners."""


@dataclass(frozen=True)
class Chart:
    """The map `mean + coordinates @ axes`."""

    mean: np.ndarray
    axes: np.ndarray
    """(d, D) orthonormal rows, the widest first."""
    spread: np.ndarray
    """(d,) the standard deviation along each."""

    @classmethod
    def fit(cls, rows: np.ndarray, dims: int) -> "Chart":
        """The PCA of (k, D) rows. It has fewer than `dims` axes if the rows span fewer."""
        precision = np.finfo(np.result_type(rows, np.float32)).eps
        mean = rows.mean(axis=0, dtype=np.float64)
        _, singular, axes = np.linalg.svd(rows - mean, full_matrices=False)
        spread = singular / np.sqrt(len(rows))
        kept = min(dims, np.count_nonzero(spread > 4 * precision * np.abs(rows).max(initial=0)))
        return cls(mean, axes[:kept], spread[:kept])

    def to_points(self, coordinates: np.ndarray) -> np.ndarray:
        """(..., d) -> (..., D)"""
        return self.mean + coordinates @ self.axes

    def to_coordinates(self, points: np.ndarray) -> np.ndarray:
        """(..., D) -> (..., d), of the nearest points on the chart."""
        return (points - self.mean) @ self.axes.T


def minimize_in_chart(
    cost: Callable[[np.ndarray], np.ndarray], chart: Chart, start: np.ndarray, reach: float
) -> tuple[np.ndarray, bool]:
    """The point of least cost within `reach` standard deviations, and whether it lies at the edge of that range."""
    from scipy.optimize import minimize

    dims = len(chart.spread)
    if not dims:
        return chart.mean, False
    steps = np.concatenate([np.zeros((1, dims)), np.eye(dims), -np.eye(dims)]) * _DIFFERENCE_STEP
    first = np.clip(chart.to_coordinates(start) / chart.spread, -reach, reach)
    # The optimiser's tolerances are absolute, so the cost is measured in what it changes by across the chart.
    probes = cost(chart.to_points((first + steps / _DIFFERENCE_STEP) * chart.spread))
    finite = probes[np.isfinite(probes)]
    if not np.isfinite(probes[0]) or not np.ptp(finite):
        return chart.to_points(first * chart.spread), False

    def value_and_slope(deviations: np.ndarray) -> tuple[float, np.ndarray]:
        costs = (cost(chart.to_points((deviations + steps) * chart.spread)) - probes[0]) / np.ptp(finite)
        # A point that is ruled out looks worse than the start, which turns the line search back.
        costs[~np.isfinite(costs)] = 1
        return costs[0], (costs[1 : dims + 1] - costs[dims + 1 :]) / (2 * _DIFFERENCE_STEP)

    bounds = [(-reach, reach)] * dims
    best = minimize(value_and_slope, first, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxfun": 100}).x
    return chart.to_points(best * chart.spread), bool(np.abs(best).max() >= reach)


def walk(graph: Graph, seeds: np.ndarray, size: int, min_samples: int, seed: int) -> np.ndarray:
    """Up to `size` distinct nodes around `seeds`, each with at least `min_samples` samples."""
    reached = np.empty(min(2 * size, len(graph.counts)), np.int32)
    layout = graph.counts, graph.parents, graph.neighbours
    state = np.uint64(seed * 0x9E3779B97F4A7C15 % 2**64)
    reached = reached[: _walk(*layout, seeds.astype(np.int32), min_samples, state, reached)]
    # Some edges jump to another fold of the manifold, so the walks go twice as far and the nearer half is kept.
    offsets = graph.means[reached] - graph.means[reached[0]]
    starts = offsets[: len(seeds)]
    distances = (starts**2).sum(axis=1) - 2 * offsets @ starts.T
    distances = distances.min(axis=1) + (offsets**2).sum(axis=1)
    distances[: len(seeds)] = -np.inf
    return reached[np.argsort(distances, kind="stable")[:size]]


@kernel
def _walk(
    counts: np.ndarray,
    parents: np.ndarray,
    neighbours: np.ndarray,
    seeds: np.ndarray,
    min_samples: int,
    state: np.uint64,
    reached: np.ndarray,
) -> int:
    """The seeds take turns. Each walk stops at the first new node, so that what they reach stays compact."""
    size = turn = idle = 0
    while size < len(reached) and idle < len(seeds):
        turn = turn % len(seeds)
        node, before = seeds[turn], size
        for _ in range(_PATIENCE):
            while counts[node] < min_samples and parents[node] >= 0:
                node = parents[node]
            repeats = 0
            for at in range(size):
                repeats += reached[at] == node
            if not repeats:
                reached[size], size, idle = node, size + 1, 0
                break
            degree = neighbours.shape[1]
            while degree and neighbours[node, degree - 1] < 0:
                degree -= 1
            if not degree:
                break
            state, pick = draw(state, degree)
            node = neighbours[node, pick]
        # Small nodes can form an island. The walk goes on from a coarser level.
        if size == before and parents[seeds[turn]] >= 0:
            seeds[turn], idle = parents[seeds[turn]], 0
        elif size == before:
            idle += 1
        turn += 1
    return size
