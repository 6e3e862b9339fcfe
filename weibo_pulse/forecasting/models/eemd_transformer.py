"""Ensemble empirical mode decomposition, with a Transformer for each component (Xu et al. 2020)."""

import numpy as np

from weibo_pulse.core.progress import progress
from weibo_pulse.forecasting.history import History, Prediction
from weibo_pulse.forecasting.models.baselines import around
from weibo_pulse.forecasting.models.lagged import bridged
from weibo_pulse.forecasting.models.modes import eemd
from weibo_pulse.forecasting.models.networks import continuation, transformer
from weibo_pulse.forecasting.models.scales import with_bursts_damped


def predict(history: History, horizon: int) -> Prediction:
    return with_bursts_damped(_predict, history, horizon)


def _predict(history: History, horizon: int) -> Prediction:
    components = eemd(bridged(history.values))
    forecast = np.zeros(horizon)
    with progress("Training on components", len(components)) as advance:
        for component in components:
            forecast += continuation(transformer(), component, history, horizon)
            advance(1)
    return around(forecast, history, f"{len(components)} components")
