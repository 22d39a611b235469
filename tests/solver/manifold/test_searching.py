import numba
import numpy as np
import pytest

from layfigure import InputError, ManifoldForest
from layfigure.solver.manifold import search


def on_torus(angles):
    return np.column_stack([np.cos(angles), np.sin(angles)]).astype(np.float32)


def torus(count, seed, noise=0.02):
    """Samples of a closed 2-D manifold in four dimensions, and their angles."""
    generator = np.random.default_rng(seed)
    angles = generator.uniform(-np.pi, np.pi, (count, 2)).astype(np.float32)
    return on_torus(angles) + generator.normal(0, noise, (count, 4)).astype(np.float32), angles


def off_torus(points):
    return np.hypot(*(np.hypot(points[..., :2], points[..., 2:]) - 1).T)


def inside(target):
    return lambda points: np.maximum(4 * (points - target), target - points).sum(axis=1)


@numba.njit
def compiled_inside(point, target):
    total = 0.0
    for axis in range(len(point)):
        total += max(4 * (point[axis] - target[axis]), target[axis] - point[axis])
    return total


@pytest.fixture(scope="module")
def forest():
    return ManifoldForest(10, 10).fit(*torus(30_000, 0))


@pytest.mark.parametrize("horizontal", [True, False])
@pytest.mark.parametrize("budget", [1, 2, 3, 20, 21, 22, 35, 500])
def test_any_budget_is_kept_and_gives_leaves_in_order(forest, budget, horizontal):
    batches = []
    cost = inside(np.float32([0.3, 0, 0, 0.2]))
    found = forest.minimize(lambda points: batches.append(points) or cost(points), budget, horizontal, batch=16)
    assert sum(map(len, batches)) == found.evaluations == budget
    assert max(map(len, batches)) <= 16
    assert 0 < len(found.nodes) == len(set(found.nodes))
    assert np.isin(found.nodes, forest.leaves).all()
    np.testing.assert_array_equal(found.costs, np.sort(found.costs))
    np.testing.assert_array_equal(found.costs, cost(found.points))
    np.testing.assert_array_equal(found.attached, forest.attached[found.nodes])


@pytest.mark.parametrize("horizontal", [True, False])
def test_an_ample_budget_finds_every_leaf(forest, horizontal):
    found = forest.minimize(compiled_inside, 10**12, horizontal, data=np.zeros(4))
    np.testing.assert_array_equal(np.sort(found.nodes), forest.leaves)


def test_horizontal_moves_halve_the_misses_with_either_kind_of_cost(forest):
    leaves = forest.means[forest.leaves]
    misses = np.zeros(3)
    for target in torus(100, 1, noise=0.1)[0]:
        results = (
            forest.minimize(inside(target), 300),
            forest.minimize(compiled_inside, 300, data=target),
            forest.minimize(compiled_inside, 300, horizontal=False, data=target),
        )
        misses += [found.costs[0] > inside(target)(leaves).min() + 1e-5 for found in results]
    assert misses[:2].max() <= min(10, misses[2] / 2)


def test_a_new_compiled_cost_does_not_compile_the_search_again_and_its_errors_pass(forest):
    @numba.njit
    def picky(point, data):
        if data[0]:
            raise KeyError("mine")
        return point[0]

    forest.minimize(compiled_inside, data=np.zeros(4))
    before = search._advance.signatures
    found = forest.minimize(picky, data=[0])
    assert found.costs[0] == found.points[0, 0] < -0.95
    assert search._advance.signatures == before
    with pytest.raises(KeyError, match="mine"):
        forest.minimize(picky, data=[1])


def test_infinity_rules_points_out(forest):
    def cost(points):
        return np.where(points[:, 0] > 0.5, np.inf, -points[:, 0])

    found = forest.minimize(cost)
    assert 0.45 < found.points[0, 0] <= 0.5
    assert 0.3 < forest.refine(cost, found, dims=2).point[0] <= 0.5


