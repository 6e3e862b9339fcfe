"""The series of a topic's comments, selected and grouped."""

from contextlib import suppress
from datetime import datetime

import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import Grid
from weibo_pulse.core.times import Duration
from weibo_pulse.forecasting.history import ShortHistoryError
from weibo_pulse.forecasting.keywords import count_words
from weibo_pulse.forecasting.sources.base import UNGROUPED, Source, on_bins
from weibo_pulse.forecasting.tabular import SAMPLE
from weibo_pulse.forecasting.targets import target_column
from weibo_pulse.schema import SMOOTHED
from weibo_pulse.selection import Selected, Selection, StoredComments
from weibo_pulse.series import live_since, load_comments
from weibo_pulse.series.frames import as_frame, warn_of_scorer_changes
from weibo_pulse.series.history import View
from weibo_pulse.series.people import FROM_PERSONAL
from weibo_pulse.series.read import SeriesReader, stored_bins
from weibo_pulse.series.shape import VALUES, observed


class TopicSource(Source):
    """Reads only the bins that it is asked for, so groups and campaigns are found among those alone."""

    def __init__(
        self,
        comments: StoredComments,
        target: str | None,
        freq: Duration,
        selection: Selection,
        by: str | None,
        top: int | None,
        keywords: pd.DataFrame | list[str] | None,
    ) -> None:
        self._comments, self._grid, self._selection = comments, Grid.of(freq), selection
        self.name = comments.topic
        self.target = target_column(target, [*VALUES, *comments.columns.shares], self.name)
        self.by, self.top = Selected(comments, selection, by=by, top=top).by, top
        self.bins = self._finished_bins()
        self.live_since = live_since(comments.store, self.name)
        self.depends_on_later_bins = selection.once_per_campaign
        self._take_keywords(keywords)

    def groups(self, span: range, as_known: bool) -> pa.Array:
        if not self.by:
            return UNGROUPED
        since, until = self._period(span)
        as_of = until if as_known and self._was_live_at(until) else None
        return Selected(self._comments, self._selection, since, until, self.by, self.top, as_of).groups

    def read(self, span: range, groups: pa.Array) -> list[pd.DataFrame]:
        tables = [on_bins(table, self.starts(span)) for table in self._load(*self._period(span), groups)]
        has_comments = any(table[SAMPLE].sum() for table in tables)
        has_values = any(table[self.target].count() for table in tables)
        if self.target in self._comments.columns.shares and has_comments and not has_values:
            raise ShortHistoryError(
                f"{self.target} is unknown throughout: the model that scored these comments does not give it.",
                "Choose another --target, or score them with a model that does, by `weibo-pulse build --rescore`.",
            )
        return tables

    def read_as_known(self, span: range, groups: pa.Array) -> list[pd.DataFrame] | None:
        start, end = self._period(span)
        if self.live_since and self._was_live_at(end):
            # What was backfilled after that moment has no past view, and was simply unknown.
            for since in (start, max(start, self.live_since)):
                with suppress(PulseError):
                    tables = self._load(since, end, groups, as_of=end)
                    return [on_bins(table, self.starts(span)) for table in tables]
        return None

    def keyword_values(self, table: pd.DataFrame, as_known: bool) -> pd.DataFrame | None:
        """Words are counted in all the selected comments, whatever their group."""
        if isinstance(self.keywords, pd.DataFrame) or table["n"].isna().all():
            return super().keyword_values(table, as_known)
        end, selection = table.index[-1] + self.bins.freq, self._selection
        texts = load_comments(
            self.name,
            self._comments.store.root,
            since=table["n"].first_valid_index(),
            until=end,
            as_of=end if as_known else None,
            columns=["created_at", "text"],
            region=selection.region,
            where=selection.where,
            mentions=selection.mentions or None,
            once_per_campaign=selection.once_per_campaign,
        )
        return count_words(texts, table.index, self.keywords, self.name).where(table["n"].notna(), axis=0)

    def _finished_bins(self) -> pd.DatetimeIndex:
        """A bin that is still open is no history yet."""
        stored, grid = stored_bins(self._comments), self._grid
        first = stored.start // grid.size
        stop = min(-(-stored.stop // grid.size), grid.bin(times.now()))
        if not stored or stop <= first:
            raise ShortHistoryError(
                f"Topic {self.name!r} has no finished bin yet.", "Fill it with `weibo-pulse import` or `run`."
            )
        start = grid.start(first).astimezone(times.BEIJING)
        return pd.date_range(start, periods=stop - first, freq=grid.size * times.BIN)

    def _period(self, span: range) -> tuple[datetime, datetime]:
        return times.moment(self.start(span.start)), times.moment(self.start(span.stop))

    def _was_live_at(self, moment: datetime) -> bool:
        return self.live_since is not None and moment > self.live_since

    def _load(
        self, since: datetime, until: datetime, groups: pa.Array, as_of: datetime | None = None
    ) -> list[pd.DataFrame]:
        """As `load_series`, which would choose the groups anew, from the very bins that are to be forecast."""
        reader = SeriesReader(self._comments, self._selection, View(self._grid, as_of), self.by, None)
        read = reader.with_smoothed if self.target == SMOOTHED.name else reader.rows
        rows = read(since, until, self.target in FROM_PERSONAL, groups if self.by else None)
        warn_of_scorer_changes(rows, "bin_start")

        series = as_frame(rows)
        numbers = observed(series, self.by).assign(**{SAMPLE: series["n_scored"].astype(float)})
        numbers = numbers.set_axis(pd.DatetimeIndex(series["bin_start"]))
        length = len(numbers) // len(groups)
        return [numbers.iloc[length * group : length * (group + 1)] for group in range(len(groups))]
