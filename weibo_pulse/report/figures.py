"""The numbers behind a topic's charts, from the one aggregation, in the form that the page's script reads."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.core.times import BEIJING
from weibo_pulse.selection import Selected, StoredComments
from weibo_pulse.series import load_regions
from weibo_pulse.series.by_region import PERIODS, calendar_periods
from weibo_pulse.series.compute import compute
from weibo_pulse.series.coverage import MISSING, PARTIAL, status_codes
from weibo_pulse.series.periods import Periods

LEVELS = (1, 5, 30, 120, 840)
"""The timeline's zoom levels, in bins."""

_SHOWN = {"n": "n", "scored": "n_scored", "mean": "score_mean", "error": "score_stderr", "rule": "rule_mean"}


def overall(comments: StoredComments, span: range) -> dict[str, Any]:
    rows = _computed(comments, calendar_periods("all", span)[0])
    return {
        name: plain(_floats(rows[column]))[0] for name, column in (_SHOWN | {"threads": "n_posts"}).items()
    }


def timeline(comments: StoredComments, span: range) -> list[dict[str, Any]]:
    """For each zoom level, the bins that are not missing. `steps` adds up to their numbers."""
    levels = []
    for size in LEVELS:
        periods, uncut = Periods.cut(Grid(size), span)
        rows = _computed(comments, periods)
        status = status_codes(rows["status"])
        status = np.where(periods.shorter_than(uncut), np.minimum(status, PARTIAL), status)
        known = np.flatnonzero(status != MISSING)
        columns = {name: _floats(rows[column]) for name, column in _SHOWN.items()} | {"status": status}
        levels.append(
            {"size": size, "steps": np.diff(uncut[known] // size, prepend=0).tolist()}
            | {name: plain(values[known]) for name, values in columns.items()}
        )
    return levels


def by_region(comments: StoredComments, span: range) -> dict[str, pd.DataFrame]:
    since, until = FINEST.start(span.start), FINEST.start(span.stop)
    return {
        unit: load_regions(comments.topic, comments.store.root, unit, since=since, until=until)
        for unit in PERIODS
    }


def located(whole: pd.DataFrame) -> dict[str, float]:
    """The share of comments that have a region, by where it comes from."""
    placed = whole.dropna(subset="region")
    counts = {"ip": placed["n"].sum() - placed["n_profile"].sum(), "profile": placed["n_profile"].sum()}
    return {name: count / whole["n"].sum() for name, count in counts.items() if count}


def regions_drawn(table: pd.DataFrame) -> list[dict[str, Any]]:
    """The periods with a located comment: each region's counts, mood and error."""
    periods = []
    for start, rows in table[table["region"].notna() & (table["n"] > 0)].groupby("period_start"):
        figures = rows[["n", "n_scored", "score_mean", "score_stderr"]].astype(float).to_numpy()
        regions = dict(zip(rows["region"], map(plain, figures), strict=True))
        periods.append({"start": f"{start.tz_convert(BEIJING):%Y-%m-%d}", "regions": regions})
    return periods


def plain(values: np.ndarray) -> list[float | None]:
    """Numbers as short as JSON can write them, to three places. NaN is null."""
    return [None if x != x else int(x) if x == int(x) else x for x in values.round(3).tolist()]


def _computed(comments: StoredComments, periods: Periods) -> pa.Table:
    since, until = periods.span
    return compute(Selected(comments, since=since, until=until), periods).rows


def _floats(column: pa.ChunkedArray) -> np.ndarray:
    return column.cast(pa.float64()).to_numpy()
