"""A topic's crawl state and comments, to and from the store."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from crawler.plan import shortfall
from crawler.plan.coverage import Statement, statements
from crawler.plan.scope import Backfill, Cycle, Scope
from crawler.plan.state import ACCOUNT, Count, Post, Search, Thread, Topic, Walk
from crawler.protocol import DAY, HOUR
from weibo_pulse.core.arrays import SECOND
from weibo_pulse.core.ids import id_seconds
from weibo_pulse.core.settings import Settings
from weibo_pulse.schema import COMMENTS, COVERAGE, FOLLOWING, POSTS, SEARCHES, THREADS, TIME, Table
from weibo_pulse.store import NewBatch, Store, saved_progress

LOOKBACK = 30 * DAY
"""How much older than a run's range a post can be, and still count towards the status of its bins."""
_ROWS_AT_ONCE = 10_000
_TABLES: dict[type, Table] = {Post: POSTS, Thread: THREADS, Search: SEARCHES}
_JSON_COLUMNS = ("walks", "refused", "counts")


def load(
    store: Store, name: str, settings: Settings, now: int, span: tuple[int, int] | None, top_posts: int | None
) -> Scope:
    """A topic's part in a backfill of `span`, or else in a cycle."""
    topic = Topic(name, settings.topic(name))
    if span:
        _load(store, topic, span[0], min(span[1], now), settings)
        return Backfill(topic, settings.crawl, now, *span, top_posts)
    for row in _records(saved_progress(store, FOLLOWING, name)):
        topic.began_at, topic.horizon = row["began_at"], row["horizon"]
    _load(store, topic, Cycle.first_hour(topic.horizon, settings.crawl, now), now, settings)
    return Cycle(topic, settings.crawl, now)


def save(store: Store, scope: Scope, comments: Sequence[Mapping[str, object]]) -> None:
    """Deliver comments in one batch with the progress and the coverage that they stand for."""
    topic = scope.topic
    for item in topic.changed:
        if isinstance(item, Post):
            item.active_until = shortfall.active_until(item)
    with NewBatch(store, topic.name) as batch:
        batch.add(COMMENTS, comments)
        for kind, table in _TABLES.items():
            batch.add(table, _table(table, [item for item in topic.changed if type(item) is kind]))
        if isinstance(scope, Cycle):
            topic.horizon = scope.horizon()
            batch.add(FOLLOWING, _table(FOLLOWING, [topic]))
        batch.add(COVERAGE, [coverage_row(statement, scope.live) for statement in statements(scope)])
    topic.changed.clear()


def coverage_row(statement: Statement, live: bool) -> dict[str, object]:
    return {
        "start": utc(statement.start),
        "end": utc(statement.end),
        "status": "partial" if statement.reason else "complete",
        "reason": statement.reason and statement.reason.value,
        "live": live,
        "lacking": statement.lacking,
    }


def utc(seconds: int) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def searches_from(rows: pa.Table) -> list[Search]:
    return [Search(**row) for row in _records(rows)]


def posts_from(posts: pa.Table, threads: pa.Table) -> dict[str, Post]:
    """The posts of these rows by id, each with its threads."""
    found = {row["post_id"]: Post(**row) for row in _records(posts)}
    for row in _records(threads.filter(pc.is_in(threads["post_id"], posts["post_id"]))):
        thread = found[row["post_id"]].threads[row["thread_id"]] = Thread(**row)
        thread.walks = [Walk(*values) for values in row["walks"]]
    for post in found.values():
        post.counts = [Count(*values) for values in post.counts]
        if own := post.threads.get(post.post_id):
            own.replies = sum(thread.announced for thread in post.threads.values() if thread.of_replies)
        if post.counted_at and not post.counts:
            _migrate(post)
    return found


