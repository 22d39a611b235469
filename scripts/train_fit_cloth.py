"""Learn how far clothes, shoes and hair stand off the skin: assets/fit_cloth.layfigure.

usage: python scripts/train_fit_cloth.py CLOTHES_FOLDER [--people N]

Run it after train_fit_labels.py, which chooses the markers. About two minutes on one core.
"""

import argparse

import numpy as np
from fit_training.dressing import Slack, dressed, outside, random_body
from sklearn.cluster import KMeans

from layfigure.solver.body.model import BodyModel, load_body
from layfigure.solver.fit import cloth, nodes
from layfigure.solver.fit.labels import load_labeller
from layfigure.solver.fit.markers import skin_normals
from layfigure.solver.storage import save_arrays
from layfigure.solver.synth.garments import choose_garments, load_wardrobe
from layfigure.solver.synth.outfits import random_outfit

KINDS = {"top": 16, "bottom": 14, "head": 4, "feet": 2}
MODES, LEAST_MEMBERS = 12, 40
UNLEARNED = 0.15
"""How much other clothes differ from any of these, as a share of the gap."""


def measure_gaps(body: BodyModel, folder: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """(count, NODES) gaps of dressed bodies, as the fitter would measure them, NaN where hidden; and the shapes."""
    rng, wardrobe, layout = np.random.default_rng(1), load_wardrobe(folder), nodes.nodes_of(body)
    markers = load_labeller().spread_vertices[: nodes.MARKERS]
    rows, shapes = [], []
    for person in range(count):
        shape, sex = random_body(body, rng)
        outfit = random_outfit(rng, skirts=0.15)
        clothes = [outfit, Slack(int(250 * outfit.top * rng.random()))]
        clothes = clothes if person % 4 else choose_garments(wardrobe, body, sex, rng)
        points, normals = outside(dressed(body, shape, clothes), 0.017)
        skin = body.vertices(shape)
        on_skin, gaps = (skin[markers], skin_normals(body, skin)[markers]), np.zeros(nodes.NODES)
        for reach in (0.08, 0.05, 0.03):
            noise = np.full(len(points), 0.0015)
            offsets = nodes.measure_offsets(*on_skin, layout.to_markers @ gaps, points, normals, noise, reach)
            gaps, weights = offsets.at_nodes(layout)
        rows.append(np.where(weights > 0.003**-2, gaps, np.nan))
        shapes.append(on_skin[0][: nodes.NODES])
    return np.array(rows), np.array(shapes)


def with_thickness(gaps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same dress in other sizes and fabrics: more or less ease, and layers or padding under all of it."""
    covered = np.clip(gaps / 0.002 - 0.5, 0, 1)
    ease = np.exp(rng.normal(0, 0.2, (len(gaps), 1)))
    mean = np.nansum(gaps * covered, 1, keepdims=True) / np.maximum(np.nansum(covered, 1, keepdims=True), 1)
    return gaps * ease + covered * mean * rng.uniform(0, 0.6, ease.shape)


def learn_region(gaps: np.ndarray, kinds: int) -> dict[str, np.ndarray]:
    """Kinds of dress, by k-means, from (people, nodes) gaps. Square roots make it mind which skin is covered."""
    gaps = gaps[np.nanpercentile(gaps, 90, axis=1) > 0.002]
    hidden = np.isnan(gaps)
    gaps = np.where(
        hidden,
        np.nan_to_num(np.nanmedian(gaps / np.nanmean(gaps, 1, keepdims=True), 0)) * np.nanmean(gaps, 1, keepdims=True),
        gaps,
    )
    roots = np.sqrt(np.maximum(gaps, 0))
    clusters = KMeans(kinds, n_init=3, random_state=0).fit(roots)
    distances = clusters.transform(roots)
    learned = []
    for kind in range(kinds):
        # A rare kind borrows its nearest outsiders, for a covariance that is not too narrow.
        members = np.union1d(np.flatnonzero(clusters.labels_ == kind), distances[:, kind].argsort()[:LEAST_MEMBERS])
        mean = gaps[members].mean(0)
        centred = (gaps[members] - mean) / np.sqrt(len(members))
        _, sizes, directions = np.linalg.svd(centred, full_matrices=False)
        modes = sizes[:MODES, None] * directions[:MODES]
        rest = (centred**2).sum(0) - (modes**2).sum(0)
        covered = mean > 0.25 * np.percentile(mean, 80)
        folds = np.sqrt(np.maximum(rest, 0) + (UNLEARNED * mean) ** 2)
        learned.append((np.mean(clusters.labels_ == kind), mean[covered].mean(), mean, modes, folds))
    return dict(
        zip(("shares", "looseness", "means", "modes", "folds"), map(np.array, zip(*learned, strict=True)), strict=True)
    )


def learn(body: BodyModel, gaps: np.ndarray) -> dict[str, np.ndarray]:
    rng, regions = np.random.default_rng(0), nodes.nodes_of(body).regions
    arrays = {}
    for index, name in enumerate(nodes.REGIONS):
        own = gaps[:, regions == index]
        if name in ("top", "bottom"):
            own = with_thickness(np.tile(own, (3, 1)), rng)
        arrays |= {f"{name}/{part}": array.astype(np.float16) for part, array in learn_region(own, KINDS[name]).items()}
    return arrays


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("clothes")
    parser.add_argument("--people", type=int, default=480)
    arguments, body = parser.parse_args(), load_body()
    gaps, _ = measure_gaps(body, arguments.clothes, arguments.people)
    save_arrays(cloth.CLOTH_FILE, cloth.KIND, cloth.VERSION, learn(body, gaps))


if __name__ == "__main__":
    main()
