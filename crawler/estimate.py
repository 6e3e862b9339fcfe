"""What a run would cost, worked out from the store without a request."""

import math
import time
from collections.abc import Iterable, Sequence
from datetime import timedelta
from heapq import nlargest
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
EMPTY_HOUR_PAGES = 1 + 1 / MAX_DOUBTS
"""Its own, and its share of the tests of silence."""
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


class Work(NamedTuple):
    searches: float
    polls: float
    """Both are numbers of requests."""
    sampled: float
    """The number of searches that they are extrapolated from."""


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


def work_left(scopes: Iterable[Scope]) -> Work:
    return Work(*map(math.fsum, zip(*map(_work_left, scopes), strict=True)))


def _work_left(scope: Scope) -> Work:
    sample = [search for search in scope.topic.searches.values() if search.looked_at]
    keyword_sample = [search for search in sample if not search.query.startswith(ACCOUNT)]
    waiting = [search for search in scope.all_searches() if scope.pending(search)]
    keyword_hours = [search for search in waiting if not search.query.startswith(ACCOUNT)]
    account_hours = len(waiting) - len(keyword_hours)

    search_pages = _pages_left(keyword_hours, keyword_sample)
    searches = search_pages + account_hours / PAGE_SIZE  # an account is taken to post once an hour
    if keyword_sample and not scope.live:  # each run of empty hours is searched once more
        empty = fmean(not search.pages for search in keyword_sample)
        searches += len(waiting) * empty * max(1 - empty, HOUR / DAY)

    polls_of_unfound_posts = (search_pages + account_hours) * _polls_a_search_page(scope, sample)
    polls_of_known_posts = sum(map(_polls_left, scope.chosen()))
    return Work(searches, polls_of_unfound_posts + polls_of_known_posts, len(sample))


def _pages_left(hours: list[Search], sample: list[Search]) -> float:
    usual = fmean(map(_pages, sample)) if sample else EMPTY_HOUR_PAGES
    return sum(max(_pages(hour) - hour.next_page + 1, 1) if hour.looked_at else usual for hour in hours)


def _pages(search: Search) -> float:
    if search.pages >= CAPPED_PAGES:
        return search.pages + POPULAR_PAGES
    return search.pages or EMPTY_HOUR_PAGES


def _polls_a_search_page(scope: Scope, sample: list[Search]) -> float:
    """The comment requests that the posts of one page of search results have needed so far."""
    topic = scope.topic
    polls = [_polls(post.announced) for post in topic.sourced() if post.queries and not post.gone]
    pages_read = sum(search.next_page - 1 if search.began_at else search.pages or 1 for search in sample)
    per_page = sum(polls) / pages_read if pages_read else POLLS_AN_HOUR
    if scope.top_posts and polls:
        top_posts = math.ceil(scope.top_posts * len(sample) * HOUR / DAY / len(topic.queries))
        per_page *= sum(nlargest(top_posts, polls)) / max(sum(polls), 1)
    return per_page


def _polls(comments: int | None) -> int:
    return POLLS_A_LINK if comments is None else math.ceil(comments / COMMENTS_A_PAGE)


def _polls_left(post: Post) -> int:
    if post.read_until and not post.unfinished:
        return 1
    unread = None if post.announced is None else post.announced - post.collected
    return max(_polls(unread), 1)
