"""The order of a run's requests, and the share of the budget that search and each topic get."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterable
from contextlib import suppress
from typing import NamedTuple, Self

from crawler.client import Client
from crawler.failures import RequestFailed
from crawler.pace import OutOfTime
from crawler.plan.discovery import Discovery
from crawler.plan.poll import Poll
from crawler.plan.scope import Scope
from crawler.plan.silence import Silence
from crawler.plan.state import Post, QueuedRequest, Rank, Task, Topic
from weibo_pulse.core.times import BIN_SECONDS

SEARCH_SHARE = 1 / 3
POLL_ROUNDS = 3
"""In a backfill: one for every post, and two in which Weibo is asked again about surprises."""
GOLDEN_RATIO = (5**0.5 + 1) / 2


def _rotated(scopes: list[Scope]) -> list[Scope]:
    """Each cycle begins with another topic, so that a budget too small for all leaves none out for good.

    Steps of the golden ratio spread the beginnings evenly, however many topics a cycle reaches.
    """
    first = int(scopes[0].now // BIN_SECONDS * GOLDEN_RATIO % 1 * len(scopes))
    return scopes[first:] + scopes[:first]


class _Entry(NamedTuple):
    rank: Rank
    arrival: int
    queued: QueuedRequest
    task: Task


class Queue:
    """Tasks that wait for a request. Topics take turns, and within a topic the lowest rank goes first."""

    def __init__(self) -> None:
        self._heaps: dict[Topic, list[_Entry]] = defaultdict(list)
        self._served: Counter[Topic] = Counter()
        self._arrival = itertools.count()

    def __bool__(self) -> bool:
        return any(self._heaps.values())

    def add(self, topic: Topic, task: Task) -> None:
        self._resume(topic, task, None)

    async def serve(self, client: Client) -> None:
        topic = min((topic for topic, heap in self._heaps.items() if heap), key=self._served.__getitem__)
        entry = heapq.heappop(self._heaps[topic])
        self._served[topic] += 1
        try:
            result = await client.fetch(entry.queued.request, entry.queued.probably_gone)
        except RequestFailed as failure:
            result = failure
        self._resume(topic, entry.task, result)

    def _resume(self, topic: Topic, task: Task, result: object) -> None:
        with suppress(StopIteration):
            queued = task.throw(result) if isinstance(result, RequestFailed) else task.send(result)
            heapq.heappush(self._heaps[topic], _Entry(queued.rank, next(self._arrival), queued, task))


class Planner:
    """One run over the scopes of its topics. Its methods pause after each request, for the caller to save.

    A backfill that has given way to a cycle goes on in a new planner, which repeats nothing that the
    `previous` one had tried to the end.
    """

    def __init__(self, client: Client, scopes: list[Scope], previous: Self | None = None) -> None:
        scopes = _rotated(scopes)
        self._client, self._pace, self._scopes, self._queue = client, client.pace, scopes, Queue()
        self._silence = Silence([scope.topic for scope in scopes], self._clock)
        self._discoveries = {scope: Discovery(scope, self._silence, self._clock) for scope in scopes}
        self._queued_posts: set[Post] = set()
        self._finished: Counter[tuple[str, object]] = previous._finished if previous else Counter()
        """How often each search and poll of each topic has been run to its end."""
        self._polled: set[tuple[str, str]] = previous._polled if previous else set()
        """The posts of each topic that this run has begun to poll."""
        self._should_pause: Callable[[], bool] = lambda: False
        self.paused = False

    async def cycle(self, budget: float) -> AsyncGenerator[None, None]:
        """Search for at most a third of the `budget`, in seconds, then poll."""
        pace, began = self._pace, self._pace.began
        pace.deadline = began + budget * SEARCH_SHARE - pace.search_delay  # keep time to test silence
        self._add_searches()
        try:
            async for _ in self._work():
                yield
            pace.deadline += pace.search_delay
            async for _ in self._test_silence():
                yield
        finally:
            self._silence.give_up()
        pace.deadline = began + budget
        self._queue = Queue()
        for scope in self._scopes:
            self._add_polls(scope, scope.chosen())
        async for _ in self._work():
            yield

    async def backfill(self, should_pause: Callable[[], bool]) -> AsyncGenerator[None, None]:
        """Search and poll side by side, unless only the whole search can tell which posts to poll."""
        self._should_pause = should_pause
        eager = [scope for scope in self._scopes if not scope.top_posts]
        self._add_searches()
        for scope in eager:
            self._add_polls(scope, scope.chosen())
        try:
            async for _ in self._work():
                for scope in eager:
                    self._add_polls_of_found_posts(scope)
                yield
            async for _ in self._test_silence():
                yield
            async for _ in self._look_again_at_empty_hours():
                yield
        finally:
            self._silence.give_up()
        for earlier_polls in range(POLL_ROUNDS):
            if self.paused:
                return
            self._queued_posts.clear()
            for scope in self._scopes:
                posts = scope.surprises(earlier_polls) if earlier_polls else scope.chosen()
                self._add_polls(scope, posts, earlier_polls)
            async for _ in self._work():
                yield

    async def _work(self, may_pause: bool = True) -> AsyncIterator[None]:
        with suppress(OutOfTime):
            while self._queue:
                if may_pause and self._should_pause():
                    self.paused = True
                    return
                await self._queue.serve(self._client)
                while self._silence.repeats:
                    doubt = self._silence.repeats.pop()
                    self._queue.add(doubt.topic, doubt.repeat())
                yield

    async def _test_silence(self) -> AsyncIterator[None]:
        while doubts := self._silence.doubts:
            self._queue = Queue()
            self._queue.add(doubts[0].topic, self._silence.test())
            async for _ in self._work(may_pause=False):
                yield
            if self._silence.doubts is doubts:  # a hit would have replaced the list
                self._client.warn(
                    "Some hours came back empty, and no other search had hits to show that search works."
                )
                return

    async def _look_again_at_empty_hours(self) -> AsyncIterator[None]:
        if self.paused:
            return
        self._queue = Queue()
        for scope, discovery in self._discoveries.items():
            for task in discovery.second_looks():
                self._queue.add(scope.topic, task)
        async for _ in self._work():
            yield
        async for _ in self._test_silence():
            yield

    def _add_searches(self) -> None:
        for scope, discovery in self._discoveries.items():
            for search, task in discovery.tasks():
                key = scope.topic.name, (search.query, search.start)
                if not self._finished[key] or (search.unconfirmed and self._silence.can_test):
                    self._queue.add(scope.topic, self._counted(key, task))

    def _add_polls(self, scope: Scope, posts: Iterable[Post], earlier_polls: int = 0) -> None:
        for post in posts:
            key = scope.topic.name, post.post_id
            if post not in self._queued_posts and self._finished[key] <= earlier_polls:
                self._queued_posts.add(post)
                poll = Poll(scope, post, self._clock, first_in_run=key not in self._polled)
                self._polled.add(key)
                self._queue.add(scope.topic, self._counted(key, poll.task()))

    def _add_polls_of_found_posts(self, scope: Scope) -> None:
        found = self._discoveries[scope].found
        self._add_polls(scope, [post for post in found if scope.includes(post) and scope.owed(post)])
        found.clear()

    def _counted(self, key: tuple[str, object], task: Task) -> Task:
        yield from task
        self._finished[key] += 1

    def _clock(self) -> int:
        return max(self._pace.now, self._scopes[0].now)
