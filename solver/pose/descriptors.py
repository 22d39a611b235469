"""The paper's body model: eleven bars between twelve joints, and limb directions in the torso's frame.

Joints are (..., 12, 3) in the order of `LIMB_JOINTS`.
"""

import numpy as np

from ..rotations import frame, unit
from .proportions import AVERAGE_LENGTHS

LIMB_STARTS = np.array([0, 1, 2, 3, 6, 7, 8, 9])
LIMB_ENDS = LIMB_STARTS + 2
"""Left and right upper arm, forearm, thigh and shin."""
SHOULDERS, HIPS, TORSO = 8, 9, 10

BARS = np.zeros((11, 12))
"""`BARS @ joints` gives each bar's vector: the eight limbs, then right to left shoulder and hip, then hips to neck."""
BARS[np.arange(10), [*LIMB_ENDS, 0, 6]] = 1
BARS[np.arange(10), [*LIMB_STARTS, 1, 7]] = -1
BARS[TORSO, [0, 1, 6, 7]] = 0.5, 0.5, -0.5, -0.5
BAR_LENGTH = np.array([0, 0, 1, 1, 2, 2, 3, 3, 4, 5, 6])
"""Which of the seven lengths each bar has."""
AVERAGE_BARS = AVERAGE_LENGTHS[BAR_LENGTH]

MID_HIPS = np.zeros(12)
MID_HIPS[6:8] = 0.5
JOINTS_FROM_BARS = np.linalg.inv(np.vstack([BARS, MID_HIPS]))[:, :11]
"""`JOINTS_FROM_BARS @ bars` gives the joints again, with the mid-hips at the origin."""

SWAP_SIDES = np.arange(12) ^ 1


def torso_frame(bars: np.ndarray) -> np.ndarray:
    """(..., 3, 3) axes as columns: y up the torso, x towards the left shoulder, z forward."""
    return frame(bars[..., TORSO, :], -bars[..., SHOULDERS, :])[..., [1, 0, 2]] * (-1, 1, 1)


def describe(bars: np.ndarray) -> np.ndarray:
    """(..., 11, 3) bars to (..., 2, 12): the upper-body descriptor and the lower-body one."""
    return (unit(bars[..., :8, :]) @ torso_frame(bars)).reshape(*bars.shape[:-2], 2, 12)


def mirror_descriptors(descriptors: np.ndarray) -> np.ndarray:
    return (descriptors.reshape(-1, 2, 3)[:, ::-1] * np.array([-1, 1, 1], descriptors.dtype)).reshape(descriptors.shape)
