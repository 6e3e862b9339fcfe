"""What a backtest gives: every forecast beside what came, each model's errors, and who won."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from weibo_pulse.forecasting.history import LEVEL
from weibo_pulse.forecasting.models import BASELINES
from weibo_pulse.forecasting.ranking import Lead, Ranking


@dataclass(frozen=True)
class Backtest:
    points: pd.DataFrame
    """Every forecast, in the columns of `forecasts`, with `actual`: NaN where the bin was not observed."""
    errors: pd.DataFrame
    """One row for each model and group, the least RMSE first; a tie goes to a baseline. See `measure`."""
    origins: int
    origins_as_of: int
    """Those whose history was read as it was known at the time."""
    ranking: Ranking
    """Over all groups together."""
    level: float = LEVEL
    by: str | None = None
    """The column of `points` and `errors` that holds the groups."""
    group_rankings: Mapping[str, Ranking] = field(default_factory=dict)

    @property
    def as_of(self) -> bool:
        return self.origins_as_of == self.origins

    @property
    def best(self) -> str:
        """The model with the lowest RMSE, however small its lead."""
        return self.ranking.best

    @property
    def leads(self) -> list[Lead]:
        return self.ranking.leads

    @property
    def winner(self) -> str | None:
        """The best model if its lead is clear, and else None."""
        return self.ranking.winner

    @property
    def baseline_won(self) -> bool:
        return self.winner in BASELINES

    @property
    def reading(self) -> str:
        """Which view of the past the models were given."""
        if self.as_of:
            return "Each origin saw the series as it was known at the time (as_of)."
        hindsight = (
            "the series as it stands today, cut at the origin: late comments and revisions are included"
        )
        if not self.origins_as_of:
            return f"There is no record of live crawling (no as_of), so each origin saw {hindsight}."
        return f"{self.origins_as_of} of {self.origins} origins were read as_of. The others saw {hindsight}."

    @property
    def verdict(self) -> str:
        """A sentence on who won. With groups, a line for each comes first."""
        if not self.by:
            return self.ranking.verdict
        rankings = [*self.group_rankings.items(), ("all groups together", self.ranking)]
        return "\n".join(f"[{name}] {ranking.verdict}" for name, ranking in rankings)


def measure(points: pd.DataFrame) -> dict[str, float]:
    """One model's errors on the observed bins. MAPE, in percent, exists only where all are positive."""
    points = points.dropna(subset="actual")
    actual, forecast = points["actual"].to_numpy(), points["forecast"].to_numpy()
    misses, size = np.abs(actual - forecast), np.linalg.norm(actual) + np.linalg.norm(forecast)
    return {
        "points": len(points),
        "mae": misses.mean(),
        "rmse": np.sqrt(np.mean(misses**2)),
        "mape": 100 * np.mean(misses / actual) if (actual > 0).all() else np.nan,
        "ec": 1 - np.linalg.norm(misses) / size if size else 1.0,
        "coverage": points["actual"].between(points["lower"], points["upper"]).mean(),
    }


def errors_by_model(points: pd.DataFrame) -> pd.DataFrame:
    rows = [
        {"model": name, **measure(own), "seconds": own["seconds"].mean()}
        for name, own in points.groupby("model", sort=False)
    ]
    return pd.DataFrame(sorted(rows, key=lambda row: (row["rmse"], row["model"] not in BASELINES)))
