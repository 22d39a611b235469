"""Random dressed bodies at rest."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from layfigure.solver.body.model import BodyModel
from layfigure.solver.fit.cloud import outer_surface, sample_surface, thinned
from layfigure.solver.fit.markers import skin_normals
from layfigure.solver.synth.garments import Garment, choose_garments
from layfigure.solver.synth.outfits import random_outfit
from layfigure.solver.synth.surface import Surface, Wearable, bare


@dataclass(frozen=True)
class Slack:
    """Goes over a procedural outfit. No seam follows an armpit or a crotch, so the cloth spans them."""

    rounds: int

    def put_on(self, surface: Surface, body: BodyModel, shape: np.ndarray) -> Surface:
        vertices, count = surface.vertices.copy(), len(body.template)
        cloth = vertices[:count]
        covered = (np.linalg.norm(cloth - body.vertices(shape), axis=1) > 0.001) & ~body.part_mask("head", "foot")
        ends = body.quads.ravel(), np.roll(body.quads, 1, 1).ravel()
        averaging = sparse.csr_array((1 / np.bincount(ends[0])[ends[0]], ends), dtype=np.float32)
        for turn in range(self.rounds):
            if turn % 25 == 0:
                normals = skin_normals(body, cloth) * covered[:, None]
            step = averaging @ cloth - cloth
            cloth += 0.8 * step * (np.einsum("va,va->v", step, normals) > 0)[:, None]
        return surface._replace(vertices=vertices)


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
    return outer_surface(thinned(sample_surface(surface.vertices, surface.triangles, 45_000), spacing))