def _migrate(post: Post) -> None:
    """A store of format 1 kept a post's last count alone, and believed what Weibo said of it."""
    post.counts = [Count(post.counted_at, post.announced or 0)]
    if post.gone:
        post.failures = 0
    elif not post.announced and post.rate > 0:  # only a count above zero gives a rate
        post.problem, post.unfinished, post.again = "a post with comments showed none", True, True
        post.announced, post.read_until = max(post.collected, 1), post.last_comment_at()
    elif shortfall.surprising(post):
        post.recheck_at = post.counted_at


def _load(store: Store, topic: Topic, start: int, end: int, settings: Settings) -> None:
    """Read the range and a tracking period on either side, the linked posts, and older ones that bear on it."""
    margin = (settings.crawl.tracking_hours + 1) * HOUR
    first, last = start - margin, end + margin
    searches = _saved(store, topic, SEARCHES, first - LOOKBACK, last)
    _load_searches(topic, searches, first)
    _reopen_timelines_of_format_1(topic, searches, start, end)

    in_range = pc.field("created_at") >= utc(first)
    active = pc.coalesce(pc.field("active_until"), pc.field("counted_at")) >= utc(start - HOUR)
    unread = pc.field("problem").is_valid() | pc.field("gone") | pc.field("unfinished")
    posts = _saved(store, topic, POSTS, first - LOOKBACK, last).filter(in_range | active | unread)
    oldest = pc.min(posts["created_at"]).as_py()
    threads = _saved(store, topic, THREADS, int(oldest.timestamp()) if oldest else first, last)
    topic.posts = posts_from(posts, threads)

    for time in map(id_seconds, topic.linked - topic.posts.keys()):
        posts, threads = (_saved(store, topic, table, time, time + 1) for table in (POSTS, THREADS))
        topic.posts |= posts_from(posts, threads)


def _saved(store: Store, topic: Topic, table: Table, since: int, until: int) -> pa.Table:
    return saved_progress(store, table, topic.name, utc(since), utc(until))


def _load_searches(topic: Topic, searches: pa.Table, first: int) -> None:
    """Those from `first` on, and a few older ones with hits, which can show that search still works."""
    in_range = pc.field("start") >= utc(first)
    older_hits = searches.filter(~in_range & (pc.field("hits") > 0)).sort_by([("start", "descending")])[:3]
    for search in searches_from(pa.concat_tables([searches.filter(in_range), older_hits])):
        topic.searches[search.query, search.start] = search


def _reopen_timelines_of_format_1(topic: Topic, searches: pa.Table, start: int, end: int) -> None:
    """That format may have taken an empty page for a timeline's end."""
    of_format_1 = searches.filter(pc.field("rechecks").is_null() & pc.starts_with(pc.field("query"), ACCOUNT))
    for old in searches_from(of_format_1):
        if start <= old.start < end:
            topic.searches[old.query, old.start] = Search(old.query, old.start, looked_at=old.looked_at)


def _records(rows: pa.Table) -> Iterator[dict[str, Any]]:
    """Rows as the arguments of their class. A null, as of a column that an old file lacks, is left out."""
    columns = {
        name: pc.divide(column.cast(pa.int64()).fill_null(0), SECOND) if column.type == TIME else column
        for name, column in zip(rows.column_names, rows.columns, strict=True)
        if name != "topic"
    }
    for batch in pa.table(columns).to_batches(_ROWS_AT_ONCE):
        for row in batch.to_pylist():
            yield {
                name: json.loads(value) if name in _JSON_COLUMNS else value
                for name, value in row.items()
                if value is not None
            }


def _table(table: Table, items: Sequence[object]) -> pa.Table:
    columns = {}
    for name, kind, *_ in table.columns[1:]:
        values = [getattr(item, name) for item in items]
        if kind == TIME:
            values = [value * SECOND or None for value in values]
        elif name in _JSON_COLUMNS:
            values = [json.dumps(value, default=astuple, separators=(",", ":")) for value in values]
        columns[name] = pa.array(values, kind)
    return pa.table(columns)
