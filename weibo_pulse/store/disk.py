"""The store's single Parquet files, written with checksums and verified on reading."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from weibo_pulse.core.atomic import synced
from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import SERIES, TEXT, Table, with_schema

_ALL_DISTINCT = ("comment_id", "author_key", "text")


def read_parquet(path: Path, table: Table, columns: Sequence[str] | None = None) -> pa.Table:
    """One of the store's files. A column that its format did not have yet is null.

    The file is opened once, so a writer may replace it meanwhile.
    """
    schema = pa.schema(map(table.schema.field, columns)) if columns else table.schema
    content = pa.BufferReader(path.read_bytes())
    try:
        file = pq.ParquetFile(content, page_checksum_verification=True)
        written = set(file.schema_arrow.names)
        if not written >= {"topic", *table.key}:
            raise ValueError(f"it is no file of the table {table.name}")
        rows = file.read([name for name in schema.names if name in written], use_threads=False)
        return with_schema(rows, schema)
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


def has_schema(path: Path, table: Table) -> bool:
    """Whether a file has all of the table's columns of today. A damaged one has not."""
    try:
        return bool(pq.read_schema(path).names == table.schema.names)
    except (pa.ArrowException, OSError):
        return False


def write_parquet(path: Path, rows: pa.Table) -> None:
    """Write a file that no reader knows of yet, and sync it."""
    repeating = [
        field.name for field in rows.schema if field.type == TEXT and field.name not in _ALL_DISTINCT
    ]
    with synced(path) as file:
        pq.write_table(rows, file, use_dictionary=repeating, write_page_checksum=True)
