"""What forecasts need of a topic or a table."""

from abc import ABC, abstractmethod
from datetime import datetime

import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.forecasting.history import ShortHistoryError
from weibo_pulse.forecasting.tabular import SAMPLE

UNGROUPED = pa.nulls(1)
"""The one group of a series that is not grouped."""


class Source(ABC):
    """One series, or one for each group. A position counts its bins from 0, and a span is a range of them."""

    name: str
    target: str
    bins: pd.DatetimeIndex
    """The start of each bin that has ended, in Beijing time, without holes."""
    by: str | None
    top: int | None
    keywords: pd.DataFrame | list[str] | None
    live_since: datetime | None = None
    """From when there is a record of what was known at each moment."""
    depends_on_later_bins: bool = False
    """Whether a bin's values change with the bins that are read after it."""

    @abstractmethod
    def groups(self, span: range, as_known: bool) -> pa.Array:
        """The `top` values of `by` in these bins, or all. `as_known` leaves out what arrived after them."""

    @abstractmethod
    def read(self, span: range, groups: pa.Array) -> list[pd.DataFrame]:
        """Each group's numbers as they stand today, with a row for each bin."""

    def read_as_known(self, span: range, groups: pa.Array) -> list[pd.DataFrame] | None:
        """The same as it was known at the span's end, if there is a record of that."""
        return None

    def keyword_values(self, table: pd.DataFrame, as_known: bool) -> pd.DataFrame | None:
        """A column for each keyword, on the bins of a table that was read."""
        return on_bins(self.keywords, table.index) if isinstance(self.keywords, pd.DataFrame) else None

    def start(self, position: int) -> pd.Timestamp:
        """The start of a bin, which may lie past the series' end."""
        return self.bins[0] + position * self.bins.freq

    def starts(self, span: range) -> pd.DatetimeIndex:
        return pd.date_range(self.start(span.start), periods=len(span), freq=self.bins.freq)

    def position(self, moment: datetime) -> int:
        """How many bins have ended by then."""
        ends = self.starts(range(1, len(self.bins) + 1))
        return int(ends.searchsorted(moment, "right"))

    def span_before(self, origin: int, length: int) -> range:
        if origin == 0:
            raise ShortHistoryError(
                f"There are 0 bins of history: the series starts on {times.show(self.bins[0])}.",
                "Forecast from a later time.",
            )
        return range(max(0, origin - length), origin)

    def _take_keywords(self, keywords: pd.DataFrame | list[str] | None) -> None:
        """Keep the keywords, once a table of them is seen to lie on the series' bins."""
        if isinstance(keywords, pd.DataFrame):
            starts, keywords = keywords.index, keywords.drop(columns=[self.target, SAMPLE], errors="ignore")
            if starts.freq != self.bins.freq or starts.intersection(self.bins).empty:
                raise PulseError(
                    f"The keywords ({_extent(starts)}) do not lie on the bins of the series "
                    f"({_extent(self.bins)}).",
                    "Give keywords for the same period and at the same spacing. "
                    "For a topic, --freq 1d gives days.",
                )
        self.keywords = keywords


def on_bins(table: pd.DataFrame, starts: pd.DatetimeIndex) -> pd.DataFrame:
    """The table's rows for these bins. Those that it lacks are unknown."""
    return table.tz_convert(starts.tz).reindex(starts)


def _extent(starts: pd.DatetimeIndex) -> str:
    return f"{times.show(starts[0])} to {times.show(starts[-1])} in {len(starts):,} bins"
