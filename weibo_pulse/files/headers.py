"""From bare rows to tables: titles are dropped, and a header holds until the next one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from weibo_pulse.core.dates import Precision, read_time
from weibo_pulse.files.cells import Block, check_width, column_of, unguarded
from weibo_pulse.files.grids import HEADER_ROWS, Grid, as_grid, is_filled
from weibo_pulse.files.names import UNNAMED, known_names, named
from weibo_pulse.files.regular import Regular

_STAMP = re.compile(r"[0-9/-]{6,10}[ T]\d\d?:\d\d[0-9:+]*")
_FIGURES = re.compile(r"\s*[-+]?\d[\d\W]*")

_IDENTIFIER = re.compile(r"\s*[A-Za-z_]\w*\s*", re.A)
_LINES = [f"{UNNAMED}1"]
"""The header of a file with one text a line."""
_LONGEST_TITLE = 3
"""The lines above the header of a single column."""

Cells = list[Any]


def under_headers(parts: Iterable[Grid | Regular], given: Sequence[str | None]) -> Iterator[Block]:
    sheet, header = None, list[str]()
    for part in parts:
        if isinstance(part, Regular) and part.is_all_under(header):
            yield Block(_named(header, list(map(unguarded, part.columns)), len(part.lines)), part.lines)
            continue
        grid = as_grid(part)
        if grid.broken:
            yield Block(pa.table({}), np.arange(0), broken=grid.broken)
        if not grid.rows:
            continue
        lines, rows = np.array([row.line for row in grid.rows]), [row.cells for row in grid.rows]
        start = 0
        if grid.sheet != sheet:
            sheet = grid.sheet
            header, start = _first_header(rows[:HEADER_ROWS], given, grid.delimiter)
        for above, end in pairwise([start - 1, *_later_headers(rows, start, header), len(rows)]):
            if above >= start:
                header = _names(rows[above])
            under = slice(above + 1, end)
            yield Block(_table(header, rows[under], grid.delimiter), lines[under], grid.sheet)


def _first_header(
    rows: list[Cells], given: Sequence[str | None], delimiter: str | None
) -> tuple[list[str], int]:
    """The header, and the position of the row below it. Where there is none, the header has no names.

    The header is the row with the most known names, or else the first that is wider than a title.
    """
    if not any(given) and _starts_with_a_plain_header(rows):
        return _names(rows[0]), 1
    known = [known_names(row, given) for row in rows]
    widths = list(map(_width, rows))
    wide = [at for at, width in enumerate(widths) if width > max(widths) / 2]
    if max(known) < 2:
        records = [at for at, below in pairwise(wide) if _has_values(rows[at]) and _has_values(rows[below])]
        is_list = max(widths) == 1 or (delimiter and not records and _is_ragged(rows))
        first_record = _LONGEST_TITLE + 1 if is_list else min(records, default=len(rows))
        # A single known name among the records is a text that happens to be a name.
        known = [count if at < first_record else 0 for at, count in enumerate(known)]
        if is_list:
            lacks_header = not any(known) and not _is_one_identifier(rows[0])
        else:
            lacks_header = not any(known) and (first_record == wide[0] or _is_record(rows[wide[0] :]))
        if lacks_header:
            return (_LINES if is_list and delimiter else []), 0
    best = max(range(len(rows)), key=lambda at: (known[at], at in wide))
    above = _later_headers(rows[:best], 0, _names(rows[best])) if best else []  # `best` may be a second run's
    first = min(above, default=best)
    return _names(rows[first]), first + 1


def _starts_with_a_plain_header(rows: list[Cells]) -> bool:
    """Whether the first row fills every column, and mostly with known names."""
    is_whole = all(map(is_filled, rows[0])) and len(rows[0]) == max(map(len, rows))
    return is_whole and known_names(rows[0]) > max(len(rows[0]) / 2, 1)


def _is_one_identifier(row: Cells) -> bool:
    """Whether a row is one word such as `raw_reply`, which names a column rather than being a text."""
    return _width(row) == 1 and any(_IDENTIFIER.fullmatch(str(cell)) for cell in row if is_filled(cell))


def _width(row: Cells) -> int:
    """The cells that are filled. pandas leaves the name of its index empty, which counts as one too."""
    filled = list(map(is_filled, row))
    return len(row) if all(filled[1:]) else sum(filled)


def _has_values(row: Cells) -> bool:
    """Whether a row holds a number or a date, as a header does not. pandas numbers columns from 0."""
    cells = [str(cell) for cell in row if is_filled(cell)]
    if cells == [str(number) for number in range(len(cells))]:
        return False
    return any(_FIGURES.fullmatch(cell) or read_time(cell).precision <= Precision.AMBIGUOUS for cell in cells)


def _is_ragged(rows: list[Cells]) -> bool:
    """Whether the delimiters are part of the texts: a line without one follows a line with one, or most lack one."""
    is_split = [len(row) > 1 for row in rows]
    return is_split != sorted(is_split) or sum(is_split) <= len(rows) / 2


def _is_record(rows: list[Cells]) -> bool:
    """Whether the first row is alone and has values, or has a cell that recurs in its column, as a label does."""
    first, *below = rows
    if not below:
        return _has_values(first)
    pairs = (pair for row in below if row != first for pair in zip(first, row, strict=False))
    return any(own == other and is_filled(own) for own, other in pairs)


def _later_headers(rows: list[Cells], start: int, header: list[str]) -> list[int]:
    """Where a further run was appended: rows that repeat names of the header and are mostly names."""
    names = set(header) - {""}

    def is_header(cells: list[str]) -> bool:
        repeated = len(names.intersection(cells))
        return repeated > 1 and max(repeated, known_names(cells)) > len(cells) / 2

    return [
        at for at in range(start, len(rows)) if not names.isdisjoint(rows[at]) and is_header(_names(rows[at]))
    ]


def _names(cells: Cells) -> list[str]:
    names = ["" if cell is None else str(cell).strip().strip('\ufeff"') for cell in cells]
    while names and not names[-1]:
        names.pop()
    return unguarded(pa.array(names, pa.string())).to_pylist()


def _table(header: list[str], rows: list[Cells], delimiter: str | None) -> pa.Table:
    check_width(max(len(header), max(map(len, rows), default=0)))
    if delimiter and (header == _LINES or named(header[-1:], "text")):
        _rejoin(rows, len(header), delimiter)
    columns = [column_of(cells) for cells in zip_longest(*rows)]
    while len(columns) > len(header) and not any(map(is_filled, columns[-1].to_pylist())):
        columns.pop()
    return _named(header, list(map(unguarded, columns)) if delimiter else columns, len(rows))


def _named(header: list[str], columns: list[pa.Array], rows: int) -> pa.Table:
    """No column is lost for a missing or repeated name."""
    table: dict[str, pa.Array] = {}
    for number, (name, cells) in enumerate(zip_longest(header, columns), 1):
        name = name or f"{UNNAMED}{number}"
        while name in table:
            name += f" ({number})"
        table[name] = pa.nulls(rows, pa.string()) if cells is None else cells
    return pa.table(table)


def _rejoin(rows: list[list[str]], width: int, delimiter: str) -> None:
    """Mend texts in the last column that were written with delimiters and without quotation marks."""
    too_long = [row for row in rows if any(row[width:])]
    if width > 1 and len(too_long) == len(rows):  # it is the header that is a name short
        return
    for row in too_long:
        if not any(map(_STAMP.fullmatch, row[width:])):  # that is a torn row with the next one on it
            row[width - 1 :] = [delimiter.join(row[width - 1 :])]
