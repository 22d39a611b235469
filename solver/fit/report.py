"""Turns the state of a finished fit into the body, its measurements and how far to trust them."""

import numpy as np

from ..body.skinning import skin
from ..body.tape import NAMES, linearise
from ..rotations import to_matrices, unit
from ..skeleton import JOINTS, POINTS, forward_kinematics, offsets_of
from .markers import PELVIS, POSE, SHAPE, skin_normals
from .refine import Refinement, floor_under
from .result import FittedBody, Measurement
from .subject import moved


def report(fit: Refinement, shape_space: str) -> FittedBody:
    body, subject, shape = fit.body, fit.subject, fit.parameters[SHAPE]
    rest = body.vertices(shape)
    rest = rest + skin_normals(body, rest) * (fit.nodes.to_vertices @ fit.detail)[:, None]
    points = body.points_of(rest)
    pose = fit.parameters[POSE].reshape(-1, 3).copy()
    placement = np.eye(4)
    placement[:3, :3] = to_matrices(pose[0])
    placement[:3, 3] = fit.parameters[PELVIS] - placement[:3, :3] @ points[0]
    pose[0] = 0
    to_input, local = subject.to_input @ placement, to_matrices(pose)
    posed = skin(rest, body.weight_joints, body.weight_values, body.bone_transforms(points, local))
    joints = forward_kinematics(local, offsets_of(points, body.rest_orientations))[1] + points[0]
    values, slopes = linearise(body, shape, rest)
    sigmas = np.sqrt(np.einsum("mk,kl,ml->m", slopes, fit.covariance(), slopes))
    floor = floor_under(subject.planes, fit.posed)
    seen = fit.nodes.to_vertices @ (fit.offsets.weights > 0)
    gap = fit.nodes.to_vertices @ ((fit.offsets.at_markers - fit.detail) * (fit.offsets.weights > 0))
    return FittedBody(
        vertices=moved(posed, to_input),
        faces=body.triangles,
        joints=dict(zip(POINTS, moved(joints, to_input), strict=True)),
        measurements={name: Measurement(float(v), float(s)) for name, v, s in zip(NAMES, values, sigmas, strict=True)},
        shape=shape,
        rest_vertices=rest,
        pose=pose,
        to_input=to_input,
        metres_per_unit=float(1 / np.linalg.norm(to_input[:3, 0])),
        up=unit(subject.to_input[:3, :3] @ (floor.normal if floor else placement[:3, 1])),
        gap=np.where(seen > 0.3, gap / np.maximum(seen, 0.3), np.nan),
        quality="good",
        warnings=[],
        assumptions=subject.assumptions,
        shape_space=shape_space or None,
    )
