"""Forecasts from earlier origins inside the history, whose errors give a forecast its interval."""

import numpy as np
from scipy.special import stdtrit

MOST_ORIGINS = 600
ENOUGH_ERRORS = 60
"""Below this many, the errors' own 5% tails are too uncertain, and Student's t takes their place."""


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


def error_range(errors: np.ndarray) -> np.ndarray:
    """The 5% and 95% points of each column's errors. Past the last column with errors, they widen."""
    ends = np.zeros((2, errors.shape[1]))
    for ahead, column in enumerate(errors.T):
        known = column[~np.isnan(column)]
        if len(known) >= ENOUGH_ERRORS:
            ends[:, ahead] = np.quantile(known, [0.05, 0.95], method="weibull")
        elif len(known) >= 5 or (len(known) and not ahead):
            ends[:, ahead] = stdtrit(len(known), [0.05, 0.95]) * np.sqrt(np.mean(known**2))
        elif ahead:
            ends[:, ahead] = ends[:, ahead - 1] * np.sqrt(1 + 1 / ahead)
    return ends
