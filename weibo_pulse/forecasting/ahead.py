"""`forecast`, and keeping a topic's forecasts."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.times import Duration, Moment
from weibo_pulse.forecasting.history import Forecaster, Prediction, ShortHistoryError
from weibo_pulse.forecasting.keywords import Keywords
from weibo_pulse.forecasting.models import load_model, predict
from weibo_pulse.forecasting.sources import Source, Subject, check_lengths, open_source
from weibo_pulse.schema import FORECASTS
from weibo_pulse.store import Store, Transaction, locked

HISTORY = 1_200
HORIZON = 20
STORED_TARGETS = ("score_mean", "n")


def forecast(
    topic_or_frame: Subject = None,
    data: str | Path | None = None,
    *,
    model: str | Forecaster = "auto",
    target: str | None = None,
    horizon: int = HORIZON,
    history: int = HISTORY,
    until: Moment | None = None,
    freq: Duration | None = None,
    region: str | None = None,
    keywords: Keywords = None,
) -> pd.DataFrame:
    """The next bins with 90% intervals, in the columns of the `forecasts` table.

    Args:
        topic_or_frame: a topic (or None for the store's only one), a file, or a table of dated values.
        data: the store's folder; by default `WEIBO_PULSE_DATA`, else `./data`.
        model: `auto`, a published model, a baseline, or a function from `(History, horizon)` to `Prediction`.
        target: the column; by default `score_mean`, or else a table's first column of numbers.
        horizon, history: how many bins to forecast, and how many to learn from.
        until: forecast from this moment, and not from the last bin that has ended.
        freq, region: for a topic, as in `load_series`.
        keywords: for `ceemdan-xgb`, a dated table or words to count in the comments.

    `attrs["details"]` says what the model chose.
    """
    check_lengths(horizon, history)
    chosen = load_model(model)
    source = open_source(topic_or_frame, data, target, freq, region, keywords)
    origin = len(source.table) if until is None else source.position(times.moment(until))
    known = source.history(origin, history, past=origin < len(source.table), keywords=chosen.reads_keywords)
    prediction = predict(chosen, known, horizon)
    rows = as_rows(source, chosen.name, origin, prediction)
    rows.attrs["details"] = prediction.details
    return rows


def store_forecast(store: Store, topic: str, now: datetime | None = None) -> pd.DataFrame:
    """Keep `auto`'s next four hours of mood and heat, and return them. Too short a history gives none.

    The origin is the bin that is open `now`, even if the series ends earlier: a forecast dated back
    would have known of late comments. Another call at that origin replaces its rows.
    """
    now = now or times.now()
    since = now - (HISTORY + 1) * times.BIN
    made = [FORECASTS.schema.empty_table().to_pandas()]
    for target in STORED_TARGETS:
        with suppress(ShortHistoryError):
            source = open_source(topic, store.root, target, since=since)
            origin = max(0, (now - source.table.index[0]) // times.BIN)
            source = replace(source, table=source.table.reindex(source.starts(0, origin + 1)))
            known = source.history(origin, HISTORY, past=False, keywords=False)
            made.append(as_rows(source, "auto", origin, predict(load_model("auto"), known, HORIZON)))
    rows = pd.concat(made, ignore_index=True)
    if len(rows):
        with locked(store):
            transaction = Transaction(store, topic)
            transaction.upsert(FORECASTS, pa.Table.from_pandas(rows))
            transaction.commit()
    return rows


def as_rows(source: Source, model: str, origin: int, prediction: Prediction) -> pd.DataFrame:
    starts = source.starts(origin, len(prediction.forecast)).tz_convert("UTC").as_unit("us")
    labels = (source.name, source.target, model, starts[0], starts)
    return pd.DataFrame(dict(zip(FORECASTS.schema.names, (*labels, *prediction[:3]), strict=True)))
