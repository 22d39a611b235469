"""The exemplars as a density over readings: those near one gain, and real motion also draws them toward itself."""

import numpy as np

from ..rotations import inverse
from .descriptors import BARS, JOINTS_FROM_BARS, describe, directions_of, torso_frame
from .library import Library
from .readings import Readings

_LEAVES = 6
_ROUNDS = 3
_CLICK_SCATTER = 0.03
"""The squared descriptor distance that the noise of clicks alone explains."""
_REACH = 0.25
"""Exemplars farther than this squared distance show some other pose, and do not draw."""
_DRAWN_POWER, _CAPTURED_POWER = 0.3, 3.0


def steered(readings: Readings, library: Library, sight: np.ndarray, seen: np.ndarray) -> Readings:
    """`sight` is the unit vector toward the person, and `seen` marks the joints that were clicked."""
    bars = BARS @ readings.joints
    torso = torso_frame(bars)
    exemplars, squares = _nearest(library, bars, torso)
    if not library.captured:
        return readings.reweighed((squares + _CLICK_SCATTER).prod(1) ** -_DRAWN_POWER)

    # The photo fixes a clicked bar but for its depth. So take that from the exemplar, turn, and search again.
    lengths = np.sqrt(np.square(bars).sum(-1, keepdims=True))
    unknown = np.where((BARS[:, ~seen] != 0).any(1)[:, None, None], np.eye(3), np.outer(sight, sight))
    moved = bars
    for attempt in range(_ROUNDS):
        if attempt:
            exemplars, _ = _nearest(library, moved, torso)
        model = lengths * directions_of(exemplars)
        for _ in range(2):
            left, _, right = np.linalg.svd(inverse(moved) @ model)
            left[..., 2] *= np.linalg.det(left @ right)[:, None]
            torso = left @ right
            moved = bars + (unknown @ (model @ inverse(torso) - bars)[..., None])[..., 0]
    squares = np.square(describe(moved, torso) - exemplars)[:, :, :4].sum((2, 3))
    drawn = np.exp(-np.square(squares.mean(1) / _REACH))[:, None, None]
    evidence = (squares + _CLICK_SCATTER).prod(1) ** -_CAPTURED_POWER
    return readings.reweighed(evidence, JOINTS_FROM_BARS @ (bars + drawn * (moved - bars)))


def _nearest(library: Library, bars: np.ndarray, torso: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    halves = describe(bars, torso)
    exemplars, squares = zip(*(library.nearest(half, halves[:, half], 1.0, _LEAVES) for half in range(2)), strict=True)
    return np.stack(exemplars, 1), np.stack(squares, 1)
