"""The fast way through delimited text: Arrow reads each part in which nothing is amiss."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from weibo_pulse.files.cells import MAX_COLUMNS, is_given
from weibo_pulse.files.text import TORN

_AS_TEXT = pyarrow.csv.ConvertOptions(
    column_types={f"f{number}": pa.string() for number in range(MAX_COLUMNS)}, check_utf8=False
)


class Regular(NamedTuple):
    """Consecutive rows of equal width, none of them empty."""

    columns: list[pa.Array]
    lines: np.ndarray
    next_line: int
    delimiter: str

    def is_all_under(self, header: list[str]) -> bool:
        """Whether the rows have the header's width, and none can be a further header, which repeats two names."""
        if len(self.columns) != len(header):
            return False
        names = pa.array(set(header) - {""}, pa.string())
        return sum(pc.is_in(column, names).true_count > 0 for column in self.columns) < min(len(header), 2)


def read_regular(text: str, first_line: int, delimiter: str) -> Regular | None:
    """None if a row is torn, empty, or of another width, or if a quotation mark is out of place."""
    if TORN in text:
        return None
    content = text.encode()
    if b'"' in content and not _is_well_quoted(content, delimiter):
        return None
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(content) + 1, autogenerate_column_names=True
            ),
            pyarrow.csv.ParseOptions(delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False),
            _AS_TEXT,
        )
    except pa.ArrowInvalid:
        return None
    if table.num_columns > MAX_COLUMNS:
        return None
    columns = [column.combine_chunks() for column in table.columns]
    is_filled = np.zeros(len(table), bool)
    for column in columns:
        if not is_filled.all():
            is_filled |= is_given(pc.utf8_trim_whitespace(column))
    if not is_filled.all():
        return None
    heights = np.ones(len(table), int)
    if content.count(b"\n") + (not content.endswith(b"\n")) != len(table):
        heights += sum(pc.count_substring(column, "\n").to_numpy() for column in columns)
    return Regular(
        columns, first_line + heights.cumsum() - heights, first_line + int(heights.sum()), delimiter
    )


def _is_well_quoted(content: bytes, delimiter: str) -> bool:
    """Arrow would let a stray quotation mark swallow the rows after it."""
    ends = rf"\r\n{re.escape(delimiter)}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"{ends}][^{ends}]*)?'
    return bool(pc.match_substring_regex(pa.array([content]), rf"^{cell}(?:[{ends}]{cell})*$")[0].as_py())
