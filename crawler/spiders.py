"""The spiders. They lend Scrapy's downloader and feed exports to a `crawler.session.Session`."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from scrapy import Request, Spider
from scrapy.exceptions import CloseSpider, DownloadCancelledError

from crawler.account import Account
from crawler.job import CrawlOutcome, Job
from crawler.protocol import NO_RESPONSE, TOO_LARGE, Response
from crawler.session import Session
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import BUILT_IN_TOPIC, load_settings

ARGUMENTS = ("topic", "since", "until", "top_posts", "data")


class ScrapyTransport:
    sleep = staticmethod(asyncio.sleep)
    monotonic = staticmethod(time.monotonic)

    def __init__(self, timeout: float, direct: bool) -> None:
        self._meta = {"download_timeout": timeout} | ({"proxy": None} if direct else {})

    async def get(self, url: str, headers: dict[str, str]) -> Response:
        try:
            response = await Request(url, headers=headers, meta=self._meta)
        except DownloadCancelledError:
            return Response(TOO_LARGE)
        except Exception:  # the errors of DNS, TCP, TLS and decompression have no common base
            return Response(NO_RESPONSE)
        received = {
            name.decode("latin-1").lower(): v[-1].decode("latin-1") for name, v in response.headers.items()
        }
        return Response(response.status, response.body, received)


class WeiboSpider(Spider):
    """Arguments: `topic` (default: all), `since`, `until`, `top_posts` and `data`."""

    name = "weibo"
    topic: str | None = None
    since: str | None = None
    until: str | None = None
    top_posts: str | None = None
    data: str | None = None
    job: Job | None = None
    """In place of the arguments."""
    outcome = CrawlOutcome()
    _pages: Any = None

    def __init__(self, **arguments: Any) -> None:
        self._unknown = sorted(arguments.keys() - {*ARGUMENTS, "job"})
        super().__init__(**arguments)

    async def start(self) -> AsyncIterator[dict[str, Any]]:
        try:
            job = self.job or self._job_from_arguments()
            session = Session(
                job, ScrapyTransport(job.settings.crawl.timeout, Account(job.base_url).loopback)
            )
        except PulseError as error:
            self.outcome = CrawlOutcome(error=error)
        else:
            self.outcome, self._pages = session.outcome, session.run()
            exported: set[str] = set()
            async with aclosing(self._pages) as pages:
                async for rows in pages:
                    for row in rows if self.settings.getdict("FEEDS") else ():
                        if row["comment_id"] not in exported:
                            exported.add(row["comment_id"])
                            yield row | {"created_at": row["created_at"].isoformat()}
        if self.outcome.error:
            raise CloseSpider("stopped", error=True)

    async def closed(self, reason: str) -> None:
        if self._pages and not self._pages.ag_running:
            await self._pages.aclose()  # an interruption between two items leaves the session paused
        if self.outcome.error:
            self.crawler.stats.set_value("finish_reason_error", True)
        if not self.job:
            self.logger.info("%d requests; new comments: %s", self.outcome.requests, self.outcome.comments)
            if self.outcome.error:
                self.logger.error("%s", self.outcome.error)

    def _job_from_arguments(self) -> Job:
        if self._unknown:
            raise PulseError(
                f"The spider has no argument {self._unknown[0]!r}.",
                f"It takes {', '.join(ARGUMENTS)}. Keywords belong in weibo-pulse.toml.",
            )
        settings = load_settings()
        if self.top_posts is not None and not self.top_posts.isdecimal():
            raise PulseError(f"top_posts={self.top_posts} is not a number.", "Write it as -a top_posts=10.")
        topics = [self.topic] if self.topic else settings.crawled_topics()
        top_posts = int(self.top_posts) if self.top_posts else None
        return Job(self.data, topics, settings, self.since, self.until, top_posts)


class CovidSpider(WeiboSpider):
    name = "weibo_covid"
    topic = BUILT_IN_TOPIC
