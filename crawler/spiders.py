"""The spiders. The planner chooses each request by what the ones before brought, so `start` awaits them in turn."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import aclosing
from typing import Any

from scrapy.exceptions import CloseSpider
from scrapy.settings import BaseSettings

from crawler import settings as project
from crawler.feeds import EachCommentOnce
from crawler.items import Item
from crawler.job import CrawlOutcome, Job, topics_to_crawl
from crawler.pace import Clock
from crawler.pipelines import StorePipeline
from crawler.session import Session
from crawler.transport import ABOVE_THE_COMMAND_LINE, TransportSpider
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import BUILT_IN_TOPIC, load_settings

ARGUMENTS = ("topic", "since", "until", "top_posts", "data")


class WeiboSpider(TransportSpider):
    """Yields a `CommentItem` for each comment that it sees, and a `PostItem` for each post.

    Arguments: `topic` (default: all), `since`, `until`, `top_posts` and `data`.
    """

    name = "weibo"
    topic: str | None = None
    since: str | None = None
    until: str | None = None
    top_posts: str | None = None
    data: str | None = None

    def __init__(self, job: Job | None = None, clock: Clock | None = None, **arguments: Any) -> None:
        """A `job` takes the place of the arguments."""
        super().__init__(**arguments)
        self._job, self._clock = job, clock or Clock()
        self._unknown = sorted(arguments.keys() - set(ARGUMENTS))
        self.session: Session | None = None
        self.outcome = CrawlOutcome()

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        super().update_settings(settings)
        pipelines = project.ITEM_PIPELINES | settings.getdict("ITEM_PIPELINES")
        settings.set("ITEM_PIPELINES", pipelines, ABOVE_THE_COMMAND_LINE)
        feeds = {
            uri: options if "item_classes" in options else {"item_filter": EachCommentOnce} | options
            for uri, options in settings.getdict("FEEDS").items()
        }
        settings.set("FEEDS", feeds, ABOVE_THE_COMMAND_LINE)

    async def start(self) -> AsyncIterator[Item]:
        try:
            self.session = session = Session(self._job or self._job_from_arguments())
        except PulseError as error:
            self.outcome.error = error
            raise CloseSpider("stopped", error=True) from None
        self.outcome = session.outcome
        with session.noting_errors():
            self.connection = await session.connect(self._clock)
            await self.read_robots()
            async with aclosing(session.items(self, self._save)) as items:
                async for item in items:
                    yield item
        if self.outcome.error:
            raise CloseSpider("stopped", error=True)
        await self._wait_for_pipelines()  # or Scrapy would notice the end only at its next heartbeat

    def closed(self, reason: str) -> None:
        if self.session:
            self.session.close()
        if self.outcome.error:
            self.crawler.stats.set_value("finish_reason_error", True)
        if not self._job:
            self.logger.info("%d requests; new comments: %s", self.outcome.requests, self.outcome.comments)
            if self.outcome.error:
                self.logger.error("%s", self.outcome.error)

    async def _save(self) -> None:
        assert self.session
        await self._wait_for_pipelines()
        if pipeline := self.crawler.get_item_pipeline(StorePipeline):
            pipeline.save(self.session)

    async def _wait_for_pipelines(self) -> None:
        slot = self.crawler.engine.scraper.slot
        while slot is not None and not slot.is_idle():
            await asyncio.sleep(0.001)

    def _job_from_arguments(self) -> Job:
        if self._unknown:
            raise PulseError(
                f"The spider has no argument {self._unknown[0]!r}.",
                f"It takes {', '.join(ARGUMENTS)}. Keywords belong in weibo-pulse.toml.",
            )
        settings = load_settings()
        if self.top_posts is not None and not self.top_posts.isdecimal():
            raise PulseError(f"top_posts={self.top_posts} is not a number.", "Write it as -a top_posts=10.")
        topics = topics_to_crawl(settings, self.topic)
        top_posts = int(self.top_posts) if self.top_posts else None
        return Job(self.data, topics, settings, self.since, self.until, top_posts)


class CovidSpider(WeiboSpider):
    name = "weibo_covid"
    topic = BUILT_IN_TOPIC
