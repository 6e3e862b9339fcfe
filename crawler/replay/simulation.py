"""The planner against a replay's protocol, without Scrapy or HTTP, on a simulated clock."""

import asyncio
from contextlib import suppress

from crawler.client import Client
from crawler.failures import NetworkError, TransientError
from crawler.pace import DELAY, RETRIES, SEARCH_DELAY, Clock, Pace, backoff_after
from crawler.parsers import parse
from crawler.plan.planner import Planner
from crawler.plan.scope import Cycle
from crawler.plan.state import Topic
from crawler.protocol import Page, Request
from crawler.replay.faults import NO_RESPONSE
from crawler.replay.site import Site
from weibo_pulse.core.crawl_settings import CrawlSettings
from weibo_pulse.core.errors import PulseError


class SimulatedClock(Clock):
    """Waiting moves the site's clock, and a request takes no time."""

    def __init__(self, site: Site) -> None:
        self.site = site

    def monotonic(self) -> float:
        return self.site.now

    async def sleep(self, seconds: float) -> None:
        self.site.now += max(round(seconds), 1)


class SimulatedTransport:
    def __init__(self, site: Site, pace: Pace) -> None:
        self._site, self._pace = site, pace

    async def fetch(self, request: Request[Page], retry: bool = True) -> Page:
        retries, backoff = 0, 1.0
        while True:
            await self._pace.wait(request.kind, backoff)
            response = self._site.respond(request.url("http://replay"), request.headers(), self._site.now)
            self._pace.restart_delay(response.server_time)
            try:
                if response.status == NO_RESPONSE:
                    raise NetworkError("no response")
                return parse(request.kind, response, self._pace.now)
            except TransientError as error:
                if not retry or retries == RETRIES:
                    raise
                backoff = backoff_after(error, retries)
                retries += 1


def run_cycle(site: Site, topic: Topic, settings: CrawlSettings, kind: type[Cycle] = Cycle) -> Cycle:
    """One cycle at Weibo's pace from the site's present time. The state stays in `topic`, even after a stop."""
    pace = Pace(SimulatedClock(site), SEARCH_DELAY, DELAY, replay=True)
    pace.now = site.now
    pace.restart_delay()  # as after the request for robots.txt
    scope = kind(topic, settings, site.now)
    planner = Planner(Client(SimulatedTransport(site, pace), pace), [scope])

    async def run() -> None:
        async for _ in planner.cycle(settings.budget_minutes * 60):
            pass

    with suppress(PulseError):
        asyncio.run(run())
    topic.horizon = scope.horizon()
    return scope
