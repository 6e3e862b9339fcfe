"""The naive forecasts that any model has to beat. Their intervals come from their own past errors."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from weibo_pulse.forecasting.history import History, Prediction, ShortHistoryError
from weibo_pulse.forecasting.models.hindcast import ENOUGH_ERRORS, Hindcast, error_range

WEIGHTS = np.linspace(0.02, 1, 50)
"""The weights of the newest value among which `smoothing` chooses."""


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
    smoothed = np.full((len(values), len(WEIGHTS)), values[0])
    for at in range(1, len(values)):
        smoothed[at] = smoothed[at - 1] + WEIGHTS * (values[at] - smoothed[at - 1])
    best = np.sum((values[1:, None] - smoothed[:-1]) ** 2, axis=0).argmin()
    forecasts = pd.Series(smoothed[:, best], seen.index).reindex(history.bins.index, method="ffill")
    return _flat(history, horizon, forecasts.to_numpy())._replace(details=f"weight {WEIGHTS[best]:.2f}")


def around(forecast: np.ndarray, history: History, details: str = "") -> Prediction:
    """An interval for a model that cannot measure its own errors.

    Components computed from the whole history know their own future, so errors on them are far too
    small. This is the interval of `smoothing`, moved to the forecast and widened by their distance.
    """
    smoothed, lower, upper, _ = smoothing(history, len(forecast))
    apart = ndtri((1 + history.level) / 2) * (forecast - smoothed)
    return Prediction(
        forecast,
        forecast - np.hypot(smoothed - lower, apart),
        forecast + np.hypot(upper - smoothed, apart),
        details,
    )


def widened_if_short(prediction: Prediction, history: History) -> Prediction:
    """A model that was tuned on few values errs too little on them. Its interval is then at least `around`'s."""
    if history.bins["value"].count() >= ENOUGH_ERRORS:
        return prediction
    borrowed = around(prediction.forecast, history)
    return prediction._replace(
        lower=np.minimum(prediction.lower, borrowed.lower), upper=np.maximum(prediction.upper, borrowed.upper)
    )


def _flat(history: History, horizon: int, forecasts: np.ndarray) -> Prediction:
    """`forecasts` holds, for each bin, the one value that is forecast for all bins after it."""
    past = Hindcast(history.values, horizon)
    return _with_interval(history, past, forecasts[past.origins].repeat(horizon, axis=1))


def _with_interval(history: History, past: Hindcast, forecasts: np.ndarray) -> Prediction:
    lower, upper = forecasts[-1] + error_range(past.actual(history.values) - forecasts, history.level)
    return Prediction(forecasts[-1], lower, upper)
