"""Opening a file by what it holds, whatever it is called."""

import io
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files import grids
from weibo_pulse.files.cells import Block, Row, as_text
from weibo_pulse.files.grids import Grid
from weibo_pulse.files.headers import under_headers, without_empty_rows
from weibo_pulse.files.names import NoColumn, find_column
from weibo_pulse.files.records import json_blocks

ENCODINGS = ["utf_16", "utf_8", "gb18030"]
FORMATS = "CSV, TSV, JSON, JSON Lines, Excel or Parquet"
BROKEN = "torn, in another encoding, or not a whole JSON object"
SAMPLE_BYTES = 1_000_000

_WHOLE_LINES = re.compile(rb"(?s)(?:..)*(?=\n\0|\0\n)|.*\n|.*")
_JSON_LINES = re.compile(r"\s*\{.*\},?\s*\n\s*\{")


def read_blocks(
    path: str | Path, given: Sequence[str | None] = (), advance: Callable[[float], None] | None = None
) -> Iterator[Block]:
    """The file's rows under their headers. `given` are column names that help to find a header.

    `advance` is told how many more bytes have been read.
    """
    with _opened(path, given) as (file, parts, bare):
        done = 0
        for block in under_headers(parts, given) if bare else parts:
            yield block
            if advance and (position := file.tell()) > done:
                advance(position - done)
                done = position


def read_tables(path: str | Path, given: Sequence[str | None] = ()) -> Iterator[pa.Table]:
    """Every row in order, a part at a time."""
    return (block.rows for block in _whole(path, given))


def read_columns(path: str | Path, **roles: str | None) -> pa.Table:
    """For each role (`text`, `label`, `time`) its column as strings, and each row's `line`.

    A role's value is the name that the user gave, or None. Sheets without these columns are passed over.
    """
    parts, refusals = [], []
    for block in _whole(path, list(roles.values())):
        try:
            with about(path):
                found = {role: find_column(block.rows, role, given) for role, given in roles.items()}
        except NoColumn as refusal:
            if not block.sheet:
                raise
            refusals.append(refusal)
        else:
            columns = {role: as_text(block.rows[name]) for role, name in found.items()}
            parts.append(pa.table({**columns, "line": block.lines}))
    if not parts:
        raise refusals[0]
    return pa.concat_tables(parts)


def read_rows(path: str | Path) -> Iterator[Row]:
    """Every row that is not empty, titles and headers included. An empty cell is "" or None."""
    with _opened(path, ()) as (_, parts, bare):
        names = None
        for part in parts:
            _refuse_broken(part)
            if bare:
                grid = without_empty_rows(part)
                yield from (Row(grid.sheet, *row) for row in zip(grid.lines, grid.rows, strict=True))
                continue
            if names != (names := part.rows.column_names):
                yield Row("", 0, names)
            columns = [column.to_pylist() for column in part.rows.columns]
            yield from (
                Row("", line, cells) for line, *cells in zip(part.lines.tolist(), *columns, strict=True)
            )


@contextmanager
def about(path: str | Path) -> Iterator[None]:
    """Name the file in errors."""
    try:
        yield
    except PulseError as error:
        if error.cause.startswith(f"{path}: "):
            raise
        raise type(error)(f"{path}: {error.cause}", error.next_step) from None


def _whole(path: str | Path, given: Sequence[str | None]) -> Iterator[Block]:
    """The blocks that have rows, or one empty block for a lone header. No line may be broken."""
    rows, empty = 0, None
    with about(path):
        for block in read_blocks(path, given):
            _refuse_broken(block)
            rows += len(block.rows)
            if len(block.rows):
                yield block
            else:
                empty = block
        if not rows and not empty:
            raise PulseError("The file is empty.", "Give a table with a header row.")
        if not rows and empty:
            yield empty


def _refuse_broken(part: Block | Grid) -> None:
    if part.broken:
        raise PulseError(f"Line {part.broken[0]:,} is {BROKEN}.", "Mend or delete that line.")


@contextmanager
def _opened(path: str | Path, given: Sequence[str | None]) -> Iterator[tuple[BinaryIO, Iterator, bool]]:
    """The file, its parts, and whether these are bare grids and not yet blocks."""
    with about(path):
        if not Path(path).is_file():
            raise PulseError("There is no such file.", f"Give the path of a {FORMATS} file.")
        with Path(path).open("rb") as file:
            head = file.read(SAMPLE_BYTES)
            file.seek(0)
            try:
                if head.startswith(b"PAR1"):
                    yield file, _parquet(file), False
                elif head.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
                    yield file, grids.workbook(file), True
                else:
                    encoding = _encoding(head)  # only in UTF-8 does damage show, and stay within its line
                    errors = "surrogateescape" if encoding == "utf_8" else "strict"
                    text = io.TextIOWrapper(file, encoding, errors, newline="")
                    yield file, *_text_parts(text, Path(path).suffix.lower(), given)
            except UnicodeError:
                raise PulseError(
                    "It is not UTF-8, GBK or UTF-16 throughout: it is of another kind, mixed, or cut off.",
                    f"Give a {FORMATS} file. A spreadsheet saves one as “CSV UTF-8”.",
                ) from None


def _encoding(head: bytes) -> str:
    from charset_normalizer import from_bytes

    sample = head if len(head) < SAMPLE_BYTES else _WHOLE_LINES.match(head)[0]  # type: ignore[index]
    match = from_bytes(sample, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False)
    possible = [name for name in ENCODINGS if any(name in found.could_be_from_charset for found in match)]
    return possible[0] if possible else "utf_8"


def _text_parts(
    text: io.TextIOWrapper, suffix: str, given: Sequence[str | None]
) -> tuple[Iterator[Grid] | Iterator[Block], bool]:
    start = text.read(SAMPLE_BYTES)
    text.seek(0)
    if start.startswith("\ufeff"):
        start = start[len(text.read(1)) :]
    if re.match(r"""\s*(?:\[\s*)*(?:\{\s*["}]|\]\s*$)""", start) or suffix in (".json", ".jsonl", ".ndjson"):
        lines = _JSON_LINES.match(start) or (suffix != ".json" and not re.match(r"\s*(?:\[|\{\s*\n)", start))
        return json_blocks(text, bool(lines), given), False
    return grids.delimited(text, given), True


def _parquet(file: BinaryIO) -> Iterator[Block]:
    try:
        source, done = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False), 0
        if not source.metadata.num_rows:
            yield Block(source.schema_arrow.empty_table(), np.arange(0))
        for batch in source.iter_batches(grids.PART_ROWS, use_threads=False):
            yield Block(pa.Table.from_batches([batch]), np.arange(done, done + len(batch)) + 1)
            done += len(batch)
    except (pa.ArrowException, OSError) as error:
        raise PulseError(
            f"The Parquet file is damaged ({str(error).splitlines()[0]}).", "Copy or export it again."
        ) from None
