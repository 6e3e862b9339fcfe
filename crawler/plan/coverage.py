"""Each bin's status, worked out from the state of the searches and polls alone."""

import math
from collections.abc import Iterable, Iterator
from itertools import groupby, pairwise
from typing import NamedTuple, TypeVar

from crawler.plan import schedule
from crawler.plan.scope import CAPPED_PAGES, Scope
from crawler.plan.shortfall import FEWEST_IN_A_BIN, REACH, Tally
from crawler.plan.state import Post, Search, Topic
from crawler.protocol import HOUR
from weibo_pulse.core.times import BIN_SECONDS as BIN
from weibo_pulse.schema.reasons import Reason

Verdict = tuple[Reason | None, int | None]
"""The `reason` and `lacking` of a `Statement`."""
_Value = TypeVar("_Value")
_UNCOUNTED = {Reason.POLL_FAILED, Reason.MAYBE_DELETED, Reason.UNPOLLED, Reason.DELETED}
"""Such a bin may lack comments that no count has announced yet."""


class Statement(NamedTuple):
    start: int
    end: int
    reason: Reason | None
    """Why the bins are partial; None if they are complete."""
    lacking: int | None
    """The announced comments that each of the bins is estimated to lack."""


class Hole(NamedTuple):
    """A stretch of time whose comments may not all have been collected."""

    start: float
    end: float
    reason: Reason


