"""Rolling-origin tests of forecasters beside the baselines."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.core.times import Duration, Moment
from weibo_pulse.forecasting.histories import Histories
from weibo_pulse.forecasting.history import LEVEL, Forecaster, History, ShortHistoryError
from weibo_pulse.forecasting.keywords import Keywords
from weibo_pulse.forecasting.models import BASELINES, PUBLISHED, Model, load_model, predict
from weibo_pulse.forecasting.options import (
    HISTORY,
    HORIZON,
    check_lengths,
    level_as_share,
    refuse_unused_keywords,
)
from weibo_pulse.forecasting.ranking import rank
from weibo_pulse.forecasting.results import Backtest, errors_by_model
from weibo_pulse.forecasting.sources import Source, Subject, open_source
from weibo_pulse.forecasting.sources.base import UNGROUPED
from weibo_pulse.schema import FORECASTS
from weibo_pulse.selection import GROUP, Mentions, Selection
from weibo_pulse.store import Store

ORIGINS = 40
SLOW_ORIGINS = 8
"""How many origins are tried by default, and how many when a published model is among those tested."""
_AS_OF = "#as_of"


class _Trial(NamedTuple):
    """One group at one origin: what the models are given, and what came."""

    group: int
    origin: int
    history: History
    actual: np.ndarray


def backtest(
    topic_or_frame: Subject = None,
    data: str | Path | None = None,
    *,
    model: str | Forecaster | Sequence[str | Forecaster] = "auto",
    target: str | None = None,
    horizon: int | None = None,
    history: int = HISTORY,
    level: float = LEVEL,
    step: int | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    freq: Duration | None = None,
    region: str | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    once_per_campaign: bool = False,
    by: str | None = None,
    top: int | None = None,
    keywords: Keywords = None,
) -> Backtest:
    """Forecast from many past origins, and score the observed bins. Other arguments are as in `forecast`.

    Args:
        model: one or several. The baselines are always added.
        horizon: by default 20 bins, or a fifth of a short series.
        step: the bins between origins. By default they are spread over the period.
        since, until: the period that is forecast. By default the part that was crawled live, else all
            that follows the first full history (or the first half of a shorter series).
        top: keep only so many groups, the largest in the history of the first origin.
    """
    level, models = level_as_share(level), _load_models(model)
    refuse_unused_keywords(keywords, models)
    selection = Selection.of(where, mentions, region, once_per_campaign)
    source = open_source(
        topic_or_frame, data, target, freq=freq, selection=selection, by=by, top=top, keywords=keywords
    )
    horizon = min(HORIZON, max(1, len(source.bins) // 5)) if horizon is None else horizon
    check_lengths(horizon, history)
    origins = _origins(source, models, horizon, history, step, since, until)

    span = range(max(0, origins[0] - history), origins[-1] + horizon)
    if top:
        groups = source.groups(source.span_before(origins[0], history), as_known=True)
    else:
        groups = source.groups(span, as_known=False)
    with_keywords = any(one.reads_keywords for one in models)
    histories = Histories(source, groups, span, history, level, with_keywords)
    return _result(_forecast_from_each(origins, histories, models, horizon), histories)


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
    [table] = source.read(range(len(source.bins)), UNGROUPED)
    actual = table[source.target].tz_convert("UTC").reindex(points["bin_start"])
    if actual.isna().all():
        raise PulseError(
            f"Topic {source.name!r} has no stored forecast of {source.target} for a bin observed since.",
            "Set `forecast = true` for the topic in weibo-pulse.toml, and let a few runs pass.",
        )
    points, origins = points.assign(actual=actual.to_numpy()), points["origin"].nunique()
    return Backtest(points, errors_by_model(points.assign(seconds=np.nan)), origins, origins, rank(points))


def _load_models(model: str | Forecaster | Sequence[str | Forecaster]) -> list[Model]:
    names = [model] if isinstance(model, str) or callable(model) else model or ["auto"]
    models: dict[str, Model] = {}
    for one in map(load_model, names):
        if models.setdefault(one.name, one) != one:
            raise PulseError(f"Two models are named {one.name}.", "Give each function its own `__name__`.")
    return list(models.values())


def _forecast_from_each(
    origins: range, histories: Histories, models: list[Model], horizon: int
) -> pd.DataFrame:
    """Every forecast, with what came. Where a history is too short for one of the models, all are left out."""
    baselines = [load_model(name) for name in BASELINES if name not in {model.name for model in models}]
    rounds = []
    refusal = ShortHistoryError(
        "No bin after any origin was observed.", "Choose another period, selection or --target."
    )
    with progress("Backtest", len(origins)) as advance:
        for origin in origins:
            for trial in _trials(histories, origin, horizon):
                try:
                    rounds.append(_forecast_with_each(models, baselines, trial, histories))
                except ShortHistoryError as error:
                    refusal = error
            advance(1)
    if not rounds:
        raise refusal
    return pd.concat(rounds, ignore_index=True)


def _trials(histories: Histories, origin: int, horizon: int) -> list[_Trial]:
    """One for each group that has an observed bin within the horizon."""
    later = histories.today(range(origin, origin + horizon))
    outcomes = np.array([table[histories.source.target] for table in later])
    observed_groups = np.flatnonzero(~np.isnan(outcomes).all(axis=1)).tolist()
    if origin == 0 or not observed_groups:
        return []
    pasts = histories.before(origin, as_known=True)
    return [_Trial(group, origin, pasts[group], outcomes[group]) for group in observed_groups]


def _forecast_with_each(
    models: list[Model], baselines: list[Model], trial: _Trial, histories: Histories
) -> pd.DataFrame:
    """A baseline for which the history is too short is left out."""

    def timed(model: Model) -> pd.DataFrame:
        started = time.perf_counter()
        prediction = predict(model, trial.history, len(trial.actual))
        seconds = time.perf_counter() - started
        return histories.rows(trial.group, model.name, trial.origin, prediction).assign(seconds=seconds)

    made = [timed(model) for model in models]
    for baseline in baselines:
        with suppress(ShortHistoryError):
            made.append(timed(baseline))
    return pd.concat(made).assign(actual=np.tile(trial.actual, len(made)), **{_AS_OF: trial.history.as_of})


def _result(points: pd.DataFrame, histories: Histories) -> Backtest:
    # A baseline that some origin's history was too short for is left out, so that like is compared with like.
    origins_of_model = points.groupby([GROUP, "model"])["origin"].transform("nunique")
    origins_of_group = points.groupby(GROUP)["origin"].transform("nunique")
    points = points[origins_of_model == origins_of_group].reset_index(drop=True)

    groups = dict(list(points.groupby(GROUP)))
    histories.warn_of_left_out([group for group in range(len(histories.groups)) if group not in groups])
    errors = pd.concat(
        [errors_by_model(own).assign(**{GROUP: group}) for group, own in groups.items()], ignore_index=True
    )
    rankings = {
        histories.group_name(group): rank(own) for group, own in groups.items() if histories.source.by
    }
    return Backtest(
        points=histories.labelled(points.drop(columns=["seconds", _AS_OF])),
        errors=histories.labelled(errors),
        origins=points["origin"].nunique(),
        origins_as_of=points.loc[points[_AS_OF], "origin"].nunique(),
        ranking=rank(points),
        level=histories.level,
        by=histories.group_column,
        group_rankings=rankings,
    )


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
    length = source.position(end) if end else len(source.bins)
    least, last = max(model.least for model in models), length - horizon
    first = max(least, min(history, length // 2, last))
    if start:
        first = int(source.bins.searchsorted(start))
    elif source.live_since and source.position(source.live_since) < last:
        first = max(min(first, last), source.position(source.live_since) + 1)
    if first > last:
        raise ShortHistoryError(
            f"The series has {length:,} bins: too few to test {horizon} ahead after the first {first:,}.",
            "Use a shorter --horizon, a longer period or a longer series.",
        )
    if step is None:
        step = _default_step(last - first + 1, models)
    if step < 1:
        raise PulseError(f"The step cannot be {step}.", "Give the number of bins between origins, 1 or more.")
    return range(first, last + 1, step)


def _default_step(possible_origins: int, models: Sequence[Model]) -> int:
    is_slow = any(model.name in PUBLISHED for model in models)
    step = math.ceil(possible_origins / (SLOW_ORIGINS if is_slow else ORIGINS))
    # A step without a factor in common with the week meets every time of day and every weekday.
    while step > 4 and math.gcd(step, 7 * times.BINS_A_DAY) > 1:
        step += 1
    return step
