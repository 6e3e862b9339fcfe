"""Surges of heat: far more comments than the day's level and the time of day lead one to expect."""

from collections.abc import Sequence

import numpy as np

from weibo_pulse.analysis.rhythm import usual_heat
from weibo_pulse.analysis.window import (
    BINS_AN_HOUR,
    TODAY,
    Point,
    Stretches,
    Window,
    is_covered,
    running_sum,
)

TESTED_BINS = np.array([1, 2, 5])
"""The lengths of the stretches that are tested."""
LONG_BASELINE, SHORT_BASELINE = 23 * BINS_AN_HOUR, 3 * BINS_AN_HOUR
"""The topic's level is that of whichever of these is higher."""
FEWEST_COMMENTS = 30
SMALLEST_RATIO = 3.0
"""Of the comments to those expected."""
SURGE_Z = 3.0
"""In the topic's usual scatter around its rhythm."""
PAUSE_BINS = 6 * BINS_AN_HOUR
"""After a surge, no other begins for so long."""


def heat_surges(window: Window, earlier: Sequence[Point]) -> list[Point]:
    """The surges that are detected on the window's second day, after the `earlier` ones."""
    end = np.broadcast_to(TODAY + 1, (len(TESTED_BINS), len(TODAY)))
    onset = end - TESTED_BINS[:, None]
    n, expected, z = _tested(window, onset, end)

    points = []
    last_detected = earlier[-1].detected_at if earlier else 0
    for column in np.flatnonzero(z.max(axis=0) >= SURGE_Z):
        best = z[:, column].argmax(), column
        stretches = Stretches(int(onset[best]) - SHORT_BASELINE, int(onset[best]), int(end[best]))
        if window.first + stretches.onset >= last_detected + PAUSE_BINS:
            points.append(_surge(window, stretches, int(n[best]), expected[best], z[best]))
            last_detected = points[-1].detected_at
    return points


def _tested(window: Window, onset: np.ndarray, end: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each stretch `[onset, end)`: its comments, those expected, and z, which is 0 if it can be no surge."""
    rhythm, scatter = usual_heat(window.week)
    rhythm = np.tile(rhythm, 2)

    # These masks have a row for each set of sources. A partial bin's count is a lower bound,
    # which can show a surge but is no baseline.
    sources, source = np.unique(window.source, return_inverse=True)
    same_source = (window.source == sources[:, None]) & ~np.isnan(rhythm)
    in_baseline = same_source & is_covered(window.bins.status)
    rhythm, counts = np.nan_to_num(rhythm), window.bins.n

    def total(values: np.ndarray, start: np.ndarray, stop: np.ndarray) -> np.ndarray:
        """For each tested stretch, the sum over `[start, stop)` in the row of its last bin's sources."""
        sums = np.array([running_sum(row) for row in values])
        return sums[source[TODAY], stop] - sums[source[TODAY], start]

    level = np.zeros(end.shape)
    comparable = total(same_source, onset - 1, end) == end - onset + 1
    for length in (LONG_BASELINE, SHORT_BASELINE):
        usual = np.maximum(total(in_baseline * rhythm, onset - length, onset), 1)
        level = np.maximum(level, total(in_baseline * counts, onset - length, onset) / usual)
        comparable &= total(in_baseline, onset - length, onset) >= length / 2

    n = total(same_source * counts, onset, end)
    expected = level * total(same_source * rhythm, onset, end)
    ratio = (n + 1) / (expected + 1)
    poisson_variance = 1 / np.sqrt((n + 1) * (expected + 1))
    z = np.log(ratio) / np.sqrt(scatter**2 + poisson_variance)
    z *= comparable & (n >= FEWEST_COMMENTS) & (ratio >= SMALLEST_RATIO)
    return n, expected, z


def _surge(window: Window, stretches: Stretches, n: int, expected: float, z: float) -> Point:
    length = stretches.end - stretches.onset
    return Point(
        kind="heat",
        baseline_start=window.first + stretches.start,
        bin_start=window.first + stretches.onset,
        detected_at=window.first + stretches.end,
        before=expected / length,
        after=n / length,
        n=n,
        z=z,
        strict=True,
        cause=window.cause("heat", stretches),
    )
