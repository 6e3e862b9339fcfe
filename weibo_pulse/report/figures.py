"""The numbers behind a topic's charts: its mood at each zoom level, and by region and period."""

from datetime import datetime
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from weibo_pulse.arrays import codes, first_of, mask
from weibo_pulse.series.assemble import coarsen
from weibo_pulse.series.coverage import MISSING
from weibo_pulse.series.grid import FINEST, Grid
from weibo_pulse.store import Store
from weibo_pulse.tables import COMMENTS
from weibo_pulse.times import BEIJING

LEVELS = (1, 5, 30, 120)
"""The timeline's zoom levels, in bins."""
UNITS = {"day": "D", "week": "W-SUN", "month": "M"}
PRIOR = 4
"""A group's variance is drawn towards the topic's with the weight of this many comments."""

_COLUMNS = ["created_at", "post_id", "region", "region_source", "score", "rule_score"]


class Cells:
    """A topic's comments, summed by bin, thread and region. Read a day at a time, they stay small."""

    def __init__(self, store: Store, topic: str, since: datetime | None, until: datetime | None) -> None:
        days = store.scan(COMMENTS, topic, since, until, _COLUMNS)
        self.rows = pa.concat_tables(map(_cells, [COMMENTS.schema.empty_table(), *days]))
        self.bins = self.rows["bin"].to_numpy()
        self.sums = np.array([self.rows[name] for name in ("n", "scored", "score", "squares", "rule")], float)
        self.threaded, self.threads = mask(self.rows["post_id"].is_valid()), codes(self.rows["post_id"])
        _, n, total, squares, _ = self.sums.sum(axis=1)
        self.variance = (squares - total**2 / max(n, 1) + PRIOR / 2) / (n + PRIOR)

    def means(self, groups: np.ndarray, size: int, clustered: bool = True) -> dict[str, np.ndarray]:
        """Each group's counts, mood and error. Two comments that agree by chance do not make it small."""
        n, scored, total, squares, rule = (np.bincount(groups, values, size) for values in self.sums)
        count = np.where(scored > 0, scored, np.nan)
        mean = total / count
        error = (squares - total * mean + PRIOR * self.variance) / (count - 1 + PRIOR) / count
        if clustered:
            pairs = codes(groups, self.threads)
            residuals = np.bincount(
                pairs, (self.sums[2] - self.sums[1] * np.nan_to_num(mean)[groups]) * self.threaded
            )
            error = np.maximum(error, np.bincount(groups[first_of(pairs)], residuals**2, size) / count**2)
        return {"n": n, "scored": scored, "mean": mean, "error": np.sqrt(error), "rule": rule / count}

    def overall(self) -> dict[str, Any]:
        return {name: plain(values)[0] for name, values in self.means(np.zeros_like(self.bins), 1).items()}

    def timeline(self, span: range, status: np.ndarray) -> list[dict[str, Any]]:
        """For each zoom level, the bins that are not missing. `steps` adds up to their numbers."""
        levels = []
        for size in LEVELS:
            first, lead = divmod(span.start, size)
            padded = np.pad(status, (lead, -span.stop % size), constant_values=MISSING)
            coarse = coarsen(padded, Grid(size))
            known = np.flatnonzero(coarse != MISSING)
            columns = self.means(self.bins // size - first, len(coarse), clustered=size > 1)
            levels.append(
                {"size": size, "steps": np.diff(known + first, prepend=0).tolist()}
                | {name: plain(values[known]) for name, values in (columns | {"status": coarse}).items()}
            )
        return levels

    def by_region(self) -> dict[str, list[dict[str, Any]]]:
        """For the whole period and by day, week and month: each period that has a comment with a region."""
        located = mask(self.rows["region"].is_valid())
        if not located.any():
            return {}
        region = codes(self.rows["region"])
        names = self.rows["region"].take(first_of(region)).to_pylist()
        local = pd.DatetimeIndex(FINEST.starts(self.bins).to_pandas()).tz_convert(BEIJING).tz_localize(None)
        starts = {unit: local.to_period(code).start_time for unit, code in UNITS.items()}
        tables = {}
        for unit, start in ({"all": local[:1].repeat(len(local))} | starts).items():
            period, labels = pd.factorize(start)
            columns = self.means(period * len(names) + region, len(labels) * len(names))
            rows = zip(*(plain(columns[name]) for name in ("n", "scored", "mean", "error")), strict=True)
            periods: dict[int, dict[str, Any]] = {}
            for group, row in enumerate(rows):
                if row[0] and (name := names[group % len(names)]):
                    periods.setdefault(group // len(names), {})[name] = row
            tables[unit] = [{"start": f"{labels[at]:%Y-%m-%d}", "regions": periods[at]} for at in periods]
        return tables

    def located(self) -> dict[str, float]:
        """The share of comments that have a region, by where it comes from."""
        rows = self.rows.filter(self.rows["region"].is_valid())
        sums = rows.group_by("region_source", use_threads=False).aggregate([("n", "sum")]).to_pylist()
        return {row["region_source"] or "unstated": row["n_sum"] / self.sums[0].sum() for row in sums}


def plain(values: np.ndarray) -> list[float | None]:
    """Numbers as short as JSON can write them, to three places. NaN is null."""
    return [None if x != x else int(x) if x == int(x) else x for x in values.round(3).tolist()]


def _cells(rows: pa.Table) -> pa.Table:
    keys = {"bin": pa.array(FINEST.bins(rows["created_at"]))} | {name: rows[name] for name in _COLUMNS[1:4]}
    score, rule = (rows[name].fill_null(0).to_numpy().astype(float) for name in _COLUMNS[4:])
    values = {
        "n": None,
        "scored": mask(rows["score"].is_valid()),
        "score": score,
        "squares": score**2,
        "rule": rule,
    }
    cell = codes(*keys.values())
    sums = {name: np.bincount(cell, column).astype(float) for name, column in values.items()}
    return pa.table({name: column.take(first_of(cell)) for name, column in keys.items()} | sums)
