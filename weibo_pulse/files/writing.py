"""Writing a table in the format that a file's ending names."""

import json
import tempfile
import uuid
from collections.abc import Callable, Iterator
from datetime import timedelta
from pathlib import Path
from types import TracebackType
from typing import Any, BinaryIO, Self

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from weibo_pulse.core.arrays import Values
from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.cells import as_text, guarded

EXCEL_ROWS = 1_048_575
EXCEL_CHARACTERS = 32_767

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
        self._types: dict[str, pa.DataType] = {}
        self._sizes: list[int] = []

    def __enter__(self) -> Self:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._spool = tempfile.TemporaryFile(dir=self.path.parent)
        return self

    def write(self, rows: Any) -> None:
        """Add an Arrow table, or a data frame without its index."""
        if not isinstance(rows, pa.Table):
            rows = pa.Table.from_pandas(rows, preserve_index=False)
        for field in rows.schema:
            self._types[field.name] = _common(self._types.get(field.name, field.type), field.type)
        start = self._spool.tell()
        with pa.ipc.new_stream(self._spool, rows.schema) as stream:
            stream.write_table(rows)
        self._sizes.append(self._spool.tell() - start)
        self.rows += len(rows)

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        temporary = self.path.with_name(f".{uuid.uuid4().hex}.tmp")
        try:
            if error is None:
                with temporary.open("wb") as file:
                    _FORMATS[self.path.suffix.lower()](file, pa.schema(self._types), self._parts())
                temporary.replace(self.path)
        except PermissionError:
            raise PulseError(
                f"Cannot write {self.path}: another program holds it open, or it is read-only.",
                "Close it, or choose another name.",
            ) from None
        finally:
            self._spool.close()
            temporary.unlink(missing_ok=True)

    def _parts(self) -> Parts:
        self._spool.seek(0)
        for size in self._sizes:
            rows = pa.ipc.open_stream(self._spool.read(size)).read_all()
            yield pa.table({name: _as(rows, name, kind) for name, kind in self._types.items()})


def write_table(path: str | Path, rows: Any) -> None:
    """Write an Arrow table, or a data frame without its index."""
    with TableWriter(path) as writer:
        writer.write(rows)


def _common(one: pa.DataType, other: pa.DataType) -> pa.DataType:
    if one == other or pa.types.is_null(other):
        return one
    if pa.types.is_null(one):
        return other
    return pa.float64() if {one, other} == {pa.int64(), pa.float64()} else pa.string()


def _as(rows: pa.Table, name: str, kind: pa.DataType) -> Values:
    if name not in rows.column_names:
        return pa.nulls(len(rows), kind)
    return _texts(rows[name]) if kind == pa.string() else rows[name].cast(kind, safe=False)


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _wall_clock(times: Values) -> Values:
    """Times without a zone: Beijing time where they had one."""
    plain = times.cast(pa.timestamp("us"), safe=False)
    return pc.add(plain, timedelta(hours=8)) if times.type.tz else plain


def _texts(column: Values) -> Values:
    if not pa.types.is_timestamp(column.type):
        return pc.if_else(column.is_valid(), as_text(column), None)
    texts = pc.replace_substring(_wall_clock(column).cast(pa.string()), ".000000", "")
    return pc.binary_join_element_wise(texts, "+08:00", "") if column.type.tz else texts


def _plain(column: Values) -> Values:
    """Numbers that a spreadsheet holds exactly as they are, and all else as text."""
    if pa.types.is_floating(column.type):
        return pc.if_else(pc.is_finite(column), column, None)
    if pa.types.is_integer(column.type) and (pc.max(column).as_py() or 0) >= 10**11:
        return _texts(column)
    return column if _is_number(column.type) else _texts(column)


def _delimited(delimiter: str) -> Callable[[BinaryIO, pa.Schema, Parts], None]:
    def write(file: BinaryIO, schema: pa.Schema, parts: Parts) -> None:
        file.write("\ufeff".encode())  # by which Excel knows UTF-8
        names = guarded(pa.array(schema.names, pa.string())).to_pylist()
        for number, rows in enumerate(parts):
            columns = [
                cells if _is_number(cells.type) else guarded(cells) for cells in map(_plain, rows.columns)
            ]
            options = pyarrow.csv.WriteOptions(include_header=not number, delimiter=delimiter)
            pyarrow.csv.write_csv(pa.table(columns, names), file, options)

    return write


def _numbers(column: Values) -> list[Any]:
    """0.1 in single precision stays 0.1."""
    return (
        column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column
    ).to_pylist()


def _objects(parts: Parts) -> Iterator[bytes]:
    for rows in parts:
        columns = [
            _numbers(
                cells if pa.types.is_integer(cells.type) or pa.types.is_nested(cells.type) else _plain(cells)
            )
            for cells in rows.columns
        ]
        names = rows.column_names
        for row in zip(*columns, strict=True):
            yield json.dumps(dict(zip(names, row, strict=True)), ensure_ascii=False, default=str).encode()


def _json_lines(file: BinaryIO, schema: pa.Schema, parts: Parts) -> None:
    file.writelines(line + b"\n" for line in _objects(parts))


def _json(file: BinaryIO, schema: pa.Schema, parts: Parts) -> None:
    file.write(b"[")
    file.writelines((b",\n" if number else b"\n") + line for number, line in enumerate(_objects(parts)))
    file.write(b"\n]\n")


def _parquet(file: BinaryIO, schema: pa.Schema, parts: Parts) -> None:
    with pq.ParquetWriter(file, schema) as writer:
        for rows in parts:
            writer.write_table(rows)


def _workbook(file: BinaryIO, schema: pa.Schema, parts: Parts) -> None:
    from xlsxwriter import Workbook

    with Workbook(file, {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}) as book:
        sheet, line = book.add_worksheet(), 0
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))  # never a formula
        sheet.set_column(0, len(schema), 19)
        sheet.write_row(0, 0, schema.names)
        for rows in parts:
            columns = [
                _numbers(_wall_clock(cells) if pa.types.is_timestamp(cells.type) else _plain(cells))
                for cells in rows.columns
            ]
            for row in zip(*columns, strict=True):
                line += 1
                if line > EXCEL_ROWS or sheet.write_row(line, 0, row):
                    raise PulseError(
                        f"Row {line:,} does not fit a sheet, which holds {EXCEL_ROWS:,} rows "
                        f"and {EXCEL_CHARACTERS:,} characters a cell.",
                        "Write .csv or .parquet instead.",
                    )


_FORMATS = {
    ".csv": _delimited(","),
    ".tsv": _delimited("\t"),
    ".xlsx": _workbook,
    ".json": _json,
    ".jsonl": _json_lines,
    ".parquet": _parquet,
}
