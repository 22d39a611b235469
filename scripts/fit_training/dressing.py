"""Random dressed bodies at rest."""

from collections.abc import Sequence

import numpy as np

from layfigure.solver.body.model import BodyModel
from layfigure.solver.fit.cloud import outer_surface, sample_surface, thinned
from layfigure.solver.synth.garments import Garment, choose_garments
from layfigure.solver.synth.outfits import random_outfit
from layfigure.solver.synth.surface import Surface, Wearable, bare


def random_body(body: BodyModel, rng: np.random.Generator) -> tuple[np.ndarray, str]:
    sex = str(rng.choice(["female", "male"]))
    return body.sample(rng, 1, sex)[0], sex


def random_clothes(body: BodyModel, sex: str, wardrobe: Sequence[Garment], rng: np.random.Generator) -> list[Wearable]:
    choice = rng.random()
    if choice < 0.15:
        return []
    return choose_garments(wardrobe, body, sex, rng) if choice < 0.45 else [random_outfit(rng, skirts=0.15)]


def dressed(body: BodyModel, shape: np.ndarray, clothes: Sequence[Wearable]) -> Surface:
    surface = bare(body, shape)
    for item in clothes:
        surface = item.put_on(surface, body, shape)
    return surface


def outside(surface: Surface, spacing: float) -> tuple[np.ndarray, np.ndarray]:
    """Points and normals, as the fitter takes them from a scan."""
    return outer_surface(thinned(sample_surface(surface.vertices, surface.triangles, 60_000), spacing))
