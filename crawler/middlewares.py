"""Conduct towards Weibo, as downloader middlewares. `crawler.settings` gives their order.

A request for one of Weibo's pages has its kind in `meta["kind"]`. One for robots.txt has none.
"""

from typing import NamedTuple, Self
from urllib.parse import urlsplit

import scrapy
from scrapy.crawler import Crawler
from scrapy.downloadermiddlewares.robotstxt import RobotsTxtMiddleware
from scrapy.exceptions import DecompressionError, IgnoreRequest
from scrapy.http import Response
from scrapy.robotstxt import ProtegoRobotParser, RobotParser

from crawler import failures, protocol
from crawler.connection import Connection
from crawler.failures import (
    ROBOTS_CHOICE,
    NetworkError,
    RequestFailed,
    RobotsUnreadable,
    TransientError,
    Unreachable,
)
from crawler.pace import backoff_after
from crawler.parsers import parse
from crawler.settings import ROBOTSTXT_USER_AGENT
from weibo_pulse.core.errors import PulseError

ROBOTS_SECONDS = protocol.DAY
"""How long the rules of a robots.txt hold, by RFC 9309. A backfill can take weeks."""

before_parsing = object()
"""A signal with the `response` for one of Weibo's pages. Scrapy's is not sent for one that is refused."""


def connection_of(crawler: Crawler) -> Connection:
    return crawler.spider.connection  # type: ignore[union-attr]


def plain(response: Response) -> protocol.Response:
    """A response as the parsers take it."""
    headers = {
        name.decode("latin-1").lower(): values[-1].decode("latin-1")
        for name, values in response.headers.items()
    }
    return protocol.Response(response.status, response.body, headers)


class _Rules(NamedTuple):
    parser: RobotParser
    expiry: float


class RobotsMiddleware(RobotsTxtMiddleware):
    """Scrapy's own, made to stop the crawl where it would skip a request, or allow all after an error."""

    def __init__(self, crawler: Crawler) -> None:
        super().__init__(crawler)
        self._rules: dict[str, _Rules] = {}

    async def process_request(self, request: scrapy.Request) -> None:  # type: ignore[override]
        if not connection_of(self.crawler).settings.obey_robots:
            return
        try:
            await super().process_request(request)
        except IgnoreRequest:
            address = request.url.partition("?")[0]
            raise PulseError(
                f"{_host(address)}/robots.txt forbids crawling {address}.", ROBOTS_CHOICE
            ) from None

    async def robot_parser(self, request: scrapy.Request) -> RobotParser:
        return await self.rules_for(request.url)

    async def rules_for(self, url: str) -> RobotParser:
        connection, host = connection_of(self.crawler), _host(url)
        pace = connection.pace
        if host not in self._rules or self._rules[host].expiry < pace.clock.monotonic():
            parser = ProtegoRobotParser.from_crawler(self.crawler, await self._download(host))
            self._rules[host] = _Rules(parser, pace.clock.monotonic() + ROBOTS_SECONDS)
            if connection.settings.obey_robots and (delay := parser.crawl_delay(ROBOTSTXT_USER_AGENT)):
                pace.delay, pace.search_delay = max(pace.delay, delay), max(pace.search_delay, delay)
        return self._rules[host].parser

    async def _download(self, host: str) -> bytes:
        """As RFC 9309 has it: follow five redirects; a missing file has no rules, and an error forbids all."""
        self.crawler.stats.inc_value("robotstxt/request_count")
        try:
            response = await scrapy.Request(f"{host}/robots.txt", meta={"dont_obey_robotstxt": True})
        except IgnoreRequest:  # more than five redirects count as a missing file
            return b""
        except NetworkError as error:
            if connection_of(self.crawler).account.base_url:
                next_step = "Start `weibo-pulse replay`, or unset WEIBO_BASE_URL."
            else:
                next_step = "Check the network and any proxy."
            raise Unreachable(f"{host} does not answer ({error}).", next_step) from None
        except (RequestFailed, DecompressionError) as error:
            raise RobotsUnreadable(host, error) from None
        if 300 <= response.status < 400:
            raise RobotsUnreadable(host, f"HTTP {response.status} without a web address to go to")
        return response.body if response.status < 300 else b""


class _Middleware:
    def __init__(self, crawler: Crawler) -> None:
        self.crawler = crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)


class LoginMiddleware(_Middleware):
    """Sends the cookie with requests for Weibo's pages, which follow no redirect, and with no other."""

    def process_request(self, request: scrapy.Request) -> None:
        if "kind" in request.meta and (cookie := connection_of(self.crawler).cookie):
            request.headers["Cookie"] = cookie


class RefusalMiddleware(_Middleware):
    """Raises the failure that a response stands for. Scrapy's `RetryMiddleware` retries the transient ones.

    Weibo refuses with HTTP 200 too, so only parsing tells. The parsed page is left in `meta["page"]`.
    """

    def process_response(self, request: scrapy.Request, response: Response) -> Response:
        try:
            if kind := request.meta.get("kind"):
                self.crawler.signals.send_catch_log(before_parsing, response=plain(response))
                request.meta["page"] = parse(kind, plain(response), connection_of(self.crawler).pace.now)
            else:
                failures.check_availability(plain(response))
        except (RequestFailed, PulseError) as error:
            self.crawler.stats.inc_value(f"weibo/refusals/{type(error).__name__}")
            if isinstance(error, TransientError):
                request.meta["backoff"] = backoff_after(error, request.meta.get("retry_times", 0))
            raise
        return response


class PaceMiddleware(_Middleware):
    """Waits before each request, and longer before a retry.

    Scrapy's `DOWNLOAD_DELAY` is per host and counts from the start of a request, so it cannot keep this pace.
    """

    async def process_request(self, request: scrapy.Request) -> None:
        kind = request.meta.get("kind")
        await connection_of(self.crawler).pace.wait(kind, request.meta.pop("backoff", 1))
        self.crawler.stats.inc_value(f"weibo/requests/{kind or 'robots'}")

    def process_response(self, request: scrapy.Request, response: Response) -> Response:
        connection_of(self.crawler).pace.restart_delay(plain(response).server_time)
        return response

    def process_exception(self, request: scrapy.Request, exception: Exception) -> None:
        if isinstance(exception, RequestFailed):
            connection_of(self.crawler).pace.restart_delay()
        if isinstance(exception, TransientError):
            request.meta["backoff"] = backoff_after(exception, request.meta.get("retry_times", 0))


def _host(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc}"
