"""A small Weibo of model-written texts, and ways to crawl it and to look at what arrived."""

from collections import Counter
from datetime import timedelta

import pyarrow as pa
from scrapy.core.downloader.handlers.base import BaseDownloadHandler
from scrapy.http import Response

from crawler.failures import NetworkError
from crawler.job import Job
from crawler.replay import Site
from crawler.replay.faults import NO_RESPONSE
from crawler.replay.simulation import SimulatedClock
from crawler.replay.stream import Stream
from crawler.spiders import WeiboSpider
from crawler.transport import project_settings, run_here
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


class SimulatedHandler(BaseDownloadHandler):
    """Takes the place of HTTP, on the clock of the spider's `Site`."""

    async def download_request(self, request):
        site = self.crawler.spider.connection.pace.clock.site
        response = site.respond(request.url, dict(request.headers.to_tuple_list()), site.now)
        if response.status == NO_RESPONSE:
            raise NetworkError("no response")
        return Response(request.url, status=response.status, headers=response.headers, body=response.body)


def run_job(job, site=None, **scrapy_settings):
    """The real spider, middlewares and pipeline in this process: over HTTP, or on a site's simulated clock."""
    if site:
        scrapy_settings["DOWNLOAD_HANDLERS"] = dict.fromkeys(["http", "https"], SimulatedHandler)
    clock = site and SimulatedClock(site)
    return run_here(WeiboSpider, project_settings(**scrapy_settings), job=job, clock=clock)


def crawl(source, config=None, span=None, top_posts=None, minute=None, topics=("rain",)):
    """A crawl of a `Site` or a `ReplayServer`, whose clock is first set to `minute`."""
    since, until = map(at, span) if span else (None, None)
    if isinstance(source, Site):
        source.now = source.now if minute is None else int(at(minute).timestamp())
        site, url = source, "http://localhost"
    else:
        source.clock = source.clock if minute is None else at(minute)
        site, url = None, source.url
    source.log.clear()
    return run_job(
        Job("data", list(topics), config or settings(), since, until, top_posts, url), site
    ).outcome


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
