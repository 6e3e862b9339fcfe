"""When the next request may go out: after its delay, and before the run's deadline."""

import asyncio
import math
import time

from crawler.failures import BlankPage, TransientError
from crawler.protocol import Kind

SEARCH_DELAY, DELAY, LEAST_DELAY = 10, 4, 3
"""In seconds: before a search request, before any other, and the least to which that can be set."""
RETRIES = 2


class OutOfTime(Exception):
    """The next request would begin after the deadline."""


class Clock:
    """The passing of time. A simulation brings its own."""

    def monotonic(self) -> float:
        return time.monotonic()

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)


class Pace:
    """One pace for both of Weibo's hosts, which share the account."""

    def __init__(self, clock: Clock, search_delay: float, delay: float, replay: bool) -> None:
        self.clock, self.search_delay, self.delay, self._replay = clock, search_delay, delay, replay
        self.began, self.deadline = clock.monotonic(), math.inf
        """On the monotonic clock. The budget counts from when the run got the account."""
        self.requests = 0
        self.now = int(time.time())
        """The Unix time of the latest response. A replay server's clock counts in place of this machine's."""
        self.server_time: int | None = None
        """By the `Date` of the latest response."""
        self._idle_since = -math.inf

    async def wait(self, kind: Kind | None, backoff: float = 1) -> None:
        """Wait for `backoff` times the delay of this kind of request, and count the request."""
        delay = self.search_delay if kind == "search" else self.delay
        start = max(self._idle_since + backoff * delay, self.clock.monotonic())
        if start > self.deadline:
            raise OutOfTime
        while (remaining := start - self.clock.monotonic()) > 0:
            await self.clock.sleep(remaining)
        self.requests += 1

    def restart_delay(self, server_time: int | None = None) -> None:
        """A request has just ended."""
        self._idle_since, self.server_time = self.clock.monotonic(), server_time
        if not self._replay:
            self.now = int(time.time())
        elif server_time:
            self.now = server_time


def backoff_after(error: TransientError, retries_so_far: int) -> float:
    """How many times the usual delay to wait before a retry. A blank page may be throttling, and gets a minute."""
    return 6 if isinstance(error, BlankPage) else 2 ** (retries_so_far + 1)
