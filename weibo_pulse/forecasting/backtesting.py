"""Rolling-origin tests of forecasters beside the baselines."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.core.times import Duration, Moment
from weibo_pulse.forecasting.ahead import HISTORY, HORIZON, as_rows
from weibo_pulse.forecasting.history import Forecaster, History, ShortHistoryError
from weibo_pulse.forecasting.keywords import Keywords
from weibo_pulse.forecasting.models import BASELINES, PUBLISHED, Model, load_model, predict
from weibo_pulse.forecasting.sources import Source, Subject, check_lengths, open_source
from weibo_pulse.schema import FORECASTS
from weibo_pulse.store import Store

ORIGINS = 40
SLOW_ORIGINS = 8
"""How many origins are tried by default, and how many when a published model is among those tested."""


@dataclass(frozen=True)
class Backtest:
    points: pd.DataFrame
    """Every forecast, in the columns of `forecasts`, with `actual`: NaN where the bin was not observed."""
    errors: pd.DataFrame
    """One row a model, the least RMSE first; a tie goes to a baseline. See `measure`."""
    origins: int
    origins_as_of: int
    """Those whose history was read as it was known at the time."""

    @property
    def as_of(self) -> bool:
        return self.origins_as_of == self.origins

    @property
    def winner(self) -> str:
        return str(self.errors["model"].iloc[0])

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
        rmse = self.errors.set_index("model")["rmse"]
        naive = rmse.index.isin(BASELINES)
        if naive.all() or not naive.any():
            return f"{self.winner} has the lowest RMSE."
        baseline = rmse[naive].idxmin()
        beaten = ", ".join(rmse.index[~naive & (rmse >= rmse[baseline])])
        if self.baseline_won:
            return f"A baseline wins: {baseline} has an RMSE no higher than {beaten}."
        gain = 1 - rmse[self.winner] / rmse[baseline]
        lead = f"{self.winner} wins, with an RMSE {gain:.1%} below that of the best baseline, {baseline}."
        return f"{lead} That baseline beats {beaten}." if beaten else lead


def backtest(
    topic_or_frame: Subject = None,
    data: str | Path | None = None,
    *,
    model: str | Forecaster | Sequence[str | Forecaster] = "auto",
    target: str | None = None,
    horizon: int | None = None,
    history: int = HISTORY,
    step: int | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    freq: Duration | None = None,
    region: str | None = None,
    keywords: Keywords = None,
) -> Backtest:
    """Forecast from many past origins, and score the observed bins. Other arguments are as in `forecast`.

    Args:
        model: one or several. The baselines are always added.
        horizon: by default 20 bins, or a fifth of a short series.
        step: the bins between origins. By default they are spread over the period.
        since, until: the period that is forecast. By default the part that was crawled live, else all
            that follows the first full history (or the first half of a shorter series).
    """
    names = [model] if isinstance(model, str) or callable(model) else model or ["auto"]
    asked: dict[str, Model] = {}
    for one in map(load_model, names):
        if asked.setdefault(one.name, one) != one:
            raise PulseError(f"Two models are named {one.name}.", "Give each function its own `__name__`.")
    baselines = [load_model(name) for name in BASELINES if name not in asked]
    source = open_source(topic_or_frame, data, target, freq, region, keywords)
    horizon = min(HORIZON, max(1, len(source.table) // 5)) if horizon is None else horizon
    check_lengths(horizon, history)
    origins = _origins(source, list(asked.values()), horizon, history, step, since, until)
    actual = source.table[source.target].to_numpy()
    reads_keywords = any(one.reads_keywords for one in asked.values())

    rounds, origins_as_of = [], 0
    refusal = ShortHistoryError("No bin after any origin was observed.", "Choose another period or --target.")
    with progress("Backtest", len(origins)) as advance:
        for origin in origins:
            if not np.isnan(outcome := actual[origin : origin + horizon]).all():
                past = source.history(origin, history, past=True, keywords=reads_keywords)
                try:
                    made = [_timed(source, one, origin, past, horizon) for one in asked.values()]
                except ShortHistoryError as error:
                    refusal = error
                else:
                    for baseline in baselines:
                        with suppress(ShortHistoryError):
                            made.append(_timed(source, baseline, origin, past, horizon))
                    rounds += [rows.assign(actual=outcome) for rows in made]
                    origins_as_of += past.as_of
            advance(1)
    if not rounds:
        raise refusal
    return _result(pd.concat(rounds, ignore_index=True), origins_as_of)


def stored_errors(
    topic: str | None = None,
    data: str | Path | None = None,
    *,
    target: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
) -> Backtest:
    """The real errors of the forecasts that scheduled runs stored in `[since, until)`."""
    store = Store(data)
    source = open_source(store.topic(topic), data, target)
    points = store.read(FORECASTS, source.name, *times.period(since, until)).to_pandas()
    points = points[points["target"] == source.target].reset_index(drop=True)
    actual = source.table[source.target].tz_convert("UTC").reindex(points["bin_start"])
    if actual.isna().all():
        raise PulseError(
            f"Topic {source.name!r} has no stored forecast of {source.target} for a bin observed since.",
            "Set `forecast = true` for the topic in weibo-pulse.toml, and let a few runs pass.",
        )
    return _result(points.assign(actual=actual.to_numpy(), seconds=np.nan), points["origin"].nunique())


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


def _timed(source: Source, model: Model, origin: int, history: History, horizon: int) -> pd.DataFrame:
    started = time.perf_counter()
    prediction = predict(model, history, horizon)
    return as_rows(source, model.name, origin, prediction).assign(seconds=time.perf_counter() - started)


def _result(points: pd.DataFrame, origins_as_of: int) -> Backtest:
    origins = points["origin"].nunique()
    points = points[points.groupby("model")["origin"].transform("nunique") == origins]  # like with like
    rows = [
        {"model": name, **measure(own), "seconds": own["seconds"].mean()}
        for name, own in points.groupby("model", sort=False)
    ]
    errors = pd.DataFrame(sorted(rows, key=lambda row: (row["rmse"], row["model"] not in BASELINES)))
    return Backtest(points.drop(columns="seconds").reset_index(drop=True), errors, origins, origins_as_of)


def _origins(
    source: Source,
    models: Sequence[Model],
    horizon: int,
    history: int,
    step: int | None,
    since: Moment | None,
    until: Moment | None,
) -> range:
    start, end = times.period(since, until)
    length = source.position(end) if end else len(source.table)
    least, last = max(model.least for model in models), length - horizon
    first = max(least, min(history, length // 2, last))
    if start:
        first = int(source.table.index.searchsorted(start))
    elif (live := source.live_since) and source.position(live) < last:
        first = max(min(first, last), source.position(live) + 1)
    if first > last:
        raise ShortHistoryError(
            f"The series has {length:,} bins: too few to test {horizon} ahead after the first {first:,}.",
            "Use a shorter --horizon, a longer period or a longer series.",
        )
    if step is None:
        slow = any(model.name in PUBLISHED for model in models)
        step = math.ceil((last - first + 1) / (SLOW_ORIGINS if slow else ORIGINS))
        while math.gcd(step, 7 * times.BINS_A_DAY) > 1 and step > 4:  # meet every time of day and weekday
            step += 1
    if step < 1:
        raise PulseError(f"The step cannot be {step}.", "Give the number of bins between origins, 1 or more.")
    return range(first, last + 1, step)
