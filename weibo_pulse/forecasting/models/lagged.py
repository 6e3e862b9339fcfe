"""What the published models share: they learn one step from earlier values, and repeat it."""

from collections.abc import Callable

import numpy as np

from weibo_pulse.forecasting.history import History

PATHS = 1_000
REACH = 0.1
"""How far beyond the history's range a step may be expected to lead, as a share of that range.
A kernel machine knows nothing of places where it saw no example, and its values there can run wild."""


def bridged(values: np.ndarray) -> np.ndarray:
    """Gaps closed by straight lines. Such values serve as inputs, and are never learned as outcomes."""
    seen = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), seen, values[seen])


def examples(series: np.ndarray, lags: np.ndarray, history: History) -> tuple[np.ndarray, np.ndarray]:
    """For each observed bin, the series' values `lags` earlier, and its own."""
    rows = np.flatnonzero(~np.isnan(history.values))
    rows = rows[rows >= lags.max()]
    return series[rows[:, None] - lags], series[rows]


def longest_lag(history: History, share: float) -> int:
    """The longest lag that costs at most this share of the observed bins as examples."""
    observed = np.flatnonzero(~np.isnan(history.values))
    return max(1, observed[int(share * len(observed))])


def simulate(
    step: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    series: np.ndarray,
    lags: np.ndarray,
    horizon: int,
    level: float,
) -> np.ndarray:
    """The mean of many continuations of the series, and the limits that hold the share `level` of them.

    For each path's inputs, `step` gives the expected next value and a random error to add to it.
    """
    known = lags.max()
    paths = np.tile(np.append(series[-known:], np.zeros(horizon)), (PATHS, 1))
    margin = REACH * np.ptp(series)
    means = np.empty(horizon)
    for ahead in range(horizon):
        expected, errors = step(paths[:, known + ahead - lags])
        expected = np.clip(expected, series.min() - margin, series.max() + margin)
        means[ahead], paths[:, known + ahead] = expected.mean(), expected + errors
    return np.vstack([means, np.quantile(paths[:, known:], [(1 - level) / 2, (1 + level) / 2], axis=0)])
