"""Choosing the keywords that lead a series: by cross-correlation, then stepwise by AIC."""

from typing import NamedTuple

import numpy as np
import pandas as pd

THRESHOLD = 0.7
LONGEST_LAG = 21
MOST_CANDIDATES = 20


class Lead(NamedTuple):
    keyword: str
    lag: int
    correlation: float


def screen(target: pd.Series, keywords: pd.DataFrame, longest: int) -> list[Lead]:
    """The keywords that add to the target's first lag, each at its best lag up to `longest`."""
    usable = (keywords[target.notna()].count() >= target.count() / 2) & (keywords.std() > 0)
    keywords = keywords.loc[:, usable]
    with np.errstate(invalid="ignore", divide="ignore"):  # a keyword may be constant but for its last bins
        lags = range(1, min(longest, LONGEST_LAG) + 1)
        correlations = pd.DataFrame({lag: keywords.shift(lag).corrwith(target) for lag in lags}).fillna(0)
    leads = [
        Lead(str(word), row.abs().idxmax(), row[row.abs().idxmax()]) for word, row in correlations.iterrows()
    ]
    leads = [lead for lead in leads if abs(lead.correlation) >= THRESHOLD]
    leads.sort(key=lambda lead: -abs(lead.correlation))
    return _stepwise(target, keywords.ffill(), leads[: min(MOST_CANDIDATES, target.count() // 6)])


def _stepwise(target: pd.Series, keywords: pd.DataFrame, leads: list[Lead]) -> list[Lead]:
    """Drop the keyword whose absence lowers the linear model's AIC most, until none does."""
    columns = [target, target.ffill().shift(), *(keywords[word].shift(lag) for word, lag, _ in leads)]
    rows = pd.concat(columns, axis=1).dropna().to_numpy()
    if len(rows) < len(columns) + 2:
        return []

    def aic(kept: list[int]) -> float:
        inputs = np.column_stack([np.ones(len(rows)), rows[:, 1], rows[:, 2:][:, kept]])
        errors = rows[:, 0] - inputs @ np.linalg.lstsq(inputs, rows[:, 0])[0]
        return len(rows) * np.log(np.mean(errors**2) + 1e-12 * rows[:, 0].var() + 1e-300) + 2 * len(kept)

    kept = list(range(len(leads)))
    while kept:
        fewer = min(([at for at in kept if at != dropped] for dropped in kept), key=aic)
        if aic(fewer) >= aic(kept):
            break
        kept = fewer
    return [leads[at] for at in kept]
