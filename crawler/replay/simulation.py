"""The planner against a replay's protocol, without HTTP and on a simulated clock."""

import asyncio
from collections.abc import AsyncIterator

from crawler.account import DELAY, SEARCH_DELAY
from crawler.client import Client
from crawler.plan.planner import Planner
from crawler.plan.scope import Cycle
from crawler.plan.state import Topic
from crawler.protocol import Response
from crawler.replay.site import Site
from weibo_pulse.core.crawl_settings import CrawlSettings


class SimulatedTransport:
    """Waiting moves the site's clock, and a request takes no time."""

    def __init__(self, site: Site) -> None:
        self.site = site

    async def get(self, url: str, headers: dict[str, str]) -> Response:
        return self.site.answer(url, headers, self.site.now)

    async def sleep(self, seconds: float) -> None:
        self.site.now += max(round(seconds), 1)

    def monotonic(self) -> float:
        return self.site.now


def run_cycle(site: Site, topic: Topic, settings: CrawlSettings, kind: type[Cycle] = Cycle) -> Cycle:
    """One cycle at Weibo's pace from the site's present time. The state stays in `topic`."""
    client = Client(SimulatedTransport(site), "http://replay", None, (SEARCH_DELAY, DELAY))
    began = site.now

    async def run() -> Cycle:
        await client.open(settings.obey_robots)
        scope = kind(topic, settings, client.now)
        await exhaust(Planner(client, [scope]).cycle(began, settings.budget_minutes * 60))
        topic.horizon = scope.horizon()
        return scope

    return asyncio.run(run())


async def exhaust(steps: AsyncIterator[object]) -> None:
    async for _ in steps:
        pass
