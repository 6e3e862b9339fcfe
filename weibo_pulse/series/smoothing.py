"""`score_smoothed`: the mood without its sampling noise, from each bin and earlier ones alone.

A Kalman filter. A bin's mean is a level that wanders, plus a departure of that bin's own, plus noise.
"""

import numpy as np

from weibo_pulse.series.errors import TYPICAL_VARIANCE

WANDERING = 0.004
"""The variance that the level gains in 12 minutes."""
DEPARTURE = 0.01
"""The variance of a bin's true mood around the level."""
UNKNOWN = 0.2
"""The variance of a level of which nothing is known."""


def smoothed(means: np.ndarray, counts: np.ndarray, bins_a_step: int) -> np.ndarray:
    """For series × step. A bin without a scored comment stays NaN: a gap is not filled."""
    result = np.full(means.shape, np.nan)
    for series, step_means in enumerate(means):
        steps = np.flatnonzero(~np.isnan(step_means))
        elapsed = np.diff(steps, prepend=-np.inf) * bins_a_step
        noise = TYPICAL_VARIANCE / counts[series, steps]
        result[series, steps] = _filtered(step_means[steps].tolist(), noise.tolist(), elapsed.tolist())
    return result


def _filtered(means: list[float], noises: list[float], elapsed: list[float]) -> list[float]:
    level = means[0] if means else 0.0
    variance = UNKNOWN
    moods = []
    for mean, noise, bins in zip(means, noises, elapsed, strict=True):
        variance = min(variance + WANDERING * bins, UNKNOWN)
        surprise, expected_square = mean - level, variance + DEPARTURE + noise
        moods.append(level + surprise * (variance + DEPARTURE) / expected_square)
        level += surprise * variance / expected_square
        variance -= variance**2 / expected_square
    return moods
