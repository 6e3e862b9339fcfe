"""A least-squares SVM on a reconstructed phase space, tuned by particle swarm (Gao Ying)."""

from functools import cache

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from weibo_pulse.forecasting.history import History, Prediction
from weibo_pulse.forecasting.models.baselines import widened_if_short
from weibo_pulse.forecasting.models.embedding import cc_method
from weibo_pulse.forecasting.models.lagged import bridged, examples, longest_lag, simulate
from weibo_pulse.forecasting.models.scales import with_bursts_damped
from weibo_pulse.forecasting.models.swarm import minimise

TUNING_ROWS = 400
"""The swarm judges by the latest steps."""
LOW, HIGH = np.array([-1, -2]), np.array([4, 2])
"""The powers of ten between which the penalty and the squared kernel width are sought."""


class Machine:
    """Solves `[[0, 1ᵀ], [1, K + I / penalty]] [bias, weights] = [0, outcomes]` for an RBF kernel K."""

    def __init__(self, states: np.ndarray, outcomes: np.ndarray, penalty: float, width: float) -> None:
        self.states, self.width = states, width
        factor, _ = lapack.dpotrf(self._kernel(states) + np.eye(len(states)) / penalty, lower=True)
        root, _ = lapack.dtrtri(factor, lower=True)
        for_ones, for_outcomes = root.T @ root.sum(axis=1), root.T @ (root @ outcomes)
        self.bias = for_outcomes.sum() / for_ones.sum()
        self.weights = for_outcomes - self.bias * for_ones
        self.left_out_errors = self.weights / (np.sum(root**2, axis=0) - for_ones**2 / for_ones.sum())
        """The error at each state of a machine that learned from all the others."""

    def __call__(self, states: np.ndarray) -> np.ndarray:
        return self._kernel(states) @ self.weights + self.bias

    def _kernel(self, states: np.ndarray) -> np.ndarray:
        return np.exp(-cdist(states, self.states, "sqeuclidean") / (2 * self.width))


def predict(history: History, horizon: int) -> Prediction:
    return with_bursts_damped(_predict, history, horizon)


def _predict(history: History, horizon: int) -> Prediction:
    low, size = np.nanmin(history.values), np.nanmax(history.values) - np.nanmin(history.values)
    series = (bridged(history.values) - low) / size
    embedding = cc_method(series)
    lags = 1 + embedding.delay * np.arange(embedding.dimension)
    lags = lags[lags <= longest_lag(history, 0.4)]
    states, outcomes = examples(series, lags, history)

    @cache  # a swarm that has gathered asks for the same place again and again
    def error(*powers: float) -> float:
        machine = Machine(states[-TUNING_ROWS:], outcomes[-TUNING_ROWS:], *10 ** np.array(powers))
        return float(np.mean(machine.left_out_errors**2))

    penalty, width = 10 ** minimise(lambda powers: error(*powers.round(2)), LOW, HIGH).round(2)
    machine = Machine(states, outcomes, penalty, width)
    errors = machine.left_out_errors - machine.left_out_errors.mean()
    random = np.random.default_rng(0)

    def step(inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return machine(inputs), random.choice(errors, len(inputs))

    forecast, lower, upper = low + size * simulate(step, series, lags, horizon, history.level)
    details = f"delay {embedding.delay}, dimension {len(lags)}, penalty {penalty:.3g}, σ² {width:.3g}"
    return widened_if_short(Prediction(forecast, lower, upper, details), history)
