"""The base of the spiders: it sends the planner's requests through Scrapy's downloader, one at a time."""

import asyncio
from contextlib import suppress
from typing import Any, TypeVar

import scrapy
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.exceptions import DecompressionError, IgnoreRequest
from scrapy.robotstxt import RobotParser
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings

from crawler import protocol
from crawler import settings as project
from crawler.connection import Connection
from crawler.failures import RobotsUnreadable, TooLarge, TransientError
from crawler.middlewares import RobotsMiddleware
from crawler.protocol import Page

ABOVE_THE_COMMAND_LINE = SETTINGS_PRIORITIES["cmdline"] + 1


class TransportSpider(scrapy.Spider):
    connection: Connection

    @classmethod
    def update_settings(cls, settings: BaseSettings) -> None:
        """No Scrapy setting lifts the pace or robots.txt."""
        super().update_settings(settings)
        settings.set("ROBOTSTXT_OBEY", True, ABOVE_THE_COMMAND_LINE)
        middlewares = settings.getdict("DOWNLOADER_MIDDLEWARES") | project.DOWNLOADER_MIDDLEWARES
        settings.set("DOWNLOADER_MIDDLEWARES", middlewares, ABOVE_THE_COMMAND_LINE)

    async def fetch(self, request: protocol.Request[Page], retry: bool = True) -> Page:
        meta = {"kind": request.kind, "dont_redirect": True, "dont_cache": True, "dont_retry": not retry}
        url = request.url(self.connection.account.base_url)
        try:
            response = await scrapy.Request(url, headers=request.headers(), meta=meta)
        except DecompressionError:
            raise TransientError("a response could not be decompressed") from None
        except IgnoreRequest:  # how Scrapy refuses what grows too large when it is decompressed
            raise TooLarge from None
        return response.meta["page"]

    async def robot_rules(self, url: str) -> RobotParser:
        robots = self.crawler.get_downloader_middleware(RobotsMiddleware)
        assert robots
        return await robots.rules_for(url)

    async def read_robots(self) -> None:
        """Read robots.txt before all else. A replay's is read in any case, for the time on its clock."""
        base_url = self.connection.account.base_url
        if self.connection.settings.obey_robots:
            for host in [base_url] if base_url else [protocol.SEARCH_HOST, protocol.AJAX_HOST]:
                await self.robot_rules(host)
        elif base_url:
            with suppress(RobotsUnreadable):
                await self.robot_rules(base_url)


SpiderType = TypeVar("SpiderType", bound=TransportSpider)


def project_settings(**changes: object) -> Settings:
    settings = Settings()
    settings.setmodule(project)
    settings.update(changes)
    return settings


def run_here(spider: type[SpiderType], settings: Settings, **arguments: Any) -> SpiderType:
    """Run a spider in this process, without Twisted's reactor, and return it when it has ended."""
    settings.set("TWISTED_REACTOR_ENABLED", False)

    async def run() -> Any:
        runner = AsyncCrawlerRunner(settings)
        crawler = runner.create_crawler(spider)
        await runner.crawl(crawler, **arguments)
        return crawler.spider

    return asyncio.run(run())
