"""The forecasters by name, and the promises that hold for all of them."""

import platform
from dataclasses import replace
from importlib import import_module
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from weibo_pulse.core.errors import PulseError, missing_extra
from weibo_pulse.forecasting.history import (
    FARTHEST,
    LEVEL,
    Forecaster,
    History,
    Prediction,
    ShortHistoryError,
)


class Model(NamedTuple):
    name: str
    forecaster: Forecaster
    least: int = 3
    """The observed values that it needs."""
    reads_keywords: bool = False
    reads_level: bool = True
    """Whether its interval follows `History.level`. Else it is one of 90%."""


BASELINES = ("last", "mean", "seasonal", "smoothing")
PUBLISHED = {"rvm": 8, "lssvm": 6, "eemd-transformer": 30, "ceemdan-xgb": 30}
"""With the observed values that each needs."""
AUTO_NEEDS = 6
PUBLISHED_HISTORY = 3_600
"""The most bins that these take, since a kernel machine's cost grows with their cube."""
RVM_PLATFORMS = {("Linux", "x86_64"), ("Darwin", "arm64")}
"""Where the `forecast` extra installs fastrvm."""
NAMES = ("auto", *PUBLISHED, *BASELINES)


def load_model(model: str | Forecaster) -> Model:
    """One of `NAMES`, or a user's own function."""
    if callable(model):
        return Model(
            getattr(model, "__name__", "own"),
            model,
            reads_keywords=getattr(model, "reads_keywords", False),
            reads_level=getattr(model, "reads_level", False),
        )
    name = model.strip().lower()
    if name not in NAMES:
        raise PulseError(f"There is no model {model!r}.", f"Choose from: {', '.join(NAMES)}.")
    if name in BASELINES:
        return Model(name, getattr(import_module(f"{__name__}.baselines"), name))
    try:
        module = import_module(f"{__name__}.{name.replace('-', '_')}")
    except ModuleNotFoundError as error:
        raise _not_installed(name) from error
    return Model(name, module.predict, PUBLISHED.get(name, AUTO_NEEDS), reads_keywords=name == "ceemdan-xgb")


def predict(model: Model, history: History, horizon: int) -> Prediction:
    """Run a forecaster on a history that starts and ends with an observed value, and keep it in bounds."""
    observed = np.flatnonzero(~np.isnan(history.values))
    if len(observed) < model.least:
        raise ShortHistoryError(
            f"The model {model.name} needs at least {model.least} observed values, "
            f"and the {len(history)} bins of history hold {len(observed)}.",
            "Use a longer --history or a wider selection, or collect more. "
            "Missing bins, and partial bins' counts, do not count.",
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
    *paths, details = _at_the_chosen_level(model, history, gap + horizon)
    forecast, lower, upper = np.clip(np.array(paths)[:, gap:], *history.bounds)
    return Prediction(forecast, np.minimum(lower, forecast), np.maximum(upper, forecast), details)


def _at_the_chosen_level(model: Model, history: History, horizon: int) -> Prediction:
    """A function that knows only 90% intervals has them scaled, as if its errors were normal."""
    if model.reads_level or history.level == LEVEL:
        return model.forecaster(history, horizon)
    *paths, details = model.forecaster(replace(history, level=LEVEL), horizon)
    forecast, *limits = np.array(paths, float)
    factor = ndtri((1 + history.level) / 2) / ndtri((1 + LEVEL) / 2)
    lower, upper = forecast + factor * (limits - forecast)
    return Prediction(forecast, lower, upper, details)


def _not_installed(name: str) -> PulseError:
    if name == "rvm" and (platform.system(), platform.machine()) not in RVM_PLATFORMS:
        return PulseError(
            "The model rvm cannot run on this computer. Its library, fastrvm, is not built for Windows, "
            "Intel Macs or Linux on ARM.",
            "Choose another --model, such as auto or lssvm, or use Linux on x86-64 (on Windows, in WSL).",
        )
    return missing_extra(f"The model {name}", "forecast,train" if name == "eemd-transformer" else "forecast")
