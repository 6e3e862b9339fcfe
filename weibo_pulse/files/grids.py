"""Bare rows of cells from delimited text and from workbooks."""

import csv
import io
import zipfile
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import compress, islice
from typing import Any, BinaryIO, NamedTuple, TextIO

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.cells import check_width
from weibo_pulse.files.names import known_names

PART_CHARACTERS = 4_000_000
PART_ROWS = 50_000
MAX_LINE = 20_000_000
MAX_WORKBOOK_BYTES = 1_000_000_000
HEADER_ROWS = 30
"""How far down a header is looked for."""


class Grid(NamedTuple):
    """Consecutive rows of one sheet."""

    sheet: str
    lines: list[int]
    rows: list[list[Any]]
    delimiter: str | None = None
    broken: Sequence[int] = ()


def is_torn(text: str) -> bool:
    """Whether it holds bytes that were not UTF-8, which decoding has kept as lone surrogates."""
    try:
        text.encode("utf-8")
    except UnicodeError:
        return True
    return False


def line_parts(file: TextIO) -> Iterator[list[str]]:
    """The file's lines with their ends, some megabytes at a time."""
    while text := file.read(PART_CHARACTERS):
        if len(rest := file.readline(MAX_LINE)) == MAX_LINE:
            raise PulseError(
                f"A line has more than {MAX_LINE:,} characters.", "Give a file with one record a line."
            )
        yield io.StringIO(text + rest, newline="").readlines()


def delimited(file: TextIO, given: Sequence[str | None]) -> Iterator[Grid]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE + PART_CHARACTERS))
    parts = line_parts(file)
    lines, before = next(parts, []), 0
    sample = [line for line in lines[:200] if not is_torn(line)]
    delimiter = max(",\t;|", key=lambda candidate: _fit(sample, candidate, given))
    while lines:
        following = next(parts, [])
        starts, rows, used = _records(lines, delimiter, more=bool(following))
        grid = Grid("", [before + start + 1 for start in starts], rows, delimiter)
        yield _without_torn(grid) if is_torn("".join(lines)) else grid
        lines, before = lines[used:] + following, before + used


def workbook(file: BinaryIO) -> Iterator[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if zipfile.is_zipfile(file) and (
            sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_WORKBOOK_BYTES
        ):
            raise PulseError("The workbook unpacks to more than 1 GB.", "Save it as CSV, which has no limit.")
        file.seek(0)
        book = CalamineWorkbook.from_filelike(file)
        for name in book.sheet_names:
            sheet, line = book.get_sheet_by_name(name, load_merged_cells=False), 1
            check_width(sheet.width)
            rows = sheet.iter_rows() if sheet.height else iter(())
            while part := [[_cell(cell) for cell in row] for row in islice(rows, PART_ROWS)]:
                yield Grid(name, list(range(line, line + len(part))), part)
                line += len(part)
    except (CalamineError, zipfile.BadZipFile) as error:
        raise PulseError(
            f"It is an archive, or a workbook that is damaged, locked or too large ({error}).",
            "Unpack it, or open it in a spreadsheet and save it as CSV.",
        ) from None


def _without_torn(grid: Grid) -> Grid:
    """A crawler that is stopped can tear a row. If the first is torn, or most are, the encoding is another."""
    torn = [is_torn("".join(row)) for row in grid.rows]
    if grid.lines[:1] == [1] and (torn[0] or 2 * sum(torn) > len(torn)):
        raise UnicodeError
    whole = [not flag for flag in torn]
    lines, rows = list(compress(grid.lines, whole)), list(compress(grid.rows, whole))
    return grid._replace(lines=lines, rows=rows, broken=list(compress(grid.lines, torn)))


def _records(lines: list[str], delimiter: str, more: bool) -> tuple[list[int], list[list[str]], int]:
    """Each record's first line and cells, and how many lines they took.

    A stray quotation mark must not swallow the records after it, so its line is read alone.
    """
    starts, rows, start = [], [], 0
    while start < len(lines):
        base = start
        reader = csv.reader(map(lines.__getitem__, range(base, len(lines))), delimiter=delimiter, strict=True)
        try:
            for row in reader:
                starts.append(start)
                rows.append(row)
                start = base + reader.line_num
        except csv.Error:
            if more and start and base + reader.line_num == len(lines):
                break  # the record goes on in the next part
            quote = None if lines[start].count('"') % 2 else '"'
            starts.append(start)
            rows.append(next(csv.reader([lines[start]], delimiter=delimiter, quotechar=quote)))
            start += 1
    return starts, rows, start


def _fit(lines: list[str], delimiter: str, given: Sequence[str | None]) -> tuple[int, int, int]:
    """How well a delimiter brings out column names, and then rows of equal width."""
    rows = _records(lines, delimiter, more=False)[1]
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width, count = widths.most_common(1)[0] if widths else (0, 0)
    return max((known_names(row, given) for row in rows[:HEADER_ROWS]), default=0), count, width


def _cell(cell: Any) -> Any:
    if type(cell) is float and cell.is_integer() and abs(cell) < 1e18:
        return int(cell)
    return None if cell == "" else cell
