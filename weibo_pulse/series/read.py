"""`load_series`."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.core.times import Duration, Moment
from weibo_pulse.schema import SERIES, SMOOTHED, with_schema
from weibo_pulse.selection import GROUP, Mentions, Selected, Selection, StoredComments
from weibo_pulse.selection.grouping import group_column
from weibo_pulse.series.assemble import with_group_column, with_measures
from weibo_pulse.series.compute import compute
from weibo_pulse.series.coverage import span_of
from weibo_pulse.series.frames import as_frame, joined, warn_of_scorer_changes
from weibo_pulse.series.history import View
from weibo_pulse.series.people import FROM_PERSONAL
from weibo_pulse.series.periods import Periods
from weibo_pulse.series.shape import fill_gaps, to_long
from weibo_pulse.series.smoothing import smoothed as smooth
from weibo_pulse.series.update import with_erased_figures
from weibo_pulse.store import Store
from weibo_pulse.store.catalog import FORMAT_VERSION
from weibo_pulse.store.folder import between


def load_series(
    topic: str | Sequence[str] | None = None,
    data: str | Path | None = None,
    freq: Duration = "12min",
    as_of: Moment | None = None,
    lag: Duration | None = None,
    region: str | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    by: str | None = None,
    top: int | None = None,
    once_per_campaign: bool = False,
    smoothed: bool = False,
    fill: str | None = None,
    long: bool = False,
    target: str = "score_mean",
) -> pd.DataFrame:
    """A topic's series, one row a bin. What is unknown is null, never 0.

    Args:
        topic: one or several. It may be left out if the store has only one.
        data: the store's folder; by default `WEIBO_PULSE_DATA`, else `./data`.
        freq: any multiple of 12 minutes. Days are Beijing days, and weeks start on Monday.
        as_of: give the series as it was known at this moment. Without an offset it is Beijing time.
        lag: give every bin as it was known this long after its end.
        region: count only this region's comments.
        since, until: give the bins that start in `[since, until)`.
        where: count only the comments that meet this SQL condition, such as `likes >= 10`.
        mentions: count only the comments that hold any of these words.
        by: give a series for each value of this column, or for each `hashtag` or `word`.
        top: keep only so many of those, the largest.
        once_per_campaign: count the copies of each campaign once in a bin.
        smoothed: add `score_smoothed`.
        fill: fill the gaps by `ffill`, `interpolate` or `zero`. `status` still shows them.
        long: give `unique_id`, `ds` and `y`, with `target` as `y`.
    """
    store, view = Store(data), View.of(Grid.of(freq), as_of, lag)
    selection = Selection.of(where, mentions, region, once_per_campaign)
    start, end = times.period(since, until)
    smoothed = smoothed or (long and target == SMOOTHED.name)
    personal = not long or target in FROM_PERSONAL
    frames = []
    for name in store.chosen_topics(topic):
        reader = SeriesReader(StoredComments.of(store, name), selection, view, by, top)
        rows = reader.with_smoothed(start, end, personal) if smoothed else reader.rows(start, end, personal)
        warn_of_scorer_changes(rows, "bin_start")
        series = fill_gaps(as_frame(rows), fill, reader.by) if fill else as_frame(rows)
        frames.append(to_long(series, target, bool(fill), reader.by) if long else series)
    return joined(frames)


def stored_bins(
    comments: StoredComments, since: datetime | None = None, until: datetime | None = None
) -> range:
    """The 12-minute bins of the topic's series that start in `[since, until)`."""
    every = span_of(FINEST.bins(_stored_series(comments, ["bin_start"])["bin_start"]))
    first = max(every.start, FINEST.bin_after(since)) if since else every.start
    stop = min(every.stop, FINEST.bin_after(until)) if until else every.stop
    return range(first, stop)


def _stored_series(comments: StoredComments, columns: Sequence[str] | None = None) -> pa.Table:
    path = comments.store.path(SERIES, comments.topic)
    if comments.built.days and not path.exists():
        raise PulseError(f"{path} is missing.", "Run `weibo-pulse build` to derive it again.")
    return comments.store.read_file(SERIES, comments.topic, columns=columns)


class SeriesReader:
    """One topic's series: the stored one where that is what is asked for, and else computed."""

    def __init__(
        self, comments: StoredComments, selection: Selection, view: View, by: str | None, top: int | None
    ) -> None:
        self._comments, self._selection, self._view, self._top = comments, selection, view, top
        self.by = group_column(comments.columns, by, top)

    def rows(
        self, start: datetime | None, end: datetime | None, personal: bool, groups: pa.Array | None = None
    ) -> pa.Table:
        """The bins that start in `[start, end)`, for the given `groups` or else the commonest.

        The figures of authors and texts may be left out unless `personal`.
        """
        comments, view = self._comments, self._view
        whole = not (self._selection or self.by or view) and view.grid == FINEST
        # Format 1 stored another `score_stderr`, and the stored series has no columns for measures.
        is_upgraded = comments.store.catalog().format_version == FORMAT_VERSION
        if whole and is_upgraded and not comments.built.measures:
            return between(_stored_series(comments), "bin_start", start, end)

        periods = self._periods(start, end)
        computed = compute(self._selected(periods, groups), periods, view, personal)
        schema = with_measures(SERIES.schema, comments.columns)
        rows = with_schema(computed.rows, schema, topic=comments.topic)
        if self.by:
            rows = with_group_column(rows, self.by, computed.rows[GROUP])
        if whole:
            rows = with_erased_figures(rows, _stored_series(comments))
        if view.as_of:
            bins = FINEST.bins(rows["bin_start"])
            rows = rows.filter((bins + view.grid.size > computed.known.start) & (bins < computed.known.stop))
        return rows

    def with_smoothed(
        self, start: datetime | None, end: datetime | None, personal: bool, groups: pa.Array | None = None
    ) -> pa.Table:
        """The same with `score_smoothed`.

        The smoother starts where the series does, so that `start` changes no value. In a view of the past
        it begins at `start`, since earlier bins may have no such view.
        """
        groups = self._selected(self._periods(start, end), groups).groups if self.by else None
        rows = self.rows(start if self._view else None, end, personal, groups)
        n_series = 1 if groups is None else max(len(groups), 1)
        means = rows["score_mean"].cast(pa.float64()).to_numpy().reshape(n_series, -1)
        counts = rows["n_scored"].cast(pa.float64()).to_numpy().reshape(n_series, -1)
        values = smooth(means, counts, self._view.grid.size).ravel()
        rows = rows.append_column(SMOOTHED.name, pa.array(values, mask=np.isnan(values)))
        return between(rows, "bin_start", start, None)

    def _selected(self, periods: Periods, groups: pa.Array | None = None) -> Selected:
        selected = Selected(
            self._comments, self._selection, *periods.span, self.by, self._top, self._view.as_of
        )
        return selected if groups is None else selected.with_groups(groups)

    def _periods(self, start: datetime | None, end: datetime | None) -> Periods:
        grid, stored = self._view.grid, stored_bins(self._comments)
        first, stop = stored.start // grid.size, -(-stored.stop // grid.size)
        if start:
            first = min(max(first, grid.bin_after(start)), stop)
        if end:
            stop = min(stop, grid.bin_after(end))
        if self._view.lag is not None:  # a bin whose moment is still to come has no such view yet
            stop = min(stop, grid.bin(times.now() - self._view.lag))
        return Periods.on(grid, range(first, stop))
