"""The default forecaster: a state-space model that knows how much to believe each bin.

Every parameter is estimated from the history at hand. The priors only steady short histories.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize

from weibo_pulse.core.times import BIN
from weibo_pulse.forecasting.history import DAY, History, Prediction
from weibo_pulse.forecasting.models.hindcast import ENOUGH_ERRORS, Hindcast, error_range
from weibo_pulse.forecasting.models.scales import Roots, poisson_variance
from weibo_pulse.forecasting.models.statespace import StateSpace


class Parameters(NamedTuple):
    """Those of the model of a standardised series. The defaults are typical values, and the prior's medians."""

    fast_variance: float = 0.2
    """The variance of the AR(1) component that decays quickly."""
    slow_variance: float = 0.5
    fast_decay_rate: float = 0.3
    """From one bin to the next, that component shrinks by `exp(-rate)`."""
    slow_decay_rate: float = 0.02
    sampling_noise_factor: float = 1
    """Multiplies the sampling variance that follows from a bin's count."""
    other_noise_variance: float = 0.01
    seasonal_variance: float = 0.01
    """The prior variance of each harmonic's weight."""
    activity_exponent: float = 1
    """The decay rates are multiplied by this power of how busy the time of day usually is."""


TYPICAL_OF_CHANGES = Parameters(
    fast_variance=0.1,
    slow_variance=0.02,
    fast_decay_rate=0.5,
    slow_decay_rate=0.1,
    other_noise_variance=0.7,
    seasonal_variance=0.03,
)
"""The changes from bin to bin are mostly noise."""
PRIOR_DEVIATIONS = Parameters(
    fast_variance=1,
    slow_variance=1,
    fast_decay_rate=1,
    slow_decay_rate=1,
    sampling_noise_factor=1,
    other_noise_variance=2,
    seasonal_variance=1.5,
    activity_exponent=0.3,
)
"""The prior's standard deviation of each parameter's logarithm."""
SEARCHED_DEVIATIONS = 5
"""A parameter is sought within so many standard deviations of its typical value."""
STEP_DEVIATIONS = 0.2
"""The optimiser's unit, in standard deviations. With it, a fit takes the fewest evaluations."""
DRIFT_VARIANCE = 0.02
"""The prior variance of the changes' mean. A lasting trend is unusual."""
MOST_HARMONICS = 3


class Fitted(NamedTuple):
    """What a fitted model expects from each origin."""

    mean: np.ndarray
    variance: np.ndarray
    """Without sampling noise."""
    sampling_noise_factor: float


def predict(history: History, horizon: int) -> Prediction:
    past = Hindcast(history.values, horizon)
    if "count" in history.bins and history.bins["count"].notna().any():
        return _mean_of_comments(history, past)
    return _any_series(history, past)


def _mean_of_comments(history: History, past: Hindcast) -> Prediction:
    """A mood or a share. A bin of few comments says little, and will stray far from any forecast."""
    counts, comment_variance = history.bins["count"].to_numpy(float), _comment_variance(history)
    noise = comment_variance / np.fmax(counts, 1)
    mood = _fit(history, history.values, noise, past, activity=np.nan_to_num(counts))

    roots = Roots().of(counts)
    heat = _fit(history, roots, poisson_variance(roots), past)
    expected_counts = np.maximum(Roots().undone(heat.mean), 1)
    deviation = np.sqrt(mood.variance + mood.sampling_noise_factor * comment_variance / expected_counts)
    errors = (past.actual(history.values) - mood.mean) / deviation
    lower, upper = mood.mean[-1] + deviation[-1] * error_range(errors, history.level)
    return Prediction(mood.mean[-1], lower, upper)


def _comment_variance(history: History) -> float:
    """The variance of one comment's value, pooled over the bins.

    The variance of the bins' means counts as one more degree of freedom, for a history of single comments.
    """
    counts, noise = history.bins["count"].to_numpy(float), history.bins["stderr"].to_numpy(float)
    variances = noise**2 * counts
    freedom = np.where(np.isnan(variances), 0, counts - 1)
    return (np.nansum(variances * freedom) + np.nanvar(history.values)) / (freedom.sum() + 1)


def _any_series(history: History, past: Hindcast) -> Prediction:
    """Heat, or any other series. One that trends leans on a second model, of its changes."""
    values = history.values
    no_noise = np.zeros(len(history))
    roots = Roots.for_values(values) if history.bounds[0] == 0 else None
    if roots:
        values = roots.of(values)
    actual = past.actual(values)
    level = _fit(history, values, poisson_variance(values) if roots else no_noise, past)
    changes = _fit(history, np.diff(values, prepend=np.nan), no_noise, past, are_changes=True)
    trend = pd.Series(values).ffill().to_numpy()[past.origins] + changes.mean.cumsum(axis=1)
    mean = level.mean + _trend_weight(actual - level.mean, trend - level.mean, past) * (trend - level.mean)

    deviation = np.sqrt(level.variance) * _recent_volatility(history, actual[:, 0] - mean[:, 0], past)
    errors = (actual - mean) / deviation
    limits = mean[-1] + deviation[-1] * error_range(errors, history.level)
    if not roots:
        return Prediction(mean[-1], *limits)

    # Within a day, bursts lift the expected count above the typical one, by as much as past errors say.
    centred_errors = np.ma.masked_invalid(errors).anom(axis=0)
    expected = roots.undone(mean[-1] + deviation[-1] * centred_errors).mean(axis=0)
    is_measured = (centred_errors.count(axis=0) >= ENOUGH_ERRORS) & (history.step < DAY)
    forecast = np.where(is_measured, expected, roots.undone(mean[-1]))
    limits = roots.undone(limits)
    return Prediction(forecast, *(limits.round() if roots.unit == 1 else limits))


