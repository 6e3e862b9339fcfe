"""The numbers behind a topic's charts: its mood at each zoom level, and by region and period."""

from datetime import datetime
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.window import thread_codes
from weibo_pulse.core.arrays import codes, first_of, mask
from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.core.progress import progress
from weibo_pulse.core.times import BEIJING
from weibo_pulse.export.by_region import PERIODS
from weibo_pulse.schema import COMMENTS
from weibo_pulse.series.assemble import coarsen
from weibo_pulse.series.coverage import MISSING
from weibo_pulse.store import Store

LEVELS = (1, 5, 30, 120, 840)
"""The timeline's zoom levels, in bins."""
PRIOR = 4
"""A group's variance is drawn towards the topic's with the weight of this many comments."""

_COLUMNS = ["created_at", "post_id", "region", "region_source", "score", "rule_score"]
_SUMS = ("n", "scored", "score", "squares", "rule")


class Cells:
    """A topic's comments, summed by bin, thread and region. Read a day at a time, they stay small."""

    def __init__(self, store: Store, topic: str, since: datetime, until: datetime) -> None:
        days = [_cells(COMMENTS.schema.empty_table())]
        with progress(f"Reading the comments of {topic}") as advance:
            for rows in store.scan(COMMENTS, topic, since, until, _COLUMNS):
                days.append(_cells(rows))
                advance(len(rows))
        self.rows = pa.concat_tables(days)
        self.bins = self.rows["bin"].to_numpy()
        self.threads = thread_codes(self.rows["post_id"], self.bins)
        self.sums = np.array([self.rows[name].to_numpy() for name in _SUMS])
        _, n, total, squares, _ = self.sums.sum(axis=1)
        self.variance = (squares - total**2 / max(n, 1) + PRIOR / 2) / (n + PRIOR)

    def means(self, groups: np.ndarray, size: int, clustered: bool = True) -> dict[str, np.ndarray]:
        """Each group's counts, mood and error. Two comments that agree by chance do not make it small."""
        n, scored, total, squares, rule = (np.bincount(groups, values, size) for values in self.sums)
        count = np.where(scored > 0, scored, np.nan)
        mean = total / count
        variance = (squares - total * mean + PRIOR * self.variance) / (count - 1 + PRIOR) / count
        if clustered:
            pairs = codes(groups, self.threads)
            group, (weights, sums) = (
                groups[first_of(pairs)],
                (np.bincount(pairs, row) for row in self.sums[1:3]),
            )
            threads = np.bincount(group, weights > 0, size)
            scatter = np.bincount(group, (sums - weights * mean[group]) ** 2, size)
            variance = np.maximum(variance, scatter * threads / np.maximum(threads - 1, 1) / count**2)
        return {"n": n, "scored": scored, "mean": mean, "error": np.sqrt(variance), "rule": rule / count}

    def overall(self) -> dict[str, Any]:
        return {name: plain(values)[0] for name, values in self.means(np.zeros_like(self.bins), 1).items()}

    def timeline(self, span: range, status: np.ndarray) -> list[dict[str, Any]]:
        """For each zoom level, the bins that are not missing. `steps` adds up to their numbers."""
        levels = []
        for size in LEVELS:
            first, lead = divmod(span.start, size)
            coarse = coarsen(np.pad(status, (lead, -span.stop % size), constant_values=MISSING), Grid(size))
            known = np.flatnonzero(coarse != MISSING)
            columns = self.means(self.bins // size - first, len(coarse), clustered=size > 1)
            levels.append(
                {"size": size, "steps": np.diff(known + first, prepend=0).tolist()}
                | {name: plain(values[known]) for name, values in (columns | {"status": coarse}).items()}
            )
        return levels

    def located(self) -> dict[str, float]:
        """The share of comments that have a region, by where it comes from."""
        shares = {name: self.rows[name].to_numpy().sum() / self.sums[0].sum() for name in ("ip", "profile")}
        return {name: share for name, share in shares.items() if share}

    def by_region(self) -> dict[str, list[dict[str, Any]]]:
        """For each length of period, those with a located comment: each region's counts, mood and error."""
        region = codes(self.rows["region"])
        names, tables = self.rows["region"].take(first_of(region)).to_pylist(), {}
        local = pd.DatetimeIndex(FINEST.starts(self.bins).to_pandas()).tz_convert(BEIJING).tz_localize(None)
        for unit, code in PERIODS.items():
            period, starts = pd.factorize(
                local.to_period(code).start_time if code else local[:1].repeat(len(local))
            )
            columns = self.means(period * len(names) + region, len(starts) * len(names))
            rows = zip(*(plain(columns[name]) for name in ("n", "scored", "mean", "error")), strict=True)
            periods: dict[str, dict[str, Any]] = {}
            for (start, name), row in zip(product(starts.strftime("%Y-%m-%d"), names), rows, strict=True):
                if name and row[0]:
                    periods.setdefault(start, {})[name] = row
            tables[unit] = [{"start": start, "regions": regions} for start, regions in periods.items()]
        return tables


def plain(values: np.ndarray) -> list[float | None]:
    """Numbers as short as JSON can write them, to three places. NaN is null."""
    return [None if x != x else int(x) if x == int(x) else x for x in values.round(3).tolist()]


def _cells(rows: pa.Table) -> pa.Table:
    keys = {
        "bin": pa.array(FINEST.bins(rows["created_at"])),
        "post_id": rows["post_id"],
        "region": rows["region"],
    }
    score, rule = (rows[name].fill_null(0).to_numpy().astype(float) for name in ("score", "rule_score"))
    located, profile = mask(rows["region"].is_valid()), mask(pc.equal(rows["region_source"], "profile"))
    values = dict(zip(_SUMS, (None, mask(rows["score"].is_valid()), score, score**2, rule), strict=True))
    values |= {"ip": located & ~profile, "profile": located & profile}
    cell = codes(*keys.values())
    sums = {name: np.bincount(cell, column).astype(float) for name, column in values.items()}
    return pa.table({name: column.take(first_of(cell)) for name, column in keys.items()} | sums)
