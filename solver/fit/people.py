"""Decides which things in a scene are people, and gives each a coarse fit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..progress import Progress
from ..synth.model import Model
from .grouping import standing_apart
from .options import FitOptions
from .race import Contender, race
from .starts import best_sight
from .subject import Scene

_MOST_THINGS = 16


def find_people(model: Model, scene: Scene, options: FitOptions, progress: Progress) -> Iterator[Contender]:
    """Largest first."""
    for own in scene.things[:_MOST_THINGS]:
        progress("Finding the person", 0.0)
        subject = scene.subject(own)
        yield race(model, subject, best_sight(subject), options.sex)[0]
