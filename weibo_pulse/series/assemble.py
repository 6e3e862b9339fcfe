"""A table without holes, from the figures of the periods that hold comments."""

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import Values
from weibo_pulse.schema import COUNT, NUMBER, SERIES, with_schema
from weibo_pulse.selection.columns import Columns
from weibo_pulse.series.coverage import MISSING, STATUSES

ADDITIVE = [column.name for column in SERIES.columns if column.type == COUNT or "_sum" in column.name]
"""The columns that are 0, not null, in a bin that is known to be quiet."""


def without_holes(figures: pa.Table, places: np.ndarray, status: np.ndarray) -> pa.Table:
    """A row for each `status`, with the figures at their `places`. Others are quiet, or null if missing."""
    zeros = {name: [0] for name in figures.column_names if name in ADDITIVE or name == "n_profile"}
    quiet = with_schema(pa.table(zeros), figures.schema)
    source = np.full(len(status), len(figures))
    source[places] = np.arange(len(figures))
    rows = pa.concat_tables([figures, quiet]).take(pa.array(source, mask=status == MISSING))
    return rows.append_column("status", STATUSES.take(status))


def with_group_column(rows: pa.Table, by: str, values: Values) -> pa.Table:
    """The table with the groups' values as its second column, in place of any column of the same name."""
    if by in rows.column_names:
        rows = rows.drop_columns(by)
    return rows.add_column(1, by, values)


def with_measures(schema: pa.Schema, columns: Columns) -> pa.Schema:
    """The schema of the series or the regions, followed by the shares of the user's measures."""
    return pa.schema(
        [*schema, *(pa.field(name, NUMBER) for name in columns.shares if name not in schema.names)]
    )
