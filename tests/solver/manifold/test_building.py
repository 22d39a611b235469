import numpy as np
import pytest

from layfigure import InputError, ManifoldForest


def cloud(count, width=5, dtype=np.float32):
    return np.random.default_rng(count).normal(size=(count, width)).astype(dtype)


def members(forest):
    """(nodes, samples) whether each node holds each sample."""
    table = np.zeros((len(forest.counts), len(forest.sample_leaves)), bool)
    table[forest.sample_leaves, np.arange(table.shape[1])[:, None]] = True
    for node in reversed(range(forest.trees, len(table))):
        table[forest.graph.parents[node]] |= table[node]
    return table


def levels_and_trees(forest):
    levels, trees = np.zeros(len(forest.counts), int), np.arange(len(forest.counts))
    for node, parent in list(enumerate(forest.graph.parents))[forest.trees :]:
        levels[node], trees[node] = levels[parent] + 1, trees[parent]
    return levels, trees


@pytest.mark.parametrize(("count", "dtype"), [(500, np.float64), (20_000, np.float32)])
def test_nodes_hold_the_means_of_their_samples(count, dtype):
    samples, attached = cloud(count, 5, dtype), cloud(count, 2)
    forest = ManifoldForest(3, 6).fit(samples, attached)
    table = members(forest)
    levels, _ = levels_and_trees(forest)
    assert table[:3].all()
    assert levels.max() == 6
    assert np.all(np.diff(levels) >= 0)
    np.testing.assert_array_equal(forest.counts, table.sum(axis=1))
    np.testing.assert_allclose(forest.means, table @ samples / forest.counts[:, None], atol=1e-5)
    np.testing.assert_allclose(forest.attached, table @ attached / forest.counts[:, None], atol=1e-5)
    assert forest.means.dtype == dtype


def test_a_split_halves_the_extent_and_not_the_count():
    forest = ManifoldForest(8, 1).fit(np.array([[100], [101], [102], [103], [104.9], [105.1], [110]], np.float32))
    np.testing.assert_allclose(np.sort(forest.means[8:].reshape(8, 2)), [[102.18, 107.55]] * 8, rtol=1e-6)


def test_leaves_of_a_line_are_disjoint_intervals():
    positions = np.linspace(0, 1, 30_000, dtype=np.float32)
    forest = ManifoldForest(2, 9).fit(np.outer(positions, np.float32([1, -2, 3])))
    for leaves in forest.sample_leaves.T:
        assert np.count_nonzero(np.diff(leaves)) + 1 == len(set(leaves)) == 512
    assert not np.array_equal(*(np.flatnonzero(np.diff(leaves)) for leaves in forest.sample_leaves.T))


@pytest.mark.parametrize(("edges", "leaf_size"), [(5, 12), (300, 12), (24, 1)])
def test_edges_are_the_strongest_overlaps_at_each_stage(edges, leaf_size):
    forest = ManifoldForest(4, 8, leaf_size=leaf_size, edges=edges).fit(cloud(600))
    table = members(forest).astype(np.float32)
    shared = table @ table.T
    strengths = shared / (np.add.outer(forest.counts, forest.counts) - shared)
    levels, trees = levels_and_trees(forest)
    is_leaf = forest.graph.children < 0
    for node, row in enumerate(forest.graph.neighbours):
        stage = levels.max() if is_leaf[node] else levels[node]
        allowed = ((levels == stage) | is_leaf & (levels < stage)) & (trees != trees[node]) & (shared[node] > 0)
        kept = row[row >= 0]
        assert allowed[kept].all()
        assert len(set(kept)) == len(kept)
        np.testing.assert_allclose(strengths[node, kept], -np.sort(-strengths[node, allowed])[:edges], rtol=1e-5)


def test_one_seed_gives_one_forest_on_any_threads_and_from_a_mapped_file(tmp_path):
    samples = cloud(40_000)
    np.save(tmp_path / "samples.npy", samples)
    first = ManifoldForest(4, 10, seed=7).fit(samples, threads=1)
    for same in np.load(tmp_path / "samples.npy", mmap_mode="r"), np.asfortranarray(samples):
        for name, array in ManifoldForest(4, 10, seed=7).fit(same, threads=3).to_arrays().items():
            np.testing.assert_array_equal(array, first.to_arrays()[name])
    assert not np.array_equal(ManifoldForest(4, 10, seed=8).fit(samples).sample_leaves, first.sample_leaves)


@pytest.mark.parametrize(
    "samples",
    [
        cloud(1),
        cloud(7),
        np.ones((9000, 3), np.float32),
        np.repeat(cloud(3), [9000, 1, 2], axis=0),
        np.column_stack([cloud(50, 1), np.full(50, 3, np.float32)]),
        1e9 + 1e-3 * cloud(300, 3, np.float64),
        np.float32(1) + np.finfo(np.float32).eps * np.arange(9000, dtype=np.float32)[:, None] % 3e-7,
        [[1, 2], [3, 4], [5, 7]],
    ],
    ids=["one", "few", "identical", "duplicates", "constant column", "far away", "last digit", "list"],
)
def test_awkward_samples_each_end_in_a_leaf_of_their_own(samples):
    forest = ManifoldForest(3, 40).fit(samples)
    samples = np.asarray(samples)
    for leaves in forest.sample_leaves.T:
        np.testing.assert_array_equal(forest.means[leaves], samples)
    assert len(forest.leaves) == 3 * len(np.unique(samples, axis=0))
    found = forest.minimize(lambda points: np.abs(points - samples[-1]).sum(axis=1), budget=5000)
    np.testing.assert_array_equal(found.points[0], samples[-1])
    assert np.isfinite(forest.project(samples[-1], dims=2)).all()


def test_one_tree_has_no_edges():
    forest = ManifoldForest(1, 5).fit(cloud(200))
    assert (forest.graph.neighbours == -1).all()
    assert len(forest.chart(forest.nearest(np.zeros(5)), dims=2).spread) == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([[[0, 1], [2, np.nan]]], "NaN in row 1, column 1"),
        ([[[0, -np.inf]]], "-inf in row 0"),
        ([np.float32([[1e30]])], "Scale the values"),
        ([np.zeros(5)], r"shape \(5,\)"),
        ([np.zeros((0, 5))], "at least one row"),
        ([[[1, 2], [3]]], "differ in length"),
        ([[["a"]]], "real numbers"),
        ([np.ma.masked_equal([[0, 1]], 1)], "masked"),
        ([np.zeros((3, 2)), np.zeros((4, 1))], "4 rows for 3 samples"),
        ([np.zeros((1, 2)), [[np.nan]]], "attached has NaN"),
        ([np.broadcast_to(0.0, (2**31, 1))], "fewer samples"),
    ],
)
def test_bad_samples_are_refused_with_the_cause(arguments, message):
    with pytest.raises(InputError, match=message):
        ManifoldForest().fit(*arguments)


@pytest.mark.parametrize("setting", [{"trees": 0}, {"depth": 2.5}, {"seed": -1}, {"leaf_size": 0}, {"edges": "many"}])
def test_bad_settings_are_refused_by_name(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ManifoldForest(**setting)
