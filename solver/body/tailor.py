"""Shapes made to measure."""

import math
from functools import lru_cache

import numpy as np

from .. import skeleton
from ..errors import InputError
from .model import BodyModel
from .tape import LABELS, NAMES, UNITS, linearise

_TOLERANCE = {"m": 2e-4, "m3": 5e-5, "kg": 0.05}
_ROUNDS = 12
# In standard deviations. Past the first, no adult has the size. Past the second, none has the sizes together.
_RAREST_SIZE, _RAREST_BODY = 6.0, 10.0
_SLIDERS = {"mass": 10.0, "chest": 0.05, "waist": 0.05, "hip": 0.05, "thigh": 0.03, "upper_arm": 0.03, "neck": 0.02}


def shape_for(model: BodyModel, sex: str | None = None, **measurements: float | None) -> np.ndarray:
    """(K,) the likeliest shape with these of the tape's measurements, in its units. None leaves one free."""
    prior = model.prior(sex)
    wanted = {name: value for name, value in measurements.items() if value is not None}
    for name, value in wanted.items():
        _check_size(model, name, value)
    shape, covariance = prior.mean.copy(), _even_handed(model, prior.covariance)
    if not wanted:
        return shape
    goal, tolerance = np.array(list(wanted.values()), float), np.array([_TOLERANCE[UNITS[name]] for name in wanted])
    values, slopes = linearise(model, shape, names=wanted)
    # The first slopes serve throughout: a tape's own flicker as it passes from edge to edge.
    spread = slopes @ covariance @ slopes.T + np.diag(tolerance**2)
    gain, pull = covariance @ slopes.T, np.zeros(len(goal))
    for _ in range(_ROUNDS):
        if (np.abs(goal - values) < tolerance).all():
            break
        pull += np.linalg.solve(spread, goal - values)
        if pull @ spread @ pull > _RAREST_BODY**2:
            sizes = ", ".join(f"{name} {value:g} {UNITS[name]}" for name, value in wanted.items())
            raise InputError(f"No {sex or 'human'} adult has these sizes together: {sizes}. Correct or leave out one.")
        shape = prior.mean + gain @ pull
        values, _ = linearise(model, shape, names=wanted)
    return shape


def _check_size(model: BodyModel, name: str, value: float) -> None:
    if name not in NAMES:
        raise InputError(f"The tape has no measurement {name!r}. Choose from {', '.join(NAMES)}.")
    low, high = size_limits(model)[name]
    if not low <= value <= high:
        raise InputError(
            f"A {name.replace('_', ' ')} of {value:g} {UNITS[name]} is beyond any adult's. "
            f"Give {low:.3g} to {high:.3g}, in {UNITS[name]}."
        )


@lru_cache(maxsize=3)
def size_limits(model: BodyModel) -> dict[str, tuple[float, float]]:
    """The least and the greatest of each measurement that is accepted."""
    prior = model.prior()
    values, slopes = linearise(model, prior.mean)
    variations = np.sqrt(np.einsum("mk,kl,ml->m", slopes, prior.covariance, slopes)) / values
    # Sizes are near log-normal.
    return {
        name: (value * math.exp(-0.75 * _RAREST_SIZE * variation), value * math.exp(0.75 * _RAREST_SIZE * variation))
        for name, value, variation in zip(NAMES, values, variations, strict=True)
    }


@lru_cache(maxsize=3)
def sliders(model: BodyModel) -> dict[str, np.ndarray]:
    """(K,) changes of shape that leave the joints in place, by label: more mass, or more of one girth alone."""
    prior = model.prior()
    joints = model.point_basis[:, : len(skeleton.JOINTS)].reshape(model.size, -1).T
    covariance = _holding(_even_handed(model, prior.covariance), joints, 1e-3)
    _, slopes = linearise(model, prior.mean, names=_SLIDERS)
    changes = {}
    for row, (name, step) in enumerate(_SLIDERS.items()):
        free = _holding(covariance, np.delete(slopes, [0, row], axis=0), 2e-3) if row else covariance
        changes[LABELS[name]] = step * free @ slopes[row] / max(slopes[row] @ free @ slopes[row], 1e-12)
    return changes


def _holding(covariance: np.ndarray, slopes: np.ndarray, within: float) -> np.ndarray:
    """The covariance once the linear functions `slopes` are known to `within`."""
    shared = slopes @ covariance
    return covariance - shared.T @ np.linalg.solve(shared @ slopes.T + within**2 * np.eye(len(slopes)), shared)


def _even_handed(model: BodyModel, covariance: np.ndarray) -> np.ndarray:
    """Without the components that differ between the sides, as the tape takes one side and means both."""
    return covariance * np.outer(model.parity >= 0, model.parity >= 0)
