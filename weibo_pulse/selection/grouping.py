"""`by`: putting comments into groups by the values of a column, or by their words or hashtags."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import TEXT
from weibo_pulse.selection.columns import Columns
from weibo_pulse.selection.stored import FOUND_IN_TEXT

GROUP = "#group"
"""The column that holds the number of a row's group."""


def group_column(columns: Columns, by: str | None, top: int | None = None) -> str | None:
    """Check a user's `by` and `top`, and return the column that she means."""
    if top is not None and (by is None or top < 1):
        raise PulseError("`top` keeps the largest groups of `by`.", "Give `by`, and a `top` of 1 or more.")
    if by is None:
        return None
    if not isinstance(by, str):
        raise PulseError(f"`by` takes the name of one column, and not {by!r}.", 'Write it as by="region".')
    if by.strip().lower() in FOUND_IN_TEXT:
        return by.strip().lower()
    return columns.usable(by)


def count_groups(parts: Iterable[pa.Table], by: str) -> pa.Table:
    """Every `value` of the column, with its `size` in comments. The commonest comes first."""
    counts = pa.concat_tables(pa.Table.from_struct_array(_values(rows, by).value_counts()) for rows in parts)
    sizes = counts.group_by("values", use_threads=False).aggregate([("counts", "sum")])
    sizes = sizes.rename_columns({"values": "value", "counts_sum": "size"})
    return sizes.sort_by([("size", "descending"), ("value", "ascending")])


def with_group_numbers(rows: pa.Table, by: str, groups: pa.Array) -> pa.Table:
    """The rows that are in one of the groups, with `GROUP`. A comment stands once for each word or hashtag."""
    numbers = pc.index_in(_values(rows, by), groups)
    if by in FOUND_IN_TEXT:
        holders = pc.list_parent_indices(rows[by]).filter(numbers.is_valid())
        numbers = numbers.drop_null()
        rows = rows.drop_columns(by).take(holders).append_column(by, groups.take(numbers))
    rows = rows.append_column(GROUP, numbers)
    return rows.filter(numbers.is_valid()) if numbers.null_count else rows


def is_in_group(rows: pa.Table, by: str, group: pa.Array) -> np.ndarray:
    """True for each row that is in the group, which is given as an array of its one value."""
    places = np.arange(len(rows))
    members = with_group_numbers(pa.table({"#row": places, by: rows[by]}), by, group)
    return np.isin(places, members["#row"])


def _values(rows: pa.Table, by: str) -> pa.ChunkedArray:
    """The column's values. The lists of words or hashtags are joined into one."""
    return pc.list_flatten(rows[by]).cast(TEXT) if by in FOUND_IN_TEXT else rows[by]
