"""A selection of comments that is read many times: for several stretches, or at several frequencies."""

from collections.abc import Sequence
from datetime import date, timedelta
from functools import cached_property

import pyarrow as pa

from weibo_pulse.analysis.window import COMMENT_COLUMNS, SERIES_COLUMNS, Windows, keyword_changes
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import day_start
from weibo_pulse.schema import SERIES
from weibo_pulse.selection import Selected
from weibo_pulse.series.compute import compute
from weibo_pulse.series.periods import Periods
from weibo_pulse.series.read import stored_bins
from weibo_pulse.store.folder import between


class Crowd(Selected):
    """Selected comments as the analysis reads them: by ranges of 12-minute bins, which may lie outside the period."""

    def read(self, names: Sequence[str], span: range) -> pa.Table:
        """The selected comments of these bins. With `once_per_campaign`, a campaign has one copy a bin."""
        names = list(dict.fromkeys(["created_at", *names]))
        parts = self.during(FINEST.start(span.start), FINEST.start(span.stop)).scan(names)
        rows = pa.concat_tables(part.chosen_rows() for part in parts)
        if repeats := self.repeats():
            rows = rows.filter(~repeats.among(rows, FINEST.bins(rows["created_at"])))
        return rows.select(names)

    def series(self, span: range) -> pa.Table:
        """The `SERIES_COLUMNS` of those of these bins that the topic's series has."""
        stored = self._stored_bins
        span = range(max(span.start, stored.start), min(span.stop, stored.stop))
        since, until = FINEST.start(span.start), FINEST.start(span.stop)
        if self.selection and span:
            return compute(self.during(since, until), Periods.on(FINEST, span)).rows.select(SERIES_COLUMNS)
        rows = self.comments.store.read_file(SERIES, self.comments.topic, columns=SERIES_COLUMNS)
        return between(rows, "bin_start", since, until)

    @cached_property
    def windows(self) -> Windows:
        """What the detectors see of the selection, over the whole topic."""
        breaks = keyword_changes(self.comments.store, self.comments.topic)
        return Windows(self.series(self._stored_bins), self._read_day, self.comments.built.imports, breaks)

    @cached_property
    def _stored_bins(self) -> range:
        return stored_bins(self.comments)

    def _read_day(self, day: date) -> pa.Table:
        first, stop = (FINEST.bin(day_start(each)) for each in (day, day + timedelta(days=1)))
        return self.read(COMMENT_COLUMNS, range(first, stop))
