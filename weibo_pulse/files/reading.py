"""Opening a file by what it holds, whatever it is called."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files import grids
from weibo_pulse.files.cells import BROKEN, FORMATS, Block, as_text, list_lines
from weibo_pulse.files.columns import NoColumn, find_columns
from weibo_pulse.files.headers import under_headers
from weibo_pulse.files.names import has_header
from weibo_pulse.files.records import json_blocks
from weibo_pulse.files.text import ENCODINGS, SAMPLE_BYTES, open_text

_PARQUET = b"PAR1"
_WORKBOOKS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_JSON = re.compile(r"""\s*(?:\[\s*)*(?:\{\s*["}]|\]\s*$)""")
_ONE_OBJECT_A_LINE = re.compile(r"\s*\{.*\},?\s*\n\s*\{")
_ARRAY_OR_INDENTED = re.compile(r"\s*(?:\[|\{\s*\n)")


def read_blocks(
    path: str | Path, given: Sequence[str | None] = (), advance: Callable[[float], None] | None = None
) -> Iterator[Block]:
    """The file's rows under their headers. `given` are column names that help to find a header.

    `advance` is told how many more bytes have been read.
    """
    with _opened(path) as (file, signature):
        done = 0
        for block in _blocks(file, signature, Path(path).suffix.lower(), given):
            yield block
            if advance and (position := file.tell()) > done:
                advance(position - done)
                done = position


def read_whole(path: str | Path, given: Sequence[str | None] = ()) -> Iterator[Block]:
    """The blocks that have rows, or one empty block for a lone header. A warning lists broken lines."""
    has_rows, lone_header, broken = False, None, list[int]()
    for block in read_blocks(path, given):
        broken += block.broken
        if len(block.rows):
            has_rows = True
            yield block
        elif block.rows.num_columns:
            lone_header = block
    if broken:
        warnings.warn(f"{path}: left out as {BROKEN}: {list_lines(broken, len(broken))}.", stacklevel=2)
    if not has_rows:
        if lone_header is None:
            raise PulseError(f"{path}: The file is empty.", "Give a table with a header row.")
        yield lone_header


def read_tables(path: str | Path, given: Sequence[str | None] = ()) -> Iterator[pa.Table]:
    """Every row in order, a part at a time."""
    return (block.rows for block in read_whole(path, given))


def read_roles(path: str | Path, **roles: str | None) -> Iterator[tuple[Block, dict[str, str]]]:
    """Each block with its column for each role (`text`, `label`, `time`).

    A role's value is the name that the user gave, or None. A sheet without these columns is passed over
    with a warning, and so is one without a header if another has one.
    """
    refusals, without_header, sheets_read = dict[str, NoColumn](), [], set()
    with about(path):
        for block in read_whole(path, list(roles.values())):
            try:
                found = find_columns(block.rows, roles)
            except NoColumn as refusal:
                if not block.sheet:
                    raise
                refusals.setdefault(block.sheet, refusal)
                continue
            if block.sheet and not has_header(block.rows.column_names):
                without_header.append((block, found))
            else:
                sheets_read.add(block.sheet)
                yield block, found
        if not sheets_read and not without_header:
            raise next(iter(refusals.values()))
    if not sheets_read:
        yield from without_header
    elif passed_over := sorted({*refusals, *(block.sheet for block, _ in without_header)} - sheets_read):
        message = f"{path}: passed over the sheets without a known header: {', '.join(passed_over)}."
        warnings.warn(message, stacklevel=2)


def read_columns(path: str | Path, **roles: str | None) -> pa.Table:
    """For each role its column as strings, and each row's `line`. The arguments are those of `read_roles`."""
    return pa.concat_tables(
        pa.table({role: as_text(block.rows[name]) for role, name in found.items()} | {"line": block.lines})
        for block, found in read_roles(path, **roles)
    )


def read_rows(path: str | Path, encodings: Sequence[str] = ENCODINGS) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of every row of a text file or workbook that is not empty, headers included."""
    with _opened(path) as (file, signature):
        is_workbook = signature in _WORKBOOKS
        parts = grids.workbook(file) if is_workbook else grids.delimited(open_text(file, encodings), ())
        for grid in map(grids.as_grid, parts):
            if grid.broken:
                raise PulseError(
                    f"Line {grid.broken[0]:,} is torn, or in another encoding.", "Mend or delete it."
                )
            for line, cells in grid.rows:
                yield line, ["" if cell is None else str(cell).strip() for cell in cells]


@contextmanager
def about(path: str | Path) -> Iterator[None]:
    """Name the file in errors."""
    try:
        yield
    except PulseError as error:
        if error.cause.startswith(f"{path}: "):
            raise
        raise type(error)(f"{path}: {error.cause}", error.next_step) from None


@contextmanager
def _opened(path: str | Path) -> Iterator[tuple[BinaryIO, bytes]]:
    """The file, and its first four bytes."""
    with about(path):
        if not Path(path).is_file():
            raise PulseError("There is no such file.", f"Give the path of a {FORMATS} file.")
        with Path(path).open("rb") as file:
            yield file, file.peek(4)[:4]


def _blocks(file: BinaryIO, signature: bytes, suffix: str, given: Sequence[str | None]) -> Iterator[Block]:
    if signature == _PARQUET:
        return _parquet(file)
    if signature in _WORKBOOKS:
        return under_headers(grids.workbook(file), given)
    text = open_text(file)
    start = text.read(SAMPLE_BYTES).lstrip("\ufeff")
    text.seek(0)
    if not _JSON.match(start) and suffix not in (".json", ".jsonl", ".ndjson"):
        return under_headers(grids.delimited(text, given), given)
    is_one_value = suffix == ".json" or _ARRAY_OR_INDENTED.match(start)
    return json_blocks(text, bool(_ONE_OBJECT_A_LINE.match(start)) or not is_one_value, given)


def _parquet(file: BinaryIO) -> Iterator[Block]:
    try:
        source, done = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False), 0
        if not source.metadata.num_rows:
            yield Block(source.schema_arrow.empty_table(), np.arange(0))
        for batch in source.iter_batches(grids.PART_ROWS, use_threads=False):
            yield Block(pa.Table.from_batches([batch]), np.arange(done, done + len(batch)) + 1, typed=True)
            done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise PulseError(
            f"The Parquet file is damaged ({str(error).splitlines()[0]}).", "Copy or export it again."
        ) from None
