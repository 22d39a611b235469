"""Vertex groups as arrays: for each vertex, (m,) indices of bones and (m,) weights."""

from collections.abc import Sequence

import bpy
import numpy as np


def write_weights(target: bpy.types.Object, bones: Sequence[str], joints: np.ndarray, weights: np.ndarray) -> None:
    """Give the mesh `target` one vertex group for each of `bones`, in place of any of that name."""
    for joint, bone in enumerate(bones):
        if bone in target.vertex_groups:
            target.vertex_groups.remove(target.vertex_groups[bone])
        group = target.vertex_groups.new(name=bone)
        vertices, slots = np.nonzero((joints == joint) & (weights > 0))
        # Blender takes one weight a call, for any number of vertices.
        members: dict[float, list[int]] = {}
        for vertex, weight in zip(vertices.tolist(), weights[vertices, slots].tolist(), strict=True):
            members.setdefault(weight, []).append(vertex)
        for weight, indices in members.items():
            group.add(indices, weight, "REPLACE")


def read_weights(mesh: bpy.types.Mesh, groups: Sequence[str], bones: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """(n, m) indices into `bones` and their weights as painted, padded with 0. `groups` names the vertex groups."""
    joint_of = {index: bones.index(name) for index, name in enumerate(groups) if name in bones}
    entries = [
        (vertex.index, joint_of[member.group], member.weight)
        for vertex in mesh.vertices
        for member in vertex.groups
        if member.group in joint_of
    ]
    table = np.array(entries).reshape(-1, 3)
    rows = table[:, 0].astype(int)
    slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
    weights = np.zeros((len(mesh.vertices), slots.max(initial=0) + 1))
    joints = np.zeros(weights.shape, np.int32)
    joints[rows, slots], weights[rows, slots] = table[:, 1], table[:, 2]
    return joints, weights
