"""The verdicts on a store of format 1, given again from the counts that it holds.

That format believed whatever Weibo served. It did not store the settings, so what a search left
undone is taken from its own verdicts, and no bin that it called partial becomes complete.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from crawler import journal
from crawler.plan.coverage import Hole, failure_holes, runs, verdict, verdicts
from crawler.plan.shortfall import MANY, NEIGHBOURS, REACH, Tally
from crawler.plan.state import ACCOUNT
from crawler.protocol import HOUR
from weibo_pulse.core.arrays import SECOND, micros, taken
from weibo_pulse.core.times import BIN_SECONDS as BIN
from weibo_pulse.core.times import day_start
from weibo_pulse.schema import COVERAGE, CRAWL, POSTS, SEARCHES, THREADS, Table
from weibo_pulse.schema.reasons import Reason, kind_of
from weibo_pulse.store import Store, pending, saved_progress

Looks = dict[int, dict[str, int]]
"""For each hour, when each keyword or account last looked at it."""


class _Bin(NamedTuple):
    """What a coverage row says of each of its bins."""

    status: str
    reason: str | None
    lacking: float | None
    live: bool


def rejudged(store: Store, topic: str) -> pa.Table:
    """Coverage rows for the bins whose verdict or `lacking` would now be different. It only reads.

    The crawl's batches in the inbox count as stored, so these rows have to be recorded after theirs:
    deliver them as a batch of their own, or merge the inbox first.
    """
    span, stored = _stored_verdicts(store, topic)
    if not span:
        return COVERAGE.schema.empty_table()
    tally, holes = Tally(span), list[Hole]()
    oldest_posts: dict[str, list[int]] = defaultdict(list)
    for rows, threads in _by_day(store, topic, POSTS, THREADS):
        posts = sorted(journal.posts_from(rows, threads).values(), key=lambda post: post.created_at)
        tally.add(posts)
        for post in posts:
            holes += failure_holes(post, max(post.created_at, post.read_until), math.inf, REACH)
            for query in post.queries.split("\n"):
                if query.startswith(ACCOUNT) and len(oldest_posts[query]) <= NEIGHBOURS:
                    oldest_posts[query].append(post.created_at)
    looks: Looks = defaultdict(dict)
    for (rows,) in _by_day(store, topic, SEARCHES):
        for search in journal.searches_from(rows):
            if search.looked_at:
                looks[search.start][search.query] = search.looked_at
    holes += [*_cut_timelines(oldest_posts, looks), *_removed_sources(looks)]
    renamed = set(_bins_after_added_sources(looks, span, stored))

    changes: list[_Bin | None] = []
    for number, old, (reason, _) in zip(span, stored, verdicts(span, holes, tally), strict=True):
        new = old and _judge(old, reason, int(tally.lacking[number - span.start]), number in renamed)
        changes.append(new if new != old else None)
    changed = [
        {"start": journal.utc(start), "end": journal.utc(end), **new._asdict()}
        for start, end, new in runs(span, changes)
    ]
    return COVERAGE.conform(changed, topic=topic, source=CRAWL)


def _judge(old: _Bin, reason: Reason | None, lacking: int, sources_changed: bool) -> _Bin:
    if old.status == "complete" and reason:
        old = old._replace(status="partial", reason=reason.value)
    elif sources_changed:
        old = old._replace(reason=Reason.SOURCES_CHANGED.value)
    return old._replace(lacking=verdict(kind_of(old.reason), lacking)[1])


def _stored_verdicts(store: Store, topic: str) -> tuple[range, list[_Bin | None]]:
    """The bins that the crawl has spoken of, and its last word on each."""
    waiting = [rows for batch in pending(store, topic) for rows in batch.read(COVERAGE)]
    log = pa.concat_tables([store.read_file(COVERAGE, topic), *waiting]).filter(pc.field("source") == CRAWL)
    if not len(log):
        return range(0), []
    starts, stops = (micros(log[edge]) // (BIN * SECOND) for edge in ("start", "end"))
    span = range(starts.min(), stops.max())
    last = np.full(len(span), -1)
    for row, (start, stop) in enumerate(zip(starts - span.start, stops - span.start, strict=True)):
        last[start:stop] = row
    said = taken(log.select(_Bin._fields), last).to_pylist()
    return span, [_Bin(**row) if row["status"] else None for row in said]


def _by_day(store: Store, topic: str, *tables: Table) -> Iterator[list[pa.Table]]:
    """The rows of each table, a day at a time, for the days on which the first has any."""
    waiting = {part.day for batch in pending(store, topic) for _, part in batch.files(tables[0]) if part.day}
    for start in map(day_start, sorted(waiting.union(store.days(tables[0], topic)))):
        yield [saved_progress(store, table, topic, start, start + timedelta(days=1)) for table in tables]


def _cut_timelines(oldest_posts: dict[str, list[int]], looks: Looks) -> Iterator[Hole]:
    """An empty page was taken for a timeline's end. That shows as a long silence before a steady run of posts."""
    for query, times in oldest_posts.items():
        first_hour = min((hour for hour, queries in looks.items() if query in queries), default=times[0])
        expected = (times[0] - first_hour) * NEIGHBOURS / max(times[-1] - times[0], 1)
        if len(times) > NEIGHBOURS and expected >= MANY:
            yield Hole(first_hour, times[0] + REACH, Reason.SEARCH_FAILED)


def _removed_sources(looks: Looks) -> Iterator[Hole]:
    for hour, queries in looks.items():
        if following := looks.get(hour + HOUR):
            for query in queries.keys() - following.keys():
                removed_at = min(queries[query], hour + HOUR)
                yield Hole(removed_at, removed_at + BIN, Reason.SOURCES_CHANGED)


def _bins_after_added_sources(looks: Looks, span: range, stored: list[_Bin | None]) -> Iterator[int]:
    """Those of a new source's first tracking period, which were called unsearched."""
    for hour, queries in looks.items():
        before = looks.get(hour - HOUR)
        if before and queries.keys() - before.keys() and hour // BIN in span:
            for number in range(hour // BIN, span.stop):
                old = stored[number - span.start]
                if not old or old.reason != Reason.UNSEARCHED:
                    break
                yield number
