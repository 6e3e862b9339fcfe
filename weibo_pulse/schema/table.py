"""How a table and its columns are declared."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeAlias

import pyarrow as pa

TEXT = pa.string()
TIME = pa.timestamp("us", tz="UTC")
COUNT = pa.int64()
NUMBER = pa.float64()
SCORE = pa.float32()
FLAG = pa.bool_()

Rows: TypeAlias = pa.Table | Sequence[Mapping[str, object]]


class Column(NamedTuple):
    name: str
    type: pa.DataType
    meaning: str
    personal: bool = False
    """Whether retention erases it."""


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    meaning: str
    key: tuple[str, ...]
    """With `topic`, what identifies a row."""
    by_day: str | None
    """The time column whose UTC day chooses a row's file; None for one file a topic."""
    columns: tuple[Column, ...]

    @cached_property
    def schema(self) -> pa.Schema:
        return pa.schema([(column.name, column.type) for column in self.columns])

    def conform(self, rows: Rows, **constants: object) -> pa.Table:
        """The rows in this table's schema. `constants` fill whole columns; absent columns are null."""
        if not isinstance(rows, pa.Table):
            rows = pa.Table.from_pylist(list(rows), self.schema)
        return with_schema(rows, self.schema, **constants)


def with_schema(rows: pa.Table, schema: pa.Schema, **constants: object) -> pa.Table:
    """The schema's columns, in its order and types. `constants` fill whole columns; absent ones are null."""
    if not constants and rows.schema == schema:
        return rows
    given = set(rows.column_names)
    arrays = []
    for field in schema:
        if field.name in constants:
            arrays.append(pa.repeat(pa.scalar(constants[field.name], field.type), len(rows)))
        elif field.name in given:
            arrays.append(rows[field.name].cast(field.type))
        else:
            arrays.append(pa.nulls(len(rows), field.type))
    return pa.Table.from_arrays(arrays, schema=schema)


TOPIC = Column("topic", TEXT, "The topic's name.")
BIN_START = Column("bin_start", TIME, "The start of the bin `[start, start + 12 min)`.")
