"""Fits bodies to scans and depth frames. See docs/fit-method.md."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..camera import Camera
from ..progress import Progress, silent
from ..storage import PathLike
from ..synth.model import open_model
from .depth_scene import depth_scene
from .options import FitOptions
from .people import find_people
from .refine import Refinement
from .report import report
from .result import FittedBody
from .scan_scene import scan_scene
from .subject import Scene

_warm = False


def fit_scan(
    vertices: np.ndarray,
    faces: np.ndarray | None = None,
    *,
    person: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> FittedBody:
    chosen = FitOptions(**options)
    return _fit(scan_scene(vertices, faces, chosen), chosen, progress)[0]


def fit_depth(
    depth: np.ndarray,
    intrinsics: Sequence[float] | Camera,
    *,
    person: int | None = None,
    progress: Progress = silent,
    **options: Any,
) -> FittedBody:
    chosen = FitOptions(**options)
    return _fit(depth_scene(depth, intrinsics, chosen.selection), chosen, progress)[0]


def fit_scan_people(
    vertices: np.ndarray, faces: np.ndarray | None = None, *, progress: Progress = silent, **options: Any
) -> list[FittedBody]:
    return [fit_scan(vertices, faces, progress=progress, **options)]


def fit_depth_people(
    depth: np.ndarray, intrinsics: Sequence[float] | Camera, *, progress: Progress = silent, **options: Any
) -> list[FittedBody]:
    return [fit_depth(depth, intrinsics, progress=progress, **options)]


def warm_up(progress: Progress = silent, model: PathLike | None = None, shape_space: PathLike | None = None) -> None:
    open_model(model, progress, shape_space)


def is_warm() -> bool:
    return _warm


def _fit(scene: Scene, options: FitOptions, progress: Progress) -> list[FittedBody]:
    model = open_model(options.model, progress, options.shape_space)
    found = next(find_people(model, scene, options, progress))
    refinement = Refinement(model.body, found.problem.subject, found.posed.parameters, options.sex, options.clothing)
    refinement.run(watch=lambda iteration: progress("Fitting the body", (iteration + 1) / 8))
    return [report(refinement, model.shape_space)]
