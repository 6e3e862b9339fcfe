"""What a crawl knows of a topic. `weibo_pulse.schema` explains the fields; a time of 0 is never."""

from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from crawler.parsers.records import Comment
from crawler.protocol import HOUR, Page, Request
from weibo_pulse.core.crawl_settings import Sources
from weibo_pulse.core.ids import id_seconds

if TYPE_CHECKING:
    from crawler.plan.shortfall import Shortfall

ACCOUNT = "account:"
"""The start of a query that names an account, and not a keyword."""
GONE_CONFIRMATIONS = 3


Rank = tuple[float, ...]
"""A place in the queue: the lowest goes first."""


class QueuedRequest(NamedTuple):
    rank: Rank
    request: Request
    probably_gone: bool


Fetching = Generator[QueuedRequest, Any, Page]
Task = Fetching[None]
"""A search or a poll. It makes each request with `page = yield from fetch(rank, request)`."""


def fetch(rank: Rank, request: Request[Page], probably_gone: bool = False) -> Fetching[Page]:
    """Wait for the request's turn, and return the parsed page or raise `RequestFailed`."""
    return (yield QueuedRequest(rank, request, probably_gone))


@dataclass(slots=True, eq=False)
class Search:
    query: str
    start: int
    pages: int = 0
    hits: int = 0
    looked_at: int = 0
    searched_at: int = 0
    began_at: int = 0
    next_page: int = 1
    capped: bool = False
    oldest: int = 0
    popular_at: int = 0
    problem: str | None = None
    unconfirmed: bool = False
    rechecks: int = 0
    strict: bool | None = None

    @property
    def end(self) -> int:
        return self.start + HOUR

    def finish(self, began_at: int) -> None:
        self.searched_at, self.looked_at = max(self.searched_at, began_at), max(self.looked_at, began_at)
        self.began_at, self.next_page, self.problem, self.unconfirmed = 0, 1, None, False


@dataclass(slots=True, eq=False)
class Walk:
    """One reading of a list, page by page."""

    cursor: int = 0
    floor: int = 0
    """The newest id that was known before. In a list that is newest first, the walk ends there."""
    lacking: int = 0
    """How much of the announced size it has yet to find."""
    sweep: bool = False
    """Whether it goes through known comments for new replies, until nothing is lacking."""
    last: int = 0
    """The last id on the page before, to verify the order across pages."""
    empty: bool = False
    """Whether the page before was empty, as those before the end of a list can be."""
    popular: bool = False
    """Whether it reads the list by popularity, and not by time."""
    failed: bool = False
    """Whether the latest request for its next page failed."""


@dataclass(slots=True, eq=False)
class Thread:
    thread_id: str
    post_id: str
    post_at: int
    announced: int = 0
    hidden: int = 0
    packed: bytes = b""
    order: str = "newest"
    tail: int = 0
    walks: list[Walk] = field(default_factory=list)
    swept_at: int = 0
    refused: list[int] = field(default_factory=list)
    replies: int = 0
    """The sum of what its comments announce."""

    @property
    def of_replies(self) -> bool:
        return self.thread_id != self.post_id

    @property
    def size(self) -> int:
        return len(self.packed) // 8

    @property
    def lacking(self) -> int:
        """What is announced and not accounted for, hidden comments included."""
        return self.announced - self.size - self.replies

    @property
    def unread(self) -> int:
        return max(self.lacking - self.hidden, 0)

    @property
    def newest(self) -> int:
        return int.from_bytes(self.packed[-8:], "little")

    def learn(self, comments: list[Comment]) -> set[int]:
        """Add the ids, which are kept sorted, and return those that are new."""
        known = np.frombuffer(self.packed, "<i8")
        given = np.array(sorted({int(comment.id) for comment in comments}), "<i8")
        places = known.searchsorted(given)
        new = places == known.searchsorted(given, "right")
        if new.any():
            self.packed = np.insert(known, places[new], given[new]).tobytes()
        return set(given[new].tolist())


class Count(NamedTuple):
    """How many comments Weibo announced for a post at some time."""

    at: int
    announced: int


@dataclass(slots=True, eq=False)
class Post:
    post_id: str
    created_at: int
    text: str | None = None
    text_cut: bool = False
    queries: str = ""
    announced: int | None = None
    collected: int = 0
    counted_at: int = 0
    rate: float = 0.0
    polled_at: int = 0
    read_until: int = 0
    unfinished: bool = False
    again: bool = False
    gone: bool = False
    failures: int = 0
    failed_at: int = 0
    problem: str | None = None
    curated: bool = False
    counts: list[Count] = field(default_factory=list)
    rechecks: int = 0
    recheck_at: int = 0
    active_until: int = 0
    threads: dict[str, Thread] = field(default_factory=dict)
    """Its own list, under its id, and those of its comments that have replies."""
    cached_shortfall: "tuple[object, Shortfall] | None" = None

    @property
    def deleted(self) -> bool:
        """Whether Weibo has called it gone often enough to be believed."""
        return self.gone and self.failures >= GONE_CONFIRMATIONS

    @property
    def lacking(self) -> int:
        """How far the comments collected fall short of the highest count that Weibo gave."""
        return max(self.counts[-1].announced - self.collected, 0) if self.counts else 0

    def comment_times(self) -> np.ndarray:
        """The times in the ids of its collected comments and replies, in order."""
        packed = b"".join(thread.packed for thread in self.threads.values())
        return np.sort(id_seconds(np.frombuffer(packed, "<i8")))

    def last_comment_at(self) -> int:
        return max((id_seconds(thread.newest) for thread in self.threads.values() if thread.size), default=0)

    def thread(self, thread_id: str) -> Thread:
        if thread_id not in self.threads:
            self.threads[thread_id] = Thread(thread_id, self.post_id, self.created_at)
        return self.threads[thread_id]


class Sighting(NamedTuple):
    post_id: str
    parent_id: str | None
    comment: Comment
    curated: bool


@dataclass(eq=False)
class Topic:
    name: str
    sources: Sources
    began_at: int = 0
    horizon: int = 0
    searches: dict[tuple[str, int], Search] = field(default_factory=dict)
    posts: dict[str, Post] = field(default_factory=dict)
    changed: set[Search | Post | Thread] = field(default_factory=set)
    """What has to be saved."""
    seen: deque[Sighting] = field(default_factory=deque)
    """The comments that have yet to be handed on as items."""
    met: deque[Post] = field(default_factory=deque)
    """Likewise the posts."""
    collected: int = 0
    """How many comments were new."""

    def __post_init__(self) -> None:
        accounts = [ACCOUNT + account for account in self.sources.accounts]
        self.queries = list(dict.fromkeys([*self.sources.keywords, *accounts]))
        self.linked = set(self.sources.posts)

    def post(self, post_id: str) -> Post:
        if post_id not in self.posts:
            self.posts[post_id] = Post(post_id, id_seconds(post_id))
        return self.posts[post_id]

    def hours(self, query: str, start: int, end: int) -> Iterator[Search]:
        """The searches of the hours that `[start, end)` touches."""
        for hour in range(start - start % HOUR, end, HOUR):
            if (query, hour) not in self.searches:
                self.searches[query, hour] = Search(query, hour)
            yield self.searches[query, hour]

    def sourced(self) -> list[Post]:
        """The posts that belong to the sources as they are now, deleted ones included."""
        queries = set(self.queries)
        return [
            post
            for post in self.posts.values()
            if post.post_id in self.linked or not queries.isdisjoint(post.queries.split("\n"))
        ]
