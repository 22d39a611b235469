"""Options that several subcommands take."""

import argparse
from collections.abc import Sequence
from pathlib import Path


def add_outputs(parser: argparse.ArgumentParser, suffixes: Sequence[str], default: str) -> None:
    parser.add_argument(
        "-o",
        "--output",
        dest="outputs",
        type=Path,
        action="append",
        default=[],
        metavar="OUT",
        help=f"{' '.join(suffixes)}; may be repeated (default: {default})",
    )


def whole_number(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 0 up")
    return int(text)


def person_number(text: str) -> int | str:
    return "all" if text.lower() == "all" else whole_number(text)
