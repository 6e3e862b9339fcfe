"""Bare rows of cells, from delimited text and from workbooks."""

import csv
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, BinaryIO, NamedTuple, TextIO

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.cells import FORMATS, check_width
from weibo_pulse.files.names import known_names
from weibo_pulse.files.regular import Regular, read_regular
from weibo_pulse.files.text import MAX_LINE, PART_CHARACTERS, TORN, split_lines, text_parts

PART_ROWS = 50_000
MAX_WORKBOOK_BYTES = 1_000_000_000
HEADER_ROWS = 30
"""How far down a header is looked for."""


class Row(NamedTuple):
    line: int
    cells: list[Any]


class Grid(NamedTuple):
    """Consecutive rows of one sheet, without the empty ones."""

    sheet: str
    rows: list[Row]
    delimiter: str | None = None
    broken: Sequence[int] = ()


def as_grid(part: Grid | Regular) -> Grid:
    if isinstance(part, Grid):
        return part
    rows = zip(part.lines.tolist(), *(column.to_pylist() for column in part.columns), strict=True)
    return Grid("", [Row(line, cells) for line, *cells in rows], part.delimiter)


def is_filled(cell: Any) -> bool:
    return bool(cell.strip()) if type(cell) is str else cell is not None


def delimited(file: TextIO, given: Sequence[str | None]) -> Iterator[Grid | Regular]:
    """The rows of CSV and the like, a part at a time. `given` names help to tell the delimiter."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE + PART_CHARACTERS))
    parts = text_parts(file)
    text, first_line = next(parts, ""), 1
    delimiter = _delimiter(text, given)
    while text:
        following = next(parts, "")
        if first_line > 1 and (regular := read_regular(text, first_line, delimiter)):
            yield regular
            text, first_line = following, regular.next_line
            continue
        lines = split_lines(text)
        rows, used = _records(lines, first_line, delimiter, more=bool(following))
        torn = {row.line for row in rows if TORN in "".join(row.cells)} if TORN in text else set()
        if first_line == 1 and len(torn) > len(rows) / 2:
            raise PulseError(
                "It is not UTF-8, GBK or UTF-16: it is of another kind, mixed, or damaged.",
                f"Give a {FORMATS} file. A spreadsheet saves one as “CSV UTF-8”.",
            )
        yield Grid("", _filled(row for row in rows if row.line not in torn), delimiter, sorted(torn))
        text, first_line = "".join(lines[used:]) + following, first_line + used


def workbook(file: BinaryIO) -> Iterator[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        entries = zipfile.ZipFile(file).infolist() if zipfile.is_zipfile(file) else []
        if sum(entry.file_size for entry in entries) > MAX_WORKBOOK_BYTES:
            raise PulseError("The workbook unpacks to more than 1 GB.", "Save it as CSV, which has no limit.")
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            check_width(sheet.width)
            rows = enumerate(sheet.iter_rows() if sheet.height else (), 1)
            while part := [Row(line, list(map(_cell, cells))) for line, cells in islice(rows, PART_ROWS)]:
                yield Grid(name, _filled(part))
    except (CalamineError, zipfile.BadZipFile) as error:
        raise PulseError(
            f"It is an archive, or a workbook that is damaged, locked or too large ({error}).",
            "Unpack it, or open it in a spreadsheet and save it as CSV.",
        ) from None


def _filled(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if any(map(is_filled, row.cells))]


def _records(lines: list[str], first_line: int, delimiter: str, more: bool) -> tuple[list[Row], int]:
    """The records, and how many lines they took. With `more`, a last record that is cut off is left.

    A stray quotation mark must not swallow the records after it, so its line is read alone.
    """
    rows, used = [], 0
    while used < len(lines):
        start = used
        reader = csv.reader(
            map(lines.__getitem__, range(start, len(lines))), delimiter=delimiter, strict=True
        )
        try:
            for cells in reader:
                rows.append(Row(first_line + used, cells))
                used = start + reader.line_num
        except csv.Error:
            if more and used and start + reader.line_num == len(lines):
                break
            rows.append(Row(first_line + used, _read_alone(lines[used], delimiter)))
            used += 1
    return rows, used


def _read_alone(line: str, delimiter: str) -> list[str]:
    """The cells of one line. If its quotation marks do not pair up, they are part of the texts."""
    quote = None if line.count('"') % 2 else '"'
    return next(csv.reader([line], delimiter=delimiter, quotechar=quote))


def _delimiter(sample: str, given: Sequence[str | None]) -> str:
    """The delimiter that brings out the most column names, and then the most rows of equal width."""
    candidates = [delimiter for delimiter in "\t;|," if delimiter in sample] or [","]

    def fit(delimiter: str) -> tuple[int, int, int]:
        rows = _records(split_lines(sample)[:200], 1, delimiter, more=False)[0]
        widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
        width, count = widths.most_common(1)[0] if widths else (0, 0)
        return max(known_names(row.cells, given) for row in rows[:HEADER_ROWS]), count, width

    return max(candidates, key=fit) if len(candidates) > 1 else candidates[0]


def _cell(cell: Any) -> Any:
    """A workbook has no integers, and gives an empty cell as an empty text."""
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e18:
        return int(cell)
    return None if cell == "" else cell
