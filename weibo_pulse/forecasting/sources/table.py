"""The series in a user's file or DataFrame."""

from pathlib import Path

import pandas as pd
import pyarrow as pa

from weibo_pulse.core.errors import PulseError
from weibo_pulse.forecasting.sources.base import UNGROUPED, Source, on_bins
from weibo_pulse.forecasting.tabular import SAMPLE, read_groups
from weibo_pulse.forecasting.targets import target_column
from weibo_pulse.series.shape import VALUES


class TableSource(Source):
    def __init__(
        self,
        rows: Path | pd.DataFrame | pd.Series,
        target: str | None,
        by: str | None,
        top: int | None,
        keywords: pd.DataFrame | None,
    ) -> None:
        self.by, groups = read_groups(rows, by)
        first = next(iter(groups.values()))
        self.name, self.top = first.name, top
        # A group's table lacks the columns in which that group has no value.
        columns = [name for dated in groups.values() for name in dated.table.columns]
        self.target = target_column(target, columns, self.name)
        self._tables = {value: _with_column(dated.table, self.target) for value, dated in groups.items()}
        if top is not None and (top < 1 or not self.by or SAMPLE not in first.table):
            raise PulseError(
                "--top keeps the groups with the most comments, which only a topic or a grouped export counts.",
                "Give it 1 or more with those, or leave it out.",
            )
        self.bins = self._common_bins()
        self._take_keywords(keywords)

    def groups(self, span: range, as_known: bool) -> pa.Array:
        if not self.by:
            return UNGROUPED
        if not self.top:
            return pa.array(list(self._tables))
        starts = self.starts(span)
        sizes = {value: on_bins(table, starts)[SAMPLE].sum() for value, table in self._tables.items()}
        sizes.pop(None, None)
        return pa.array(sorted(sizes, key=lambda value: -sizes[value])[: self.top])

    def read(self, span: range, groups: pa.Array) -> list[pd.DataFrame]:
        return [on_bins(self._tables[value], self.starts(span)) for value in groups.to_pylist()]

    def _common_bins(self) -> pd.DatetimeIndex:
        """An export's bins reach to its last row. In another table, rows after the last value are only room."""
        indexes = []
        for table in self._tables.values():
            is_export = self.target in VALUES or SAMPLE in table
            indexes.append((table if is_export else table.loc[: table[self.target].last_valid_index()]).index)
        first, last = min(index[0] for index in indexes), max(index[-1] for index in indexes)
        bins = pd.date_range(first, last, freq=indexes[0].freq)
        if not all(index.freq == bins.freq and index[0] in bins for index in indexes):
            raise PulseError(
                f"The groups of {self.by} do not lie on the same evenly spaced times.",
                "Give each group a row for every time, with an empty cell where it has no value.",
            )
        return bins


def _with_column(table: pd.DataFrame, name: str) -> pd.DataFrame:
    return table if name in table else table.assign(**{name: float("nan")})
