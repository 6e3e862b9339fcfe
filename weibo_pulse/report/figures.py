"""The numbers behind a topic's charts. All of them come from the one aggregation."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Self, TypeAlias

import numpy as np
import pyarrow as pa

from weibo_pulse.analysis.crowd import Crowd
from weibo_pulse.analysis.naming import FEWEST_SHARING
from weibo_pulse.analysis.window import BINS_AN_HOUR
from weibo_pulse.core.classes import POLAR_EMOTIONS, POLARITIES
from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.core.times import BINS_A_DAY
from weibo_pulse.schema import SERIES
from weibo_pulse.selection import GROUP
from weibo_pulse.series.by_region import calendar_periods
from weibo_pulse.series.compute import compute
from weibo_pulse.series.coverage import MISSING, PARTIAL, status_codes
from weibo_pulse.series.periods import Periods
from weibo_pulse.store.catalog import FORMAT_VERSION
from weibo_pulse.store.folder import between

Z_95 = 1.96
LEVELS = (1, BINS_AN_HOUR, 6 * BINS_AN_HOUR, BINS_A_DAY, 7 * BINS_A_DAY)
"""The timeline's zoom levels, in 12-minute bins."""
FITS_ANY_SCREEN = 160
"""A level with so few bins needs no coarser one."""
LATEST_BINS, LATEST_COMMENTS, FEWEST_LATEST = 3 * BINS_AN_HOUR, 300, 30
"""The latest mood is that of three hours, or of up to a day if it takes that to find so many comments.
It reaches further back only for the fewest."""

MOOD = ("n", "n_scored", "score_mean", "score_stderr")
SHARES = tuple(f"{emotion}_share" for emotion in POLAR_EMOTIONS)
_OF_A_TOPIC = (*MOOD, "rule_mean", *SHARES, "seen_share", "n_curated")

Columns: TypeAlias = dict[str, list[float | None]]
"""By their names in the series, with `margin_95`. One that is null throughout is left out."""


@dataclass(frozen=True)
class Totals:
    """The figures of one stretch of time."""

    start: datetime
    end: datetime
    n: int
    n_scored: int
    n_posts: int
    n_imported: int
    n_curated: int
    mood: float | None
    margin: float | None
    """Half of the mood's 95% interval."""
    polarities: dict[str, float]
    emotions: dict[str, float]
    seen_share: float | None

    @classmethod
    def of(cls, row: pa.Table, span: range) -> Self:
        [values] = row.to_pylist()
        counts = {name: values[name] or 0 for name in ("n", "n_scored", "n_posts", "n_imported", "n_curated")}
        n_scored = counts["n_scored"]
        shares = {emotion: values[f"{emotion}_share"] for emotion in POLAR_EMOTIONS}
        return cls(
            start=FINEST.start(span.start),
            end=FINEST.start(span.stop),
            **counts,
            mood=values["score_mean"],
            margin=values["score_stderr"] and Z_95 * values["score_stderr"],
            polarities={name: values[f"n_{name}"] / n_scored for name in POLARITIES} if n_scored else {},
            emotions={emotion: share for emotion, share in shares.items() if share is not None},
            seen_share=values["seen_share"],
        )


@dataclass(frozen=True)
class Level:
    """The bins of one zoom level that are not missing."""

    size: int
    steps: list[int]
    """Their running sum is each bin's number."""
    columns: Columns


@dataclass(frozen=True)
class Group:
    """The comments with one value of `by`."""

    name: str
    totals: Totals
    levels: list[Level]


def totals(crowd: Crowd, span: range) -> Totals:
    return Totals.of(_in_one_period(crowd, span), span)


def finest_rows(crowd: Crowd, span: range) -> pa.Table:
    """The 12-minute series. The stored one serves, unless it lacks the selection or today's errors."""
    store = crowd.comments.store
    if crowd.selection or store.catalog().format_version < FORMAT_VERSION:
        return compute(crowd, Periods.on(FINEST, span)).rows
    return between(store.read_file(SERIES, crowd.comments.topic), "bin_start", crowd.since, crowd.until)


