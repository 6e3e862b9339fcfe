"""Shifts of mood: the latest bins against those before them."""

from functools import cache

import numpy as np

from weibo_pulse.analysis.window import TODAY, Point, Window, around, running
from weibo_pulse.core.arrays import codes
from weibo_pulse.core.times import BINS_A_DAY

RECENT = np.array([1, 2, 3, 5, 10, 30])
"""The lengths, in bins, of the stretch that is tested."""
BASELINE_BINS = (15, 90)
BASELINE_COMMENTS = 500
"""Within those bounds, the baseline goes back until it holds this many."""
FEWEST = 20
"""Comments, on either side."""
SMALLEST = 0.15
THRESHOLD = 3.6
"""In standard errors."""
CALMEST = 0.02
"""The least variance that scores are given: comments that all say the same are not infinitely sure."""
HOUR = 5


def mood_shifts(window: Window, settled: int) -> list[Point]:
    """Today's shifts. No baseline reaches back past bin `settled`, at which the last one was detected."""
    bins, points = window.bins, []
    # Only bins of the same status, sources and scorer are compared.
    regime = codes(window.status, window.source, window.scorer)
    adjusted = window.scores - _rhythm(window.week)[bins % BINS_A_DAY]
    suspects: list[tuple[int, int, int, _Comments]] = []
    for kind in np.unique(regime[TODAY][window.n[TODAY] > 0]):
        own = regime[bins] == kind
        like = _Comments(bins[own], window.threads[own], window.scores[own], adjusted[own])
        suspects += [(end, onset, start, like) for end, onset, start in like.suspects()]
    for end, onset, start, like in sorted(suspects, key=lambda suspect: suspect[0]):
        if point := like.shift(max(start, settled - window.first), onset, end, window.first):
            points.append(point)
            settled = point.detected_at
    return points


