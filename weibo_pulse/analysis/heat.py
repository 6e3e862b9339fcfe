"""Surges of heat: far more comments than the day's level and the time of day lead one to expect."""

import numpy as np

from weibo_pulse.analysis.window import TODAY, Point, Window, around, observed, running
from weibo_pulse.core.times import BINS_A_DAY

RECENT = np.array([1, 2, 5])
"""The lengths, in bins, of the stretch that is tested."""
LONG, SHORT = 115, 15
"""The level is that of the last 23 hours or the last 3, whichever is higher."""
FEWEST = 30
SMALLEST = 3.0
"""Times what was expected."""
THRESHOLD = 3.0
"""In the topic's usual scatter around its rhythm."""
PAUSE = 30
"""Bins after a surge in which no other begins."""


def heat_surges(window: Window, settled: int) -> list[Point]:
    """Today's surges. The last one was detected at bin `settled`."""
    rhythm, scatter = _rhythm(window.week)
    rhythm = np.tile(rhythm, 2)
    end = np.broadcast_to(TODAY + 1, (len(RECENT), len(TODAY)))
    onset = end - RECENT[:, None]

    # For each stretch, the bins that it may be compared with. A partial bin's count is a lower bound,
    # which can show a surge but is no baseline.
    sources, source = np.unique(window.source, return_inverse=True)
    same = (window.source == sources[:, None]) & ~np.isnan(rhythm)
    usable = same & observed(window.status)
    rhythm = np.nan_to_num(rhythm)

    def total(values: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        sums = np.array([running(row) for row in values])
        return sums[source[TODAY], stop] - sums[source[TODAY], start]

    level = np.maximum.reduce(
        [
            total(usable * window.n, onset - back, onset)
            / np.maximum(total(usable * rhythm, onset - back, onset), 1)
            for back in (LONG, SHORT)
        ]
    )
    n, expected = total(same * window.n, onset, end), level * total(same * rhythm, onset, end)
    comparable = (
        (total(usable, onset - LONG, onset) >= LONG / 2)
        & (total(usable, onset - SHORT, onset) >= SHORT / 2)
        & (total(same, onset - 1, end) == end - onset + 1)
    )
    ratio = (n + 1) / (expected + 1)
    z = np.log(ratio) / np.sqrt(scatter**2 + 1 / np.sqrt((n + 1) * (expected + 1)))
    z *= comparable & (n >= FEWEST) & (ratio >= SMALLEST)

    points = []
    for column in np.flatnonzero(z.max(axis=0) >= THRESHOLD):
        at = z[:, column].argmax(), column
        start, stop = window.first + int(onset[at]), window.first + int(end[at])
        if start >= settled + PAUSE:
            rates = expected[at] / (stop - start), n[at] / (stop - start)
            points.append(Point("heat", start - SHORT, start, stop, *rates, int(n[at]), z[at]))
            settled = stop
    return points


def _rhythm(week: np.ndarray) -> tuple[np.ndarray, float]:
    """Each time of day's heat as a multiple of the day's mean (NaN if never seen), and the hours' scatter."""
    status, _, n, *_ = week
    seen = observed(status)
    seen &= seen.sum(axis=1, keepdims=True) >= BINS_A_DAY / 2
    daily = (n * seen).sum(axis=1, keepdims=True) / np.maximum(seen.sum(axis=1, keepdims=True), 1)
    hours = around(seen, 2)
    shares = (around(n * seen, 2) + 1) / (hours * daily + 1)
    rhythm = _median(np.where(hours > 0, shares, np.nan))
    excess = np.abs(np.log(shares / rhythm))[hours > 0]
    return np.maximum(rhythm, 0.2), 1.48 * float(np.median(excess)) if len(excess) else 0


def _median(days: np.ndarray) -> np.ndarray:
    """Over the days that are not NaN; of an even number, the upper. `nanmedian` is fifty times slower."""
    return np.take_along_axis(np.sort(days, axis=0), (~np.isnan(days)).sum(axis=0)[None] // 2, axis=0)[0]
