"""Telling a quiet hour from a throttled account, to which Weibo answers "no result" whatever it asks."""

from collections.abc import Callable
from typing import NamedTuple

from crawler import protocol
from crawler.failures import RequestFailed
from crawler.plan.state import ACCOUNT, Search, Task, Topic, fetch
from weibo_pulse.core.errors import PulseError

MAX_DOUBTS = 20
"""The empty hours that one hit can vouch for. After so many without a hit, search is tested."""
MAX_SKIPS = 3
"""The empty pages in the middle of hours after which search is tested."""
UNCONFIRMED = "the search came back empty; Weibo may be throttling the account"


class Doubt(NamedTuple):
    """An hour that came back empty `at` some time, and how to search it again."""

    topic: Topic
    search: Search
    at: int
    repeat: Callable[[], Task]


class Silence:
    """An empty hour counts as searched only once a search soon after it has had hits."""

    def __init__(self, topics: list[Topic], clock: Callable[[], int]) -> None:
        self._clock = clock
        self.doubts: list[Doubt] = []
        self.repeats: list[Doubt] = []
        """Empty hours that lie too far before the next hit to be vouched for by it."""
        self._skips = 0
        with_hits = [
            (topic, search)
            for topic in topics
            for search in topic.searches.values()
            if search.hits and not search.query.startswith(ACCOUNT)
        ]
        self._proof = max(with_hits, key=lambda pair: (pair[1].hits, pair[1].start), default=None)
        """The search to repeat, to see whether search works."""

    @property
    def can_test(self) -> bool:
        return self._proof is not None

    def doubt(self, topic: Topic, search: Search, repeat: Callable[[], Task]) -> Task:
        self.doubts.append(Doubt(topic, search, self._clock(), repeat))
        if len(self.doubts) % MAX_DOUBTS == 0:
            yield from self.test()

    def skip(self) -> Task:
        """A page in the middle of an hour has stayed empty."""
        self._skips += 1
        if self._skips % MAX_SKIPS == 0:
            yield from self.test()

    def end(self, topic: Topic, search: Search) -> None:
        """This search has had hits."""
        self._proof = self._proof or (topic, search)
        for doubt in self.doubts[-MAX_DOUBTS:]:
            if doubt.search.pages > 1:  # one page of posts may have been deleted, but hardly more
                doubt.search.problem, doubt.search.unconfirmed = "an hour that had posts showed none", False
            else:
                doubt.search.finish(doubt.at)
            doubt.topic.changed.add(doubt.search)
        self.repeats += self.doubts[:-MAX_DOUBTS]
        self.doubts, self._skips = [], 0

    def test(self) -> Task:
        """Repeat a search that had hits."""
        if not self._proof:
            return
        topic, proof = self._proof
        try:
            page = yield from fetch((-1,), protocol.search(proof.query, proof.start, 1))
        except RequestFailed:
            return
        if page.posts:
            self.end(topic, proof)
        elif self.doubts or self._skips:
            proof.hits //= 2  # its posts may have been deleted, so let another search take its place in time
            topic.changed.add(proof)
            raise PulseError(
                "Weibo finds nothing even for a search that had hits: it is probably throttling the account.",
                "Run again in a few hours. The hours that came back empty stay unknown until then.",
            )

    def give_up(self) -> None:
        """Record the hours that are still in doubt."""
        for doubt in self.doubts:
            doubt.search.problem, doubt.search.unconfirmed = UNCONFIRMED, True
            doubt.topic.changed.add(doubt.search)
