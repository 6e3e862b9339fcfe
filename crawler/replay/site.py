"""Weibo's protocol over a stream, as a function from a request to a response."""

import math
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Mapping
from datetime import datetime
from email.utils import formatdate
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlsplit

import numpy as np

from crawler.account import replay_token, tidy_cookie
from crawler.protocol import PAGE_SIZE, PATHS, Kind, Response
from crawler.replay import pages
from crawler.replay.faults import RESPONSES, Faults, as_html, as_json
from crawler.replay.stream import Stream, StreamPost
from weibo_pulse.core import ids
from weibo_pulse.core.regions import ABROAD
from weibo_pulse.core.times import BEIJING

CARDS = 10
INLINE_REPLIES = 2
LOG_LENGTH = 100_000
_KINDS = {path: kind for kind, path in PATHS.items()}
_CURSOR = 1 << 40
"""A cursor is this bit, one more than the row after which the list goes on, and a byte for empty pages."""
_SHORT_TEXT = 140
_ON_SEARCH = {"login": "redirect", "captcha": "verification"}

Query = dict[str, str]
_Item = TypeVar("_Item")


class Logged(NamedTuple):
    at: float
    kind: Kind | None
    query: Query
    headers: Mapping[str, str]


class Site:
    def __init__(self, stream: Stream, now: int) -> None:
        self.stream, self.now = stream, now
        self.faults = Faults()
        self.log: deque[Logged] = deque(maxlen=LOG_LENGTH)

    def respond(self, url: str, headers: Mapping[str, str], at: float) -> Response:
        """The response to a GET that arrives at `at`, on whichever clock the log is to use."""
        parts = urlsplit(url)
        headers = {name.lower(): value for name, value in headers.items()}
        request = Logged(at, _KINDS.get(parts.path), dict(parse_qsl(parts.query)), headers)
        self.log.append(request)
        try:
            response = self._robots() if parts.path == "/robots.txt" else self._route(request)
        except (KeyError, ValueError, OverflowError, IndexError):
            response = Response(400)
        return response._replace(headers={"date": formatdate(self.now, usegmt=True), **response.headers})

    def _robots(self) -> Response:
        robots = self.faults.robots
        return robots if isinstance(robots, Response) else Response(200, robots.encode())

    def _route(self, request: Logged) -> Response:
        _, kind, query, headers = request
        if kind is None:
            return Response(404)
        fault, cookie = self.faults.next(kind), self.faults.cookie
        if cookie and headers.get("cookie") != replay_token(tidy_cookie(cookie)):
            fault = "login"
        if kind != "search" and "referer" not in headers:
            fault = "403"
        if isinstance(fault, Response):
            return fault
        if fault in RESPONSES:
            return RESPONSES[_ON_SEARCH.get(fault, fault) if kind == "search" else fault]
        if kind == "search":
            return as_html(self._search(query, fault))
        if kind == "comments":
            return self._comments(query, fault)
        if kind == "timeline":
            posts = _withheld(self._timeline(query), fault)
            return as_json(
                {"ok": 1, "data": {"list": posts, "since_id": "1kp2" if fault == "empty-page" else ""}}
            )
        post = self._post(query["id"])
        if not post:
            return RESPONSES["gone"]
        if kind == "show":
            return as_json({"ok": 1} | self._status(post, whole=True))
        return as_json({"ok": 1, "data": {"longTextContent": post.text}})

    def _search(self, query: Query, fault: str | None) -> str:
        posts, first, last = self.stream.matching(query["q"]), 0, self.now
        if "timescope" in query:
            first, end = map(_hour, query["timescope"].split(":")[1:])
            last = min(end, last)  # as on Weibo, a post of the very end slips in
        hits = posts[bisect_left(posts, first, key=_time) : bisect_right(posts, last, key=_time)][::-1]
        if query.get("xsort") == "hot" and self.faults.popular_search:
            hits.sort(key=lambda post: -(1 + self._count(post)) * post.appeal)
        count = min(math.ceil(len(hits) / CARDS), self.faults.search_pages)
        page = int(query.get("page", 1))
        page = page if 1 <= page <= self.faults.search_pages else 1
        shown = _withheld(hits[(page - 1) * CARDS : page * CARDS], fault)
        if shown:
            return pages.search_page(self._cards(shown), page, count)
        everything = self.stream.matching("")
        written = bisect_right(everything, self.now, key=_time)
        recommended = everything[max(written - 3, 0) : written]
        return pages.search_page(pages.NO_RESULT + self._cards(recommended))

    def _cards(self, posts: list[StreamPost]) -> str:
        return "".join(pages.card(post, self._count(post), self.now) for post in posts)

    def _comments(self, query: Query, fault: str | None) -> Response:
        stream, cursor = self.stream, int(query.get("max_id", 0))
        by_time = query.get("flow") == "1"
        if by_time and not query["id"].isdecimal():
            return Response(400)
        found = self._list(query)
        if found is None:
            return RESPONSES["gone"]
        rows, thread = found
        replies = thread[stream.root_of[thread] != thread]
        rows = self._visible(rows)[self.faults.served]
        count = len(rows if self.faults.counts_what_it_serves else thread)
        rows = _after(cursor, self._ordered(rows, by_time)[: self.faults.ceiling])
        left_out = int(_scattered(rows[:1]).sum()) % 4  # Weibo's pages are often a little short
        size = 3 if query.get("type") == "feed" else PAGE_SIZE - left_out
        served = rows[:size].tolist()
        following = _CURSOR | (served[-1] + 1) << 8 if len(rows) > size else 0
        if fault == "empty-page":
            following = (cursor or _CURSOR) + 1
        elif fault == "same-cursor":
            following = cursor or following
        elif fault in ("empty-list", "no-comments", "early-end"):
            following = 0
        curated = query["id"].isdecimal() and int(query["id"]) in self.faults.curated
        return as_json(
            {
                "ok": 1,
                "data": [self._comment(row, replies) for row in _withheld(served, fault)],
                "max_id": following,
                "total_number": 0 if fault == "no-comments" else count,
                "trendsText": "以下为博主精选评论" if curated else "已加载全部评论",
            }
        )

    def _list(self, query: Query) -> tuple[np.ndarray, np.ndarray] | None:
        """The rows of the list that is asked for, and those that its count includes. None if the post is gone."""
        stream = self.stream
        if query.get("fetch_level") == "1":
            root = stream.row(int(query["id"]))
            thread = stream.thread(-1 if root is None else int(stream.post_of[root]), self.now)
            replies = thread[(stream.root_of[thread] == root) & (thread != root)]
            return replies, replies
        if post := self._post(query["id"]):
            thread = stream.thread(post.id, self.now)
            return thread[stream.root_of[thread] == thread], thread
        if (
            query["id"].isdecimal() and stream.row(int(query["id"])) is not None
        ):  # a comment, taken for a post
            return np.arange(0), np.arange(0)
        return None

    def _visible(self, rows: np.ndarray) -> np.ndarray:
        return rows[_scattered(rows) % 1000 >= self.faults.hidden * 1000] if self.faults.hidden else rows

    def _ordered(self, rows: np.ndarray, by_time: bool) -> np.ndarray:
        if by_time and self.faults.order != "ignored":
            return rows[::-1] if self.faults.order == "newest" else rows
        return rows[np.lexsort([_scattered(rows), -self.stream.likes[rows]])]

    def _comment(self, row: int, replies: np.ndarray) -> dict[str, Any]:
        stream = self.stream
        root, comment_id = stream.root_of[row], int(stream.ids[row])
        author = stream.value("author_id", row)
        author = stream.value("author_key", row) if author is None else author
        comment: dict[str, Any] = {
            "id": comment_id,
            "idstr": str(comment_id),
            "rootid": int(stream.ids[root]),
            "created_at": pages.stamp(int(stream.times[row])),
            "text_raw": str(stream.value("text", row) or ""),
            "user": {} if author is None else {"idstr": str(author), "screen_name": f"用户{author}"},
        }
        if (likes := stream.value("likes", row)) is not None and not math.isnan(float(likes)):
            comment["like_counts"] = int(likes)
        if region := stream.value("region", row):
            comment["source"] = f"来自{' ' * (row % 2)}{'美国' if region == ABROAD else region}"
        if root == row:
            own = replies[stream.root_of[replies] == row] if len(replies) else replies
            inline = self._visible(own)[: row % (INLINE_REPLIES + 1)].tolist()
            comment |= {"total_number": len(own), "comments": [self._comment(r, own) for r in inline]}
        return comment

    def _timeline(self, query: Query) -> list[dict[str, Any]]:
        own = [
            post for post in self.stream.matching("") if post.author == query["uid"] and post.time <= self.now
        ]
        own.sort(key=lambda post: (post.pinned, post.id), reverse=True)
        start = (int(query.get("page", 1)) - 1) * PAGE_SIZE
        return [self._status(post, whole=False) for post in own[start : start + PAGE_SIZE]]

    def _status(self, post: StreamPost, whole: bool) -> dict[str, Any]:
        long = len(post.text) > _SHORT_TEXT
        return {
            "id": post.id,
            "idstr": str(post.id),
            "mblogid": ids.id_to_bid(post.id),
            "created_at": pages.stamp(post.time),
            "text_raw": (post.text if whole else post.text[:_SHORT_TEXT]) + "\u200b",
            "isLongText": long,
            "comments_count": self._count(post),
            "user": {"idstr": post.author},
            **({"continue_tag": {}} if long and not whole else {}),
            **({"isTop": 1} if post.pinned else {}),
        }

    def _post(self, name: str) -> StreamPost | None:
        post = self.stream.posts.get(int(name if name.isdecimal() else ids.bid_to_id(name)))
        return post if post and post.time <= self.now else None

    def _count(self, post: StreamPost) -> int:
        return len(self.stream.thread(post.id, self.now))


def _after(cursor: int, rows: np.ndarray) -> np.ndarray:
    """The rest of a list. A cursor that belongs to none of its rows leads to nothing."""
    place = (cursor ^ _CURSOR) >> 8
    if not cursor or not place:
        return rows
    last_served = np.flatnonzero(rows == place - 1)
    return rows[last_served[0] + 1 :] if len(last_served) else rows[:0]


def _withheld(items: list[_Item], fault: str | None) -> list[_Item]:
    """What a fault leaves of a page's items."""
    if fault in ("empty-page", "empty-list", "no-comments"):
        return []
    return items[: (len(items) + 1) // 2] if fault in ("short-page", "early-end") else items


def _time(post: StreamPost) -> int:
    return post.time


def _hour(text: str) -> int:
    year, month, day, hour = map(int, text.split("-"))
    return int(datetime(year, month, day, hour, tzinfo=BEIJING).timestamp())


def _scattered(rows: np.ndarray) -> np.ndarray:
    """A number for each row that looks random and never changes."""
    mixed = (rows + 1) * 2654435761 % 2**32
    return (mixed ^ mixed >> 15) * 1540483477 % 2**32 >> 8
