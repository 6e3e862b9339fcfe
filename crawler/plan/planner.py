"""The order of a run's requests, and the share of the budget that search and each topic get."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from crawler.client import Client, OutOfTime
from crawler.failures import RequestFailed
from crawler.plan.discovery import Discovery
from crawler.plan.poll import Poll
from crawler.plan.scope import Scope
from crawler.plan.silence import Silence
from crawler.plan.state import Post, QueuedRequest, Task, Topic
from crawler.protocol import Request
from weibo_pulse.core.errors import PulseError

SEARCH_SHARE = 1 / 3


class Queue:
    """Tasks that wait for a request. Topics take turns, and within a topic the lowest rank goes first."""

    def __init__(self) -> None:
        self._heaps: dict[Topic, list[tuple[Any, int, Request, Task]]] = defaultdict(list)
        self._served: Counter[Topic] = Counter()
        self._arrival = itertools.count()

    def __bool__(self) -> bool:
        return any(self._heaps.values())

    def add(self, topic: Topic, task: Task) -> None:
        self._resume(topic, task, task.send, None)

    async def serve(self, client: Client) -> None:
        topic = min((topic for topic, heap in self._heaps.items() if heap), key=self._served.__getitem__)
        _, _, request, task = heapq.heappop(self._heaps[topic])
        self._served[topic] += 1
        try:
            page = await client.fetch(request)
        except RequestFailed as failure:
            self._resume(topic, task, task.throw, failure)
        else:
            self._resume(topic, task, task.send, page)

    def _resume(self, topic: Topic, task: Task, step: Callable[[Any], QueuedRequest], value: Any) -> None:
        with suppress(StopIteration):
            rank, request = step(value)
            heapq.heappush(self._heaps[topic], (rank, next(self._arrival), request, task))


class Planner:
    """One run over the scopes of its topics. Its methods pause after each request, for the caller to save."""

    def __init__(self, client: Client, scopes: list[Scope]) -> None:
        self._client, self._scopes, self._queue = client, scopes, Queue()
        self._silence = Silence([scope.topic for scope in scopes], self._clock)
        self._discoveries = {scope: Discovery(scope, self._silence, self._clock) for scope in scopes}
        self._polled: set[Post] = set()

    async def cycle(self, began: float, budget: float) -> AsyncGenerator[None, None]:
        """Search for at most a third of the budget, then poll. `began` is on the wire's clock."""
        client = self._client
        client.deadline = began + budget * SEARCH_SHARE - client.search_delay  # keep time to test silence
        self._add_searches()
        try:
            async for _ in self._work():
                yield
            client.deadline += client.search_delay
            async for _ in self._test_silence():
                yield
        finally:
            self._silence.give_up()
        client.deadline = began + budget
        self._queue = Queue()
        for scope in self._scopes:
            self._add_polls(scope, scope.chosen())
        async for _ in self._work():
            yield
        client.close()

    async def backfill(self) -> AsyncGenerator[None, None]:
        """Search and poll side by side, unless only the whole search can tell which posts to poll."""
        eager = [scope for scope in self._scopes if not scope.top_posts]
        self._add_searches()
        for scope in eager:
            self._add_polls(scope, scope.chosen())
        try:
            async for _ in self._work():
                for scope in eager:
                    found = self._discoveries[scope].found
                    self._add_polls(
                        scope, [post for post in found if scope.includes(post) and scope.owed(post)]
                    )
                    found.clear()
                yield
            async for _ in self._test_silence():
                yield
        finally:
            self._silence.give_up()
        for remaining in self._scopes:
            self._add_polls(remaining, remaining.chosen())
        async for _ in self._work():
            yield
        self._client.close()

    async def _work(self) -> AsyncIterator[None]:
        with suppress(OutOfTime):
            while self._queue:
                try:
                    await self._queue.serve(self._client)
                except PulseError:
                    for scope in self._scopes:
                        scope.topic.doubt_vanished()
                    raise
                while self._silence.repeats:
                    doubt = self._silence.repeats.pop()
                    self._queue.add(doubt.topic, doubt.repeat())
                yield

    async def _test_silence(self) -> AsyncIterator[None]:
        while doubts := self._silence.doubts:
            self._queue = Queue()
            self._queue.add(doubts[0].topic, self._silence.test())
            async for _ in self._work():
                yield
            if self._silence.doubts is doubts:
                self._client.warn("Some hours came back empty, and no search with hits could vouch for that.")
                return

    def _add_searches(self) -> None:
        for scope, discovery in self._discoveries.items():
            for task in discovery.tasks():
                self._queue.add(scope.topic, task)

    def _add_polls(self, scope: Scope, posts: list[Post]) -> None:
        for post in posts:
            if post not in self._polled:
                self._polled.add(post)
                self._queue.add(scope.topic, Poll(scope, post, self._clock).task())

    def _clock(self) -> int:
        return max(self._client.now, self._scopes[0].now)