def _trend_weight(errors: np.ndarray, shifts: np.ndarray, past: Hindcast) -> float:
    """The share of the shifts that would have removed most error lately.

    It is the slope of a ridge regression of the errors on the shifts, drawn towards a half.
    """
    weights = ~np.isnan(errors) * (past.origins / past.origins[-1]) ** 2
    products = np.nansum(weights * errors * shifts)
    shift_squares = np.nansum(weights * shifts**2)
    error_squares = np.nansum(weights * errors**2)
    residual_squares = max(error_squares - products**2 / shift_squares, 0) if shift_squares else 1
    penalty = 10 * residual_squares / (weights[:, 0].sum() + 1)
    return float(np.clip((products + penalty / 2) / (shift_squares + penalty), 0, 1))


def _recent_volatility(history: History, errors: np.ndarray, past: Hindcast) -> np.ndarray:
    """The size of the one-step errors before each origin, so that an old upheaval is forgotten."""
    half_life = max(history.season, 10) * len(past.origins) / len(history) if history.step < DAY else 10
    squares = pd.Series(errors**2)
    usual = max(np.nan_to_num(squares.mean()), 1e-12)
    recent = squares.shift(fill_value=usual).ewm(halflife=half_life).mean().fillna(usual)
    return np.sqrt(recent.to_numpy() + usual / 100)[:, None]


def _fit(
    history: History,
    values: np.ndarray,
    noise: np.ndarray,
    past: Hindcast,
    activity: np.ndarray | None = None,
    are_changes: bool = False,
) -> Fitted:
    """Find the most probable parameters, given each value's sampling variance `noise`."""
    seen = values[~np.isnan(values)]
    centre = 0 if are_changes else seen.mean()
    size = np.sqrt(np.mean((seen - centre) ** 2)) if (seen != centre).any() else 1e-6
    standardised, noise = (values - centre) / size, np.nan_to_num(noise) / size**2
    phase = np.arange(past.targets[-1, -1] + 1) / history.season % 1
    regressors = _seasonal_regressors(phase, history)
    usual_activity = _usual_activity(phase, activity, history)
    log_typical = np.log(_typical_parameters(history, are_changes))

    def parameters_at(steps: np.ndarray) -> Parameters:
        return Parameters(*np.exp(log_typical + steps * STEP_DEVIATIONS * PRIOR_DEVIATIONS))

    def model(parameters: Parameters) -> StateSpace:
        weight_variances = np.full(regressors.shape[1], parameters.seasonal_variance)
        weight_variances[0] = DRIFT_VARIANCE if are_changes else 1
        decay_rates = (parameters.fast_decay_rate, parameters.slow_decay_rate)
        return StateSpace(
            values=standardised,
            noise_variances=parameters.sampling_noise_factor * noise + parameters.other_noise_variance,
            regressors=regressors,
            weight_variances=weight_variances,
            component_variances=np.array([parameters.fast_variance, parameters.slow_variance]),
            decay_rates=np.outer(usual_activity**parameters.activity_exponent, decay_rates),
        )

    def negative_log_posterior(steps: np.ndarray) -> float:
        return (
            model(parameters_at(steps)).negative_log_likelihood + np.sum((steps * STEP_DEVIATIONS) ** 2) / 2
        )

    # L-BFGS-B finds the same optimum, but sets BLAS's threads spinning, which triples the processor time.
    farthest = SEARCHED_DEVIATIONS / STEP_DEVIATIONS
    found = minimize(
        negative_log_posterior,
        np.zeros(len(log_typical)),
        method="SLSQP",
        bounds=[(-farthest, farthest)] * len(log_typical),
        options={"ftol": 0.01, "eps": 1e-5},
    )
    best = parameters_at(found.x)
    mean, variance = model(best).hindcast(past)
    return Fitted(
        centre + size * mean, size**2 * (variance + best.other_noise_variance), best.sampling_noise_factor
    )


def _typical_parameters(history: History, are_changes: bool) -> Parameters:
    """Within a day, more decays from one bin to the next the longer the bins are."""
    typical = TYPICAL_OF_CHANGES if are_changes else Parameters()
    factor = np.sqrt(history.step / BIN) if history.step < DAY else 1
    return typical._replace(
        fast_decay_rate=factor * typical.fast_decay_rate, slow_decay_rate=factor * typical.slow_decay_rate
    )


def _seasonal_regressors(phase: np.ndarray, history: History) -> np.ndarray:
    """A constant, and the cycle's first harmonics once the history holds the cycle twice."""
    harmonics = min(MOST_HARMONICS, int(history.season / 2)) if len(history) >= 2 * history.season else 0
    angles = 2 * np.pi * np.outer(phase, np.arange(1, harmonics + 1))
    return np.column_stack([np.ones(len(phase)), np.sin(angles), np.cos(angles)])


def _usual_activity(phase: np.ndarray, activity: np.ndarray | None, history: History) -> np.ndarray:
    """How busy each bin's time of day usually is. Mood changes as threads do, and at night few start."""
    holds_a_whole_day = history.step < DAY and len(history) >= history.season
    if activity is None or not activity.any() or not holds_a_whole_day:
        return np.ones(len(phase))
    slots = round(history.season)
    slot = np.round(phase * slots).astype(int) % slots
    total, bins = (
        gaussian_filter1d(np.bincount(slot[: len(history)], weights, slots), slots / 24, mode="wrap")
        for weights in (activity, np.ones(len(history)))
    )
    return (total / bins / activity.mean() + 0.1)[slot]
