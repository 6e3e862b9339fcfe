"""A topic's crawl state and comments, to and from the store."""

import json
from dataclasses import astuple
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawler.plan.coverage import statements
from crawler.plan.scope import Backfill, Cycle, Scope
from crawler.plan.state import Post, Search, Sighting, Thread, Topic, Walk
from crawler.protocol import HOUR
from weibo_pulse.core.ids import id_seconds
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.settings import Settings
from weibo_pulse.schema import COMMENTS, FOLLOWING, POSTS, SEARCHES, THREADS, TIME, Table
from weibo_pulse.store import NewBatch, Store, saved_progress

_SECOND = 10**6
_TABLES: dict[type, Table] = {Post: POSTS, Thread: THREADS, Search: SEARCHES}


def load(
    store: Store, name: str, settings: Settings, now: int, span: tuple[int, int] | None, top_posts: int | None
) -> Scope:
    """A topic's part in a backfill of `span`, or else in a cycle."""
    topic = Topic(name, settings.topic(name))
    if span:
        _load(store, topic, span[0], min(span[1], now), settings)
        backfill = Backfill(topic, settings.crawl, now, *span, top_posts)
        backfill.repeat_if_finished()
        return backfill
    for row in _rows(store, FOLLOWING, name):
        topic.began_at, topic.horizon = row["began_at"], row["horizon"]
    _load(store, topic, Cycle.first_hour(topic.horizon, settings.crawl, now), now, settings)
    return Cycle(topic, settings.crawl, now)


def comment_row(sighting: Sighting, hasher: Hasher) -> dict[str, Any]:
    post_id, parent_id, comment = sighting
    return {
        "comment_id": comment.id,
        "post_id": post_id,
        "parent_id": parent_id,
        "kind": "reply" if parent_id else "comment",
        "created_at": utc(comment.created_at),
        "text": comment.text,
        "author_key": hasher.author_key(comment.author_id),
        "region": comment.region,
        "region_source": comment.region_source,
        "likes": comment.likes,
    }


def save(store: Store, scope: Scope, comments: list[dict[str, Any]]) -> None:
    """Deliver comments in one batch with the progress and the coverage that they stand for."""
    topic = scope.topic
    with NewBatch(store, topic.name) as batch:
        batch.add(COMMENTS, comments)
        for kind, table in _TABLES.items():
            batch.add(table, _table(table, [item for item in topic.changed if type(item) is kind]))
        if isinstance(scope, Cycle):
            topic.horizon = scope.horizon()
            batch.add(FOLLOWING, _table(FOLLOWING, [topic]))
        for start, end, reason in statements(scope):
            batch.cover(utc(start), utc(end), "partial" if reason else "complete", reason, scope.live)
    topic.changed.clear()


def utc(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def _load(store: Store, topic: Topic, start: int, end: int, settings: Settings) -> None:
    """Read the range, the tracking period on either side of it, and the linked posts."""
    margin = (settings.crawl.tracking_hours + 1) * HOUR
    start, end = start - margin, end + margin
    for row in _rows(store, SEARCHES, topic.name, start, end):
        topic.searches[row["query"], row["start"]] = Search(**row)
    linked = {time for time in map(id_seconds, topic.linked) if not start <= time < end}
    for span in [(start, end), *((time, time + 1) for time in linked)]:
        for row in _rows(store, POSTS, topic.name, *span):
            topic.posts[row["post_id"]] = Post(**row)
        for row in _rows(store, THREADS, topic.name, *span):
            row["walks"] = [Walk(*values) for values in json.loads(row["walks"])]
            row["refused"] = json.loads(row["refused"])
            topic.post(row["post_id"]).threads[row["thread_id"]] = Thread(**row)
    for post in topic.posts.values():
        if own := post.threads.get(post.post_id):
            own.replies = sum(thread.announced for thread in post.threads.values() if thread is not own)


def _rows(store: Store, table: Table, topic: str, *span: int) -> list[dict[str, Any]]:
    rows = saved_progress(store, table, topic, *map(utc, span)).drop_columns("topic")
    columns = [
        pc.divide(column.cast(pa.int64()).fill_null(0), _SECOND) if column.type == TIME else column
        for column in rows.columns
    ]
    return pa.table(columns, rows.column_names).to_pylist()


def _table(table: Table, items: list[Any]) -> pa.Table:
    columns = {}
    for name, kind, *_ in table.columns[1:]:
        values = [getattr(item, name) for item in items]
        if kind == TIME:
            values = [value * _SECOND or None for value in values]
        elif name in ("walks", "refused"):
            values = [json.dumps(value, default=astuple) for value in values]
        columns[name] = pa.array(values, kind)
    return pa.table(columns)
