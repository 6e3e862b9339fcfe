"""Forecasts from earlier origins inside the history, whose errors give a forecast its interval."""

import numpy as np
from scipy.special import stdtrit

MOST_ORIGINS = 600
ENOUGH_ERRORS = 60
"""Below this many, the errors' own tails are too uncertain, and Student's t takes their place."""
FEWEST_ERRORS = 5


class Hindcast:
    """Rows are origins, columns are bins ahead. The last row is the forecast itself."""

    def __init__(self, values: np.ndarray, horizon: int) -> None:
        origins = np.arange(len(values) - 1, -1, -int(np.ceil(len(values) / MOST_ORIGINS)))[::-1]
        before_a_value = np.flatnonzero(~np.isnan(values[1:]))
        # Even steps can miss every value of a sparse series, which would leave no errors to measure.
        if np.isin(origins, before_a_value).sum() < ENOUGH_ERRORS:
            origins = np.union1d(origins, before_a_value[-MOST_ORIGINS:])
        self.origins = origins[:, None]
        """The last bin that each row has seen."""
        self.targets = self.origins + np.arange(1, horizon + 1)

    def actual(self, values: np.ndarray) -> np.ndarray:
        """What came to be. It is NaN past the history's end."""
        return np.append(values, np.nan)[np.minimum(self.targets, len(values))]


def error_range(errors: np.ndarray, level: float) -> np.ndarray:
    """The lower and upper limits that hold this share of each column's errors.

    Past the last column with enough errors, they widen as those of a random walk do.
    """
    tail = (1 - level) / 2
    limits = np.zeros((2, errors.shape[1]))
    for ahead, column in enumerate(errors.T):
        known = column[~np.isnan(column)]
        fewest = FEWEST_ERRORS if ahead else 1
        if len(known) >= ENOUGH_ERRORS:
            limits[:, ahead] = _quantiles(known, tail)
        elif len(known) >= fewest:
            limits[:, ahead] = stdtrit(len(known), [tail, 1 - tail]) * np.sqrt(np.mean(known**2))
        elif ahead:
            limits[:, ahead] = limits[:, ahead - 1] * np.sqrt(1 + 1 / ahead)
    return limits


def _quantiles(errors: np.ndarray, tail: float) -> np.ndarray:
    """A tail too thin for so few errors to show lies beyond the largest, as in an exponential distribution."""
    shown = max(tail, 1 / (len(errors) + 1))
    lower, median, upper = np.quantile(errors, [shown, 0.5, 1 - shown], method="weibull")
    stretch = 1 if shown == tail else np.log(2 * tail) / np.log(2 * shown)
    return median + stretch * np.array([lower - median, upper - median])
