"""Poses set by their angles, and the clicks on photos of them."""

import numpy as np
from scipy.spatial.transform import Rotation

from layfigure.solver.skeleton import INDEX, LIMB_JOINTS, POINT_OFFSETS, POINTS, forward_kinematics

SIZE, FOCAL = (1200, 1600), 2000.0
STANDING = {"left_shoulder": (0, 0, -80), "right_shoulder": (0, 0, 80), "left_hip": (0, 0, 2), "right_hip": (0, 0, -2)}
WALKING = STANDING | {
    "left_hip": (-28, 0, 0),
    "left_knee": (15, 0, 0),
    "right_hip": (12, 0, 0),
    "right_knee": (30, 0, 0),
    "left_elbow": (0, -20, 0),
    "right_elbow": (0, 55, 0),
}
SITTING = STANDING | {
    **{f"{side}_hip": (-85, 0, 0) for side in ("left", "right")},
    **{f"{side}_knee": (85, 0, 0) for side in ("left", "right")},
    "left_elbow": (0, -70, 0),
    "right_elbow": (0, 70, 0),
}


def local_of(degrees):
    vectors = np.zeros((22, 3))
    for joint, vector in degrees.items():
        vectors[INDEX[joint]] = vector
    return Rotation.from_rotvec(vectors, degrees=True).as_matrix()


def in_camera(degrees, heading=0, offsets=POINT_OFFSETS, distance=3.5):
    """Named points of the person, who at `heading` 0 faces a level camera at chest height."""
    points = forward_kinematics(local_of(degrees), offsets)[1]
    points = Rotation.from_euler("y", heading, degrees=True).apply(points) * (1, -1, -1) + (0, 0.2, distance)
    return dict(zip(POINTS, points, strict=True))


def clicks_on(points, names=LIMB_JOINTS):
    return {name: tuple(FOCAL * points[name][:2] / points[name][2] + (np.array(SIZE) - 1) / 2) for name in names}


def centred(points, names=LIMB_JOINTS):
    return np.array([points[name] for name in names]) - (points["left_hip"] + points["right_hip"]) / 2


def mean_error(found, truth, names=LIMB_JOINTS):
    return np.linalg.norm(centred(found, names) - centred(truth, names), axis=1).mean()


def bend(points, root, hinge, end):
    upper, lower = points[hinge] - points[root], points[end] - points[hinge]
    return np.degrees(np.arctan2(np.linalg.norm(np.cross(upper, lower)), upper @ lower))