def statements(scope: Scope) -> list[Statement]:
    """The status of the bins that the run bears on. Those that nothing has looked at get none."""
    topic = scope.topic
    start = scope.start - scope.start % HOUR
    end = min(scope.end + scope.tracking, scope.now + 1) if topic.queries else scope.end
    if scope.live and not topic.queries:
        start = min(start, scope.linked_from)
    span = range(start // BIN, math.ceil(end / BIN))
    searches = [
        search for query in topic.queries for search in topic.hours(query, start - scope.tracking, end)
    ]

    holes = [Hole(scope.now, end, Reason.OPEN)]
    holes += [hole for search in searches for hole in _search_holes(scope, search)]
    holes += [*_added_sources(scope, start), *_removed_sources(topic), *_changes_of_strict(scope, searches)]
    included = set(scope.posts())
    holes += [hole for post in topic.sourced() for hole in _post_holes(scope, post, post in included)]
    tally = Tally(span)
    tally.add(list(topic.posts.values()))

    looked = _touched(span, _looks(scope, searches))
    judged = zip(looked, verdicts(span, holes, tally), strict=True)
    bins = [judgement if was_looked_at else None for was_looked_at, judgement in judged]
    return [Statement(start, end, *judgement) for start, end, judgement in runs(span, bins)]


def verdicts(span: range, holes: list[Hole], tally: Tally) -> list[Verdict]:
    """Each bin's reason and shortfall. Where holes overlap, the reason that `Reason` lists first is named."""
    reasons: list[Reason | None] = [Reason.WITHHELD if much else None for much in tally.lacks_much()]
    for reason in reversed(Reason):
        if stretches := [(hole.start, hole.end) for hole in holes if hole.reason is reason]:
            reasons = [
                reason if hit else old for hit, old in zip(_touched(span, stretches), reasons, strict=True)
            ]
    return [verdict(reason, lacking) for reason, lacking in zip(reasons, tally.lacking.tolist(), strict=True)]


def verdict(reason: Reason | None, lacking: int) -> Verdict:
    if reason in _UNCOUNTED and not lacking:
        return reason, None
    return reason, lacking


def runs(span: range, bins: list[_Value | None]) -> Iterator[tuple[int, int, _Value]]:
    """The start, the end and the value of each run of bins that have the same, other than None."""
    first = span.start
    for value, run in groupby(bins):
        stop = first + len(list(run))
        if value is not None:
            yield first * BIN, stop * BIN, value
        first = stop


def failure_holes(post: Post, start: float, now: float, tracking: float) -> Iterator[Hole]:
    """A post that cannot be read from `start` on. It may never be, and must not spoil every later bin."""
    end = min(now, start + max(tracking, REACH))
    if post.gone and not post.deleted:
        yield Hole(start, end, Reason.MAYBE_DELETED)
    elif post.problem and not post.gone:
        yield Hole(start, end, Reason.POLL_FAILED)


def _touched(span: range, stretches: Iterable[tuple[float, float]]) -> list[bool]:
    """For each bin, whether one of the stretches `[start, end)` touches it."""
    bins, done = [False] * len(span), span.start
    for start, end in sorted(stretches):
        low, high = max(int(start // BIN), done), min(math.ceil(end / BIN), span.stop)
        if start < end and low < high:
            bins[low - span.start : high - span.start] = [True] * (high - low)
            done = high
    return bins


def _looks(scope: Scope, searches: list[Search]) -> list[tuple[float, float]]:
    """The stretches that a search has looked at; for a topic of linked posts alone, that a poll has."""
    topic = scope.topic
    if topic.queries:
        return [
            (search.start, min(search.end, search.looked_at + 1)) for search in searches if search.looked_at
        ]
    stretches: list[tuple[float, float]] = []
    for post in map(topic.post, topic.linked):
        if post.polled_at:
            seen_until = post.polled_at if scope.owed(post) else scope.now
            stretches.append((post.created_at, seen_until + 1))
    return stretches


def _search_holes(scope: Scope, search: Search) -> Iterator[Hole]:
    """A post that was not found can have comments in any bin of its tracking period."""
    end = search.end + scope.tracking
    if search.capped or (search.began_at and search.pages >= CAPPED_PAGES):
        yield Hole(search.start, end, Reason.CAPPED)
    elif search.searched_at < min(search.end, scope.now):
        reason = Reason.SEARCH_FAILED if search.problem else Reason.UNSEARCHED
        yield Hole(max(search.start, search.searched_at), end, reason)


def _added_sources(scope: Scope, start: int) -> Iterator[Hole]:
    """The hours outside the run's range that were searched for some of the sources, and not for all."""
    topic = scope.topic
    looked_at = {search.start for search in topic.searches.values() if search.looked_at}
    for hour in looked_at.difference(range(start, scope.end, HOUR)):
        searches = (topic.searches.get((query, hour)) for query in topic.queries)
        if not all(search and search.looked_at for search in searches):
            yield Hole(hour, hour + HOUR + scope.tracking, Reason.SOURCES_CHANGED)


def _removed_sources(topic: Topic) -> Iterator[Hole]:
    """The bins in which a keyword, an account or a linked post was last followed."""
    last_seen = [
        post.polled_at
        for post in topic.posts.values()
        if post.polled_at and not post.queries and post.post_id not in topic.linked
    ]
    for search in topic.searches.values():
        if search.looked_at and search.query not in topic.queries:
            following = topic.searches.get((search.query, search.end))
            if not (following and following.looked_at):
                last_seen.append(min(search.looked_at, search.end))
    return (Hole(time, time + BIN, Reason.SOURCES_CHANGED) for time in last_seen)


def _changes_of_strict(scope: Scope, searches: list[Search]) -> Iterator[Hole]:
    """The setting decides which posts a keyword brings. `searches` are in order of keyword and hour."""
    for earlier, later in pairwise(search for search in searches if search.strict is not None):
        if earlier.query == later.query and earlier.strict != later.strict:
            yield Hole(later.start, later.end + scope.tracking, Reason.SOURCES_CHANGED)


def _post_holes(scope: Scope, post: Post, included: bool) -> Iterator[Hole]:
    for thread in post.threads.values():
        yield from (Hole(start, start + BIN, Reason.REFUSED) for start in thread.refused)
    tracking = scope.tracking_of(post)
    start: float = max(post.created_at, post.read_until)
    if post.read_until < post.polled_at and not post.unfinished:
        yield Hole(start, post.polled_at + 1, Reason.DELETED if post.gone else Reason.PUT_OFF)
    if post.deleted:
        if post.unfinished:
            yield Hole(start, min(post.polled_at + 1, start + max(scope.tracking, REACH)), Reason.DELETED)
        if post.rate >= FEWEST_IN_A_BIN:  # comments were coming in when it went
            yield Hole(post.counted_at, post.counted_at + BIN, Reason.DELETED)
        return
    if not scope.owed(post):
        return
    if post.read_until and not post.unfinished and not schedule.unseen(post):
        # The bins before its poll was due lack nothing that the schedule would have fetched.
        overdue_since = min(schedule.due_at(post, tracking), post.failed_at if post.gone else scope.now)
        start = max(start, overdue_since - BIN)
    if post.gone or post.problem:
        yield from failure_holes(post, start, scope.now, tracking)
    elif included:
        yield Hole(start, scope.now, Reason.UNPOLLED)
    else:
        reason = Reason.NOT_TOP if scope.includes(post) else Reason.UNPOLLED
        yield Hole(start, min(scope.now, post.created_at + tracking), reason)
