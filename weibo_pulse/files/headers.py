"""From bare rows to tables: titles are dropped, and a header holds until the next one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from weibo_pulse.core.dates import Precision, read_time
from weibo_pulse.files.cells import Block, check_width, column_of, unguarded
from weibo_pulse.files.grids import HEADER_ROWS, Grid, is_filled
from weibo_pulse.files.names import UNNAMED, known_names, named

_STAMP = re.compile(r"[0-9/-]{6,10}[ T]\d\d?:\d\d[0-9:+]*")
_FIGURES = re.compile(r"\s*[-+]?\d[\d\W]*")

Cells = list[Any]


def under_headers(grids: Iterable[Grid], given: Sequence[str | None]) -> Iterator[Block]:
    sheet, header = None, list[str]()
    for grid in grids:
        if grid.broken:
            yield Block(pa.table({}), np.arange(0), broken=grid.broken)
        if not grid.rows:
            continue
        lines, rows = np.array([row.line for row in grid.rows]), [row.cells for row in grid.rows]
        start = 0
        if grid.sheet != sheet:
            sheet, (header, start) = grid.sheet, _first_header(rows[:HEADER_ROWS], given)
        for above, end in pairwise([start - 1, *_later_headers(rows, start, header), len(rows)]):
            if above >= start:
                header = _names(rows[above])
            part = slice(above + 1, end)
            yield Block(_table(header, rows[part], grid.delimiter), lines[part], grid.sheet)


def _first_header(rows: list[Cells], given: Sequence[str | None]) -> tuple[list[str], int]:
    """The header, and the position of the row below it. Where there is none, the header has no names.

    The header is the row with the most known names, or else the first that is wider than a title.
    """
    known = [known_names(row, given) for row in rows]
    widths = [sum(map(is_filled, row)) for row in rows]
    wide = [at for at, width in enumerate(widths) if width > max(widths) / 2]
    if max(known) < 2:  # a single known name below the first record is a text that happens to be a name
        first_record = next(
            (at for at, below in pairwise(wide) if _has_values(rows[at], rows[below])), len(rows)
        )
        known[first_record:] = [0] * (len(rows) - first_record)
        if not any(known) and _is_record(rows[wide[0] : HEADER_ROWS], first_record == wide[0]):
            return [], wide[0]
    best = max(range(len(rows)), key=lambda at: (known[at], at in wide))
    first = next(
        iter(_later_headers(rows[:best], 0, _names(rows[best]))), best
    )  # `best` may be a second run's
    return _names(rows[first]), first + 1


def _has_values(*rows: Cells) -> bool:
    """Whether each row holds a number or a date, as a header does not. pandas numbers columns from 0."""

    def is_value(cell: Any) -> bool:
        return bool(_FIGURES.fullmatch(str(cell))) or read_time(cell).precision <= Precision.AMBIGUOUS

    numbering = [str(number) for number in range(len(rows[0]))]
    if [str(cell) for cell in rows[0] if is_filled(cell)] in (numbering, numbering[:-1]):
        return False
    return all(any(map(is_value, row)) for row in rows)


def _is_record(rows: list[Cells], has_values: bool) -> bool:
    """Whether the first row is like those below it: it has values, or a label that recurs in its column."""
    first, *below = rows
    if not below:
        return _has_values(first)
    pairs = (pair for row in below if row != first for pair in zip(first, row, strict=False))
    return has_values or any(own == other and is_filled(own) for own, other in pairs)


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
    if delimiter and named(header[-1:], "text"):
        _rejoin(rows, len(header), delimiter)
    columns = [column_of(cells) for cells in zip_longest(*rows)]
    while len(columns) > len(header) and not any(map(is_filled, columns[-1].to_pylist())):
        columns.pop()
    table: dict[str, pa.Array] = {}
    for number, (name, cells) in enumerate(zip_longest(header, columns), 1):
        name = name or f"{UNNAMED}{number}"
        while name in table:
            name += f" ({number})"
        if cells is None:
            cells = pa.nulls(len(rows), pa.string())
        table[name] = unguarded(cells) if delimiter else cells
    return pa.table(table)


def _rejoin(rows: list[list[str]], width: int, delimiter: str) -> None:
    """Mend texts in the last column that were written with delimiters and without quotation marks."""
    too_long = [row for row in rows if any(row[width:])]
    if width > 1 and len(too_long) == len(rows):  # it is the header that is a name short
        return
    for row in too_long:
        if not any(map(_STAMP.fullmatch, row[width:])):  # that is a torn row with the next one on it
            row[width - 1 :] = [delimiter.join(row[width - 1 :])]
