"""A small Weibo of model-written texts, and ways to crawl it and to look at what arrived."""

import asyncio
from collections import Counter
from datetime import timedelta

import httpx
import pyarrow as pa

from crawler.check import HttpTransport
from crawler.job import Job
from crawler.replay import Site
from crawler.replay.simulation import SimulatedTransport, exhaust
from crawler.replay.stream import Stream
from crawler.session import Session
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import BIN, moment
from weibo_pulse.schema import COMMENTS, COVERAGE
from weibo_pulse.store import Store, pending, saved_progress

START = moment("2024-05-01")
TRACKING_HOURS = 2
LEAD_IN = -60 * TRACKING_HOURS


def at(minutes):
    return START + timedelta(minutes=minutes)


def settings(topic=None, **crawl):
    topics = {"rain": topic or {"keywords": ["下雨"]}}
    return Settings.model_validate({"crawl": {"tracking_hours": TRACKING_HOURS} | crawl, "topics": topics})


class World:
    """Times are minutes from START."""

    def __init__(self):
        self.posts, self.comments = [], []

    def post(self, minute, comments=(), text="今天下雨", **more):
        post = len(self.posts) + 1
        row = {"author_id": None, "pinned": False} | more
        self.posts.append({"post_id": post, "created_at": at(minute), "text": text, **row})
        for when in comments:
            self.comment(post, when)
        return post

    def comment(self, post, minute, parent=None, text=None):
        number = len(self.comments) + 1
        self.comments.append(
            {
                "comment_id": number,
                "post_id": post,
                "parent_id": parent,
                "created_at": at(minute),
                "author_id": 7_700_000 + number % 50,
                "text": text or f"雨很大{number}",
                "region": "湖北" if number % 3 else None,
                "likes": number % 7,
            }
        )
        return number

    def tables(self):
        return pa.Table.from_pylist(self.comments), pa.Table.from_pylist(self.posts)

    def site(self, minute):
        return Site(Stream(*self.tables()), int(at(minute).timestamp()))

    def texts(self, until=10**6):
        return sorted(row["text"] for row in self.comments if row["created_at"] <= at(until))


def spread(count, start, end):
    return [start + (end - start) * step / count for step in range(count)]


def crawl(source, config=None, span=None, top_posts=None, minute=None, topics=("rain",)):
    """A crawl in this process: of a `Site` on its simulated clock, or of a `ReplayServer` over HTTP."""
    config = config or settings()
    since, until = map(at, span) if span else (None, None)
    with httpx.Client(timeout=config.crawl.timeout, trust_env=False, verify=False) as http:
        if isinstance(source, Site):
            source.now = source.now if minute is None else int(at(minute).timestamp())
            wire, url = SimulatedTransport(source), "http://localhost"
        else:
            source.clock = source.clock if minute is None else at(minute)
            wire, url = HttpTransport(http), source.url
        session = Session(Job("data", list(topics), config, since, until, top_posts, url), wire)
        source.log.clear()
        asyncio.run(exhaust(session.run()))
    return session.outcome


def delivered(table, topic="rain"):
    return [
        row
        for batch in pending(Store("data"), topic)
        for part in batch.read(table)
        for row in part.to_pylist()
    ]


def comments(topic="rain"):
    return list({row["comment_id"]: row for row in delivered(COMMENTS, topic)}.values())


def texts(topic="rain"):
    return sorted(row["text"] for row in comments(topic))


def progress(table, topic="rain"):
    return saved_progress(Store("data"), table, topic).to_pylist()


def verdicts(start, end, topic="rain"):
    """What was last said of the bins of `[start, end)`: `complete`, the reason for `partial`, or `missing`."""
    said = {}
    for row in delivered(COVERAGE, topic):
        for step in range((row["end"] - row["start"]) // BIN):
            said[row["start"] + step * BIN] = row["reason"] or row["status"]
    return {said.get(at(minute), "missing") for minute in range(start, end, 12)}


def kinds(source):
    return Counter(request.kind for request in source.log)
