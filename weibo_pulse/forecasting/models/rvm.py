"""A relevance vector machine on the latest values and the same time on earlier days (Ma et al. 2018)."""

from contextlib import suppress

import numpy as np
from fastrvm import RVR

from weibo_pulse.forecasting.history import History, Prediction
from weibo_pulse.forecasting.models.baselines import widened_if_short
from weibo_pulse.forecasting.models.lagged import bridged, examples, longest_lag, simulate
from weibo_pulse.forecasting.models.scales import with_bursts_damped

LATEST = 6
CYCLES = 3
GAMMAS = (0.03, 0.1, 0.3)
"""Gaussian kernels to choose from, for standardised inputs and per input."""


def predict(history: History, horizon: int) -> Prediction:
    return with_bursts_damped(_predict, history, horizon)


def _predict(history: History, horizon: int) -> Prediction:
    centre, size = np.nanmean(history.values), np.nanstd(history.values)
    series = (bridged(history.values) - centre) / size
    lags = np.union1d(np.arange(1, LATEST + 1), max(1, round(history.season)) * np.arange(1, CYCLES + 1))
    lags = lags[lags <= longest_lag(history, 0.25)]
    machine = fit(*examples(series, lags, history))
    random = np.random.default_rng(0)

    def step(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        mean, deviation = predictive(machine, inputs)
        return mean, deviation * random.standard_normal(len(inputs))

    forecast, lower, upper = centre + size * simulate(step, series, lags, horizon, history.level)
    details = f"{machine.n_relevance_ if machine else 0} relevance vectors; lags {', '.join(map(str, lags))}"
    return widened_if_short(Prediction(forecast, lower, upper, details), history)


def fit(inputs: np.ndarray, outcomes: np.ndarray) -> RVR | None:
    """The machine whose kernel width gives the highest marginal likelihood, if any width can be fitted."""
    machines = []
    for gamma in GAMMAS:
        with suppress(RuntimeError):  # the library gives up on some sparse counts
            machines.append(RVR(gamma=gamma / inputs.shape[1]).fit(inputs, outcomes))
    return max(machines, key=lambda machine: np.ravel(machine.scores_)[-1], default=None)


def predictive(machine: RVR | None, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean and standard deviation of the next value."""
    if not machine or not machine.n_relevance_:  # all is noise, which the library cannot predict from
        return np.zeros(len(inputs)), np.full(len(inputs), machine.beta_**-0.5 if machine else 1.0)
    return machine.predict(inputs, return_std=True)
