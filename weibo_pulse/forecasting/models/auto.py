"""The default forecaster: a state-space model that knows how much to believe each bin.

Every parameter is estimated from the history at hand. `TYPICAL` only steadies short histories.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize

from weibo_pulse.core.times import BIN
from weibo_pulse.forecasting.history import DAY, History, Prediction
from weibo_pulse.forecasting.models.hindcast import ENOUGH_ERRORS, Hindcast, error_range
from weibo_pulse.forecasting.models.statespace import StateSpace

TYPICAL = np.log([0.2, 0.5, 0.3, 0.02, 1, 0.01, 0.01, 1])
"""Two swings' variances and rates, a factor on the sampling noise, other noise, the rhythm, the pace."""
TYPICAL_CHANGES = np.log([0.1, 0.02, 0.5, 0.1, 1, 0.7, 0.03, 1])
"""The same for a series of changes, which are mostly noise."""
DOUBT = np.array([1, 1, 1, 1, 1, 2, 1.5, 0.3])
"""The prior's standard deviation around each."""
POWER = 0.25
"""Counts are modelled as this root, on which bursts and quiet hours vary about equally."""


class Outlook(NamedTuple):
    """What a fitted model expects from each origin."""

    mean: np.ndarray
    variance: np.ndarray
    """Without sampling noise."""
    noise_factor: float


def predict(history: History, horizon: int) -> Prediction:
    past = Hindcast(history.values, horizon)
    if "count" in history.bins and history.bins["count"].notna().any():
        return _mean_of_comments(history, past)
    return _plain(history, past)


def _mean_of_comments(history: History, past: Hindcast) -> Prediction:
    """Mood. A bin of few comments says little, and will stray far from any forecast."""
    counts, stderr = history.bins["count"].to_numpy(float), history.bins["stderr"].to_numpy(float)
    freedom = np.where(np.isnan(stderr * counts), 0, counts - 1)
    spread = (np.nansum(stderr**2 * counts * freedom) + np.nanvar(history.values)) / (freedom.sum() + 1)
    mood = _fit(history, history.values, spread / np.fmax(counts, 1), past, activity=np.nan_to_num(counts))
    roots = (counts + 1) ** POWER
    heat = _fit(history, roots, _counting_noise(roots), past)
    expected = np.maximum(np.maximum(heat.mean, 1) ** (1 / POWER) - 1, 1)
    scale = np.sqrt(mood.variance + mood.noise_factor * spread / expected)
    errors = (past.actual(history.values) - mood.mean) / scale
    lower, upper = mood.mean[-1] + scale[-1] * error_range(errors)
    return Prediction(mood.mean[-1], lower, upper)


def _plain(history: History, past: Hindcast) -> Prediction:
    """Heat, or any series. One that trends leans on a second model, of its changes."""
    values, noise = history.values, np.zeros(len(history))
    if rooted := history.bounds[0] == 0:
        values = np.maximum(values, 0)
        unit = 1 if np.nanmax(values % 1) == 0 else np.nanmean(values) / 100
        values = (values / unit + 1) ** POWER
        noise = _counting_noise(values)
    actual = past.actual(values)
    level = _fit(history, values, noise, past)
    changes = _fit(history, np.diff(values, prepend=np.nan), np.zeros(len(history)), past, centred=False)
    trend = pd.Series(values).ffill().to_numpy()[past.origins] + changes.mean.cumsum(axis=1)
    share = _best_share(actual - level.mean, trend - level.mean, past)
    mean = level.mean + share * (trend - level.mean)

    scale = np.sqrt(level.variance) * _recent_unrest(history, actual[:, 0] - mean[:, 0], past)
    errors = (actual - mean) / scale
    outcomes = mean[-1] + scale[-1] * error_range(errors)
    forecast = mean[-1]
    if rooted:

        def unrooted(roots: np.ndarray) -> np.ndarray:
            return (np.maximum(roots, 1) ** (1 / POWER) - 1) * unit

        # Within a day, bursts lift the expected count above the typical one, by as much as past errors say.
        centred = np.ma.masked_invalid(errors).anom(axis=0)
        expected = unrooted(forecast + scale[-1] * centred).mean(axis=0)
        measured = (centred.count(axis=0) >= ENOUGH_ERRORS) & (history.step < DAY)
        forecast = np.where(measured, expected, unrooted(forecast))
        outcomes = unrooted(outcomes).round() if unit == 1 else unrooted(outcomes)
    return Prediction(forecast, *outcomes)


