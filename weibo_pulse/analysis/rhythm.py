"""What the past week makes usual at each time of day, so that no daily rhythm is taken for a turning point."""

import numpy as np

from weibo_pulse.analysis.window import BINS_AN_HOUR, Bins, is_covered
from weibo_pulse.core.times import BINS_A_DAY

HALF_AN_HOUR = BINS_AN_HOUR // 2
FEWEST_DAYS = 3
FEWEST_IN_AN_HOUR, FEWEST_IN_A_BIN = 15, 5
"""A day counts towards the usual mood of a time if it then has so many scored comments."""
SCORE_VARIANCE = 0.25
"""A low guess for one comment. It keeps days that happen to agree from seeming sure."""
CHANCE_Z = 2
"""A usual mood within so many standard errors of the day's mean is taken for none."""
QUIETEST = 0.2
"""No time of day is expected to have less than this multiple of the day's mean."""
_MAD_TO_DEVIATION = 1.48


def usual_mood(week: Bins) -> np.ndarray:
    """How far the mood of each time of day lay from its day's mean, as far as the days agree on it.

    It is estimated by the hour first, and then for what single bins add, as at a daily bulletin.
    """
    n, sums = week.n_scored, week.score_sum
    daily_means = sums.sum(axis=1, keepdims=True) / np.maximum(n.sum(axis=1, keepdims=True), 1)
    usual = np.zeros(BINS_A_DAY)
    for reach, fewest in ((HALF_AN_HOUR, FEWEST_IN_AN_HOUR), (0, FEWEST_IN_A_BIN)):
        counts = _moving_sum(n, reach)
        offsets = _moving_sum(sums - (daily_means + usual) * n, reach) / np.maximum(counts, 1)
        usual += _agreed_offset(offsets, counts, counted=counts >= fewest)
    return usual


def _agreed_offset(offsets: np.ndarray, counts: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """The mean offset of the counted days, shrunk towards 0 as far as it may be chance."""
    days = counted.sum(axis=0)
    mean = (offsets * counted).sum(axis=0) / np.maximum(days, 1)
    between_days = ((offsets - mean) ** 2 * counted).sum(axis=0) / np.maximum(days * (days - 1), 1)
    from_sampling = (SCORE_VARIANCE * counted / np.maximum(counts, 1)).sum(axis=0) / np.maximum(days, 1) ** 2
    squared_error = np.maximum(between_days, from_sampling)
    shrinkage = np.maximum(1 - CHANCE_Z**2 * squared_error / np.maximum(mean**2, 1e-9), 0)
    return mean * shrinkage * (days >= FEWEST_DAYS)


def usual_heat(week: Bins) -> tuple[np.ndarray, float]:
    """Return each time of day's heat as a multiple of its day's mean, or NaN if it was never seen.

    The second value is the standard deviation of the logarithm of the hours' heat around that rhythm.
    """
    counted = is_covered(week.status)
    counted &= counted.sum(axis=1, keepdims=True) >= BINS_A_DAY / 2
    n = week.n * counted
    daily_mean = n.sum(axis=1, keepdims=True) / np.maximum(counted.sum(axis=1, keepdims=True), 1)
    bins_in_hour = _moving_sum(counted, HALF_AN_HOUR)
    multiples = (_moving_sum(n, HALF_AN_HOUR) + 1) / (bins_in_hour * daily_mean + 1)
    rhythm = _median_of_days(np.where(bins_in_hour > 0, multiples, np.nan))
    deviations = np.abs(np.log(multiples / rhythm))[bins_in_hour > 0]
    scatter = _MAD_TO_DEVIATION * float(np.median(deviations)) if len(deviations) else 0
    return np.maximum(rhythm, QUIETEST), scatter


def _median_of_days(days: np.ndarray) -> np.ndarray:
    """The upper median of each column, without its NaN. `nanmedian` is fifty times slower."""
    middle = (~np.isnan(days)).sum(axis=0) // 2
    return np.take_along_axis(np.sort(days, axis=0), middle[None], axis=0)[0]


def _moving_sum(days: np.ndarray, reach: int) -> np.ndarray:
    """For each day and time of day, the sum over `reach` bins to either side. The day wraps at midnight."""
    sums = np.concatenate([days[..., -reach - 1 :], days, days[..., :reach]], axis=-1).cumsum(axis=-1)
    return sums[..., 2 * reach + 1 :] - sums[..., :BINS_A_DAY]
