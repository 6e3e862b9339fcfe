"""What a forecaster is given, and what it gives back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from weibo_pulse.core.errors import PulseError

DAY = pd.Timedelta(days=1)
YEAR = 365.25 * DAY
FARTHEST = 1_200
"""The longest horizon, and the longest gap before an origin, in bins."""
LEVEL = 0.9
"""The share of outcomes that an interval should hold, unless the user chooses another."""


class ShortHistoryError(PulseError):
    """Too little was observed for this forecaster."""


@dataclass(frozen=True)
class History:
    """Evenly spaced bins up to the origin, and nothing later. What was not observed is NaN."""

    bins: pd.DataFrame
    """`value` by each bin's start. A mood or a share also has its comments' `count`, and its noise as `stderr`."""
    bounds: tuple[float, float] = (-np.inf, np.inf)
    keywords: pd.DataFrame | None = None
    """A column for each keyword, on the same bins."""
    as_of: bool = False
    """Whether the bins are as they were known at the origin, without comments that were found later."""
    level: float = LEVEL
    """The share of outcomes that the forecast's interval should hold."""

    def __len__(self) -> int:
        return len(self.bins)

    @property
    def values(self) -> np.ndarray:
        return self.bins["value"].to_numpy(float)

    @property
    def step(self) -> pd.Timedelta:
        """A bin's mean length."""
        return (self.bins.index[-1] - self.bins.index[0]) / (len(self) - 1)

    @property
    def season(self) -> float:
        """The bins in one cycle: a day, a week for daily values, and a year for still longer bins."""
        if self.step < DAY:
            return DAY / self.step
        return 7 if self.step == DAY else YEAR / self.step


class Prediction(NamedTuple):
    """The next bins' expected values, and an interval for what will be observed."""

    forecast: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    details: str = ""
    """What the forecaster chose from this history."""


Forecaster = Callable[[History, int], Prediction]
