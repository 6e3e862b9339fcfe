"""The table of turning points: keeping it up to date, and reading it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from functools import lru_cache
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from weibo_pulse.analysis.heat import heat_surges
from weibo_pulse.analysis.mood import mood_shifts
from weibo_pulse.analysis.window import COMMENT_COLUMNS, SERIES_COLUMNS, Bins, Point, Window
from weibo_pulse.core import times
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import Moment
from weibo_pulse.schema import COMMENTS, SERIES, TURNING_POINTS
from weibo_pulse.schema.reasons import Reason
from weibo_pulse.series.coverage import gaps
from weibo_pulse.store import Imported, Store, Transaction, locked
from weibo_pulse.store.folder import between

_DETECTORS = {"mood": mood_shifts, "heat": heat_surges}
_TIMES = ("baseline_start", "bin_start", "detected_at")


def examine(store: Store, topic: str) -> None:
    """Find the turning points that a change of the series has made due."""
    if since := store.record(topic).built.unexamined_from:
        update_turning_points(store, topic, since)
        with store.editing() as catalog:
            catalog.topics[topic].built.unexamined_from = None


def update_turning_points(store: Store, topic: str, since: datetime | None = None) -> None:
    """Find the turning points again from the UTC day of `since` on. Earlier ones cannot have changed."""
    with locked(store):
        first = since.astimezone(UTC).date() if since else date.min
        old = store.read_file(TURNING_POINTS, topic) if since else TURNING_POINTS.schema.empty_table()
        kept = between(old, "detected_at", None, times.day_start(first) + times.BIN)
        settled = dict(zip(kept["kind"].to_pylist(), FINEST.bins(kept["detected_at"]).tolist(), strict=True))
        found = detect(
            store.read_file(SERIES, topic, columns=SERIES_COLUMNS),
            [day for day in store.record(topic).built.days if day >= first],
            lambda day: store.read_file(COMMENTS, topic, day, COMMENT_COLUMNS),
            settled,
            store.record(topic).built.imports,
            _source_changes(store, topic),
        )
        new = pa.concat_tables([kept, TURNING_POINTS.conform(found, topic=topic)])
        if not since or not new.equals(old):
            transaction = Transaction(store, topic)
            transaction.put(TURNING_POINTS, new)
            transaction.commit()


def _source_changes(store: Store, topic: str) -> list[int]:
    """The edges of the bins in which a change of the crawl's keywords or accounts is still taking effect."""
    marked = [gap for gap in gaps(store, topic) if gap.reason == Reason.SOURCES_CHANGED]
    return [edge for gap in marked for edge in range(FINEST.bin(gap.start), FINEST.bin(gap.end) + 1)]


def detect(
    series: pa.Table,
    days: Iterable[date],
    read: Callable[[date], pa.Table],
    settled: Mapping[str, int],
    imports: Mapping[str, Imported] | None = None,
    breaks: Sequence[int] = (),
) -> pa.Table:
    """The turning points of these UTC days. `settled` has the bin at which each kind was last detected.

    Nothing is compared across the bins in `breaks`, which are in order.
    """
    if not len(series):
        return TURNING_POINTS.schema.empty_table()
    bins, read, points = Bins(series), lru_cache(2)(read), list[Point]()
    last = {kind: settled.get(kind, 0) for kind in _DETECTORS}
    for day in days:
        comments = pa.concat_tables([read(day - timedelta(days=1)), read(day)])
        window = Window.of(bins, FINEST.bin(times.day_start(day)), comments, imports or {}).split_at(breaks)
        for kind, detector in _DETECTORS.items():
            for point in detector(window, last[kind]):
                points.append(point)
                last[kind] = point.detected_at
    points.sort(key=lambda point: point.detected_at)
    columns = {name: [getattr(point, name) for point in points] for name in Point._fields}
    stamps = {name: FINEST.starts(np.array(columns[name], np.int64)) for name in _TIMES}
    return TURNING_POINTS.conform(pa.table(columns | stamps))


def load_turning_points(
    topic: str | None = None,
    data: str | Path | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
) -> pd.DataFrame:
    """A topic's shifts of mood and surges of heat that began in `[since, until)`, in order of detection."""
    store = Store(data)
    rows = store.read_file(TURNING_POINTS, store.topic(topic))
    return between(rows, "bin_start", *times.period(since, until)).to_pandas()
