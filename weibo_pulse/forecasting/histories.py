"""Cutting a source's series at origins, so that a model sees the past and nothing else."""

import warnings
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.forecasting.history import History, Prediction, ShortHistoryError
from weibo_pulse.forecasting.sources import Source
from weibo_pulse.forecasting.targets import bins_of, bounds_of
from weibo_pulse.schema import FORECASTS
from weibo_pulse.selection import GROUP
from weibo_pulse.series.frames import as_frame

MOST_GROUPS = 500
MOST_NAMED = 20
_BACKTEST_COLUMNS = ("actual", "points", "mae", "rmse", "mape", "ec", "coverage", "seconds")
_RESULT_COLUMNS = {*FORECASTS.schema.names, *_BACKTEST_COLUMNS} - {"topic"}


@dataclass(frozen=True)
class Histories:
    """Gives each group's history at any origin within `span`, and labels the forecasts that are made from them."""

    source: Source
    groups: pa.Array
    span: range
    length: int
    level: float
    with_keywords: bool = False

    def __post_init__(self) -> None:
        if len(self.groups) > MOST_GROUPS:
            raise PulseError(
                f"{self.source.by} has {len(self.groups):,} groups, and at most {MOST_GROUPS} are forecast.",
                "Keep the largest with --top.",
            )
        if not len(self.groups):
            start = times.show(self.source.start(self.span.start))
            raise ShortHistoryError(
                f"The history from {start} holds no comment with a value of {self.source.by}.",
                "Choose another period, a longer --history or another --by.",
            )

    def before(self, origin: int, as_known: bool) -> list[History]:
        """The bins before the origin. `as_known` asks for them as they were known then, where that is recorded."""
        source, span = self.source, self.source.span_before(origin, self.length)
        known = source.read_as_known(span, self.groups) if as_known else None
        if known:
            tables = known
        elif source.depends_on_later_bins and span != self.span:
            tables = source.read(span, self.groups)
        else:
            tables = self.today(span)
        keywords = source.keyword_values(tables[0], bool(known)) if self.with_keywords else None
        return [
            History(
                bins=bins_of(source.target, table),
                bounds=bounds_of(source.target, table[source.target]),
                keywords=keywords,
                as_of=bool(known),
                level=self.level,
            )
            for table in tables
        ]

    def today(self, span: range) -> list[pd.DataFrame]:
        """Each group's numbers in these bins, as they stand today."""
        return [
            table.iloc[span.start - self.span.start : span.stop - self.span.start] for table in self._tables
        ]

    def rows(self, group: int, model: str, origin: int, prediction: Prediction) -> pd.DataFrame:
        """A prediction in the columns of `forecasts`, with its group's number."""
        source = self.source
        ahead = range(origin, origin + len(prediction.forecast))
        starts = source.starts(ahead).tz_convert("UTC").as_unit("us")
        return pd.DataFrame(
            {
                "topic": source.name,
                "target": source.target,
                "model": model,
                "origin": starts[0],
                "bin_start": starts,
                "forecast": prediction.forecast,
                "lower": prediction.lower,
                "upper": prediction.upper,
                GROUP: group,
            }
        )

    def labelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        """The rows with each group's value in place of its number."""
        numbers, rows = np.array(rows[GROUP]), rows.drop(columns=GROUP)
        if column := self.group_column:
            values = as_frame(pa.table({column: self.groups.take(numbers)}))[column].set_axis(rows.index)
            rows = rows.drop(columns=column, errors="ignore")
            rows.insert(1 if "topic" in rows else 0, column, values)
        return rows

    def group_name(self, group: int) -> str:
        value = self.groups[group].as_py()
        return f"no {self.source.by}" if value is None else f"{self.source.by} {value}"

    def warn_of_left_out(self, groups: list[int]) -> None:
        if groups:
            names = "; ".join(map(self.group_name, groups[:MOST_NAMED]))
            more = f"; and {len(groups) - MOST_NAMED} more" if len(groups) > MOST_NAMED else ""
            warnings.warn(f"Too little was observed to forecast these groups: {names}{more}.", stacklevel=4)

    @property
    def group_column(self) -> str | None:
        """It is named as `by` is, unless a result has another column of that name."""
        by = self.source.by
        return f"{by}_group" if by in _RESULT_COLUMNS else by

    @cached_property
    def _tables(self) -> list[pd.DataFrame]:
        return self.source.read(self.span, self.groups)
