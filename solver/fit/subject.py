"""What is known of one person before a body is fitted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ..camera import Camera
from .clicks import Clicks
from .planes import Plane


@dataclass(frozen=True)
class View:
    """A depth frame as evidence of where the person is not. Images are (height, width)."""

    camera: Camera
    nearest_depth: np.ndarray
    """The least of the person's depths in and round each pixel. Zero at their outline and beyond."""
    nearest_possible: np.ndarray
    """(height, width, 2): the nearest pixel, as x and y, that shows the person or may hide them."""
    step: int
    """Pixels of the input in one of these, each way."""


@dataclass(frozen=True)
class Subject:
    """Lengths are metres in a working frame, which for a depth frame is the camera's."""

    points: np.ndarray
    """(n, 3), in random order, so that the first few are a fair sample."""
    normals: np.ndarray
    noise: np.ndarray
    """(n,) standard deviation of each point along its normal."""
    area: float
    planes: list[Plane]
    to_input: np.ndarray
    """(4, 4) similarity from the working frame to the input's frame and unit."""
    view: View | None = None
    assumptions: list[str] = field(default_factory=list)
    clicks: Clicks = field(default_factory=Clicks)

    def from_input(self, points: np.ndarray) -> np.ndarray:
        return moved(points, np.linalg.inv(self.to_input))

    def scaled(self, factor: float) -> "Subject":
        """The same scan, taken to be `factor` times as large."""
        return replace(
            self,
            points=self.points * factor,
            area=self.area * factor**2,
            planes=[Plane(plane.normal, plane.offset * factor) for plane in self.planes],
            clicks=Clicks({name: place * factor for name, place in self.clicks.places.items()}),
            to_input=self.to_input @ np.diag([1 / factor] * 3 + [1]),
        )


def moved(points: np.ndarray, transform: np.ndarray) -> np.ndarray:
    """(..., 3) points under a (4, 4) transform."""
    return points @ transform[:3, :3].T + transform[:3, 3]


@dataclass(frozen=True)
class Scene:
    """A scan or depth frame without its floor and walls."""

    points: np.ndarray
    """(n, 3) metres, in the working frame."""
    things: list[np.ndarray]
    """Indices into `points` of whatever might be a person, largest first."""
    subject: Callable[[np.ndarray], Subject]
    """Prepares the points with the given indices."""
