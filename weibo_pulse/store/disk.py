"""The store's single Parquet files, written with checksums and verified on reading."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from weibo_pulse.core.atomic import synced
from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import SERIES, TEXT, Table, with_schema

_ALL_DISTINCT = ("comment_id", "author_key", "text", "source_id")
_ENCODED_TEXT = pa.dictionary(pa.int32(), TEXT)


class StoredFile:
    """One of the store's files. It is opened once, so a writer may replace it meanwhile.

    The `encoded` columns are read as dictionaries, which is quicker where few values repeat.
    """

    def __init__(self, path: Path, table: Table, encoded: Collection[str] = ()) -> None:
        self._path, self._table, self._encoded = path, table, encoded
        content = pa.BufferReader(path.read_bytes())
        with self._verified():
            self._file = pq.ParquetFile(
                content, page_checksum_verification=True, read_dictionary=list(encoded)
            )
            if not set(self._file.schema.names) >= {"topic", *table.key}:
                raise ValueError(f"it is no file of the table {table.name}")

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        """Its rows. A column that the file's format did not have yet is null."""
        schema = schema_of(self._table, columns or self._table.schema.names, self._encoded)
        with self._verified():
            return with_schema(self._file.read(schema.names, use_threads=False), schema)

    @contextmanager
    def _verified(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, KeyError, ValueError) as error:
            if self._table is SERIES:
                remedy = "`weibo-pulse build` to derive it again"
            else:
                remedy = "`weibo-pulse build --rebuild` to go on without it"
            raise PulseError(
                f"{self._path} is damaged ({str(error).splitlines()[0]}).",
                f"Restore it from a backup, or move it out of the store and run {remedy}.",
            ) from None


def read_parquet(path: Path, table: Table, columns: Sequence[str] | None = None) -> pa.Table:
    return StoredFile(path, table).read(columns)


def schema_of(table: Table, columns: Sequence[str], encoded: Collection[str]) -> pa.Schema:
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
