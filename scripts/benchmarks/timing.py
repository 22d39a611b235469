"""What every benchmark shares. A benchmark module defines `run(shared: Path) -> Iterator[Row]`."""

import os
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Row:
    what: str
    seconds: float
    target: str = ""
    peer: str = ""
    peer_seconds: float | None = None
    megabytes: float | None = None


def median_seconds(call: Callable[[], object], repeats: int = 5) -> float:
    """The median time of a warm call."""
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def whole_process(command: Sequence[object], **environment: str) -> tuple[float, float]:
    """Seconds and peak resident megabytes of one run."""
    start = time.perf_counter()
    process = subprocess.Popen(list(map(str, command)), env=os.environ | environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(status, process.args)
    return time.perf_counter() - start, usage.ru_maxrss / 1024
