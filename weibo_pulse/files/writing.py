"""Writing a table in the format that a file's ending names."""

import io
import json
from collections.abc import Iterator
from contextlib import closing
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from weibo_pulse.core.arrays import Values
from weibo_pulse.core.atomic import replacing
from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.cells import as_text, guarded
from weibo_pulse.files.spool import Spool

EXCEL_ROWS = 1_048_575
EXCEL_CHARACTERS = 32_767
EXCEL_EXACT_INTEGERS = 10**11
"""A spreadsheet shows greater ones as 1E+11, and saves them so."""

Parts = Iterator[pa.Table]


class TableWriter:
    """Collects parts on disk. When the `with` block ends well, the file appears whole, with all columns."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser()
        if self.path.suffix.lower() not in _FORMATS or self.path.is_dir():
            raise PulseError(
                f"The ending of {self.path} names no format that can be written.",
                f"Give a file name that ends in one of: {' '.join(_FORMATS)}.",
            )
        self.rows = 0
        self._positions: list[int] = []
        self._types: dict[str, pa.DataType] = {}

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._spool = Spool(self.path.parent)
        return self

    def write(self, rows: Any) -> None:
        """Add an Arrow table, or a data frame without its index. Parts may differ in their columns."""
        if not isinstance(rows, pa.Table):
            rows = pa.Table.from_pandas(rows, preserve_index=False)
        for field in rows.schema:
            self._types[field.name] = _common(self._types.get(field.name, field.type), field.type)
        self._positions.append(self._spool.put(rows))
        self.rows += len(rows)

    def __exit__(self, error_type: object, *_: object) -> None:
        with closing(self._spool):
            if error_type is None:
                with replacing(self.path) as file:
                    _FORMATS[self.path.suffix.lower()](file, pa.schema(self._types), self._parts())

    def _parts(self) -> Parts:
        for rows in map(self._spool.get, self._positions):
            yield pa.table({name: _column_as(rows, name, kind) for name, kind in self._types.items()})


def write_table(path: str | Path, rows: Any) -> None:
    """Write an Arrow table, or a data frame without its index."""
    with TableWriter(path) as writer:
        writer.write(rows)


def _common(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    kinds = {one, other} - {pa.null()} or {one}
    if len(kinds) == 1:
        return kinds.pop()
    return pa.float64() if kinds == {pa.int64(), pa.float64()} else pa.string()


def _column_as(rows: pa.Table, name: str, kind: pa.DataType) -> Values:
    if name not in rows.column_names:
        return pa.nulls(len(rows), kind)
    return _texts(rows[name]) if kind == pa.string() else rows[name].cast(kind, safe=False)


def _wall_clock(times: Values) -> Values:
    """Times without a zone: Beijing time where they had one."""
    plain = times.cast(pa.timestamp("us"), safe=False)
    return pc.add(plain, timedelta(hours=8)) if times.type.tz else plain


def _texts(column: Values) -> Values:
    if not pa.types.is_timestamp(column.type):
        return pc.if_else(column.is_valid(), as_text(column), None)
    texts = pc.replace_substring(_wall_clock(column).cast(pa.string()), ".000000", "")
    return pc.binary_join_element_wise(texts, "+08:00", "") if column.type.tz else texts


def _number_or_text(column: Values) -> Values:
    """Flags and the numbers that a spreadsheet holds exactly as they are, and all else as text."""
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), column, None)
    if pa.types.is_boolean(column.type) or _has_small_integers(column):
        return column
    return _texts(column)


def _has_small_integers(column: Values) -> bool:
    if not pa.types.is_integer(column.type):
        return False
    return all(abs(end or 0) < EXCEL_EXACT_INTEGERS for end in pc.min_max(column).as_py().values())


def _python_rows(columns: list[Values]) -> Iterator[tuple[Any, ...]]:
    """Single precision goes by way of text, so that 0.1 stays 0.1."""
    columns = [c.cast(pa.string()).cast(pa.float64()) if c.type == pa.float32() else c for c in columns]
    return zip(*(column.to_pylist() for column in columns), strict=True)


def _delimited(file: BinaryIO, schema: pa.Schema, parts: Parts, delimiter: str) -> None:
    file.write("\ufeff".encode())  # by which Excel knows UTF-8
    names = guarded(pa.array(schema.names, pa.string())).to_pylist()
    for number, rows in enumerate(parts):
        columns = [guarded(c) if c.type == pa.string() else c for c in map(_number_or_text, rows.columns)]
        options = pyarrow.csv.WriteOptions(include_header=number == 0, delimiter=delimiter)
        pyarrow.csv.write_csv(pa.table(columns, names), file, options)


def _json(file: BinaryIO, schema: pa.Schema, parts: Parts, start: bytes, between: bytes, end: bytes) -> None:
    file.write(start)
    names, separator = schema.names, b""
    for rows in parts:
        columns = [
            c if pa.types.is_integer(c.type) or pa.types.is_nested(c.type) else _number_or_text(c)
            for c in rows.columns
        ]
        for row in _python_rows(columns):
            record = json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False, default=str)
            file.write(separator + record.encode())
            separator = between
    file.write(end)


def _parquet(file: BinaryIO, schema: pa.Schema, parts: Parts) -> None:
    with pq.ParquetWriter(file, schema) as writer:
        for rows in parts:
            writer.write_table(rows)


def text_worksheet(book: Any, name: str | None = None) -> Any:
    """A new sheet of an XlsxWriter workbook, in which a text is never taken for a formula or a link."""
    sheet = book.add_worksheet(name)
    sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
    return sheet


def _workbook(file: BinaryIO, schema: pa.Schema, parts: Parts) -> None:
    from xlsxwriter import Workbook

    packed = io.BytesIO()  # XlsxWriter would report a full disk as an error of its own
    with Workbook(packed, {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet, line = text_worksheet(book), 0
        sheet.set_column(0, len(schema), 19)
        sheet.write_row(0, 0, schema.names)
        for rows in parts:
            columns = [
                _wall_clock(c) if pa.types.is_timestamp(c.type) else _number_or_text(c) for c in rows.columns
            ]
            for row in _python_rows(columns):
                line += 1
                if line > EXCEL_ROWS or sheet.write_row(line, 0, row):
                    raise PulseError(
                        f"Row {line:,} does not fit a sheet, which holds {EXCEL_ROWS:,} rows "
                        f"and {EXCEL_CHARACTERS:,} characters a cell.",
                        "Write .csv or .parquet instead.",
                    )
    file.write(packed.getbuffer())


_FORMATS: dict[str, Any] = {
    ".csv": partial(_delimited, delimiter=","),
    ".tsv": partial(_delimited, delimiter="\t"),
    ".xlsx": _workbook,
    ".json": partial(_json, start=b"[\n", between=b",\n", end=b"\n]\n"),
    ".jsonl": partial(_json, start=b"", between=b"\n", end=b"\n"),
    ".parquet": _parquet,
}
