"""Counts and mood by region and day, week or month."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import mask
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.regions import ABROAD, regions
from weibo_pulse.core.times import BEIJING, BIN, Moment
from weibo_pulse.schema import COMMENTS
from weibo_pulse.series import load_series
from weibo_pulse.series.coverage import MISSING, PARTIAL, STATUSES, status_codes
from weibo_pulse.store import Store
from weibo_pulse.store.folder import gathered

PERIODS = {"day": "D", "week": "W-SUN", "month": "M", "all": None}
COUNTS = ["n", "n_scored", "n_positive", "n_neutral", "n_negative", "n_profile"]
REGION_COLUMNS = {
    "topic": "The topic's name.",
    "period_start": "Midnight in Beijing; for `all`, the first bin's start.",
    "status": "The weakest of the period's bins; `partial` if some are missing.",
    "region": "One of the 34 short names, `海外`, or null for the comments without a region.",
    "region_code": "Its six-digit administrative code.",
    "region_en": "Its English name.",
    "n": "Comments. Null if the period is `missing`, or none of its comments has a region.",
    "n_scored": "Comments with scores.",
    "n_positive": "Comments with `label` 1.",
    "n_neutral": "Comments with `label` 0.",
    "n_negative": "Comments with `label` -1.",
    "n_profile": "Comments placed by the author's profile, not by an IP label.",
    "n_posts": "Distinct threads. Null if any comment's thread is unknown.",
    "score_mean": "The mean `score`.",
    "score_stderr": "Its standard error, clustered by thread (else by 12-minute bin). Null below two clusters.",
    "rule_mean": "The mean `rule_score`.",
    "rule_stderr": "Its standard error, clustered likewise.",
}

_KEYS = ["period", "place", "thread", "bin"]
_NEEDED = ["created_at", "post_id", "region", "region_source", "score", "label", "rule_score"]


def load_regions(
    topic: str | None = None,
    data: str | Path | None = None,
    period: str = "day",
    *,
    since: Moment | None = None,
    until: Moment | None = None,
) -> pd.DataFrame:
    """One row for each period and each of the 34 regions, `海外`, and null for comments without a region.

    `period` is `day`, `week` (from Monday) or `month` in Beijing time, or `all`. `since` and `until`
    choose 12-minute bins as in `load_series`; a period that they cut is `partial`. `REGION_COLUMNS`
    describes the result.
    """
    store = Store(data)
    topic, period = store.topic(topic), _period(period)
    series = load_series(topic, data, since=since, until=until)
    periods = _periods(series, period)
    names = [*regions(), ABROAD, None]
    parts = [_by_thread(COMMENTS.schema.empty_table(), periods, names)]
    if len(series):
        start, end = series["bin_start"].iloc[0], series["bin_start"].iloc[-1] + BIN
        days = store.scan(COMMENTS, topic, start, end, _NEEDED)
        parts += [_by_thread(rows, periods, names) for rows in gathered(days)]
    threads = pd.concat(parts).groupby(_KEYS).sum()

    cells = threads.groupby(_KEYS[:2])
    totals = cells.sum()
    table = totals[COUNTS].assign(n_posts=cells["n"].size().where(totals["n_loose"] == 0))
    clusters = (threads["n_scored"] > 0).groupby(_KEYS[:2]).sum()
    for name in ("score", "rule"):
        mean = totals[name] / totals["n_scored"]
        residuals = (
            threads[name] - threads["n_scored"] * mean.reindex(threads.index.droplevel(_KEYS[2:])).values
        )
        variance = (residuals**2).groupby(_KEYS[:2]).sum() * clusters / (clusters - 1).where(clusters > 1)
        table[f"{name}_mean"], table[f"{name}_stderr"] = mean, np.sqrt(variance) / totals["n_scored"]
    return _every_cell(topic, table, periods, names)


def _period(name: str) -> str:
    word = name.strip().lower()
    found = {"daily": "day", "1d": "day", "1w": "week"}.get(word, word.removesuffix("ly"))
    if found not in PERIODS:
        raise PulseError(f"{name!r} is not a period.", f"Choose from: {', '.join(PERIODS)}.")
    return found


def _periods(series: pd.DataFrame, period: str) -> pd.Series:
    """Each period's status by its start: the weakest of its bins, and `partial` where some are missing."""
    status = pd.Series(status_codes(pa.array(series["status"])), series["bin_start"].dt.tz_convert(BEIJING))
    if status.empty:
        return status
    if unit := PERIODS[period]:
        local = status.index.tz_localize(None)
        first, last = local[0].to_period(unit), local[-1].to_period(unit)
        local = pd.date_range(first.start_time, (last + 1).start_time, freq=BIN, inclusive="left")
        status = status.reindex(local.tz_localize(BEIJING), fill_value=MISSING)
        groups = status.groupby(local.to_period(unit).start_time.tz_localize(BEIJING))
    else:
        groups = status.groupby(status.index[:1].repeat(len(status)))
    return groups.min().clip(lower=PARTIAL).where(groups.max() != MISSING, MISSING)


def _by_thread(rows: pa.Table, periods: pd.Series, names: list[str | None]) -> pd.DataFrame:
    """Sums for each period, region and thread. Without a thread, a 12-minute bin counts as one."""
    loose, bins = mask(rows["post_id"].is_null()), FINEST.bins(rows["created_at"])
    starts = FINEST.bins(pa.array(periods.index.as_unit("us")))
    frame = pd.DataFrame(
        {
            "period": np.searchsorted(starts, bins, side="right") - 1,
            "place": pc.index_in(rows["region"], pa.array(names)).to_numpy(),
            "thread": rows["post_id"].fill_null("").to_pandas(),
            "bin": np.where(loose, bins, 0),
            "n": 1,
            "n_scored": mask(rows["score"].is_valid()),
            **{
                f"n_{name}": mask(pc.equal(rows["label"], label))
                for name, label in (("positive", 1), ("neutral", 0), ("negative", -1))
            },
            "n_profile": mask(pc.equal(rows["region_source"], "profile")),
            "n_loose": loose,
            "score": rows["score"].fill_null(0).to_numpy().astype(float),
            "rule": rows["rule_score"].fill_null(0).to_numpy().astype(float),
        }
    )
    return frame.groupby(_KEYS, as_index=False, sort=False).sum()


def _every_cell(topic: str, table: pd.DataFrame, periods: pd.Series, names: list[str | None]) -> pd.DataFrame:
    """A region without comments counts 0, unless the period is missing or none of its comments is placed."""
    table = table.reindex(pd.MultiIndex.from_product([range(len(periods)), range(len(names))]))
    period, place = (table.index.get_level_values(level).to_numpy() for level in (0, 1))
    held = table["n"].notna().to_numpy().reshape(-1, len(names))
    unplaced = (held[:, -1] & ~held[:, :-1].any(axis=1))[period] & ~held.ravel()
    status = np.where(unplaced, MISSING, periods.to_numpy()[period])
    counts = [*COUNTS, "n_posts"]
    table.loc[~held.ravel() & (status != MISSING), counts] = 0
    known = [regions().get(name or "") for name in names]
    labels = {
        "region": names,
        "region_code": [region and region.code for region in known],
        "region_en": [region and region.english for region in known],
    }
    front = pd.DataFrame(
        {
            "topic": topic,
            "period_start": periods.index.tz_convert("UTC").as_unit("us")[period],
            "status": STATUSES.take(status.astype(int)).to_pandas(),
            **{name: pd.array(values, "str")[place] for name, values in labels.items()},
        }
    )
    return front.join(table.astype(dict.fromkeys(counts, "Int64")).reset_index(drop=True))
