"""What the published models share: they learn one step from earlier values, and repeat it."""

from collections.abc import Callable

import numpy as np

from weibo_pulse.forecasting.history import History

PATHS = 1_000


def bridged(values: np.ndarray) -> np.ndarray:
    """Gaps closed by straight lines. Such values serve as inputs, and are never learned as outcomes."""
    seen = np.flatnonzero(~np.isnan(values))
    return np.interp(np.arange(len(values)), seen, values[seen])


def examples(series: np.ndarray, lags: np.ndarray, history: History) -> tuple[np.ndarray, np.ndarray]:
    """For each observed bin, the series' values `lags` earlier, and its own."""
    rows = np.flatnonzero(~np.isnan(history.values))
    rows = rows[rows >= lags.max()]
    return series[rows[:, None] - lags], series[rows]


def room(history: History, share: float) -> int:
    """The longest lag that costs at most this share of the observed bins as examples."""
    observed = np.flatnonzero(~np.isnan(history.values))
    return max(1, observed[int(share * len(observed))])


def simulate(
    step: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    series: np.ndarray,
    lags: np.ndarray,
    horizon: int,
) -> np.ndarray:
    """The mean, 5% and 95% points of many continuations of the series.

    For each path's inputs, `step` gives the expected next value and a random error to add to it.
    """
    known = lags.max()
    paths = np.tile(np.append(series[-known:], np.zeros(horizon)), (PATHS, 1))
    means = np.empty(horizon)
    for ahead in range(horizon):
        expected, errors = step(paths[:, known + ahead - lags])
        means[ahead], paths[:, known + ahead] = expected.mean(), expected + errors
    return np.vstack([means, np.quantile(paths[:, known:], [0.05, 0.95], axis=0)])
