"""Poses taken out of the camera's frame, and stood on a floor."""

from collections.abc import Sequence

import numpy as np

from ..rotations import shortest_arc
from .result import Pose


def levelling(pelvis: np.ndarray, up: np.ndarray) -> np.ndarray:
    """The (3, 3) rotation that turns `up` to +y, and a pelvis of (3, 3) orientation as nearly as it can to face +z."""
    level = shortest_arc(up, np.array([0.0, 1.0, 0.0]))
    axes = level @ pelvis
    # The nearest turn about the vertical suits a body that lies or bends over, where its forward axis would not.
    heading = np.arctan2(axes[0, 2] - axes[2, 0], axes[0, 0] + axes[2, 2])
    cosine, sine = np.cos(heading), np.sin(heading)
    return np.array([[cosine, 0, -sine], [0, 1, 0], [sine, 0, cosine]]) @ level


def on_floor(poses: Sequence[Pose]) -> tuple[np.ndarray, np.ndarray]:
    """(n, 22, 3, 3) orientations and (n, 3) pelvis positions of successive poses, in the body frame.

    The first pose is over the origin and faces +z. The floor, y = 0, is where the lowest point usually is.
    """
    level = levelling(poses[0].orientations[0], poses[0].up)
    points = (np.array([pose.positions for pose in poses]) - poses[0].positions[0]) @ level.T
    points[..., 1] -= np.median(points[..., 1].min(axis=1))
    return level @ np.array([pose.orientations for pose in poses]), points[:, 0]
