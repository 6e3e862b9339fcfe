"""`load_regions`: the series' figures for each region and day, week or month."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import times
from weibo_pulse.core.arrays import with_column
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.core.regions import ABROAD, regions
from weibo_pulse.core.times import BEIJING, BINS_A_DAY, Moment
from weibo_pulse.schema import REGIONS, TEXT, with_schema
from weibo_pulse.selection import GROUP, Mentions, Selected, Selection, StoredComments
from weibo_pulse.series.assemble import with_group_column, with_measures
from weibo_pulse.series.compute import compute
from weibo_pulse.series.frames import as_frame, joined, warn_of_scorer_changes
from weibo_pulse.series.periods import POOLING_BINS, Periods
from weibo_pulse.series.read import stored_bins
from weibo_pulse.store import Store

PERIODS = ("day", "week", "month", "all")
MOST_GROUPS = 50


def load_regions(
    topic: str | Sequence[str] | None = None,
    data: str | Path | None = None,
    period: str = "day",
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    by: str | None = None,
    top: int | None = None,
    once_per_campaign: bool = False,
) -> pd.DataFrame:
    """One row for each period and each of the 34 regions, `海外`, and null for comments without a region.

    `period` is `day`, `week` (from Monday) or `month` in Beijing time, or `all`. `since` and `until`
    choose 12-minute bins, and a period that they cut is `partial`. The other arguments are those of
    `load_series`; with `by`, the table is repeated for each group.
    """
    store, unit = Store(data), _unit(period)
    selection = Selection.of(where, mentions, None, once_per_campaign)
    frames = []
    for name in store.chosen_topics(topic):
        comments = StoredComments.of(store, name)
        periods, calendar = calendar_periods(unit, stored_bins(comments, *times.period(since, until)))
        selected = Selected(comments, selection, *periods.span, by, top)
        if selected.by == "region" and top:
            raise PulseError("This table always has every region.", "Leave `top` out, or use load_series.")
        if selected.by in (None, "region"):
            rows = _by_region(selected, periods, calendar)
        else:
            rows = _by_group_and_region(selected, periods, calendar)
        warn_of_scorer_changes(rows, "period_start")
        frames.append(as_frame(rows))
    return joined(frames)


def calendar_periods(unit: str, bins: range) -> tuple[Periods, np.ndarray]:
    """The days, weeks or months that these bins touch, cut to the bins, and the edges that they have uncut."""
    if not bins:
        return Periods(np.array([bins.start])), np.array([bins.start])
    if unit in ("day", "week"):
        return Periods.cut(Grid(BINS_A_DAY * (7 if unit == "week" else 1)), bins)
    if unit == "all":
        edges = np.array([bins.start, bins.stop])
        earlier = np.arange(-((POOLING_BINS - 1) // len(bins)), 0) * len(bins) + bins.start
        return Periods.within(edges, bins, earlier), edges
    first, last = (FINEST.start(number).astimezone(BEIJING) for number in (bins[0], bins[-1]))
    months = range(first.year * 12 + first.month - 1, last.year * 12 + last.month + 1)
    edges = np.array(
        [FINEST.bin(datetime(month // 12, month % 12 + 1, 1, tzinfo=BEIJING)) for month in months]
    )
    return Periods.within(edges, bins, earlier=edges[:1]), edges


def _unit(name: str) -> str:
    word = str(name).strip().lower()
    found = {"daily": "day", "1d": "day", "1w": "week"}.get(word, word.removesuffix("ly"))
    if found not in PERIODS:
        raise PulseError(f"{name!r} is not a period.", f"Choose from: {', '.join(PERIODS)}.")
    return found


def _by_region(selected: Selected, periods: Periods, calendar: np.ndarray) -> pa.Table:
    names = [*regions(), ABROAD, None]
    rows = compute(selected.grouped_by("region").with_groups(pa.array(names, TEXT)), periods).rows
    period, place = np.divmod(np.arange(len(rows)), len(names))
    rows = rows.take(place * len(periods) + period)

    is_cut = pa.array(periods.shorter_than(calendar)[period])
    is_known = pc.not_equal(rows["status"], "missing")
    rows = with_column(rows, "status", pc.if_else(pc.and_(is_cut, is_known), "partial", rows["status"]))
    known = [regions().get(name or "") for name in names]
    labels = {
        "period_start": FINEST.starts(calendar[period]),
        "region": rows[GROUP],
        "region_code": pa.array([region and region.code for region in known], TEXT).take(place),
        "region_en": pa.array([region and region.english for region in known], TEXT).take(place),
    }
    for name, values in labels.items():
        rows = rows.append_column(name, values)
    schema = with_measures(REGIONS.schema, selected.comments.columns)
    return with_schema(rows, schema, topic=selected.comments.topic)


def _by_group_and_region(selected: Selected, periods: Periods, calendar: np.ndarray) -> pa.Table:
    assert selected.by
    groups = selected.groups
    if len(groups) > MOST_GROUPS:
        raise PulseError(
            f"{selected.by} has {len(groups):,} values, and the table by region takes {MOST_GROUPS} at most.",
            "Keep the largest groups with `top`.",
        )
    if not len(groups):
        no_rows = with_measures(REGIONS.schema, selected.comments.columns).empty_table()
        return with_group_column(no_rows, selected.by, groups)
    tables = [_by_region(selected.within(group), periods, calendar) for group in range(len(groups))]
    values = groups.take(np.repeat(np.arange(len(groups)), len(tables[0])))
    return with_group_column(pa.concat_tables(tables), selected.by, values)
