"""Which model did best in a backtest, and whether its lead is more than luck."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from weibo_pulse.forecasting.models import BASELINES

MOST_BLOCKS = 20
"""Origins are compared in blocks of neighbours, since a spell of some days often favours one model."""
OVERLAPS_A_BLOCK = 3
"""Where forecasts overlap, a block is so many times as long as the origins that share their bins."""
SMALLEST_SHARE = 1e-12
"""Of the larger sum of squares. It keeps the logarithm finite for a model without any error."""
WORST_RATIO = 100
"""An interval that reaches further says nothing, and is cut off here."""


class Lead(NamedTuple):
    """How far one model's RMSE lies below another's on the same bins, as a share of the other's."""

    model: str
    against: str
    lead: float
    lower: float
    """With `upper`, a 95% interval. Both are NaN where the origins are too few for one."""
    upper: float

    @property
    def is_clear(self) -> bool:
        return bool(self.lower > 0)

    def in_words(self) -> str:
        """Such as `1.8% below that of mean (95% interval -4.0% to 7.1%)`, to follow "an RMSE"."""
        rival = f"the baseline {self.against}" if self.against in BASELINES else self.against
        interval = f"95% interval {self.lower:.1%} to {self.upper:.1%}"
        if np.isnan(self.lower):
            interval = "too few separate origins for an interval"
        return f"{self.lead:.1%} below that of {rival} ({interval})"


class Ranking(NamedTuple):
    best: str
    """The model with the lowest RMSE."""
    leads: list[Lead]
    """Its leads over the closest of the models that were asked for, and over the closest baseline."""

    @property
    def winner(self) -> str | None:
        return self.best if self.leads and all(lead.is_clear for lead in self.leads) else None

    @property
    def verdict(self) -> str:
        if not self.leads:
            return f"Only {self.best} was scored, so no model is compared with it."
        margins = f"{self.best} has an RMSE {', and '.join(lead.in_words() for lead in self.leads)}."
        if self.winner is None:
            return f"There is no clear winner: {margins}"
        return f"A baseline wins: {margins}" if self.best in BASELINES else f"{self.best} wins: {margins}"


def rank(points: pd.DataFrame) -> Ranking:
    """Rank the models that forecast every one of the points. A tie goes to a baseline."""
    sizes = points["model"].value_counts(sort=False)
    totals = _squared_errors(points).sum()
    best, *others = sorted(
        sizes.index[sizes == sizes.max()], key=lambda name: (totals[name], name not in BASELINES)
    )
    models = [name for name in others if name not in BASELINES]
    baselines = [name for name in others if name in BASELINES]
    # Of a baseline, the question is whether it beats the models, and not which baseline is best.
    rivals = models[:1] if best in BASELINES and models else models[:1] + baselines[:1]
    return Ranking(best, [paired_lead(points, best, rival) for rival in rivals])


def paired_lead(points: pd.DataFrame, model: str, against: str) -> Lead:
    """The interval is the jackknife's, leaving out one block of origins at a time from both models alike.

    It is found for the logarithm of the ratio of the errors. That of the ratio itself would shrink as the
    lead grows, and so name the luckier of two equal models too often.
    """
    squares = _squared_errors(points)[[model, against]].to_numpy()
    log_ratio, margin = _log_ratio(squares.sum(axis=0)), np.nan
    overlap = _overlap(points)
    if len(squares) > overlap:
        block_length = 1 if overlap == 1 else OVERLAPS_A_BLOCK * overlap
        count = min(max(len(squares) // block_length, 2), MOST_BLOCKS)
        blocks = np.array([block.sum(axis=0) for block in np.array_split(squares, count)])
        without_each = _log_ratio(blocks.sum(axis=0) - blocks)
        margin = stdtrit(count - 1, 0.975) * np.sqrt((count - 1) * without_each.var())
    log_ratios = np.array([log_ratio, log_ratio + margin, log_ratio - margin])
    return Lead(model, against, *(1 - np.exp(log_ratios.clip(max=np.log(WORST_RATIO)))).tolist())


def _squared_errors(points: pd.DataFrame) -> pd.DataFrame:
    """Their sums, with a row for each origin in order, and a column for each model."""
    squares = (points["actual"] - points["forecast"]) ** 2
    return squares.groupby([points["origin"], points["model"]]).sum().unstack()


def _log_ratio(sums: np.ndarray) -> np.ndarray:
    """Of two RMSEs, from pairs of sums of squares. An error too small to measure counts as the smallest."""
    own, other = sums.clip(min=SMALLEST_SHARE * (sums.max() or 1)).T
    return np.log(own / other) / 2


def _overlap(points: pd.DataFrame) -> int:
    """The most origins that forecast one and the same bin."""
    return int(points.groupby("bin_start")["origin"].nunique().max())
