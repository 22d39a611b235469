import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from layfigure.solver.formats.number_lines import read_number_lines, word_code


@given(
    st.lists(st.lists(st.floats(-1e30, 1e30), max_size=5), min_size=1),
    st.sampled_from(["{!r}", "{:+.20f}", "{:.3E}", "{:.0f}"]),
    st.sampled_from(["\n", "\r\n", "\r", " # 5\n"]),
)
def test_numbers_are_read_as_python_reads_them(rows, style, end):
    cells = [[style.format(value) for value in row] for row in rows]
    lines = read_number_lines(io.BytesIO("".join("Bone\t" + " ".join(row) + end for row in cells).encode()))
    assert lines.values == pytest.approx([float(cell) for row in cells for cell in row], rel=1e-14, abs=1e-250)
    assert lines.counts.tolist() == list(map(len, rows))
    assert set(lines.words) == {word_code(b"bone")}


def test_missing_numbers_differ_from_text():
    lines = read_number_lines(io.BytesIO(b"nan -nan(ind) 1.#QNAN -inf 7/1/2 1.5x - 1e"))
    np.testing.assert_array_equal(np.abs(lines.values), [np.nan] * 4 + [7] + [np.inf] * 3)


def test_long_files_are_read_across_chunks():
    lines = read_number_lines(io.BytesIO(b"1.5 -22\r\n" * 500_000))
    assert (lines.columns(np.arange(500_000), [0, 1]) == (1.5, -22)).all()
