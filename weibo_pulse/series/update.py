"""The stored series after some days' comments have changed."""

from collections.abc import Collection, Iterator
from datetime import date, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import times
from weibo_pulse.core.arrays import mask, with_column
from weibo_pulse.core.grid import FINEST
from weibo_pulse.schema import SERIES
from weibo_pulse.selection import Selected, StoredComments
from weibo_pulse.series.assemble import without_holes
from weibo_pulse.series.compute import figures_of
from weibo_pulse.series.coverage import Statements, span_of
from weibo_pulse.series.people import FROM_PERSONAL
from weibo_pulse.series.periods import POOLING_BINS, Periods
from weibo_pulse.series.status import Coverage

POOLING_DAYS = POOLING_BINS // times.BINS_A_DAY
LONGEST_RUN = timedelta(days=180)
"""So many days are aggregated together at most, which bounds the memory."""


def updated_series(
    comments: StoredComments,
    changed: Collection[date],
    old: pa.Table,
    coverage: pa.Table,
    keep: Collection[date] = (),
) -> pa.Table:
    """The series with the changed days aggregated again, and the days after them, whose errors they inform.

    The days in `keep` have no readable comments, and their old bins stand.
    """
    old = old.filter(pc.greater(old["n"], 0))
    old_bins = FINEST.bins(old["bin_start"])
    stands = np.ones(len(old), bool)
    fresh = []
    for first, last in _runs(changed, keep):
        since, until = times.day_start(first), times.day_start(last + timedelta(days=1))
        span = range(FINEST.bin(since), FINEST.bin(until))
        periods = Periods.on(FINEST, span)
        figures = figures_of(Selected(comments, since=since, until=until), periods, personal=True)
        starts = periods.starts.take(figures["period"])
        fresh.append(SERIES.conform(figures.append_column("bin_start", starts)))
        stands &= (old_bins < span.start) | (old_bins >= span.stop)
    occupied = [old.filter(stands), *(with_erased_figures(rows, old) for rows in fresh)]
    return _every_bin(comments.topic, pa.concat_tables(occupied), Statements(coverage))


def with_erased_figures(fresh: pa.Table, stored: pa.Table) -> pa.Table:
    """Where retention has erased a bin's comments and none has come since, its stored figures stand."""
    erased = mask(fresh["duplicate_share"].is_null()) & mask(pc.greater(fresh["n"], 0))
    if not erased.any():
        return fresh
    stored = stored.take(pc.index_in(fresh["bin_start"], stored["bin_start"].combine_chunks()))
    unchanged = pa.array(erased & mask(pc.equal(fresh["n"], stored["n"])))
    for name in FROM_PERSONAL:
        fresh = with_column(fresh, name, pc.if_else(unchanged, stored[name], fresh[name]))
    return fresh


def first_change(old: pa.Table | None, new: pa.Table) -> datetime | None:
    """The start of the first bin in which two states of a series differ."""
    if old is None or not new["bin_start"][:1].equals(old["bin_start"][:1]):
        return times.EARLIEST
    longer, alike = max(old, new, key=len), 0
    for step in (4096, 64, 1):  # long slices first, since each comparison is a call into Arrow
        while alike < len(longer) and old.slice(alike, step).equals(new.slice(alike, step)):
            alike += step
    return longer["bin_start"][alike].as_py() if alike < len(longer) else None


def _runs(changed: Collection[date], keep: Collection[date]) -> Iterator[tuple[date, date]]:
    """The first and last day of each run of days that the changed ones bear on."""
    days = sorted(
        {day + timedelta(days=later) for day in changed for later in range(POOLING_DAYS + 1)} - set(keep)
    )
    first = None
    for day, following in zip(days, [*days[1:], None], strict=False):
        first = first or day
        if following != day + timedelta(days=1) or day - first >= LONGEST_RUN:
            yield first, day
            first = None


def _every_bin(topic: str, occupied: pa.Table, log: Statements) -> pa.Table:
    bins = FINEST.bins(occupied["bin_start"])
    span = span_of(bins, log.bins)
    coverage, periods = Coverage.of_series(log, span, occupied), Periods.on(FINEST, span)
    figures = occupied.drop_columns(["topic", "bin_start", "status", "seen_share"])
    rows = without_holes(figures, bins - span.start, coverage.status)
    rows = rows.append_column("bin_start", periods.starts)
    rows = rows.append_column("seen_share", coverage.seen_share(periods))
    return SERIES.conform(rows, topic=topic)
