"""Reads the Point Cloud Library's PCD."""

import os
from typing import BinaryIO

import numpy as np

from ..errors import InputError
from ..kernels import kernel
from .limits import MAX_SCAN_BYTES, check_limit
from .number_lines import read_number_lines
from .polygons import check_size
from .text import decoding

_CUT_SHORT = "It holds less than its header says, so it is damaged or cut short. Copy or export it again."
_LZF_BEST_RATIO = 88


def read_pcd(file: BinaryIO) -> np.ndarray:
    """(height, width, 3) points, NaN where there is none. The height is 1 unless the cloud is organised."""
    with decoding("PCD"):
        header, header_lines = _header(file)
        names = header["fields"]
        counts = [int(count) for count in header.get("count", ["1"] * len(names))]
        types = [np.dtype(f"<{kind}{size}") for kind, size in zip(header["type"], header["size"], strict=True)]
        sizes = [count * kind.itemsize for count, kind, _ in zip(counts, types, names, strict=True)]
        width, height = int((header.get("width") or header["points"])[0]), int(header.get("height", ["1"])[0])
        total, encoding = int(header.get("points", [width * height])[0]), header["data"][0]
    axes = [names.index(axis) for axis in "xyz" if axis in names]
    if len(axes) < 3 or total < 1 or min(counts) < 1 or any(kind.kind not in "iuf" for kind in types):
        raise InputError("It has no points with x, y and z. Export the cloud again.")
    check_size(total)
    check_limit(total * sum(sizes), MAX_SCAN_BYTES, "bytes unpacked", "Export only x, y and z.")
    if encoding == "ascii":
        lines = read_number_lines(file, header_lines + 1)
        lines.require(lines.words == 0, "has text in place of a number")
        points = lines.columns(np.flatnonzero(lines.counts), [sum(counts[:axis]) for axis in axes])
        if len(points) != total:
            raise InputError(f"It holds {len(points)} points where its header says {total}. Export it again.")
    elif encoding in ("binary", "binary_compressed"):
        # A plain file has each point's fields together, and a compressed one has each field's points together.
        plain = encoding == "binary"
        data = _read(file, total * sum(sizes)) if plain else _unpacked(file, total * sum(sizes))
        columns: list[np.ndarray] = [
            np.ndarray(
                total, types[a], data, sum(sizes[:a]) * (1 if plain else total), sum(sizes) if plain else sizes[a]
            )
            for a in axes
        ]
        points = np.stack(columns, axis=1, dtype=float)
    else:
        raise InputError(f"Its DATA is {encoding[:40]!r}. Export it as ascii, binary or binary_compressed.")
    return points.reshape(height if height > 0 and width * height == total else 1, -1, 3)


def _header(file: BinaryIO) -> tuple[dict[str, list[str]], int]:
    header = {}
    for line in range(1, 1000):
        if words := file.readline(1 << 16).decode("utf-8-sig", errors="replace").lower().split():
            header[words[0]] = words[1:]
        if "data" in header:
            return header, line
    raise InputError("It has no header that ends in DATA, so it is not PCD. Check its name, or export it again.")


def _read(file: BinaryIO, size: int) -> np.ndarray:
    if size > os.fstat(file.fileno()).st_size - file.tell():
        raise InputError(_CUT_SHORT)
    return np.fromfile(file, np.uint8, size)


def _unpacked(file: BinaryIO, size: int) -> np.ndarray:
    packed_size, stated_size = map(int, _read(file, 8).view("<u4"))
    packed = _read(file, packed_size)
    if stated_size != size or size > packed_size * _LZF_BEST_RATIO:
        raise InputError(_CUT_SHORT)
    data = np.empty(size, np.uint8)
    if not _inflate_lzf(packed, data):
        raise InputError(_CUT_SHORT)
    return data


@kernel
def _inflate_lzf(packed: np.ndarray, data: np.ndarray) -> bool:
    """Whether `packed` fills `data` exactly."""
    source = target = 0
    while source + 1 < len(packed):
        control = int(packed[source])
        source += 1
        if control < 32:  # a run of literal bytes
            length = control + 1
            if source + length > len(packed) or target + length > len(data):
                return False
            for step in range(length):
                data[target + step] = packed[source + step]
            source += length
        else:  # a copy of earlier bytes, which may overlap itself
            length = (control >> 5) + 2
            if length == 9:
                length += packed[source]
                source += 1
                if source == len(packed):
                    return False
            distance = ((control & 31) << 8) + packed[source] + 1
            source += 1
            if distance > target or target + length > len(data):
                return False
            for step in range(length):
                data[target + step] = data[target + step - distance]
        target += length
    return target == len(data)
