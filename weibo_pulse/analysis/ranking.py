"""Turning points measured with hindsight, over equal stretches on either side, and ranked by their size."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, pairwise
from typing import Literal, TypeAlias

import numpy as np

from weibo_pulse.analysis.causes import ROWS, Explanation, explain_change
from weibo_pulse.analysis.crowd import Crowd
from weibo_pulse.analysis.mood import FEWEST_COMMENTS, LARGE_MOVE_BINS, LARGE_MOVE_COMMENTS, SMALLEST_CHANGE
from weibo_pulse.analysis.parts import Kind, Part
from weibo_pulse.analysis.turning import points_of
from weibo_pulse.analysis.window import BINS_AN_HOUR, Point, Stretches, Window, is_covered
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import BIN
from weibo_pulse.series.coverage import MISSING

WANTED_COMMENTS, LONGEST_SIDE = 300, 12 * BINS_AN_HOUR
"""A side is three hours long. Where one holds fewer comments, both grow by the hour up to that length."""
MOST_UNLIKE = 0.1
"""The share of a side that may come from bins of another coverage, source or scorer."""
LASTING_SURGE = 1.5
"""A surge has lasted if its side has so many times the comments of the side before."""

Caveat: TypeAlias = Literal["did_not_last", "few_comments", "part_of_a_larger_move"]


@dataclass(frozen=True)
class Ranked:
    """A turning point, with the figures of the stretches `[baseline_start, start)` and `[start, end)`."""

    topic: str
    kind: Kind
    rank: int
    """Among its kind, from 1."""
    baseline_start: datetime
    start: datetime
    detected_at: datetime
    end: datetime
    before: float
    after: float
    """The mean score, or for heat the comments in a bin."""
    change: float
    n_before: int
    n: int
    known_bins: tuple[int, int]
    """How many bins of each stretch are not missing."""
    cause: Part
    strict: bool
    caveat: Caveat | None
    """Why it ranks after the points without one, whatever its size."""

    @property
    def name(self) -> str:
        """Such as M1 or H2."""
        return f"{self.kind[0].upper()}{self.rank}"

    def explain(
        self, crowd: Crowd, quotes: bool = False, top: int = ROWS, by: str | None = None
    ) -> Explanation:
        first, onset, end = map(FINEST.bin, (self.baseline_start, self.start, self.end))
        return explain_change(crowd, self.kind, range(first, onset), range(onset, end), quotes, top, by)


def ranked(crowd: Crowd) -> list[Ranked]:
    """The turning points that began in the crowd's period: those of mood and then of heat, the largest first."""
    points = sorted(points_of(crowd), key=lambda point: point.bin_start)
    first = FINEST.bin_after(crowd.since) if crowd.since else -np.inf
    stop = FINEST.bin_after(crowd.until) if crowd.until else np.inf
    shown = [point for point in points if first <= point.bin_start < stop]

    measured = []
    for day, of_day in groupby(shown, key=lambda point: FINEST.start(_last_bin(point)).date()):
        window = crowd.windows.ending_with(day)
        measured += [_measure(crowd.comments.topic, point, _room(point, points), window) for point in of_day]
    return [*_in_order(measured, "mood"), *_in_order(measured, "heat")]


def _last_bin(point: Point) -> int:
    return point.bin_start + LONGEST_SIDE - 1


def _room(point: Point, points: list[Point]) -> int:
    """How long its sides may grow without taking in another move."""
    others = (other for other in points if other.kind == point.kind and other is not point)
    return min([LONGEST_SIDE, *(abs(other.bin_start - point.bin_start) for other in others)])


def _in_order(measured: list[Ranked], kind: Kind) -> list[Ranked]:
    leading: list[Ranked] = []
    others: list[Ranked] = []
    for point in sorted((each for each in measured if each.kind == kind), key=lambda each: -abs(each.change)):
        if point.caveat:
            others.append(point)
        elif any(_is_same_move(point, larger) for larger in leading):
            others.append(replace(point, caveat="part_of_a_larger_move"))
        else:
            leading.append(point)
    return [replace(point, rank=rank) for rank, point in enumerate([*leading, *others], 1)]


