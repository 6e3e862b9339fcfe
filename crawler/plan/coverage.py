"""Each bin's status, worked out from the state of the searches and polls alone."""

import math
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from crawler.plan import schedule
from crawler.plan.scope import CAPPED_PAGES, Scope
from crawler.plan.state import Post, Search
from crawler.protocol import HOUR
from weibo_pulse.core.times import BIN_SECONDS as BIN

OPEN = "the bin is still open"
UNSEARCHED = "the bin or the tracking period before it has not been searched in full"
CAPPED = "an hour had more posts than Weibo's search lists"
UNPOLLED = "polls that were due have not finished: the budget ran out, or the crawl stopped"
NOT_TOP = "only each day's most discussed posts were read"
PUT_OFF = "a long thread announces more than was found, and has yet to be gone through for replies"
DELETED = "a post was deleted before its comments had been read"
REFUSED = "a comment was too long or unreadable"


class Statement(NamedTuple):
    start: int
    end: int
    reason: str | None
    """Why the bins are partial; None if they are complete."""


class Hole(NamedTuple):
    start: float
    end: float
    reason: str


def statements(scope: Scope) -> list[Statement]:
    """The status of the bins that the run bears on. Those that nothing has looked at get none."""
    topic = scope.topic
    start, end = scope.start - scope.start % HOUR, min(scope.end + scope.tracking, scope.now + 1)
    if not topic.queries:
        start, end = min(start, scope.linked_from) if scope.live else start, scope.end
    span = range(start // BIN, math.ceil(end / BIN))
    searches = [s for query in topic.queries for s in topic.hours(query, start - scope.tracking, end)]
    posts = topic.sourced()

    looks = [Hole(s.start, min(s.end, s.looked_at + 1), "") for s in searches if s.looked_at]
    if not topic.queries:
        looks = [
            Hole(post.created_at, (post.polled_at if scope.owed(post) else scope.now) + 1, "")
            for post in map(topic.post, topic.linked)
            if post.polled_at
        ]
    left_out = set(posts) - set(scope.posts())
    holes = [hole for search in searches for hole in _search_holes(scope, search)]
    holes += [hole for post in posts for hole in _post_holes(scope, post, post in left_out)]
    holes = [*sorted(holes, key=_precedence), Hole(scope.now, end, OPEN)]

    result, at = [], span.start
    for (looked, reason), run in groupby(zip(_paint(span, looks), _paint(span, holes), strict=True)):
        length = len(list(run))
        if looked is not None:
            result.append(Statement(at * BIN, (at + length) * BIN, reason))
        at += length
    return result


def _paint(span: range, holes: list[Hole]) -> list[str | None]:
    """For each bin, the reason of the last hole that touches it. A reason paints no bin twice."""
    bins: list[str | None] = [None] * len(span)
    for reason, alike in groupby(holes, lambda hole: hole.reason):
        painted = span.start
        for start, end, _ in sorted(alike):
            low, high = max(int(start // BIN), painted), min(math.ceil(end / BIN), span.stop)
            if low < high:
                bins[low - span.start : high - span.start] = [reason] * (high - low)
                painted = high
    return bins


def _search_holes(scope: Scope, search: Search) -> Iterator[Hole]:
    """A post that was not found can have comments in any bin of its tracking period."""
    end = search.end + scope.tracking
    if search.capped or (search.began_at and search.pages >= CAPPED_PAGES):
        yield Hole(search.start, end, CAPPED)
    elif search.searched_at < min(search.end, scope.now):
        reason = f"a search failed: {search.problem}" if search.problem else UNSEARCHED
        yield Hole(max(search.start, search.searched_at), end, reason)


def _post_holes(scope: Scope, post: Post, left_out: bool) -> Iterator[Hole]:
    for thread in post.threads.values():
        yield from (Hole(start, start + BIN, REFUSED) for start in thread.refused)
    start: float = max(post.created_at, post.read_until)
    if post.gone and post.unfinished:
        yield Hole(start, min(post.counted_at + 1, start + scope.tracking), DELETED)
    elif post.read_until < post.polled_at and not post.unfinished:
        yield Hole(start, post.polled_at + 1, DELETED if post.gone else PUT_OFF)
    if not scope.owed(post):
        return
    if post.read_until and not (post.unfinished or schedule.unseen(post)):
        start = max(start, min(schedule.due_at(post, scope.tracking_of(post)), scope.now) - BIN)
    end: float = scope.now
    if left_out or post.problem:  # it may never be read, and must not spoil every later bin
        end = min(end, (post.created_at if left_out else start) + scope.tracking_of(post))
    if start < end:
        unpolled = NOT_TOP if left_out and scope.includes(post) else UNPOLLED
        yield Hole(start, end, f"a poll failed: {post.problem}" if post.problem else unpolled)


def _precedence(hole: Hole) -> tuple[int, str]:
    """Where holes overlap the last is named: a failure before a cap, and that before work yet to be done."""
    order = [REFUSED, DELETED, PUT_OFF, UNSEARCHED, UNPOLLED, NOT_TOP, CAPPED]
    return order.index(hole.reason) if hole.reason in order else len(order), hole.reason
