"""The naive forecasts that any model has to beat. Their intervals come from their own past errors."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from weibo_pulse.forecasting.history import History, Prediction, ShortHistoryError
from weibo_pulse.forecasting.models.hindcast import Hindcast, error_range


def last(history: History, horizon: int) -> Prediction:
    return _flat(history, horizon, history.bins["value"].ffill().to_numpy())


def mean(history: History, horizon: int) -> Prediction:
    return _flat(history, horizon, history.bins["value"].expanding().mean().to_numpy())


def seasonal(history: History, horizon: int) -> Prediction:
    """The same time yesterday, or the last value before it; for daily values, the same weekday."""
    season = max(1, round(history.season))
    if len(history) < season + 2:
        raise ShortHistoryError(
            f"The model seasonal needs {season + 2} bins, just over one cycle, and has {len(history)}.",
            "Collect more, or use another --model.",
        )
    past = Hindcast(history.values, horizon)
    earlier = past.targets - season * ((past.targets - past.origins - 1) // season + 1)
    values = history.bins["value"].ffill().to_numpy()
    return _with_interval(history, past, np.where(earlier >= 0, values[np.maximum(earlier, 0)], np.nan))


def smoothing(history: History, horizon: int) -> Prediction:
    """Simple exponential smoothing of the observed values, with the weight that errs least one step on."""
    seen = history.bins["value"].dropna()
    values = seen.to_numpy()
    levels = {
        weight: values[0] + lfilter([weight], [1, weight - 1], values - values[0])
        for weight in np.linspace(0.02, 1, 50)
    }
    weight = min(levels, key=lambda weight: np.sum((values[1:] - levels[weight][:-1]) ** 2))
    level = pd.Series(levels[weight], seen.index).reindex(history.bins.index, method="ffill")
    return _flat(history, horizon, level.to_numpy())._replace(details=f"weight {weight:.2f}")


def around(forecast: np.ndarray, history: History, details: str = "") -> Prediction:
    """An interval for a model that cannot measure its own errors.

    Components computed from the whole history know their own future, so errors on them are far too
    small. This is the interval of `smoothing`, moved to the forecast and widened by their distance.
    """
    level, lower, upper, _ = smoothing(history, len(forecast))
    apart = 1.645 * (forecast - level)
    return Prediction(
        forecast,
        forecast - np.hypot(level - lower, apart),
        forecast + np.hypot(upper - level, apart),
        details,
    )


def _flat(history: History, horizon: int, level: np.ndarray) -> Prediction:
    past = Hindcast(history.values, horizon)
    return _with_interval(history, past, level[past.origins].repeat(horizon, axis=1))


def _with_interval(history: History, past: Hindcast, forecasts: np.ndarray) -> Prediction:
    lower, upper = forecasts[-1] + error_range(past.actual(history.values) - forecasts)
    return Prediction(forecasts[-1], lower, upper)
