"""What a crawl knows of a topic. `weibo_pulse.schema` explains the fields; a time of 0 is never."""

from collections.abc import Generator, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from crawler.parsers.records import Comment
from crawler.protocol import HOUR, Request
from weibo_pulse.core.crawl_settings import Sources
from weibo_pulse.core.ids import id_seconds

ACCOUNT = "account:"


class QueuedRequest(NamedTuple):
    """A request, and its place in the queue: the lowest rank goes first."""

    rank: tuple[float, ...]
    request: Request


Task = Generator[QueuedRequest, Any, None]
"""Yields each request that it needs, and is sent the parsed page or thrown a `RequestFailed`."""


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

    @property
    def end(self) -> int:
        return self.start + HOUR

    def finish(self, began_at: int) -> None:
        self.searched_at, self.looked_at = max(self.searched_at, began_at), max(self.looked_at, began_at)
        self.began_at, self.next_page, self.problem = 0, 1, None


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

    def learn(self, comments: list[Comment]) -> int:
        """Add the ids, which are kept sorted, and return how many are new."""
        known = np.frombuffer(self.packed, "<i8")
        ids = np.array(sorted({int(comment.id) for comment in comments}), "<i8")
        places = known.searchsorted(ids)
        new = places == known.searchsorted(ids, "right")
        if count := int(new.sum()):
            self.packed = np.insert(known, places[new], ids[new]).tobytes()
        return count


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
    threads: dict[str, Thread] = field(default_factory=dict)
    """Its own list, under its id, and those of its comments that have replies."""

    def thread(self, thread_id: str) -> Thread:
        if thread_id not in self.threads:
            self.threads[thread_id] = Thread(thread_id, self.post_id, self.created_at)
        return self.threads[thread_id]


class Sighting(NamedTuple):
    post_id: str
    parent_id: str | None
    comment: Comment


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
    seen: list[Sighting] = field(default_factory=list)
    """The comments that have to be saved."""
    collected: int = 0
    """How many comments were new."""
    vanished: list[Post] = field(default_factory=list)
    """The posts said to be gone since the last good page."""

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

    def doubt_vanished(self) -> None:
        """What Weibo said just before it stopped answering is believed only at the third time."""
        for post in self.vanished:
            if post.failures < 2:
                post.gone, post.failures, post.problem = False, post.failures + 1, "the post may be gone"
                self.changed.add(post)

    def tracked(self) -> list[Post]:
        return [post for post in self.sourced() if not post.gone]

    def sourced(self) -> list[Post]:
        """The posts that belong to the sources as they are now, deleted ones included."""
        queries = set(self.queries)
        return [
            post
            for post in self.posts.values()
            if post.post_id in self.linked or not queries.isdisjoint(post.queries.split("\n"))
        ]
