"""The scales on which series with bursts are modelled.

On the raw values, one old burst sets the size of every later error, and of the noise that a model adds.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from weibo_pulse.forecasting.history import Forecaster, History, Prediction

POWER = 0.25
LINEAR_WITHIN = 4.5
"""Median absolute deviations, which is three standard deviations of a normal distribution."""


@dataclass(frozen=True)
class Roots:
    """For values that cannot be negative. Their fourth roots vary about equally in bursts and in quiet times."""

    unit: float = 1
    """The value that counts as one."""

    @classmethod
    def for_values(cls, values: np.ndarray) -> Self:
        """Whole numbers are taken for counts. For others, the unit is a hundredth of their mean."""
        values = np.maximum(values, 0)
        return cls(1 if np.nanmax(values % 1) == 0 else np.nanmean(values) / 100)

    def of(self, values: np.ndarray) -> np.ndarray:
        return (np.maximum(values, 0) / self.unit + 1) ** POWER

    def undone(self, roots: np.ndarray) -> np.ndarray:
        return (np.maximum(roots, 1) ** (1 / POWER) - 1) * self.unit


@dataclass(frozen=True)
class Arcsinh:
    """For values of either sign. It is nearly linear among the usual ones, and logarithmic far from them."""

    centre: float
    width: float

    @classmethod
    def for_values(cls, values: np.ndarray) -> Self:
        centre = np.nanmedian(values)
        distances = np.abs(values - centre)
        return cls(centre, LINEAR_WITHIN * np.median(distances[distances > 0]))

    def of(self, values: np.ndarray) -> np.ndarray:
        return np.arcsinh((values - self.centre) / self.width)

    def undone(self, scaled: np.ndarray) -> np.ndarray:
        return self.centre + self.width * np.sinh(scaled)


def poisson_variance(roots: np.ndarray) -> np.ndarray:
    """The variance that Poisson counts have on the scale of their roots."""
    return POWER**2 * roots ** (2 - 1 / POWER)


def scale_for(values: np.ndarray, never_negative: bool) -> Roots | Arcsinh:
    return Roots.for_values(values) if never_negative else Arcsinh.for_values(values)


def with_bursts_damped(forecaster: Forecaster, history: History, horizon: int) -> Prediction:
    """Forecast on the scale that suits the series. A mood or a share has no bursts, and stays as it is."""
    lowest, highest = history.bounds
    if highest <= 1:
        return forecaster(history, horizon)
    scale = scale_for(history.values, never_negative=lowest == 0)
    scaled = replace(history, bins=history.bins.assign(value=scale.of(history.values)))
    forecast, lower, upper, details = forecaster(scaled, horizon)
    return Prediction(scale.undone(forecast), scale.undone(lower), scale.undone(upper), details)
