"""How long jobs report."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float], None]
"""Called with the stage, in a few words, and how much of that stage is done, from 0 to 1."""


def silent(stage: str, done: float) -> None:
    """The progress of a job that nobody watches."""


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Shows each stage with its time left, on standard error. Work that ends within a second shows nothing."""
    from tqdm import tqdm

    with tqdm(total=1.0, delay=1, leave=False, bar_format="{l_bar}{bar}| {elapsed}, {remaining} left") as bar:

        def report(stage: str, done: float) -> None:
            if stage != bar.desc:
                bar.set_description_str(stage, refresh=False)
                bar.n = bar.last_print_n = 0
            bar.update(done - bar.n)

        yield report
