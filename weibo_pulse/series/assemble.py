"""A series without holes, from the totals of occupied bins and the coverage."""

import numpy as np
import pyarrow as pa

from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.schema import COUNT, SERIES
from weibo_pulse.series.coverage import IMPORTED, MISSING, PARTIAL, STATUSES, Statements, span_of

ADDITIVE = [column.name for column in SERIES.columns if column.type == COUNT or "_sum" in column.name]
"""The columns that are 0, not null, in a bin that is known to be quiet."""


def full_series(topic: str, totals: pa.Table, coverage: pa.Table) -> pa.Table:
    """The stored 12-minute series."""
    log, occupied = Statements(coverage), FINEST.bins(totals["bin_start"])
    span = span_of(occupied, log.bins)
    status = with_comments(log.status(span), occupied - span.start, totals["n_imported"].to_numpy() > 0)
    return assemble(topic, totals, status, span, FINEST)


def with_comments(status: np.ndarray, occupied: np.ndarray, imported: np.ndarray) -> np.ndarray:
    """A bin with comments is at least `partial`, and `imported` if any came from a file."""
    status[occupied] = np.maximum(status[occupied], PARTIAL)
    status[occupied[imported]] = IMPORTED
    return status


def coarsen(status: np.ndarray, grid: Grid) -> np.ndarray:
    """A longer bin has the weakest status of its parts. Where only some are missing, it is `partial`."""
    parts = status.reshape(-1, grid.size)
    return np.where(parts.max(axis=1) == MISSING, MISSING, np.maximum(parts.min(axis=1), PARTIAL))


def assemble(topic: str, totals: pa.Table, status: np.ndarray, span: range, grid: Grid) -> pa.Table:
    """A row for each bin of the span."""
    source = np.full(len(span), -1)
    source[grid.bins(totals["bin_start"]) - span.start] = np.arange(len(totals))
    source[(source < 0) & (status != MISSING)] = len(totals)
    quiet = SERIES.conform([dict.fromkeys(ADDITIVE, 0)])
    rows = pa.concat_tables([totals, quiet]).drop_columns(["topic", "bin_start", "status"])
    rows = rows.take(pa.array(source, mask=source < 0))
    rows = rows.append_column("bin_start", grid.starts(np.arange(span.start, span.stop)))
    return SERIES.conform(rows.append_column("status", STATUSES.take(status)), topic=topic)
