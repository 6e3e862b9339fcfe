"""Moves of mood: the latest bins against those before them.

There are two ways to become a turning point. A move that passes the strict test is more than threads
usually differ by, and is found within minutes. A large move counts whatever made it, once it has
lasted for an hour.
"""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from weibo_pulse.analysis.parts import Change, Comments
from weibo_pulse.analysis.rhythm import usual_mood
from weibo_pulse.analysis.window import (
    BINS_AN_HOUR,
    TODAY,
    Point,
    Stretches,
    Window,
    is_covered,
    running_sum,
)
from weibo_pulse.core.times import BINS_A_DAY

TESTED_BINS = np.array([1, 2, 3, 5, 10, 30])
"""The lengths of the stretches that get the strict test."""
SHORTEST_BASELINE, LONGEST_BASELINE = 3 * BINS_AN_HOUR, 18 * BINS_AN_HOUR
BASELINE_COMMENTS = 500
"""Within those bounds, the strict test's baseline goes back until it holds this many."""
FEWEST_COMMENTS = 20
"""On either side."""
SMALLEST_CHANGE = 0.15
STRICT_Z = 3.6

LARGE_MOVE_BINS = 3 * BINS_AN_HOUR
"""The length of either side of a large move."""
LARGE_MOVE_COMMENTS = 150
"""On either side."""
LARGE_CHANGE = 0.5
LARGE_MOVE_Z = 4.5
"""In the standard errors of independent comments, so that it is no accident of who commented."""

SMALLEST_VARIANCE = 0.02
"""Comments that all say the same are not infinitely sure."""
TELLING_THREAD = 30
"""A thread with fewer comments says little about how much threads differ."""


class _Candidate(NamedTuple):
    """A move that would be one if comments were independent of their threads."""

    stretches: Stretches
    direction: int
    is_large: bool
    scores: "_Scores"


def mood_shifts(window: Window, earlier: Sequence[Point]) -> list[Point]:
    """The turning points of mood that are detected on the window's second day, after the `earlier` ones."""
    comments, usual = window.comments.scored(), usual_mood(window.week)
    candidates: list[_Candidate] = []
    for conditions in np.unique(window.conditions[TODAY][window.bins.n_scored[TODAY] > 0]):
        alike = window.conditions == conditions
        scores = _Scores(comments.take(alike[comments.bins]), usual, window.first)
        candidates += scores.strict_candidates()
        # In partial bins, a thread that seems to come or go may only have escaped the crawl.
        if is_covered(window.bins.status[alike]).all():
            candidates += scores.large_candidates()

    points = [point for point in earlier if point.detected_at > window.first]
    known = len(points)
    for candidate in sorted(candidates, key=lambda each: (each.stretches.end, each.is_large)):
        start = max(candidate.stretches.start, _earliest_baseline(candidate, points) - window.first)
        stretches = candidate.stretches._replace(start=start)
        confirm = candidate.scores.large_move if candidate.is_large else candidate.scores.strict_move
        if start < stretches.onset and (point := confirm(stretches, candidate.direction)):
            points.append(point)
    return points[known:]


def _earliest_baseline(candidate: _Candidate, points: list[Point]) -> int:
    """A baseline does not reach back past a move in the same direction, which would then be found twice.

    Nor does the strict test's baseline reach back past any move that passed that test.
    """
    bounds = [
        point.detected_at
        for point in points
        if point.direction == candidate.direction or (point.strict and not candidate.is_large)
    ]
    last = points[-1] if points else None
    if last and last.detected_at == candidate.scores.first + candidate.stretches.end:
        bounds.append(last.detected_at)  # one bin detects one point at most
    return max(bounds, default=0)


class _ThreadSums(NamedTuple):
    n: np.ndarray
    total: np.ndarray


