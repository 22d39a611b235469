"""How far clothes stand off the skin: for each region of the body, a mixture of Gaussians over its nodes' gaps.

A component is a kind of dress, such as a close T-shirt or a wide skirt. The first is bare skin, which has no gap.
They are learned by scripts/train_fit_cloth.py.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..body.model import BodyModel
from ..paths import ASSETS
from ..storage import load_arrays
from .labels import load_labeller
from .nodes import NODES, REGIONS, nodes_of

CLOTH_FILE = ASSETS / "fit_cloth.layfigure"
KIND, VERSION = "cloth model", 1

PARTS = ("shares", "looseness", "means", "slopes", "modes", "folds")
LOOSENESS = {"bare": (0, 0.001), "tight": (0.001, 0.007), "casual": (0.007, 0.019), "loose": (0.019, 1)}
"""The mean gap in metres over the covered skin, from and to."""
# Folds: (share of the variance, reach in metres).
_FOLDS = ((0.45, 0.035), (0.35, 0.1))
# Real clothes differ from any that were learned: in their folds and in their cut, by these shares of the gap.
_OTHER_FOLDS, _OTHER_CUT, _CUT_REACH = 0.15, 0.25, 0.12
_BARE_CHANCE = 0.25


@dataclass(frozen=True, eq=False)
class Region:
    nodes: np.ndarray
    chances: np.ndarray
    """(kinds,) before anything is seen."""
    looseness: np.ndarray
    means: np.ndarray
    """(kinds, nodes) on the body whose shape is zero."""
    slopes: np.ndarray
    """(kinds, nodes, K) by the shape. Cloth that hangs clear of a slim waist lies on a full one."""
    covariances: np.ndarray


class Gaps(NamedTuple):
    """A Gaussian over all nodes, whose mean is linear in the shape."""

    mean: np.ndarray
    slopes: np.ndarray
    covariance: np.ndarray

    def expected(self, shape: np.ndarray) -> np.ndarray:
        return self.mean + self.slopes @ shape


@lru_cache(maxsize=2)
def load_cloth(body: BodyModel) -> tuple[Region, ...]:
    """One for each of `REGIONS`."""
    arrays = {name: array.astype(float) for name, array in load_arrays(CLOTH_FILE, KIND, VERSION).arrays.items()}
    nodes, vertices = nodes_of(body), load_labeller().spread_vertices[:NODES]
    # Traits are read from the skin, so that they serve any shape space.
    traits = arrays["trait_directions"] @ (body.template[vertices].ravel() - arrays["trait_origin"])
    trait_basis = arrays["trait_directions"] @ body.basis[:, vertices].reshape(body.size, -1).T
    folds_alike = sum(share * nodes.alike(reach) for share, reach in _FOLDS) + np.zeros((NODES, NODES))
    np.fill_diagonal(folds_alike, 1)
    cut_alike, regions = nodes.alike(_CUT_REACH, symmetry=0.8), []
    for index, name in enumerate(REGIONS):
        own = np.flatnonzero(nodes.regions == index)
        shares, looseness, means, slopes, modes, folds = (
            np.insert(arrays[f"{name}/{part}"], 0, 0, axis=0) for part in PARTS
        )
        folds = np.hypot(folds, _OTHER_FOLDS * means)
        cut = _OTHER_CUT * np.sqrt(np.maximum(means, 0) * looseness[:, None])
        covariances = modes.swapaxes(1, 2) @ modes
        for alike, spread in ((folds_alike, folds), (cut_alike, cut)):
            covariances += alike[np.ix_(own, own)] * spread[:, :, None] * spread[:, None, :]
        chances = np.concatenate([[_BARE_CHANCE], shares[1:] * (1 - _BARE_CHANCE)])
        regions.append(Region(own, chances, looseness, means + slopes @ traits, slopes @ trait_basis, covariances))
    return tuple(regions)


def first_chances(regions: tuple[Region, ...], clothing: str | None) -> list[np.ndarray]:
    """For each region, the chance of each kind of dress, given what the user said. Hair and shoes stay open."""
    chances = [region.chances for region in regions]
    if clothing:
        low, high = LOOSENESS[clothing]
        for index in map(REGIONS.index, ("top", "bottom")):
            looseness = regions[index].looseness
            allowed = chances[index] * ((low <= looseness) & (looseness < high))
            chances[index] = allowed / allowed.sum()
    return chances


def gap_prior(regions: tuple[Region, ...], chances: list[np.ndarray]) -> Gaps:
    """One Gaussian with the mean and covariance of the mixtures."""
    prior = Gaps(np.zeros(NODES), np.zeros((NODES, regions[0].slopes.shape[-1])), np.zeros((NODES, NODES)))
    for region, own in zip(regions, chances, strict=True):
        prior.mean[region.nodes] = mean = own @ region.means
        prior.slopes[region.nodes] = np.tensordot(own, region.slopes, 1)
        between = ((region.means - mean).T * own) @ (region.means - mean)
        prior.covariance[np.ix_(region.nodes, region.nodes)] = np.tensordot(own, region.covariances, 1) + between
    return prior
