"""Reads OBJ and XYZ, keeping every vertex in the file's order."""

import codecs
import re
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from .number_lines import read_number_lines, word_code
from .polygons import Mesh, check_size, triangulated
from .text import squeezed

_NUMBER = re.compile(rb"[-+]?(nan|inf|[\d.,]*\d[\d.,]*(e[-+]?\d+)?)", re.IGNORECASE)
_DECIMAL_COMMAS = bytes.maketrans(b',;"', b".  ")
_SEPARATING_COMMAS = bytes.maketrans(b',;"', b"   ")


def _skip_mark(file: BinaryIO) -> None:
    if file.read(3) != codecs.BOM_UTF8:
        file.seek(0)


def read_obj(file: BinaryIO) -> Mesh:
    _skip_mark(file)
    lines = read_number_lines(file, translation=_DECIMAL_COMMAS)
    vertex_lines, face_lines = (np.flatnonzero(lines.words == word_code(word)) for word in (b"v", b"f"))
    check_size(len(vertex_lines), len(face_lines))
    sides = lines.counts[face_lines]
    corners = lines.runs(lines.starts[face_lines], sides)
    corners -= 1
    if (corners < -1).any():
        # A negative index counts back from the last vertex so far.
        corners += (corners < -1) * np.repeat(np.searchsorted(vertex_lines, face_lines) + 1, sides)
    return lines.columns(vertex_lines, range(3)), triangulated(corners, sides)


def read_xyz(file: BinaryIO) -> Mesh:
    """A point on each line. Lines above the first point are titles, a count, or the names of the columns."""
    _skip_mark(file)
    header: list[str] = []
    for line in range(1, 100):  # noqa: B007
        start, text = file.tell(), file.readline(1 << 16)
        translation = _translation(text)
        if translation:
            break
        names = [squeezed(name) for name in re.split(r"[,;\t]| +(?![(\[])", text.decode(errors="replace").strip("#/ "))]
        names = [re.sub(r"(?<=^[xyz])(mm|cm|m|in)$", "", name) for name in names if name]
        header = names if {"x", "y", "z"} <= set(names) else header
    else:
        raise InputError("It has no line of x, y and z near its top. Export the points again, as plain UTF-8 text.")
    file.seek(start)
    lines = read_number_lines(file, line, translation)
    lines.require(lines.words == 0, "has text in place of a number")
    # A lone number is the count before another block of points.
    rows = np.flatnonzero(lines.counts > 1)
    check_size(len(rows))
    width = len(header) or lines.counts[0]
    lines.require(lines.counts[rows] == width, f"does not have {width} numbers, as the top of the file does", rows)
    return lines.columns(rows, [header.index(axis) for axis in "xyz"] if header else range(3)), None


def _translation(line: bytes) -> bytes | None:
    """What turns this line into three or more plain numbers, if anything does."""
    cells = line.partition(b"#")[0].translate(None, b'"').replace(b";", b" ").split()
    if len(cells) >= 3 and all(_NUMBER.fullmatch(cell) and cell == cell.strip(b",") for cell in cells):
        return _DECIMAL_COMMAS
    cells = b" ".join(cells).replace(b",", b" ").split()
    return _SEPARATING_COMMAS if len(cells) >= 3 and all(map(_NUMBER.fullmatch, cells)) else None
