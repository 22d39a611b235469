"""Time what users wait for, beside each peer or baseline, and print Markdown tables.

usage: python scripts/benchmark.py [TOPIC ...]
"""

import pkgutil
import sys
from importlib import import_module
from pathlib import Path

from benchmarks.timing import Row

SCRIPTS = Path(__file__).resolve().parent
TOPICS = [module.name for module in pkgutil.iter_modules([str(SCRIPTS / "benchmarks")]) if module.name != "timing"]


def duration(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def line(row: Row) -> str:
    peer = f"{row.peer}: {duration(row.peer_seconds)}" if row.peer_seconds else ""
    ratio = f"{row.peer_seconds / row.seconds:.1f}x" if row.peer_seconds else ""
    memory = f"{row.megabytes:.0f} MB" if row.megabytes else ""
    return f"| {row.what} | {duration(row.seconds)} | {memory} | {peer} | {ratio} | {row.target} |"


def main() -> None:
    for topic in sys.argv[1:] or TOPICS:
        print(f"\n### {topic}\n\n| What | Time | Peak memory | Peer | Speed-up | Target |\n" + "| --- " * 6 + "|")
        for row in import_module(f"benchmarks.{topic}").run(SCRIPTS.parents[1] / "shared"):
            print(line(row), flush=True)


if __name__ == "__main__":
    main()
