"""Layfigure: poses from clicks on a photo, bodies from scans, and labelled depth data.

Names load on first use, so that enabling the add-on imports neither scipy nor numba.
"""

from importlib import import_module
from typing import Any

_PUBLIC = {
    "Camera": ".solver.camera",
    "InputError": ".solver.errors",
    "Pose": ".solver.pose.result",
    "reconstruct_pose": ".solver.pose.reconstruct",
    "build_library": ".solver.pose.library",
    "FittedBody": ".solver.fit.result",
    "fit_scan": ".solver.fit.api",
    "fit_depth": ".solver.fit.api",
    "fit_scan_people": ".solver.fit.api",
    "fit_depth_people": ".solver.fit.api",
    "load_body": ".solver.body.model",
    "measure": ".solver.body.tape",
    "shape_for": ".solver.body.tailor",
    "Registration": ".solver.body.registrations",
    "build_shape_space": ".solver.body.shape_space",
    "Dataset": ".solver.synth.dataset",
    "generate": ".solver.synth.generate",
    "train": ".solver.synth.train",
    "ManifoldForest": ".solver.manifold.forest",
}
__all__ = [*_PUBLIC]


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_PUBLIC[name], __name__), name)


def register() -> None:
    from . import registration

    registration.register()


def unregister() -> None:
    from . import registration

    registration.unregister()
