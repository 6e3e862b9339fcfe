"""The store's single Parquet files, written with checksums and verified on reading."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from weibo_pulse.core.atomic import synced
from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import SERIES, TEXT, Table, with_schema

_ALL_DISTINCT = ("comment_id", "author_key", "text", "source_id")
_ENCODED_TEXT = pa.dictionary(pa.int32(), TEXT)


def read_parquet(
    path: Path, table: Table, columns: Sequence[str] | None = None, encoded: Collection[str] = ()
) -> pa.Table:
    """One of the store's files. A column that its format did not have yet is null.

    The file is opened once, so a writer may replace it meanwhile. The `encoded` columns come as
    dictionaries, which is quicker where few values repeat.
    """
    schema = schema_of(table, tuple(columns or table.schema.names), tuple(encoded))
    with pa.OSFile(str(path)) as content:
        try:
            file = pq.ParquetFile(
                content, page_checksum_verification=True, read_dictionary=list(encoded), pre_buffer=False
            )
            if not set(file.schema.names) >= {"topic", *table.key}:
                raise ValueError(f"it is no file of the table {table.name}")
            return with_schema(file.read(schema.names, use_threads=False), schema)
        except (pa.ArrowException, OSError, KeyError, ValueError) as error:
            if table is SERIES:
                remedy = "`weibo-pulse build` to derive it again"
            else:
                remedy = "`weibo-pulse build --rebuild` to go on without it"
            raise PulseError(
                f"{path} is damaged ({str(error).splitlines()[0]}).",
                f"Restore it from a backup, or move it out of the store and run {remedy}.",
            ) from None


@lru_cache(maxsize=64)
def schema_of(table: Table, columns: tuple[str, ...], encoded: tuple[str, ...]) -> pa.Schema:
    fields = map(table.schema.field, columns)
    return pa.schema(field.with_type(_ENCODED_TEXT) if field.name in encoded else field for field in fields)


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
