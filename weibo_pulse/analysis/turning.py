"""The table of turning points: keeping it up to date, and reading it."""

from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from weibo_pulse.analysis.crowd import Crowd
from weibo_pulse.analysis.heat import heat_surges
from weibo_pulse.analysis.mood import mood_shifts
from weibo_pulse.analysis.window import COMMENT_COLUMNS, SERIES_COLUMNS, Point, Windows, keyword_changes
from weibo_pulse.core import times
from weibo_pulse.core.arrays import with_column
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import Moment
from weibo_pulse.schema import COMMENTS, SERIES, TURNING_POINTS
from weibo_pulse.selection import Mentions, Selection, StoredComments
from weibo_pulse.store import Store, Transaction, locked
from weibo_pulse.store.catalog import FORMAT_VERSION
from weibo_pulse.store.folder import between

_DETECTORS = {"mood": mood_shifts, "heat": heat_surges}
_TIMES = ("baseline_start", "bin_start", "detected_at")


def load_turning_points(
    topic: str | None = None,
    data: str | Path | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    once_per_campaign: bool = False,
) -> pd.DataFrame:
    """A topic's moves of mood and surges of heat that began in `[since, until)`, in order of detection.

    With `where`, `mentions` or `once_per_campaign`, as in `load_series`, they are found in that selection.
    """
    comments, period = StoredComments.of(Store(data), topic), times.period(since, until)
    if selection := Selection.of(where, mentions, None, once_per_campaign):
        rows = _as_table(points_of(Crowd(comments, selection, *period)), comments.topic)
    else:
        rows = comments.store.read_file(TURNING_POINTS, comments.topic)
    return between(rows, "bin_start", *period).to_pandas()


def points_of(crowd: Crowd) -> list[Point]:
    """The stored turning points, unless they must be found afresh: for a selection, or in an older store."""
    store, days = crowd.comments.store, crowd.comments.built.days
    if not crowd.selection and store.catalog().format_version == FORMAT_VERSION:
        return _as_points(store.read_file(TURNING_POINTS, crowd.comments.topic))
    return detect(crowd.windows, sorted(days)) if days else []


def examine(store: Store, topic: str) -> None:
    """Find the turning points that a change of the series has made due."""
    if since := store.record(topic).built.unexamined_from:
        update_turning_points(store, topic, since)
        with store.editing() as catalog:
            catalog.topics[topic].built.unexamined_from = None


def update_turning_points(store: Store, topic: str, since: datetime | None = None) -> None:
    """Find the turning points again from the UTC day of `since` on. Earlier ones cannot have changed."""
    with locked(store):
        built = store.record(topic).built
        first = since.astimezone(UTC).date() if since else date.min
        old = store.read_file(TURNING_POINTS, topic) if since else TURNING_POINTS.schema.empty_table()
        kept = between(old, "detected_at", None, times.day_start(first) + times.BIN)
        series = store.read_file(SERIES, topic, columns=SERIES_COLUMNS)
        found: list[Point] = []
        if len(series):
            windows = Windows(
                series,
                lambda day: store.read_file(COMMENTS, topic, day, COMMENT_COLUMNS),
                built.imports,
                keyword_changes(store, topic),
            )
            found = detect(windows, sorted(day for day in built.days if day >= first), _as_points(kept))
        new = pa.concat_tables([kept, _as_table(found, topic)])
        if not since or not new.equals(old):
            transaction = Transaction(store, topic)
            transaction.put(TURNING_POINTS, new)
            transaction.commit()


def detect(windows: Windows, days: Iterable[date], earlier: Sequence[Point] = ()) -> list[Point]:
    """The turning points of these UTC days, which follow the `earlier` ones, in order of detection."""
    known = {kind: [point for point in earlier if point.kind == kind] for kind in _DETECTORS}
    found = []
    for day in days:
        window = windows.ending_with(day)
        for kind, detector in _DETECTORS.items():
            points = detector(window, known[kind])
            known[kind] += points
            found += points
    return sorted(found, key=lambda point: point.detected_at)


def _as_table(points: list[Point], topic: str) -> pa.Table:
    columns = {name: [getattr(point, name) for point in points] for name in Point._fields}
    stamps = {name: FINEST.starts(np.array(columns[name], np.int64)) for name in _TIMES}
    return TURNING_POINTS.conform(pa.table(columns | stamps), topic=topic)


def _as_points(rows: pa.Table) -> list[Point]:
    for name in _TIMES:
        rows = with_column(rows, name, pa.array(FINEST.bins(rows[name])))
    return [Point(**row) for row in rows.select(Point._fields).to_pylist()]
