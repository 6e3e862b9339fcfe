"""From bare rows to tables: titles are dropped, and a header holds until the next one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Any

import numpy as np
import pyarrow as pa

from weibo_pulse.files.cells import Block, check_width, column_of, unguarded
from weibo_pulse.files.grids import HEADER_ROWS, Grid
from weibo_pulse.files.names import aliases_in, known_names

UNNAMED = "column "

_STAMP = re.compile(r"[0-9/-]{6,10}[ T]\d\d?:\d\d[0-9:+]*")


def under_headers(grids: Iterable[Grid], given: Sequence[str | None]) -> Iterator[Block]:
    sheet, header = None, list[str]()
    for grid in map(without_empty_rows, grids):
        if grid.broken:
            yield Block(pa.table({}), np.arange(0), broken=grid.broken)
        if not grid.rows:
            continue
        first = -1
        if grid.sheet != sheet:
            first = _first_header(grid.rows[:HEADER_ROWS], given)
            sheet, header = grid.sheet, _names(grid.rows[first])
        for at, end in pairwise([first, *_later_headers(grid.rows, first + 1, header), len(grid.rows)]):
            header = header if at < 0 else _names(grid.rows[at])
            rows = _table(header, grid.rows[at + 1 : end], grid.delimiter)
            yield Block(rows, np.array(grid.lines[at + 1 : end], int), grid.sheet)


def without_empty_rows(grid: Grid) -> Grid:
    kept = [at for at, row in enumerate(grid.rows) if (row and _filled(row[0])) or any(map(_filled, row))]
    if len(kept) == len(grid.rows):
        return grid
    return grid._replace(lines=[grid.lines[at] for at in kept], rows=[grid.rows[at] for at in kept])


def _filled(cell: Any) -> bool:
    return bool(cell.strip()) if type(cell) is str else cell is not None


def _first_header(rows: list[list[Any]], given: Sequence[str | None]) -> int:
    """The row with the most known names, or else the first that is wider than a title."""
    widths = [sum(map(_filled, row)) for row in rows]
    wide = [2 * width > max(widths) for width in widths]
    best = max(range(len(rows)), key=lambda at: (known_names(rows[at], given), wide[at]))
    return next(iter(_later_headers(rows[:best], 0, _names(rows[best]))), best)  # it may be a second run's


def _later_headers(rows: list[list[Any]], start: int, header: list[str]) -> list[int]:
    """Where a further run was appended: rows that repeat names of the header and are mostly names."""
    names = set(header) - {""}
    suspects = [at for at in range(start, len(rows)) if not names.isdisjoint(rows[at])]
    return [
        at
        for at in suspects
        if (shared := len(names.intersection(cells := _names(rows[at])))) > 1
        and 2 * max(shared, known_names(cells)) > len(cells)
    ]


def _names(cells: list[Any]) -> list[str]:
    names = ["" if cell is None else str(cell).strip().strip('\ufeff"') for cell in cells]
    while names and not names[-1]:
        names.pop()
    return unguarded(pa.array(names, pa.string())).to_pylist()


def _table(header: list[str], rows: list[list[Any]], delimiter: str | None) -> pa.Table:
    check_width(max(len(header), max(map(len, rows), default=0)))
    if delimiter and any(header[-1] in found for _, found in aliases_in(tuple(header), "text")):
        _rejoin(rows, len(header), delimiter)
    columns = _text_columns(rows) if delimiter else [column_of(cells) for cells in zip_longest(*rows)]
    while len(columns) > len(header) and not any(map(_filled, columns[-1].to_pylist())):
        columns.pop()
    table: dict[str, pa.Array] = {}
    for number, (name, cells) in enumerate(zip_longest(header, columns), 1):
        name = name or f"{UNNAMED}{number}"
        while name in table:
            name += f" ({number})"
        table[name] = pa.nulls(len(rows), pa.string()) if cells is None else cells
    return pa.table(table)


def _text_columns(rows: list[list[str]]) -> list[pa.Array]:
    lists = pa.array(rows, pa.list_(pa.string()))
    cells, ends = lists.values, lists.offsets.to_numpy()
    places = (ends[:-1] + number for number in range(np.diff(ends).max(initial=0)))
    return [unguarded(cells.take(pa.array(at, mask=at >= ends[1:]))) for at in places]


def _rejoin(rows: list[list[str]], width: int, delimiter: str) -> None:
    """Mend texts in the last column that were written with delimiters and without quotation marks."""
    long = [row for row in rows if len(row) > width and any(row[width:])]
    if width == 1 or len(long) < len(rows):  # otherwise the header is a name short
        for row in long:
            if not any(map(_STAMP.fullmatch, row[width:])):  # that is a torn row with the next one on it
                row[width - 1 :] = [delimiter.join(row[width - 1 :])]
