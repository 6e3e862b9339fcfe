"""What a run would cost, worked out from the store without a request."""

import math
import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from crawler import journal
from crawler.account import Account
from crawler.job import Job
from crawler.pace import DELAY, SEARCH_DELAY
from crawler.plan.discovery import POPULAR_PAGES
from crawler.plan.planner import SEARCH_SHARE
from crawler.plan.scope import CAPPED_PAGES, Scope
from crawler.plan.silence import MAX_DOUBTS
from crawler.plan.state import ACCOUNT, Post, Search
from crawler.protocol import DAY, HOUR, PAGE_SIZE
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import Moment
from weibo_pulse.store import Store

COMMENTS_A_PAGE = 18.5
# Assumed until some hours have been searched.
POLLS_AN_HOUR = 2.0
POLLS_A_LINK = 50


class Estimate(NamedTuple):
    search_requests: int
    comment_requests: int
    requests: int
    time: timedelta
    basis: str
    """What the figures rest on, as a sentence for the user."""


def estimate(
    data: str | Path | None,
    topics: Sequence[str],
    settings: Settings,
    since: Moment | None = None,
    until: Moment | None = None,
    top_posts: int | None = None,
) -> Estimate:
    """The work that is left. Hours not yet searched are taken to resemble those that were."""
    store, now = Store(data), int(time.time())
    span = Job(data, list(topics), settings, since, until, top_posts).span(now)
    scopes = [journal.load(store, topic, settings, now, span, top_posts) for topic in topics]
    searches, polls, sampled = work_left(scopes)
    basis = (
        f"Extrapolated from {sampled:,.0f} searches made so far."
        if sampled
        else f"A guess of one search page and {POLLS_AN_HOUR:g} comment pages per keyword and hour; a busy "
        "keyword takes hundreds. Run for a few minutes and ask again for a figure from your own topic."
    )
    search_delay, delay = Account().delays(settings.crawl)
    if not (search_delay and delay):
        search_delay, delay = search_delay or SEARCH_DELAY, delay or DELAY
        basis += " The time is that at Weibo's pace; a replay on loopback is much faster."
    if not span:
        budget = settings.crawl.budget_minutes * 60
        searches = min(searches, budget * SEARCH_SHARE // search_delay)
        polls = min(polls, (budget - searches * search_delay) // delay)
        basis += " A run without dates stops at its budget."
    search_requests, comment_requests = math.ceil(searches), math.ceil(polls)
    seconds = search_requests * search_delay + comment_requests * delay
    total = search_requests + comment_requests
    return Estimate(search_requests, comment_requests, total, timedelta(seconds=round(seconds)), basis)


def work_left(scopes: Iterable[Scope]) -> list[float]:
    """Search requests, comment requests, and the number of searches that they are extrapolated from."""
    return [math.fsum(figures) for figures in zip(*map(_work_left, scopes), strict=True)]


def _work_left(scope: Scope) -> tuple[float, float, float]:
    topic, top_posts = scope.topic, scope.top_posts
    hours = [search for query in topic.queries for search in scope.searches(query)]
    sample = [search for search in topic.searches.values() if search.looked_at]
    waiting = [search for search in hours if scope.pending(search)]
    keyword_sample = [search for search in sample if not search.query.startswith(ACCOUNT)]
    usual = fmean(map(_pages, keyword_sample)) if keyword_sample else 1 + 1 / MAX_DOUBTS

    def left(search: Search) -> float:
        if search.query.startswith(ACCOUNT):
            return 1 / PAGE_SIZE  # a post an hour
        return max(_pages(search) - search.next_page + 1, 1) if search.looked_at else usual

    searches = sum(map(left, waiting))
    if keyword_sample and not scope.live:  # each run of empty hours is searched once more
        empty = fmean(not search.pages for search in keyword_sample)
        searches += len(waiting) * empty * max(1 - empty, HOUR / DAY)
    found = [post for post in topic.sourced() if post.queries and not post.gone]
    pages_read = sum(search.next_page - 1 if search.began_at else search.pages or 1 for search in sample)
    per_page = sum(_polls(post.announced) for post in found) / pages_read if pages_read else POLLS_AN_HOUR
    unfound = per_page * sum(1 if search.query.startswith(ACCOUNT) else left(search) for search in waiting)
    if top_posts and found:
        largest = sorted((_polls(post.announced) for post in found), reverse=True)
        share = top_posts * len(sample) * HOUR / DAY / len(topic.queries)
        unfound *= sum(largest[: math.ceil(share)]) / max(sum(largest), 1)
    return searches, unfound + sum(map(_left_of, scope.chosen())), len(sample)


def _pages(search: Search) -> float:
    """A busy hour adds its popular posts, and an empty one its share of the tests of silence."""
    return (search.pages or 1 + 1 / MAX_DOUBTS) + POPULAR_PAGES * (search.pages >= CAPPED_PAGES)


def _polls(comments: int | None) -> int:
    return POLLS_A_LINK if comments is None else math.ceil(comments / COMMENTS_A_PAGE)


def _left_of(post: Post) -> int:
    if post.read_until and not post.unfinished:
        return 1
    return max(_polls(post.announced and post.announced - post.collected), 1)
