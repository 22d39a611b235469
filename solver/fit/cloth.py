"""How far clothes stand off the skin: for each region of the body, a mixture of Gaussians over its nodes' gaps.

A component is a kind of dress, such as a close T-shirt or a wide skirt. The first is bare skin, which has no gap.
They are learned by scripts/train_fit_cloth.py.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..body.population import Gaussian
from ..paths import ASSETS
from ..storage import load_arrays
from .nodes import NODES, REGIONS, Nodes

CLOTH_FILE = ASSETS / "fit_cloth.layfigure"
KIND, VERSION = "cloth model", 1

LOOSENESS = {"bare": (0, 0.001), "tight": (0.001, 0.007), "casual": (0.007, 0.017), "loose": (0.017, 1)}
"""The mean gap in metres over the covered skin, from and to."""
# Folds: (share of the variance, reach in metres).
_FOLDS = ((0.45, 0.035), (0.35, 0.1))
_BARE_CHANCE = 0.25


@dataclass(frozen=True, eq=False)
class Region:
    nodes: np.ndarray
    chances: np.ndarray
    """(kinds,) before anything is seen."""
    looseness: np.ndarray
    means: np.ndarray
    """(kinds, nodes)."""
    covariances: np.ndarray

    def blended(self, chances: np.ndarray) -> Gaussian:
        likely = np.flatnonzero(chances > 1e-3)
        chances, means = chances[likely] / chances[likely].sum(), self.means[likely]
        mean = chances @ means
        between = ((means - mean).T * chances) @ (means - mean)
        return Gaussian(mean, np.tensordot(chances, self.covariances[likely], 1) + between)


@lru_cache(maxsize=2)
def load_cloth(nodes: Nodes) -> tuple[Region, ...]:
    """One for each of `REGIONS`."""
    arrays = {name: array.astype(float) for name, array in load_arrays(CLOTH_FILE, KIND, VERSION).arrays.items()}
    regions = []
    for index, name in enumerate(REGIONS):
        own = np.flatnonzero(nodes.regions == index)
        shares, looseness, means, modes, folds = (
            np.insert(arrays[f"{name}/{part}"], 0, 0, axis=0)
            for part in ("shares", "looseness", "means", "modes", "folds")
        )
        squared = nodes.squared_distances[np.ix_(own, own)]
        alike = sum(share * np.exp(-squared / (2 * reach**2)) for share, reach in _FOLDS) + 0 * squared
        np.fill_diagonal(alike, 1)
        covariances = modes.swapaxes(1, 2) @ modes + alike * folds[:, :, None] * folds[:, None, :]
        chances = np.concatenate([[_BARE_CHANCE], shares[1:] * (1 - _BARE_CHANCE)])
        regions.append(Region(own, chances, looseness, means, covariances))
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


def gap_prior(regions: tuple[Region, ...], chances: list[np.ndarray]) -> Gaussian:
    """Over all nodes."""
    prior = Gaussian(np.zeros(NODES), np.zeros((NODES, NODES)))
    for region, own in zip(regions, chances, strict=True):
        blend = region.blended(own)
        prior.mean[region.nodes] = blend.mean
        prior.covariance[np.ix_(region.nodes, region.nodes)] = blend.covariance
    return prior
