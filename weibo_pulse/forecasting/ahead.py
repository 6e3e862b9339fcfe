"""`forecast`, and keeping a topic's forecasts."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.progress import progress
from weibo_pulse.core.times import Duration, Moment
from weibo_pulse.forecasting.histories import Histories
from weibo_pulse.forecasting.history import LEVEL, Forecaster, ShortHistoryError
from weibo_pulse.forecasting.keywords import Keywords
from weibo_pulse.forecasting.models import Model, load_model, predict
from weibo_pulse.forecasting.options import (
    HISTORY,
    HORIZON,
    check_lengths,
    level_as_share,
    refuse_unused_keywords,
)
from weibo_pulse.forecasting.sources import Subject, open_source
from weibo_pulse.forecasting.sources.base import UNGROUPED
from weibo_pulse.schema import FORECASTS
from weibo_pulse.selection import Mentions, Selection
from weibo_pulse.store import Store, Transaction, locked

STORED_TARGETS = ("score_mean", "n")


def forecast(
    topic_or_frame: Subject = None,
    data: str | Path | None = None,
    *,
    model: str | Forecaster = "auto",
    target: str | None = None,
    horizon: int = HORIZON,
    history: int = HISTORY,
    level: float = LEVEL,
    until: Moment | None = None,
    freq: Duration | None = None,
    region: str | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    once_per_campaign: bool = False,
    by: str | None = None,
    top: int | None = None,
    keywords: Keywords = None,
) -> pd.DataFrame:
    """The next bins with their intervals, in the columns of the `forecasts` table.

    Args:
        topic_or_frame: a topic (or None for the store's only one), a file, or a table of dated values.
        data: the store's folder; by default `WEIBO_PULSE_DATA`, else `./data`.
        model: `auto`, a published model, a baseline, or a function from `(History, horizon)` to `Prediction`.
        target: the column; by default `score_mean`, or else a table's first column of numbers.
        horizon, history: how many bins to forecast, and how many to learn from.
        level: the share of outcomes that the interval should hold, such as 0.8 or 80.
        until: forecast from this moment, and not from the last bin that has ended.
        freq, region, where, mentions, once_per_campaign: for a topic, as in `load_series`.
        by: forecast each value of this column, or each `hashtag` or `word`, and add a column of that name.
        top: keep only so many of those, the largest in the history.
        keywords: for `ceemdan-xgb`, a dated table or words to count in the comments.

    `attrs["details"]` says what the model chose, and `attrs["level"]` holds the level as a share.
    """
    check_lengths(horizon, history)
    level, chosen = level_as_share(level), load_model(model)
    refuse_unused_keywords(keywords, [chosen])
    selection = Selection.of(where, mentions, region, once_per_campaign)
    source = open_source(
        topic_or_frame, data, target, freq=freq, selection=selection, by=by, top=top, keywords=keywords
    )
    origin = len(source.bins) if until is None else source.position(times.moment(until))
    span, is_past = source.span_before(origin, history), origin < len(source.bins)
    histories = Histories(source, source.groups(span, is_past), span, history, level, chosen.reads_keywords)
    return _forecast_each_group(histories, chosen, horizon, as_known=is_past)


def store_forecast(store: Store, topic: str, now: datetime | None = None) -> pd.DataFrame:
    """Keep `auto`'s next four hours of mood and heat, and return them. Too short a history gives none.

    The origin is the bin that is open `now`, even if the series ends earlier: a forecast dated back
    would have known of late comments. Another call at that origin replaces its rows.
    """
    now = now or times.now()
    made = [FORECASTS.schema.empty_table().to_pandas()]
    for target in STORED_TARGETS:
        with suppress(ShortHistoryError):
            source = open_source(topic, store.root, target)
            origin = max(0, (now - source.bins[0]) // times.BIN)
            histories = Histories(source, UNGROUPED, source.span_before(origin, HISTORY), HISTORY, LEVEL)
            made.append(_forecast_each_group(histories, load_model("auto"), HORIZON, as_known=False))
    rows = pd.concat(made, ignore_index=True)
    if len(rows):
        with locked(store):
            transaction = Transaction(store, topic)
            transaction.upsert(FORECASTS, pa.Table.from_pandas(rows))
            transaction.commit()
    return rows


def _forecast_each_group(histories: Histories, model: Model, horizon: int, as_known: bool) -> pd.DataFrame:
    """Forecast from the end of the histories' span. A group with too short a history is left out."""
    origin = histories.span.stop
    made, details, refusals = [], [], {}
    with progress("Forecasting groups", len(histories.groups)) as advance:
        for group, history in enumerate(histories.before(origin, as_known)):
            try:
                prediction = predict(model, history, horizon)
            except ShortHistoryError as error:
                refusals[group] = error
            else:
                made.append(histories.rows(group, model.name, origin, prediction))
                if prediction.details:
                    prefix = f"{histories.group_name(group)}: " if histories.source.by else ""
                    details.append(prefix + prediction.details)
            if histories.source.by:
                advance(1)
    if not made:
        raise refusals[0]
    histories.warn_of_left_out(list(refusals))
    rows = histories.labelled(pd.concat(made, ignore_index=True))
    rows.attrs = {"details": "\n".join(details), "level": histories.level, "by": histories.group_column}
    return rows