def _is_same_move(one: Ranked, other: Ranked) -> bool:
    return one.change * other.change > 0 and abs(one.start - other.start) < LARGE_MOVE_BINS * BIN


def _measure(topic: str, point: Point, room: int, window: Window) -> Ranked:
    """Measure it over equal sides. A move that did not last keeps the stretches that it was detected in."""
    onset = point.bin_start - window.first
    length = _side_length(point.kind, onset, room, window)
    stretches = Stretches(onset - length, onset, onset + length)
    has_lasted = length > 0 and _has_lasted(point, window, stretches)
    if not has_lasted:
        start = max(point.baseline_start - window.first, 0)
        stretches = Stretches(start, onset, point.detected_at - window.first)

    (n_before, before), (n_after, after) = _sides(point.kind, window, stretches)
    baseline_start, onset_time, end = (FINEST.start(window.first + place) for place in stretches)
    caveat: Caveat | None = None
    if not has_lasted:
        caveat = "did_not_last"
    elif point.kind == "mood" and min(n_before, n_after) < LARGE_MOVE_COMMENTS:
        caveat = "few_comments"
    return Ranked(
        topic=topic,
        kind=point.kind,
        rank=0,
        baseline_start=baseline_start,
        start=onset_time,
        detected_at=FINEST.start(point.detected_at),
        end=end,
        before=before,
        after=after,
        change=after - before,
        n_before=n_before,
        n=n_after,
        known_bins=window.known_bins(stretches),
        cause=window.cause(point.kind, stretches),
        strict=point.strict,
        caveat=caveat,
    )


def _side_length(kind: Kind, onset: int, room: int, window: Window) -> int:
    """Three hours, or more where mood has few comments. It is less where the data end or their conditions change."""
    bins = window.bins
    is_known = bins.status != MISSING
    if kind == "mood":
        weights, is_unlike = bins.n_scored, window.conditions != window.conditions[onset]
    else:  # a partial bin can show a surge, but is no baseline
        is_no_baseline = ~is_covered(bins.status) & (np.arange(len(is_known)) < onset)
        weights, is_unlike = is_known, (window.source != window.source[onset]) | is_no_baseline

    def outwards(values: np.ndarray) -> np.ndarray:
        """A row for each side, with the sum of its values for each length from 1."""
        sides = values[onset - LONGEST_SIDE : onset][::-1], values[onset : onset + LONGEST_SIDE]
        return np.cumsum(sides, axis=1)

    lengths, sizes = np.arange(1, LONGEST_SIDE + 1), outwards(weights)
    reach = np.flatnonzero(is_known[onset:]).max(initial=-1) + 1
    is_alike = (outwards(weights * is_unlike) <= MOST_UNLIKE * sizes).all(axis=0)
    smaller_side = sizes.min(axis=0)
    usable = is_alike & (lengths <= reach) & (smaller_side >= (FEWEST_COMMENTS if kind == "mood" else 1))

    wanted = LARGE_MOVE_BINS
    while kind == "mood" and wanted + BINS_AN_HOUR <= room and smaller_side[wanted - 1] < WANTED_COMMENTS:
        wanted += BINS_AN_HOUR
    return int(lengths[usable & (lengths <= wanted)].max(initial=0))


def _has_lasted(point: Point, window: Window, stretches: Stretches) -> bool:
    (_, before), (_, after) = _sides(point.kind, window, stretches)
    if point.kind == "heat":
        return after >= LASTING_SURGE * before
    return (after - before) * point.direction >= SMALLEST_CHANGE


def _sides(kind: Kind, window: Window, stretches: Stretches) -> list[tuple[int, float]]:
    """For each side, the comments that count and its value, from the series."""
    sides = []
    for (start, stop), known_bins in zip(pairwise(stretches), window.known_bins(stretches), strict=True):
        bins = window.bins.cut(start, stop)
        if kind == "mood":
            n = int(bins.n_scored.sum())
            sides.append((n, float(bins.score_sum.sum()) / max(n, 1)))
        else:
            n = int(bins.n.sum())
            sides.append((n, n / max(known_bins, 1)))
    return sides
