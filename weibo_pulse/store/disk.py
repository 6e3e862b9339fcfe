"""Reading and writing single files so that a crash or a reader never meets half of one."""

import os
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from weibo_pulse.errors import PulseError
from weibo_pulse.tables import SERIES, TEXT, Table

BUSY_SECONDS = 10.0
"""How long to wait for a reader on Windows, where an open file cannot be replaced."""

_ALL_DISTINCT = ("comment_id", "author_key", "text")


def read_parquet(path: Path, table: Table, columns: Sequence[str] | None = None) -> pa.Table:
    """One of the store's files. It is opened once, so a writer may replace it meanwhile."""
    names = list(columns or table.schema.names)
    content = pa.BufferReader(path.read_bytes())
    try:
        rows = pq.ParquetFile(content, page_checksum_verification=True).read(names, use_threads=False)
        return rows.select(names).cast(pa.schema([table.schema.field(name) for name in names]))
    except (pa.ArrowException, OSError, KeyError, ValueError) as error:
        remedy = (
            "`weibo-pulse build` to derive it again"
            if table is SERIES
            else "`weibo-pulse build --rebuild` to go on without it"
        )
        raise PulseError(
            f"{path} is damaged ({str(error).splitlines()[0]}).",
            f"Restore it from a backup, or move it out of the store and run {remedy}.",
        ) from None


def write_parquet(path: Path, rows: pa.Table) -> None:
    """Write a file that no reader knows of yet, and sync it."""
    repeating = [
        field.name for field in rows.schema if field.type == TEXT and field.name not in _ALL_DISTINCT
    ]
    with _synced(path) as file:
        pq.write_table(rows, file, use_dictionary=repeating, write_page_checksum=True)


def write_text(path: Path, content: str) -> None:
    """Replace a small file in one step."""
    temporary = path.with_name(f".{path.name}.tmp")
    with _synced(temporary) as file:
        file.write(content.encode("utf-8"))
    move(temporary, path)
    sync_folder(path.parent)


def unused_name(folder: Path) -> Path:
    return folder / f".{uuid.uuid4().hex}.tmp"


def move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            source.replace(target)
            return
        except PermissionError:
            if time.monotonic() > deadline:
                raise PulseError(
                    f"Cannot replace {target}: another program holds it open, or it is read-only.",
                    "Close that program and run `weibo-pulse build`. Nothing is lost.",
                ) from None
            time.sleep(0.05)


def sync_folder(folder: Path) -> None:
    with suppress(PermissionError):  # Windows cannot open a folder, and journals renames itself
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def _synced(path: Path) -> Iterator[BinaryIO]:
    with path.open("wb") as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
