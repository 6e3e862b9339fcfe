"""Figures and statuses computed from the comments, for any periods, selection, grouping and view of the past."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.selection import GROUP, Selected
from weibo_pulse.series.aggregate import Aggregation
from weibo_pulse.series.assemble import without_holes
from weibo_pulse.series.history import PRESENT, View
from weibo_pulse.series.periods import Periods
from weibo_pulse.series.seen import Seen

MOST_ROWS = 3_000_000
"""Groups times periods."""


@dataclass(frozen=True)
class Computed:
    rows: pa.Table
    """Group after group, a row for each period: its `bin_start`, `status` and figures, and with `by` its `GROUP`."""
    known: range
    """The 12-minute bins from the first to the last of which the view knows anything."""


def figures_of(
    selected: Selected,
    periods: Periods,
    view: View = PRESENT,
    personal: bool = False,
    seen: Seen | None = None,
) -> pa.Table:
    """The aggregation's figures for the selected comments. `seen` is told of all comments, selected or not."""
    aggregation = Aggregation(periods, selected.comments.columns.shares, personal)
    repeats = selected.repeats()
    names = [*aggregation.needed, *(["first_seen_at"] if view else [])]
    for part in selected.scan(names, since=FINEST.start(periods.edges[0]), encoded=True):
        if seen:
            seen.add(part)
        rows = selected.grouped(part.chosen_rows())
        period = periods.holding(FINEST.bins(rows["created_at"]))
        if repeats:
            cells = rows[GROUP].to_numpy().astype(np.int64) * len(periods.edges) + period
            first = ~repeats.among(rows, cells)
            rows, period = rows.filter(first), period[first]
        aggregation.add(rows, period, view.known_from(periods, period, rows))
    return aggregation.figures()


def compute(selected: Selected, periods: Periods, view: View = PRESENT, personal: bool = False) -> Computed:
    """Every period of every group, with its status. `selected` spans the periods that were asked for."""
    groups = len(selected.groups) if selected.by else 1
    if groups * len(periods) > MOST_ROWS:
        raise PulseError(
            f"{groups:,} groups in {len(periods):,} bins would make more than {MOST_ROWS:,} rows.",
            "Keep the largest groups with `top`, or choose a longer `freq` or a shorter period.",
        )
    seen = Seen(selected, periods, view)
    figures = figures_of(selected, periods, view, personal, seen)
    coverage = seen.coverage()
    status = seen.statuses(coverage)

    places = figures["grp"].to_numpy().astype(np.int64) * len(periods) + figures["period"].to_numpy()
    rows = without_holes(figures.drop_columns(["grp", "period"]), places, status.ravel())
    group, period = np.divmod(np.arange(len(rows)), max(len(periods), 1))
    rows = rows.append_column("bin_start", periods.starts.take(period))
    rows = rows.append_column("seen_share", coverage.seen_share(periods).take(period))
    if selected.by:
        rows = rows.append_column(GROUP, selected.groups.take(group))
    return Computed(rows, seen.known())
