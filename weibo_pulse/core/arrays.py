"""Grouping rows of Arrow tables with NumPy, which costs far less per call than a data frame."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import TypeAlias, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

SECOND = 1_000_000
DAY = 86_400 * SECOND

Values: TypeAlias = pa.Array | pa.ChunkedArray
Taken = TypeVar("Taken", pa.Array, pa.ChunkedArray, pa.Table)


def micros(times: Values) -> np.ndarray:
    """Microseconds since 1970."""
    return times.cast(pa.int64()).to_numpy()


def mask(flags: Values) -> np.ndarray:
    """A boolean array in which null is false."""
    return flags.fill_null(False).to_numpy(zero_copy_only=False)


def codes(*columns: Values | np.ndarray) -> np.ndarray:
    """Number the distinct rows of the columns from 0. Null is a value like any other."""
    combined = None
    for column in columns:
        own = _encode(column)
        combined = own if combined is None else _encode(combined * len(own) + own)
    assert combined is not None
    return combined


def first_of(groups: np.ndarray) -> np.ndarray:
    """The first row of each group, indexed by the group's code."""
    first = np.full(groups.max(initial=-1) + 1, len(groups))
    np.minimum.at(first, groups, np.arange(len(groups)))
    return first


def last_of(groups: np.ndarray) -> np.ndarray:
    """The last row of each group, indexed by the group's code."""
    return len(groups) - 1 - first_of(groups[::-1])


def rank_in(groups: np.ndarray) -> np.ndarray:
    """For each row, how many earlier rows belong to its group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def taken(values: Taken, places: np.ndarray) -> Taken:
    """The values or rows at these places, and null where a place is -1."""
    return values.take(pa.array(places, mask=places < 0))


def with_column(table: pa.Table, name: str, values: Values) -> pa.Table:
    return table.set_column(table.schema.get_field_index(name), name, values)


def by_day(table: pa.Table, column: str) -> Iterator[tuple[date, pa.Table]]:
    """The rows of each UTC day, in their order."""
    days = micros(table[column]) // DAY
    if (np.diff(days) < 0).any():
        table = table.take(np.argsort(days, kind="stable"))
    start = 0
    for day, size in zip(*np.unique(days, return_counts=True), strict=True):
        yield date(1970, 1, 1) + timedelta(int(day)), table.slice(start, size)
        start += size


def _encode(column: Values | np.ndarray) -> np.ndarray:
    values = column.combine_chunks() if isinstance(column, pa.ChunkedArray) else pa.array(column)
    return pc.dictionary_encode(values, null_encoding="encode").indices.to_numpy().astype(np.int64)
