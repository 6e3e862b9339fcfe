"""Conduct towards Weibo: one request at a time, at a set pace, within robots.txt and a budget."""

import logging
import math
import time
from collections import Counter
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any, Protocol

from protego import Protego

from crawler import failures
from crawler.failures import BlankPage, Declined, RequestFailed, TransientError
from crawler.parsers import parse
from crawler.protocol import AJAX_HOST, NO_RESPONSE, SEARCH_HOST, USER_AGENT, Request, Response
from weibo_pulse.core.errors import PulseError

log = logging.getLogger(__name__)

ROBOT_NAME = "weibo-pulse"
ROBOTS_SECONDS = 24 * 3600
"""How long the rules of a robots.txt hold, by RFC 9309. A backfill can take weeks."""
RETRIES = 2
ROBOTS_CHOICE = (
    "If you are entitled to collect this data, you can take that decision with "
    "`obey_robots = false` under `[crawl]` in weibo-pulse.toml."
)


class Transport(Protocol):
    """The network and the passing of time: Scrapy's, or a simulation's."""

    async def get(self, url: str, headers: dict[str, str]) -> Response: ...
    async def sleep(self, seconds: float) -> None: ...
    def monotonic(self) -> float: ...


class OutOfTime(Exception):
    """The next request would begin after the deadline."""


class Client:
    def __init__(
        self, wire: Transport, base_url: str | None, cookie: str | None, delays: tuple[float, float]
    ) -> None:
        self.wire, self.base_url, self._cookie = wire, base_url, cookie
        self.search_delay, self.delay = delays
        self.requests = 0
        self.now = int(time.time())
        """The Unix time of the latest request. A replay server's clock counts in place of this machine's."""
        self.deadline = math.inf
        self._answered_at = -math.inf
        self._robots: dict[str, Protego] = {}
        self._robots_until = math.inf
        self._long_texts = True
        self._in_a_row: Counter[type[RequestFailed]] = Counter()
        self._answered: dict[str, Request] = {}
        """The latest request of each kind that got a page."""
        self._faults: dict[str, RequestFailed] = {}
        self._warned: set[str] = set()

    async def open(self, obey_robots: bool) -> None:
        """Read robots.txt, and with it a replay server's clock."""
        for host in [self.base_url] if self.base_url else [SEARCH_HOST, AJAX_HOST] * obey_robots:
            for attempt in range(RETRIES + 1):
                answer = await self.robots(host, self.delay * 3**attempt)
                if answer.status != NO_RESPONSE and answer.status < 500:
                    break
            if answer.status == NO_RESPONSE:
                remedy = "Start `weibo-pulse replay`, or unset WEIBO_BASE_URL."
                raise PulseError(
                    f"{host} does not answer.", remedy if self.base_url else "Check the network."
                )
            if obey_robots:
                self._robots[host] = rules = robot_rules(host, answer)
                self._robots_until = self.wire.monotonic() + ROBOTS_SECONDS
                self.delay = max(self.delay, rules.crawl_delay(ROBOT_NAME) or 0)
                self.search_delay = max(self.search_delay, rules.crawl_delay(ROBOT_NAME) or 0)

    async def robots(self, host: str, wait: float) -> Response:
        answer = await self._get(f"{host}/robots.txt", {"User-Agent": USER_AGENT}, wait)
        failures.check_refusal(answer)
        return answer

    async def send(self, ask: Request, patience: float = 1) -> Response:
        """One request, after `patience` times the usual wait."""
        if self.wire.monotonic() > self._robots_until:
            await self.open(obey_robots=True)
        url = ask.url(self.base_url)
        for host, rules in self._robots.items():
            if url.startswith(f"{host}/") and not rules.can_fetch(url, ROBOT_NAME):
                raise PulseError(
                    f"{host}/robots.txt forbids crawling {url.partition('?')[0]}.", ROBOTS_CHOICE
                )
        headers = ask.headers() | ({"Cookie": self._cookie} if self._cookie else {})
        wait = self.search_delay if ask.kind == "search" else self.delay
        return await self._get(url, headers, wait * patience)

    async def fetch(self, ask: Request) -> Any:
        """The parsed page. Raises `RequestFailed` if there is none, and `PulseError` if the crawl has to stop."""
        if ask.kind == "longtext":
            return await self._long_text(ask)
        patience = 1
        for attempt in range(RETRIES + 1):
            try:
                answer = await self.send(ask, patience)
                page = parse(ask.kind, answer, self.now)
            except RequestFailed as gap:
                self._faults[ask.kind] = fault = gap
                if not isinstance(gap, TransientError):
                    break
                patience = 6 if isinstance(gap, BlankPage) else 2 ** (attempt + 1)
            else:
                self._in_a_row.clear()
                self._answered[ask.kind] = ask
                for warning in getattr(page, "warnings", ()):
                    self.warn(f"Weibo's pages may have changed: {warning}.")
                return page
        self.warn(f"A {ask.kind} request gave nothing ({fault}).")
        kind = next(kind for kind in (BlankPage, Declined, RequestFailed) if isinstance(fault, kind))
        self._in_a_row[kind] += 1
        if kind is Declined and self._in_a_row[kind] >= 5 and (good := self._answered.get(ask.kind)):
            with suppress(
                RequestFailed
            ):  # posts are also deleted in rows, so see whether a good one still answers
                parse(good.kind, await self.send(good), self.now)
                self._in_a_row.clear()
        if self._in_a_row[kind] >= (3 if kind is BlankPage else 5):
            raise _silence(f"{self._in_a_row[kind]} requests in a row", fault)
        raise fault

    def close(self) -> None:
        """Refuse to end quietly if search, or everything, has only failed."""
        for kind, fault in self._faults.items():
            failed_alone = kind == "search" or not self._answered
            if kind not in self._answered and failed_alone and not isinstance(fault, failures.Gone):
                raise _silence(f"every {kind} request", fault)

    def warn(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            log.warning(message)

    async def _long_text(self, ask: Request) -> str:
        """A post's whole text is worth one try, and none once Weibo has forbidden it."""
        if not self._long_texts:
            raise RequestFailed("HTTP 403")
        answer = await self.send(ask)
        self._long_texts = answer.status != 403
        return parse(ask.kind, answer, self.now)

    async def _get(self, url: str, headers: dict[str, str], wait: float) -> Response:
        start = max(self._answered_at + wait, self.wire.monotonic())
        if start > self.deadline:
            raise OutOfTime
        while (remaining := start - self.wire.monotonic()) > 0:
            await self.wire.sleep(remaining)
        if not self.base_url:
            self.now = int(time.time())
        self.requests += 1
        answer = await self.wire.get(url, headers)
        self._answered_at = self.wire.monotonic()
        if self.base_url and "date" in answer.headers:
            self.now = int(parsedate_to_datetime(answer.headers["date"]).timestamp())
        return answer


def robot_rules(host: str, answer: Response) -> Protego:
    """As RFC 9309 has it, a missing file allows everything, and one that cannot be read nothing."""
    if answer.status != 200 and not 400 <= answer.status < 500:
        raise PulseError(
            f"{host}/robots.txt cannot be read (HTTP {answer.status}), so crawling counts as forbidden.",
            f"Try again later. {ROBOTS_CHOICE}",
        )
    return Protego.parse(answer.body.decode("utf-8-sig", "replace") if answer.status == 200 else "")


def _silence(requests: str, fault: RequestFailed) -> PulseError:
    return PulseError(
        f"Weibo gave nothing usable to {requests} ({fault}): it may be down, throttling or changed.",
        failures.RUN_CHECK,
    )
