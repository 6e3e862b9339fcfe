"""How each topic stands: what it holds, what it lacks, and whether it is still growing."""

import json
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import TypedDict

import pyarrow.compute as pc

from weibo_pulse.core import times
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import BIN, show
from weibo_pulse.schema import COMMENTS, COVERAGE, POSTS, SERIES, TURNING_POINTS
from weibo_pulse.series.coverage import Gap, gaps
from weibo_pulse.store import Store, pending

STALE_AFTER = 3 * BIN
THREAD_DAYS = 30
"""Collected and announced comments are compared over the posts of this many days."""
RECENT = 5
NEVER_STORED = "The topic is in the settings, but no crawl of it has reached this store."


class TurningPoint(TypedDict):
    """A row of the table `turning_points`, as far as `status` shows it."""

    kind: str
    bin_start: datetime
    before: float
    after: float


@dataclass(frozen=True)
class TopicStatus:
    topic: str
    origin: str | None = None
    scorer_version: str | None = None
    comments: int = 0
    start: datetime | None = None
    end: datetime | None = None
    bins: dict[str, int] = field(default_factory=dict)
    """By status."""
    gaps: list[Gap] = field(default_factory=list)
    posts: int = 0
    collected: int = 0
    announced: int = 0
    curated_share: float | None = None
    """Of the stored comments, those from threads whose author, or Weibo, chose which comments show."""
    live: bool = False
    """Whether a run without dates has tried to follow the topic."""
    fresh_at: datetime | None = None
    """When such a run last finished its crawl and was built."""
    stale: bool = False
    last_crawl_at: datetime | None = None
    last_error: str | None = None
    inbox_batches: int = 0
    inbox_comments: int = 0
    turning_points: list[TurningPoint] = field(default_factory=list)
    """The latest, oldest first."""

    def lines(self, recent: int = RECENT) -> list[str]:
        """The status in words, with the last `recent` gaps and turning points. Times are Beijing time."""
        lines = []
        if self.start and self.end:
            counts = ", ".join(f"{count:,} {status}" for status, count in self.bins.items())
            lines += [f"Span: {show(self.start)} to {show(self.end)}, Beijing time", f"Bins: {counts}"]
        if self.announced:
            lines.append(
                f"Collected: {self.collected:,} of {self.announced:,} announced comments "
                f"({self.collected / self.announced:.1%}) under {self.posts:,} recent posts"
            )
        if self.curated_share:
            lines.append(
                f"Curated: {self.curated_share:.1%} of the comments were chosen by a post's author or Weibo"
            )
        if self.live or self.stale:
            fresh = f"up to date at {show(self.fresh_at)}" if self.fresh_at else "never up to date"
            lines.append(f"Freshness: {fresh}" + (" (STALE)" if self.stale else ""))
        if self.last_crawl_at:
            source = " of a replay" if self.origin == "replay" else ""
            ending = f"stopped. {self.last_error}" if self.last_error else "finished"
            lines.append(f"Last crawl{source}: {show(self.last_crawl_at)}, {ending}")
        elif self.last_error:
            lines.append(self.last_error)
        if self.inbox_batches:
            lines.append(f"Inbox: {self.inbox_comments:,} comments wait for `weibo-pulse build`")
        if self.gaps:
            lines.append(f"Gaps: {len(self.gaps):,}" + (", the last:" if len(self.gaps) > recent else ""))
            lines += [f"  {_gap(gap)}" for gap in self.gaps[-recent:]]
        if self.turning_points:
            lines.append("Recent turning points, as first detected:")
            lines += [f"  {_turn(point)}" for point in self.turning_points[-recent:]]
        return lines


def topic_status(store: Store, topic: str, stale_after: timedelta = STALE_AFTER) -> TopicStatus:
    """It opens no file of comments, so it takes no longer on a large store."""
    record = store.record(topic)
    series = store.read_file(SERIES, topic, columns=["bin_start", "status", "n_curated"])
    span = pc.min_max(series["bin_start"]).as_py()
    tally = series["status"].value_counts().to_pylist()
    posts, collected, announced = _recent_threads(store, topic)
    batches = pending(store, topic)
    log = store.read_file(COVERAGE, topic, columns=["known_at", "live"])
    built_at = pc.max(log["known_at"].filter(log["live"])).as_py()
    fresh_at = min(built_at, record.last_finished_at) if built_at and record.last_finished_at else None
    live = record.followed or built_at is not None
    if fresh_at:
        stale = times.now() - fresh_at > stale_after
    else:
        has_only_failed = bool(record.last_error) and not record.last_finished_at and not record.built.days
        stale = live or has_only_failed
    comments = sum(record.built.days.values())
    turns = store.read_file(TURNING_POINTS, topic).drop_columns("topic")
    return TopicStatus(
        topic=topic,
        origin=record.origin,
        scorer_version=record.built.scorer_version,
        comments=comments,
        start=span["min"],
        end=span["max"] and span["max"] + BIN,
        bins=dict(sorted((row["values"], row["counts"]) for row in tally)),
        gaps=gaps(store, topic),
        posts=posts,
        collected=collected,
        announced=announced,
        curated_share=pc.sum(series["n_curated"], min_count=0).as_py() / comments if comments else None,
        live=live,
        fresh_at=fresh_at,
        stale=stale,
        last_crawl_at=record.last_crawl_at,
        last_error=record.last_error,
        inbox_batches=len(batches),
        inbox_comments=sum(part.rows for batch in batches for _, part in batch.files(COMMENTS)),
        turning_points=turns.slice(max(len(turns) - RECENT, 0)).to_pylist(),
    )


def _recent_threads(store: Store, topic: str) -> tuple[int, int, int]:
    """The number of recent posts, the comments collected under them, and the comments announced.

    Weibo's count falls when it deletes or withholds comments. So each post counts with its highest, and at least
    with what was collected, or one post's surplus would hide what another lacks.
    """
    posts = collected = announced = 0
    for day in store.days(POSTS, topic)[-THREAD_DAYS:]:
        for post in store.read_file(POSTS, topic, day, ["collected", "announced", "counts"]).to_pylist():
            held = post["collected"] or 0
            counts = [count for _, count in json.loads(post["counts"] or "[]")]
            posts += 1
            collected += held
            announced += max(held, post["announced"] or 0, *counts)
    return posts, collected, announced


def statuses(
    store: Store, topic: str | None, settings: Settings, stale_after: timedelta
) -> list[TopicStatus]:
    """The topic named, or else all: those of the store, and those that the settings file wants crawled."""
    stored = store.catalog().topics
    wanted = [name for name in settings.topics if settings.topic(name).crawled and topic in (None, name)]
    absent = [TopicStatus(name, last_error=NEVER_STORED, stale=True) for name in wanted if name not in stored]
    if absent and (topic or not stored):
        return absent
    return [*(topic_status(store, name, stale_after) for name in store.topics(topic)), *absent]


def _gap(gap: Gap) -> str:
    return f"{show(gap.start)} to {show(gap.end)} {gap.status}" + (f": {gap.reason}" if gap.reason else "")


def _turn(point: TurningPoint) -> str:
    before, after = point["before"], point["after"]
    if point["kind"] == "mood":
        return f"{show(point['bin_start'])} mood from {before:+.2f} to {after:+.2f}"
    return f"{show(point['bin_start'])} heat from {before:.0f} to {after:.0f} a bin"
