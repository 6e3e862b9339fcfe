"""The forecasters by name, and the promises that hold for all of them."""

from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np

from weibo_pulse.core.errors import PulseError, missing_extra
from weibo_pulse.forecasting.history import FARTHEST, Forecaster, History, Prediction, ShortHistoryError


class Model(NamedTuple):
    name: str
    forecaster: Forecaster
    least: int = 3
    """The observed values that it needs."""
    reads_keywords: bool = False


BASELINES = ("last", "mean", "seasonal", "smoothing")
PUBLISHED = {"rvm": 8, "lssvm": 6, "eemd-transformer": 30, "ceemdan-xgb": 30}
"""With the observed values that each needs."""
PUBLISHED_HISTORY = 3_600
"""The most bins that these take, since a kernel machine's cost grows with their cube."""
NAMES = ("auto", *PUBLISHED, *BASELINES)


def load_model(model: str | Forecaster) -> Model:
    """One of `NAMES`, or a user's own function."""
    if callable(model):
        return Model(
            getattr(model, "__name__", "own"), model, reads_keywords=getattr(model, "reads_keywords", False)
        )
    name = model.strip().lower()
    if name not in NAMES:
        raise PulseError(f"There is no model {model!r}.", f"Choose from: {', '.join(NAMES)}.")
    if name in BASELINES:
        return Model(name, getattr(import_module(f"{__name__}.baselines"), name))
    try:
        module = import_module(f"{__name__}.{name.replace('-', '_')}")
    except ModuleNotFoundError as error:
        extra = "forecast,train" if name == "eemd-transformer" else "forecast"
        raise missing_extra(f"The model {name}", extra) from error
    return Model(name, module.predict, PUBLISHED.get(name, 6), name == "ceemdan-xgb")


def predict(model: Model, history: History, horizon: int) -> Prediction:
    """Run a forecaster on a history that starts and ends with an observed value, and keep it in bounds."""
    observed = np.flatnonzero(~np.isnan(history.values))
    if len(observed) < model.least:
        raise ShortHistoryError(
            f"The model {model.name} needs at least {model.least} observed values, "
            f"and the {len(history)} bins of history hold {len(observed)}.",
            "Collect more, or use a longer --history. Missing bins, and partial bins' counts, do not count.",
        )
    if model.name in PUBLISHED and len(history) > PUBLISHED_HISTORY:
        raise PulseError(
            f"The model {model.name} takes at most {PUBLISHED_HISTORY:,} bins, not {len(history):,}.",
            "Use a shorter --history or a coarser --freq.",
        )
    kept, gap = slice(observed[0], observed[-1] + 1), len(history) - 1 - observed[-1]
    if gap > FARTHEST:
        raise ShortHistoryError(
            f"Nothing was observed in the last {gap:,} bins.", "Forecast from an earlier time, with --until."
        )
    history = replace(
        history,
        bins=history.bins.iloc[kept],
        keywords=None if history.keywords is None else history.keywords.iloc[kept],
    )
    if np.nanmin(history.values) == np.nanmax(history.values):
        constant = np.full(horizon, history.values[0])
        return Prediction(constant, constant, constant, "every observed value is the same")
    *paths, details = model.forecaster(history, gap + horizon)
    forecast, lower, upper = np.clip(np.array(paths)[:, gap:], *history.bounds)
    return Prediction(forecast, np.minimum(lower, forecast), np.maximum(upper, forecast), details)