class _Scores:
    """The scored comments of a window's bins that have the same conditions, in order of time.

    The tests use `adjusted` scores, from which the usual mood of that time of day is subtracted.
    """

    def __init__(self, comments: Comments, usual: np.ndarray, first: int) -> None:
        self.first, self._comments = first, comments
        self._adjusted = comments.scores - usual[comments.bins % BINS_A_DAY]
        self._n_threads = comments.threads.max(initial=0) + 1
        self._thread_variance = cache(self._variance_of_thread_means)

        # Running totals by bin: `self._n[b] - self._n[a]` is the number of comments in the bins `[a, b)`.
        self._n = np.searchsorted(comments.bins, np.arange(2 * BINS_A_DAY + 1))
        self._raw_sums = running_sum(comments.scores)[self._n]
        self._sums = running_sum(self._adjusted)[self._n]
        self._squares = running_sum(self._adjusted**2)[self._n]

    def strict_candidates(self) -> list[_Candidate]:
        """For each bin, the clearest stretch that ends with it, and the shortest that is clear enough.

        Threads that come and go disturb the shortest least.
        """
        end = np.broadcast_to(TODAY + 1, (len(TESTED_BINS), len(TODAY)))
        onset = end - TESTED_BINS[:, None]
        holding_enough = np.searchsorted(self._n, self._n[onset] - BASELINE_COMMENTS, side="right") - 1
        shortest = np.maximum(SHORTEST_BASELINE, 2 * TESTED_BINS[:, None])
        start = np.clip(holding_enough, onset - LONGEST_BASELINE, onset - shortest)
        z = self._independent_z(start, onset, end, FEWEST_COMMENTS, SMALLEST_CHANGE)

        is_clear = np.abs(z) >= STRICT_Z
        ends = np.flatnonzero(is_clear.any(axis=0))
        chosen = np.zeros(z.shape, bool)
        chosen[np.abs(z).argmax(axis=0)[ends], ends] = True
        chosen[is_clear.argmax(axis=0)[ends], ends] = True
        return self._candidates(start[chosen], onset[chosen], end[chosen], z[chosen], is_large=False)

    def large_candidates(self) -> list[_Candidate]:
        end = TODAY + 1
        onset = end - LARGE_MOVE_BINS
        start = onset - LARGE_MOVE_BINS
        z = self._independent_z(start, onset, end, LARGE_MOVE_COMMENTS, SMALLEST_CHANGE)
        chosen = np.abs(z) >= LARGE_MOVE_Z
        return self._candidates(start[chosen], onset[chosen], end[chosen], z[chosen], is_large=True)

    def strict_move(self, stretches: Stretches, direction: int) -> Point | None:
        if not self._moved(stretches, direction, FEWEST_COMMENTS, SMALLEST_CHANGE):
            return None
        z = self._strict_z(stretches, direction)
        return self._point(self._with_likeliest_onset(stretches, direction), z) if z >= STRICT_Z else None

    def large_move(self, stretches: Stretches, direction: int) -> Point | None:
        if not self._moved(stretches, direction, LARGE_MOVE_COMMENTS, LARGE_CHANGE):
            return None
        stretches = self._with_likeliest_onset(stretches, direction)
        if stretches.end - stretches.onset < BINS_AN_HOUR:
            return None
        return self._point(stretches, self._strict_z(stretches, direction))

    def _candidates(
        self, start: np.ndarray, onset: np.ndarray, end: np.ndarray, z: np.ndarray, is_large: bool
    ) -> list[_Candidate]:
        bounds = np.column_stack([start, onset, end]).tolist()
        return [
            _Candidate(Stretches(*bins), 1 if value > 0 else -1, is_large, self)
            for bins, value in zip(bounds, z, strict=True)
        ]

    def _independent_z(
        self, start: np.ndarray, onset: np.ndarray, end: np.ndarray, fewest: int, smallest: float
    ) -> np.ndarray:
        """Student's t for each pair of stretches. It is 0 for too few comments or too small a change."""
        n_before, n_after = self._n[onset] - self._n[start], self._n[end] - self._n[onset]
        has_enough = np.minimum(n_before, n_after) >= fewest
        last_bin_has_comments = self._n[end] > self._n[end - 1]
        n_before, n_after = np.maximum(n_before, fewest), np.maximum(n_after, fewest)
        before = (self._sums[onset] - self._sums[start]) / n_before
        after = (self._sums[end] - self._sums[onset]) / n_after
        squares = self._squares[end] - self._squares[start] - n_before * before**2 - n_after * after**2
        variance = np.maximum(squares / (n_before + n_after - 2), SMALLEST_VARIANCE)
        z = (after - before) / np.sqrt(variance * (1 / n_before + 1 / n_after))
        return z * (has_enough & last_bin_has_comments & (np.abs(after - before) >= smallest))

    def _moved(self, stretches: Stretches, direction: int, fewest: int, smallest: float) -> bool:
        """Whether the mood moved so far in that direction, and by more than the time of day explains."""
        bounds = list(stretches)
        n = np.diff(self._n[bounds])
        if n.min() < fewest:
            return False
        raw, adjusted = (np.diff(np.diff(sums[bounds]) / n)[0] for sums in (self._raw_sums, self._sums))
        return bool(raw * direction >= smallest and adjusted * direction >= SMALLEST_CHANGE)

    def _strict_z(self, stretches: Stretches, direction: int) -> float:
        """The larger result of two tests that allow for threads."""
        start, onset, end = stretches
        before, after = self._by_thread(start, onset), self._by_thread(onset, end)
        within = self._variance_within_threads(stretches, before, after)
        of_crowd = self._z_of_whole_crowd(onset, before, after, within) * direction
        return max(of_crowd, self._z_of_same_threads(stretches, before, after, within, direction))

    def _variance_within_threads(self, stretches: Stretches, *sides: _ThreadSums) -> float:
        start, _, end = stretches
        freedom = sum(side.n.sum() - np.count_nonzero(side.n) for side in sides)
        if freedom < FEWEST_COMMENTS:  # nearly every comment is alone in its thread
            return max(self._adjusted[self._n[start] : self._n[end]].var(), SMALLEST_VARIANCE)
        explained = sum(side.total @ (side.total / np.maximum(side.n, 1)) for side in sides)
        return max((self._squares[end] - self._squares[start] - explained) / freedom, SMALLEST_VARIANCE)

    def _z_of_whole_crowd(self, onset: int, before: _ThreadSums, after: _ThreadSums, within: float) -> float:
        """The change of all comments. Each thread that gains or loses share adds its own lean to the error."""
        n_before, n_after = before.n.sum(), after.n.sum()
        change = after.total.sum() / n_after - before.total.sum() / n_before
        share_gained = after.n / n_after - before.n / n_before
        of_thread_means, inflation = self._thread_variance(onset - onset % BINS_AN_HOUR)
        between = max(of_thread_means - inflation * within, 0)
        variance = within * (1 / n_before + 1 / n_after) + between * (share_gained @ share_gained)
        return change / np.sqrt(variance)

    def _z_of_same_threads(
        self, stretches: Stretches, before: _ThreadSums, after: _ThreadSums, within: float, direction: int
    ) -> float:
        """The change of the threads that are on both sides, each against itself."""
        n = np.maximum(before.n + after.n, 1)
        weights = before.n * after.n / n
        weighted_change = ((after.total * before.n - before.total * after.n) / n).sum() * direction
        z = weighted_change / np.sqrt(within * max(weights.sum(), FEWEST_COMMENTS / 2))
        if z < STRICT_Z:
            return z
        # These threads may be more divided than the others, so it must also hold with their own variances.
        rows = slice(self._n[stretches.start], self._n[stretches.end])
        squares = np.bincount(self._comments.threads[rows], self._adjusted[rows] ** 2, self._n_threads)
        variances = (squares - (before.total + after.total) ** 2 / n) / np.maximum(n - 1, 1)
        return min(z, weighted_change / np.sqrt(weights @ variances))

    def _with_likeliest_onset(self, stretches: Stretches, direction: int) -> Stretches:
        """Only a few lengths are tested, so the move may have begun later: where the two sides differ most."""
        start, onset, end = stretches
        splits = np.arange(onset, end)
        splits = splits[self._n[splits + 1] > self._n[splits]]  # the bins that hold a comment
        n_before, n_after = self._n[splits] - self._n[start], self._n[end] - self._n[splits]
        before = (self._sums[splits] - self._sums[start]) / n_before
        after = (self._sums[end] - self._sums[splits]) / n_after
        contrast = (after - before) * direction * np.sqrt(n_before * n_after)
        return Stretches(start, int(splits[contrast.argmax()]), end)

    def _point(self, stretches: Stretches, z: float) -> Point | None:
        """None while the onset is too recent to have enough comments after it. A later bin then detects it."""
        start, onset, end = stretches
        baseline, period = self._comments.between(start, onset), self._comments.between(onset, end)
        if len(period.scores) < FEWEST_COMMENTS:
            return None
        change = Change("mood", self._comments.between(start, end), range(start, onset), range(onset, end))
        return Point(
            kind="mood",
            baseline_start=self.first + int(baseline.bins[0]),
            bin_start=self.first + onset,
            detected_at=self.first + end,
            before=baseline.scores.mean(),
            after=period.scores.mean(),
            n=len(period.scores),
            z=z,
            strict=bool(z >= STRICT_Z),
            cause=change.main_part(),
        )

    def _by_thread(self, start: int, stop: int) -> _ThreadSums:
        rows = slice(self._n[start], self._n[stop])
        threads = self._comments.threads[rows]
        n = np.bincount(threads, minlength=self._n_threads)
        return _ThreadSums(n, np.bincount(threads, self._adjusted[rows], self._n_threads))

    def _variance_of_thread_means(self, stop: int) -> tuple[float, float]:
        """Return the variance of thread means over the 24 hours before a bin, and a factor.

        The variance of single comments, times that factor, is the part of it that comes from sampling.
        """
        n, total = self._by_thread(max(stop - BINS_A_DAY, 0), stop)
        means, n = total[n > 0] / n[n > 0], n[n > 0]
        if len(n) < 2:
            return 0, 0
        weights = (n / (n + TELLING_THREAD)) ** 2
        weights /= weights.sum()
        bias = 1 - weights @ weights
        variance = weights @ (means - weights @ means) ** 2 / bias
        return variance, (weights * (1 - weights)) @ (1 / n) / bias