def latest(crowd: Crowd, finest: pa.Table) -> Totals | None:
    """The figures of the last hours that hold a scored comment."""
    counts = np.trim_zeros(finest["n_scored"].fill_null(0).to_numpy(), "b")
    if not len(counts):
        return None
    backwards = counts[::-1].cumsum()
    for_fewest, for_enough = np.searchsorted(backwards, [FEWEST_LATEST, LATEST_COMMENTS]) + 1
    bins = int(max(LATEST_BINS, for_fewest, min(for_enough, BINS_A_DAY)))
    whole_hours = math.ceil(bins / BINS_AN_HOUR) * BINS_AN_HOUR
    first = int(FINEST.bins(finest["bin_start"][:1])[0])
    return totals(crowd, range(first + max(len(counts) - whole_hours, 0), first + len(counts)))


def level_sizes(bins: int) -> list[int]:
    """The zoom levels of a timeline of so many 12-minute bins."""
    too_fine = [size for size in LEVELS if bins / size > FITS_ANY_SCREEN]
    return list(LEVELS[: len(too_fine) + 1])


def levels(crowd: Crowd, span: range, sizes: list[int], finest: pa.Table) -> list[Level]:
    tables = [finest, *(_in_bins_of(size, crowd, span) for size in sizes[1:])]
    return [_level(rows, size, span, _OF_A_TOPIC) for size, rows in zip(sizes, tables, strict=True)]


def groups(crowd: Crowd, span: range, sizes: list[int], drawn: int) -> list[Group]:
    """The groups of the crowd's `by` that enough comments share. Only the first `drawn` get levels."""
    whole = _in_one_period(crowd, span)
    tables = {size: _in_bins_of(size, crowd, span) for size in sizes}

    def level_of(place: int, size: int) -> Level:
        length = len(tables[size]) // len(whole)
        return _level(tables[size].slice(place * length, length), size, span, MOOD)

    found = []
    for place, name in enumerate(whole[GROUP].cast(pa.string()).to_pylist()):
        own_levels = [level_of(place, size) for size in sizes] if place < drawn else []
        found.append(Group(name, Totals.of(whole.slice(place, 1), span), own_levels))
    return [group for group in found if group.totals.n >= FEWEST_SHARING]


def compact(values: np.ndarray) -> list[float | None]:
    """Numbers to four places, as short as JSON can write them. NaN is null.

    The page rounds them again, to two places. A number that would then lie halfway keeps more places.
    """
    rounded = values.round(4)
    is_halfway = np.abs(rounded * 10_000).round() % 100 == 50
    numbers = np.where(is_halfway, values.round(12), rounded).tolist()
    return [None if math.isnan(x) else int(x) if x.is_integer() else x for x in numbers]


def _in_one_period(crowd: Crowd, span: range) -> pa.Table:
    periods, _ = calendar_periods("all", span)
    return compute(crowd.during(*periods.span), periods).rows


def _in_bins_of(size: int, crowd: Crowd, span: range) -> pa.Table:
    periods, _ = Periods.cut(Grid(size), span)
    return compute(crowd, periods).rows


def _level(rows: pa.Table, size: int, span: range, names: tuple[str, ...]) -> Level:
    periods, uncut = Periods.cut(Grid(size), span)
    status = status_codes(rows["status"])
    status = np.where(periods.shorter_than(uncut), np.minimum(status, PARTIAL), status)
    known = np.flatnonzero(status != MISSING)
    steps = np.diff(uncut[known] // size, prepend=0).tolist()
    return Level(size, steps, columns_of(rows.take(known), names) | {"status": status[known].tolist()})


def columns_of(rows: pa.Table, names: tuple[str, ...]) -> Columns:
    values = {name: rows[name].cast(pa.float64()).to_numpy() for name in names}
    values["margin_95"] = Z_95 * values["score_stderr"]
    return {name: compact(column) for name, column in values.items() if not np.isnan(column).all()}