def test_charts_are_tangent_and_follow_the_attached_vectors(forest):
    angles = np.array([[0.7, -1.1]])
    found = forest.nearest(on_torus(angles)[0])
    nodes = forest.neighbourhood(found, 50)
    assert len(set(nodes)) == 50
    assert np.abs(forest.attached[nodes] - angles).max() < 0.6
    normals = on_torus(angles) * [[1, 0, 1, 0], [0, 1, 0, 1]]
    assert np.abs(forest.chart(found, dims=2).axes @ normals.T).max() < 0.15
    chart = forest.chart(found, dims=5, attached=True)
    assert chart.axes.shape == (2, 2)
    np.testing.assert_allclose(chart.mean, angles[0], atol=0.1)


def test_a_chart_around_an_outlier_stays_local(forest):
    singles = forest.leaves[forest.counts[forest.leaves] == 1]
    assert len(singles) > 10
    assert max(forest.chart([single], dims=1).spread[0] for single in singles) < 0.3


def test_a_walk_from_an_inner_node_stays_at_its_scale(forest):
    seed = np.argmin(np.abs(forest.counts - 300))
    counts = forest.counts[forest.neighbourhood([seed], 16)]
    assert len(counts) == 16
    assert forest.counts[seed] <= counts.min() <= counts.max() < 2 * forest.counts[seed]


@pytest.mark.parametrize("depth", [10, 18])
def test_projection_removes_noise_across_the_manifold(depth):
    samples, _ = torus(20_000, 2, noise=0.05)
    projected = ManifoldForest(depth=depth).fit(samples).project(samples[:300], dims=2)
    assert off_torus(projected).mean() < 0.45 * off_torus(samples).mean()
    assert np.linalg.norm(projected - samples[:300], axis=1).mean() < 0.08


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_refining_travels_through_charts_to_the_minimum(forest, scale):
    angles = np.array([[1.0, 0.5]])
    target = 1.2 * on_torus(angles)[0]
    start = forest.nearest(on_torus(angles - 1.2)[0])
    refined = forest.refine(lambda points: scale * ((points - target) ** 2).sum(axis=1), start, dims=2)
    assert refined.charts > 2
    np.testing.assert_allclose(refined.point, on_torus(angles)[0], atol=0.04)
    np.testing.assert_allclose(refined.attached, angles[0], atol=0.04)


def test_refining_beats_the_best_leaf(forest):
    gains = []
    for target in torus(20, 3, noise=0)[0]:
        found = forest.minimize(compiled_inside, data=target)
        refined = forest.refine(compiled_inside, found, dims=2, size=24, data=target)
        assert refined.cost == pytest.approx(inside(target)(refined.point[None])[0], abs=1e-5)
        gains.append(refined.cost / found.costs[0])
    assert np.median(gains) < 0.7


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda forest: ManifoldForest().minimize(len), "Call fit"),
        (lambda forest: forest.minimize(len), "one value for each row"),
        (lambda forest: forest.minimize(inside(np.nan)), "returned NaN"),
        (lambda forest: forest.minimize(numba.njit(lambda point, data: np.nan), data=[]), "returned NaN"),
        (lambda forest: forest.minimize(numba.njit(lambda point, data: 1), data=[]), "Return one float"),
        (lambda forest: forest.minimize(numba.njit(lambda point: 1.0), data=[]), r"cost\(point, data\)"),
        (lambda forest: forest.minimize(inside(0), data=[0]), "numba.njit"),
        (lambda forest: forest.minimize(compiled_inside, data=np.eye(2)), "Flatten"),
        (lambda forest: forest.minimize(inside(0), budget=0), "budget"),
        (lambda forest: forest.nearest([1, 2]), "Give 4 values"),
        (lambda forest: forest.project([[0, 0, np.nan, 0]], 2), "NaN"),
        (lambda forest: forest.chart([10**8], 2), "node numbers"),
        (lambda forest: ManifoldForest().fit(np.eye(3)).chart([0], 2, attached=True), "no attached"),
    ],
)
def test_misuse_is_refused_with_the_cause(forest, misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(forest)