def _counting_noise(roots: np.ndarray) -> np.ndarray:
    """The variance that Poisson counts have on the scale of their root."""
    return POWER**2 * roots ** (2 - 1 / POWER)


def _best_share(errors: np.ndarray, shifts: np.ndarray, past: Hindcast) -> float:
    """How much of the shifts would have removed most error lately; a half where the past cannot tell."""
    weights = ~np.isnan(errors) * (past.origins / past.origins[-1]) ** 2
    gain, size, misses = (np.nansum(weights * term) for term in (errors * shifts, shifts**2, errors**2))
    remaining = max(misses - gain**2 / size, 0) if size else 1
    doubt = 10 * remaining / (weights[:, 0].sum() + 1)
    return float(np.clip((gain + doubt / 2) / (size + doubt), 0, 1))


def _recent_unrest(history: History, errors: np.ndarray, past: Hindcast) -> np.ndarray:
    """The size of the one-step errors before each origin, so that an old upheaval is forgotten."""
    memory = max(history.season, 10) * len(past.origins) / len(history) if history.step < DAY else 10
    squares = pd.Series(errors**2)
    usual = max(np.nan_to_num(squares.mean()), 1e-12)
    recent = squares.shift(fill_value=usual).ewm(halflife=memory).mean().fillna(usual)
    return np.sqrt(recent.to_numpy() + usual / 100)[:, None]


def _fit(
    history: History,
    values: np.ndarray,
    noise: np.ndarray,
    past: Hindcast,
    activity: np.ndarray | None = None,
    centred: bool = True,
) -> Outlook:
    """Find the most probable parameters, given each value's sampling variance `noise`."""
    seen = values[~np.isnan(values)]
    centre = seen.mean() if centred else 0
    size = np.sqrt(np.mean((seen - centre) ** 2)) if (seen != centre).any() else 1e-6
    standard, noise = (values - centre) / size, np.nan_to_num(noise) / size**2
    phase = np.arange(past.targets[-1, -1] + 1) / history.season % 1
    regressors = _rhythm(phase, history)
    pace = _pace(phase, activity, history)[:, None]
    typical = (TYPICAL if centred else TYPICAL_CHANGES).copy()
    typical[2:4] += np.log(history.step / BIN) / 2 if history.step < DAY else 0

    def model(parameters: np.ndarray) -> StateSpace:
        swings, rates, (factor, other, rhythm, power) = np.split(np.exp(parameters), [2, 4])
        priors = np.append(1 if centred else 0.02, np.full(regressors.shape[1] - 1, rhythm))
        return StateSpace(standard, factor * noise + other, regressors, priors, swings, rates * pace**power)

    def misfit(parameters: np.ndarray) -> float:
        return model(parameters).misfit + np.sum(((parameters - typical) / DOUBT) ** 2) / 2

    limits = np.column_stack([typical - 5 * DOUBT, typical + 5 * DOUBT])
    best = minimize(misfit, typical, method="L-BFGS-B", bounds=limits, options={"ftol": 1e-5, "eps": 1e-5}).x
    mean, variance = model(best).hindcast(past)
    return Outlook(centre + size * mean, size**2 * (variance + np.exp(best[5])), np.exp(best[4]))


def _rhythm(phase: np.ndarray, history: History) -> np.ndarray:
    """A constant, and the cycle's first harmonics once the history holds the cycle twice."""
    harmonics = min(3, int(history.season / 2)) if len(history) >= 2 * history.season else 0
    angles = 2 * np.pi * np.outer(phase, np.arange(1, harmonics + 1))
    return np.column_stack([np.ones(len(phase)), np.sin(angles), np.cos(angles)])


def _pace(phase: np.ndarray, activity: np.ndarray | None, history: History) -> np.ndarray:
    """How busy each bin's time of day usually is. Mood changes as threads do, and at night few start."""
    if activity is None or not activity.any() or history.step >= DAY or len(history) < history.season:
        return np.ones(len(phase))
    slots = round(history.season)
    slot = np.round(phase * slots).astype(int) % slots
    total, bins = (
        gaussian_filter1d(np.bincount(slot[: len(history)], weights, slots), slots / 24, mode="wrap")
        for weights in (activity, np.ones(len(history)))
    )
    return (total / bins / activity.mean() + 0.1)[slot]
