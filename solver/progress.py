"""How long jobs report."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the stage, in a few words, and how much of that stage is done, from 0 to 1."""


def silent(stage: str, done: float) -> None:
    """The progress of a job that nobody watches."""