class _Comments:
    """Scored comments in order of time. `adjusted` is the score less the usual mood of that time of day."""

    def __init__(self, bins: np.ndarray, threads: np.ndarray, scores: np.ndarray, adjusted: np.ndarray):
        self.bins, self.threads, self.scores, self.adjusted = bins, threads, scores, adjusted
        self.rows = np.searchsorted(bins, np.arange(TODAY[-1] + 2))
        self.size, self.scatter = threads.max(initial=0) + 1, cache(self._scatter)
        self.raw, self.sums, self.squares = (running(values) for values in (scores, adjusted, adjusted**2))

    def suspects(self) -> list[list[int]]:
        """End, onset and baseline start of each stretch that would be a shift were comments independent."""
        rows = self.rows
        sums, squares = self.sums[rows], self.squares[rows]
        end = np.broadcast_to(TODAY + 1, (len(RECENT), len(TODAY)))
        onset = end - RECENT[:, None]
        filled = np.searchsorted(rows, rows[onset] - BASELINE_COMMENTS, side="right") - 1
        shortest = np.maximum(BASELINE_BINS[0], 2 * RECENT[:, None])
        start = np.clip(filled, onset - BASELINE_BINS[1], onset - shortest)
        n0, n1 = rows[onset] - rows[start], rows[end] - rows[onset]
        enough = (np.minimum(n0, n1) >= FEWEST) & (rows[end] > rows[end - 1])
        n0, n1 = np.maximum(n0, FEWEST), np.maximum(n1, FEWEST)
        m0, m1 = (sums[onset] - sums[start]) / n0, (sums[end] - sums[onset]) / n1
        variance = np.maximum(
            (squares[end] - squares[start] - n0 * m0**2 - n1 * m1**2) / (n0 + n1 - 2), CALMEST
        )
        z = np.abs(m1 - m0) / np.sqrt(variance * (1 / n0 + 1 / n1)) * (enough & (np.abs(m1 - m0) >= SMALLEST))
        found = np.flatnonzero(z.max(axis=0) >= THRESHOLD)
        # At each bin, the clearest and the shortest. Threads that come and go disturb the shortest least.
        chosen = np.zeros(z.shape, bool)
        chosen[z.argmax(axis=0)[found], found] = chosen[(z >= THRESHOLD).argmax(axis=0)[found], found] = True
        return np.stack([end, onset, start], axis=-1)[chosen].tolist()

    def shift(self, start: int, onset: int, end: int, first: int) -> Point | None:
        """The shift at `onset`, if it stands when the likeness of a thread's comments is allowed for."""
        a, b, c = self.rows[[start, onset, end]].tolist()
        if b - a < FEWEST:
            return None
        change, raw = (
            (sums[c] - sums[b]) / (c - b) - (sums[b] - sums[a]) / (b - a) for sums in (self.sums, self.raw)
        )
        if min(abs(change), abs(raw)) < SMALLEST or change * raw < 0:
            return None
        (n0, s0), (n1, s1) = self._by_thread(a, b), self._by_thread(b, c)
        explained = s0 @ (s0 / np.maximum(n0, 1)) + s1 @ (s1 / np.maximum(n1, 1))
        freedom = c - a - np.count_nonzero(n0) - np.count_nonzero(n1)
        squares = self.squares[c] - self.squares[a]
        within = max(
            (squares - explained) / freedom if freedom >= FEWEST else self.adjusted[a:c].var(), CALMEST
        )

        # The whole crowd, of which each thread brings a mood of its own.
        moved = n1 / (c - b) - n0 / (b - a)
        scatter, sampling = self.scatter(onset - onset % HOUR)
        between = max(scatter - sampling * within, 0)
        overall = change / np.sqrt(within * (1 / (b - a) + 1 / (c - b)) + between * (moved @ moved))
        # The threads that are on both sides, each against itself.
        n = np.maximum(n0 + n1, 1)
        weights = n0 * n1 / n
        drift = ((s1 * n0 - s0 * n1) / n).sum() * np.sign(change)
        tone = drift / np.sqrt(within * max(weights.sum(), FEWEST / 2))
        if tone >= THRESHOLD:  # they may be more divided than the others
            own = np.bincount(self.threads[a:c], self.adjusted[a:c] ** 2, self.size) - (s0 + s1) ** 2 / n
            tone = min(tone, drift / np.sqrt(weights @ (own / np.maximum(n - 1, 1))))

        z = max(abs(overall), tone)
        if z < THRESHOLD:
            return None
        b = self._likeliest_onset(a, b, c, np.sign(change))
        before, after = self.scores[a:b].mean(), self.scores[b:c].mean()
        return Point("mood", first + self.bins[a], first + self.bins[b], first + end, before, after, c - b, z)

    def _likeliest_onset(self, start: int, onset: int, end: int, sign: float) -> int:
        """Only a few lengths are tested, so the shift may have begun in a later bin. These are rows."""
        splits = self.rows[(self.rows >= onset) & (self.rows <= end - FEWEST)] - start
        sums, n = self.sums[start : end + 1] - self.sums[start], end - start
        lack = (sums[-1] * splits / n - sums[splits]) * sign
        return start + int(splits[(lack / np.sqrt(splits * (n - splits))).argmax()])

    def _by_thread(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        threads, values = self.threads[start:stop], self.adjusted[start:stop]
        return np.bincount(threads, None, self.size), np.bincount(threads, values, self.size)

    def _scatter(self, stop: int) -> tuple[float, float]:
        """The variance of the threads' means in the day up to a bin, and how many comments' variance is in it.

        Small threads say less of it.
        """
        n, sums = self._by_thread(self.rows[max(stop - BINS_A_DAY, 0)], self.rows[stop])
        means, n = sums[n > 0] / n[n > 0], n[n > 0]
        if len(n) < 2:
            return 0, 0
        weights = (n / (n + 30)) ** 2
        weights /= weights.sum()
        bias = 1 - weights @ weights
        return weights @ (means - weights @ means) ** 2 / bias, (weights * (1 - weights)) @ (1 / n) / bias


def _rhythm(week: np.ndarray) -> np.ndarray:
    """How far the mood of each time of day lay from the day's mean, as far as the days agree on it."""
    *_, n, sums = week
    means = sums.sum(axis=1, keepdims=True) / np.maximum(n.sum(axis=1, keepdims=True), 1)
    rhythm = np.zeros(BINS_A_DAY)
    for reach in (2, 0):  # by the hour, and then what single bins add, as at a daily bulletin
        counts = around(n, reach)
        seen = counts >= 5 * (reach + 1)
        offsets = around(sums - (means + rhythm) * n, reach) / np.maximum(counts, 1) * seen
        days = seen.sum(axis=0)
        usual = offsets.sum(axis=0) / np.maximum(days, 1)
        error = (((offsets - usual) * seen) ** 2).sum(axis=0) / np.maximum(days * (days - 1), 1)
        error = np.maximum(error, (seen / np.maximum(counts, 1)).sum(axis=0) / 4 / np.maximum(days, 1) ** 2)
        rhythm += usual * np.maximum(1 - 4 * error / np.maximum(usual**2, 1e-9), 0) * (days >= 3)
    return rhythm
