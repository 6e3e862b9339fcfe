"""The figures of a topic's map: those of `load_regions`, for the comments that the rest of the page counts."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.crowd import Crowd
from weibo_pulse.core.arrays import mask
from weibo_pulse.report.figures import MOOD, SHARES, Columns, columns_of
from weibo_pulse.selection import GROUP
from weibo_pulse.series.by_region import PERIODS, calendar_periods
from weibo_pulse.series.compute import compute


@dataclass(frozen=True)
class MappedPeriod:
    start: int
    end: int
    """Bin numbers. A day, week or month is cut down to the report's period."""
    regions: list[str]
    columns: Columns


@dataclass(frozen=True)
class Regions:
    located: dict[str, float]
    """The share of all comments that have a region from `ip`, and from `profile`."""
    periods: dict[str, list[MappedPeriod]]
    """For `day`, `week`, `month` and `all`, those with a located comment."""


def by_region(crowd: Crowd, span: range) -> Regions | None:
    """None if no selected comment has a region."""
    grouped = crowd.grouped_by("region", None)
    if not len(grouped.groups.drop_null()):
        return None
    tables, mapped = {}, {}
    for unit in PERIODS:
        periods, edges = calendar_periods(unit, span)
        tables[unit] = compute(grouped, periods).rows
        mapped[unit] = _mapped_periods(tables[unit], edges.clip(span.start, span.stop).tolist())
    return Regions(_located(tables["all"]), mapped)


def _mapped_periods(rows: pa.Table, edges: list[int]) -> list[MappedPeriod]:
    """`rows` holds region after region, each with a row for every period between the edges."""
    located = np.flatnonzero(mask(rows[GROUP].is_valid()) & mask(pc.greater(rows["n"], 0)))
    period_of_row = located % (len(edges) - 1)
    found = []
    for period in np.unique(period_of_row):
        own = rows.take(located[period_of_row == period])
        columns = columns_of(own, (*MOOD, *SHARES))
        found.append(MappedPeriod(edges[period], edges[period + 1], own[GROUP].to_pylist(), columns))
    return found


def _located(rows: pa.Table) -> dict[str, float]:
    n, n_profile = (rows[name].fill_null(0).to_numpy() for name in ("n", "n_profile"))
    has_region = mask(rows[GROUP].is_valid())
    counts = {"ip": (n - n_profile)[has_region].sum(), "profile": n_profile[has_region].sum()}
    return {origin: float(count / n.sum()) for origin, count in counts.items() if count}
