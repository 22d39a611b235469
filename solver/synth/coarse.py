"""A body of few vertices, which is enough to find collisions and to draw the forest's image, at a tenth of the cost."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ..body.mesh import PARTS
from ..body.model import BodyModel
from ..body.skinning import skin
from ..kernels import kernel
from ..rotations import unit
from ..skeleton import INDEX, SIDES
from .raster import face_normals

_CELL = 0.035
_SAG = 0.003
"""Metres by which the flat faces would otherwise lie under the curved skin."""
_COMPONENTS = 48
"""Later ones move the skin by far less than the decimation does."""
_GIVE = 0.02 + 2 * _SAG
"""Metres by which one part may sink into another, as flesh gives way."""
_JOINED = (
    *(("head", "neck"), ("head", "torso"), ("neck", "torso")),
    *(("upper_arm", "forearm"), ("forearm", "hand"), ("thigh", "shin"), ("shin", "foot")),
)


@dataclass(frozen=True, eq=False)
class CoarseBody:
    """Vertices are sorted by part."""

    template: np.ndarray
    basis: np.ndarray
    normals: np.ndarray
    triangles: np.ndarray
    weight_joints: np.ndarray
    weight_values: np.ndarray
    part_starts: np.ndarray
    """(parts + 1,) where each part's vertices begin."""
    probes: np.ndarray
    """(n,) true for the vertices that are tested against other parts."""
    apart: np.ndarray
    """(parts, parts) true where the first must stay out of the second."""

    def vertices(self, shapes: np.ndarray) -> np.ndarray:
        """(b, n, 3) at rest."""
        return self.template + np.tensordot(shapes[:, : len(self.basis)].astype(np.float32), self.basis, 1)

    def posed(self, vertices: np.ndarray, transforms: np.ndarray) -> np.ndarray:
        return skin(vertices, self.weight_joints, self.weight_values, transforms)

    def collides(self, posed: np.ndarray, transforms: np.ndarray) -> np.ndarray:
        """(b,) true for the bodies that pass through themselves."""
        found = np.zeros(len(posed), bool)
        joints = np.ascontiguousarray(self.weight_joints[:, 0])
        turns = np.ascontiguousarray(transforms[..., :3])
        _find_collisions(posed, self.normals, joints, turns, self.part_starts, self.probes, self.apart, found)
        return found


@lru_cache(maxsize=2)
def coarse_body(body: BodyModel) -> CoarseBody:
    """Merges the vertices of one part that share a cell of a grid into the most central of them."""
    # In cells of the usual size, fingers and toes would vanish.
    sizes = _CELL * np.select([body.part_mask("hand"), body.part_mask("foot")], [0.5, 0.8], 1)
    cells = np.column_stack([body.parts, np.floor(body.reference / sizes[:, None]).astype(int)])
    cluster = np.unique(cells, axis=0, return_inverse=True)[1].ravel()
    counts = np.bincount(cluster)
    means = np.stack([np.bincount(cluster, axis) / counts for axis in body.reference.T], -1)
    order = np.lexsort((np.linalg.norm(body.reference - means[cluster], axis=1) + body.hidden, cluster))
    kept = order[np.cumsum(counts) - counts]

    triangles = np.sort(cluster[body.triangles], axis=1)
    triangles = np.unique(triangles[np.diff(triangles).all(1)], axis=0)
    normals = np.zeros_like(body.reference)
    np.add.at(normals, body.triangles, face_normals(body.reference, body.triangles)[:, None])
    normals = unit(normals[kept]).astype(np.float32)
    return CoarseBody(
        template=body.template[kept] + _SAG * normals,
        basis=np.ascontiguousarray(body.basis[:_COMPONENTS, kept]),
        normals=normals,
        triangles=triangles.astype(np.int32),
        weight_joints=body.weight_joints[kept],
        weight_values=body.weight_values[kept],
        part_starts=np.searchsorted(body.parts[kept], np.arange(len(PARTS) + 1)),
        probes=_probes(body)[kept],
        apart=_apart(),
    )


def _probes(body: BodyModel) -> np.ndarray:
    """The head and limbs, but for where they meet the trunk: armpits and groin fold into themselves in any pose."""
    probes = ~body.part_mask("torso", "neck") & ~body.hidden
    points = body.points_of(body.reference)
    for side in SIDES:
        for part, root, hinge in (("upper_arm", "shoulder", "elbow"), ("thigh", "hip", "knee")):
            start, end = points[INDEX[f"{side}_{root}"]], points[INDEX[f"{side}_{hinge}"]]
            along = (body.reference - start) @ (end - start) / np.sum((end - start) ** 2)
            probes &= ~(body.part_mask(f"{side}_{part}") & (along < 0.75))
    return probes


def _apart() -> np.ndarray:
    apart = ~np.eye(len(PARTS), dtype=bool)
    for pair in _JOINED:
        for side in SIDES:
            first, second = (PARTS.index(name if name in PARTS else f"{side}_{name}") for name in pair)
            apart[first, second] = apart[second, first] = False
    return apart


@kernel
def _find_collisions(
    posed: np.ndarray,
    normals: np.ndarray,
    joints: np.ndarray,
    turns: np.ndarray,
    starts: np.ndarray,
    probes: np.ndarray,
    apart: np.ndarray,
    found: np.ndarray,
) -> None:
    """A probe is inside a part if it lies well behind that part's nearest vertex."""
    boxes = np.empty((len(apart), 2, 3), np.float32)
    for body in range(len(posed)):
        vertices = posed[body]
        for part in range(len(apart)):
            for axis in range(3):
                low, high = np.float32(np.inf), np.float32(-np.inf)
                for i in range(starts[part], starts[part + 1]):
                    low, high = min(low, vertices[i, axis]), max(high, vertices[i, axis])
                boxes[part, 0, axis], boxes[part, 1, axis] = low, high
        for part in range(len(apart)):
            for other in range(len(apart)):
                near = apart[part, other]
                for axis in range(3):
                    near &= (
                        boxes[part, 0, axis] < boxes[other, 1, axis] and boxes[other, 0, axis] < boxes[part, 1, axis]
                    )
                if not near:
                    continue
                for i in range(starts[part], starts[part + 1]):
                    within = probes[i] and not found[body]
                    for axis in range(3):
                        within &= boxes[other, 0, axis] + _GIVE < vertices[i, axis] < boxes[other, 1, axis] - _GIVE
                    if not within:
                        continue
                    nearest, least = 0, np.float32(np.inf)
                    for j in range(starts[other], starts[other + 1]):
                        squared = (
                            (vertices[j, 0] - vertices[i, 0]) ** 2
                            + (vertices[j, 1] - vertices[i, 1]) ** 2
                            + (vertices[j, 2] - vertices[i, 2]) ** 2
                        )
                        if squared < least:
                            nearest, least = j, squared
                    behind = 0.0
                    for row in range(3):
                        for column in range(3):
                            normal = turns[body, joints[nearest], row, column] * normals[nearest, column]
                            behind += normal * (vertices[nearest, row] - vertices[i, row])
                    found[body] = behind > max(_GIVE, 0.7 * np.sqrt(least))
