"""Damages a file in many seeded ways. A reader may accept the result or refuse it, but never crash."""

import os
import random
import re

from layfigure import InputError

ROUNDS = int(os.environ.get("LAYFIGURE_FUZZ_ROUNDS", "150"))
_TOKENS = [
    *(b"", b"0", b"-1", b"1e999", b"1e300", b"nan", b"99999999999999999999", b"4000000000", b"0.5", b"1,5", b"x"),
    *(b"null", b"true", b"[]", b"{}", b'""', b"[[]]", b"{", b"}", b"\n", b"\r", b"#", b"\xff", b"\0", b"\xc2\xb2"),
]


def damaged(data, rng):
    for _ in range(rng.choice((1, 1, 2, 4))):
        # Half of the damage goes near the top, where headers are.
        at = rng.randrange(min(len(data), rng.choice((300, len(data)))) + 1) if data else 0
        pattern = rng.choice(
            (rb"[-\w.]+", rb'"[^"]*"', rb"\[[^\[\]]*\]", rb"\{[^{}]*\}", rb".*\n", rb"(?s).", rb"(?s).+")
        )
        if piece := re.compile(pattern).search(data, at):
            other = rng.choice(re.findall(pattern, data))
            new = rng.choice((rng.choice(_TOKENS), rng.choice(_TOKENS), other, piece[0] * 2, rng.randbytes(1)))
            data = data[: piece.start()] + new + data[piece.end() :]
    return data


def fuzz(path, read):
    """`read(path)` should assert what must hold of anything that it accepts."""
    clean, rng, refused = path.read_bytes(), random.Random(0), 0
    read(path)
    for _ in range(ROUNDS):
        path.write_bytes(damaged(clean, rng))
        try:
            read(path)
        except InputError as error:
            assert "\n" not in str(error)
            refused += 1
    assert refused
