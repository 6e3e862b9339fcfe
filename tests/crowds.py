"""Stores of made-up comments whose scores are given, for the tests of the analysis and the report."""

from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pyarrow as pa

from weibo_pulse.analysis import update_turning_points
from weibo_pulse.core import arrays
from weibo_pulse.core.classes import POLAR_EMOTIONS
from weibo_pulse.core.times import BIN
from weibo_pulse.schema import COMMENTS, COVERAGE, POSTS, SERIES
from weibo_pulse.selection import StoredComments
from weibo_pulse.series.update import updated_series
from weibo_pulse.store import Store, Transaction, locked
from weibo_pulse.store.catalog import Built

START = datetime(2024, 3, 4, tzinfo=UTC)
DAY = 120


def at(number):
    return START + int(number) * BIN


def crowd(counts, mood=0.0, seed=0, spread=0.5, **columns):
    """Comments in five threads. `counts` and `mood` are by bin; `bin` stays as a column to select by.

    Scores scatter, but each bin's mean is exact, so that no test meets a false alarm by chance.
    """
    random = np.random.default_rng(seed)
    bins = np.repeat(np.arange(len(counts)), counts)
    noise = pd.Series(random.normal(0, spread, len(bins)))
    rows = {
        "bin": bins,
        "created_at": pd.Timestamp(START) + pd.to_timedelta(bins * 12, "min"),
        "post_id": random.integers(5, size=len(bins)).astype(str),
        "score": np.broadcast_to(mood, len(counts))[bins] + noise - noise.groupby(bins).transform("mean"),
    }
    usual = {"source": "crawl", "kind": "comment", "text": "今天天气", "scorer_version": "v1"}
    return pd.DataFrame(rows | usual | columns)


def feeling(rows, emotion):
    """The comments with probabilities of the emotions, of which this one has 0.6 and each other 0.05."""
    return rows.assign(
        emotion=emotion, **{f"p_{name}": 0.05 + 0.55 * (name == emotion) for name in POLAR_EMOTIONS}
    )


def keep(rows, cover=None, topic="t", data="data", since=None, posts=None):
    """Store the comments as a build would. `posts` has the texts of posts by their id.

    `cover` holds (first bin, end bin, status[, reason[, lacking]]); by default all is complete.
    """
    rows = rows.sort_values("bin", kind="stable")
    rows = rows.assign(
        comment_id=rows.index.astype(str), label=np.sign(rows["score"]), rule_score=rows["score"] / 2
    )
    comments = COMMENTS.conform(pa.Table.from_pandas(rows), topic=topic)
    cover = [(0, rows["bin"].max() + 1, "complete")] if cover is None else cover
    stated = [
        {
            "start": at(start),
            "end": at(end),
            **dict(zip(("status", "reason", "lacking"), verdict, strict=False)),
        }
        for start, end, *verdict in cover
    ]
    coverage = COVERAGE.conform(stated, topic=topic, source="crawl", known_at=START, live=False)
    store, days = Store(data), dict(arrays.by_day(comments, "created_at"))
    store.admit(topic)
    with locked(store):
        transaction = Transaction(store, topic)
        staged = {day: transaction.put(COMMENTS, part, day) for day, part in days.items()}
        built = Built(scorer_version="v1", days={day: len(part) for day, part in days.items()})
        stored = StoredComments(store, topic, built, staged)
        transaction.put(COVERAGE, coverage)
        if posts:
            written = [
                {"post_id": post_id, "created_at": START, "text": text} for post_id, text in posts.items()
            ]
            transaction.upsert(POSTS, written)
        transaction.put(SERIES, updated_series(stored, days, SERIES.schema.empty_table(), coverage))
        transaction.changes.built = built
        transaction.commit()
    update_turning_points(store, topic, since)
    return store


def step(length, where, before, after):
    return np.where(np.arange(length) < where, before, after)
