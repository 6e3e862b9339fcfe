"""The posts and comments of a replay, under ids that carry their times as Weibo's do."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import ids
from weibo_pulse.core.arrays import codes, first_of, mask, rank_in
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import fold
from weibo_pulse.core.times import plausible_span

ACCOUNT = "1000000001"
"""The author of posts that name none."""
_POST_SEQUENCE = 1 << (ids.SEQUENCE_BITS - 1)


@dataclass
class StreamPost:
    id: int
    time: int
    text: str
    author: str
    appeal: float
    """With its comments, this makes its rank among popular posts."""
    pinned: bool


class Stream:
    """A replay's content.

    Comments need `created_at` (Beijing time unless it has a zone) and `text`, and may have
    `comment_id`, `post_id`, `parent_id`, `author_id`, `region` and `likes`. Posts need `post_id`,
    `created_at` and `text`, and may have `author_id`, `pinned` and `appeal`. Without posts, each
    thread (or else each hour) gets one that matches every search. Weibo's own ids are kept.
    """

    def __init__(self, comments: pa.Table, posts: pa.Table | None = None) -> None:
        comments, self.times = _timed(comments, "comments", ["created_at", "text"])
        self._columns = dict(zip(comments.column_names, comments.columns, strict=True))
        self.ids = _weibo_ids(self._columns.get("comment_id"), self.times, 0)
        """The id under which each row is served."""
        threads = _strings(self._columns.get("post_id", pa.array(self.times // 3600))).fill_null("")
        self._made_up = posts is None
        if posts is None:
            posts = _made_up_posts(threads, self.times)
        posts, post_times = _timed(posts, "posts", ["post_id", "created_at", "text"])
        self.post_ids = _weibo_ids(posts["post_id"], post_times, _POST_SEQUENCE)
        """The id under which each post is served."""
        kept = [name for name in ("text", "author_id", "appeal", "pinned") if name in posts.column_names]
        self.posts = {
            post_id: StreamPost(
                id=post_id,
                time=ids.id_seconds(post_id),
                text=str(row["text"] or ""),
                author=str(row.get("author_id") or ACCOUNT),
                appeal=row.get("appeal") or 1.0,
                pinned=bool(row.get("pinned")),
            )
            for post_id, row in zip(self.post_ids.tolist(), posts.select(kept).to_pylist(), strict=True)
        }
        self.matching = cache(self._matching)

        under = pc.index_in(threads, _strings(posts["post_id"])).fill_null(-1).to_numpy()
        self.post_of = np.append(self.post_ids, 0)[under]
        self.root_of = self._roots()
        self.likes = np.zeros(len(self.ids), np.int64)
        if "likes" in self._columns:
            self.likes = self._columns["likes"].cast(pa.int64(), safe=False).fill_null(0).to_numpy()
        self._in_thread = np.lexsort([self.ids, self.post_of])
        self._thread_keys = self.post_of[self._in_thread]
        self._by_id = np.argsort(self.ids)

    def thread(self, post_id: int, now: int) -> np.ndarray:
        """The rows of the comments and replies that a post has by `now`, oldest first."""
        start, end = self._thread_keys.searchsorted([post_id, post_id + 1])
        rows = self._in_thread[start:end]
        return rows[self.times[rows] <= now]

    def row(self, comment_id: int) -> int | None:
        place = int(self.ids.searchsorted(comment_id, sorter=self._by_id))
        found = place < len(self.ids) and self.ids[self._by_id[place]] == comment_id
        return int(self._by_id[place]) if found else None

    def value(self, column: str, row: int) -> Any:
        return self._columns[column][row].as_py() if column in self._columns else None

    def _matching(self, query: str) -> list[StreamPost]:
        """The posts that hold each word of the query, oldest first."""
        words = [] if self._made_up else fold(query).split()
        hits = [post for post in self.posts.values() if all(word in fold(post.text) for word in words)]
        return sorted(hits, key=lambda post: post.id)

    def _roots(self) -> np.ndarray:
        """Each row's root: Weibo lists a reply to a reply under the comment that began the exchange."""
        rows = np.arange(len(self.ids))
        if not {"comment_id", "parent_id"} <= self._columns.keys():
            return rows
        parents = _strings(self._columns["parent_id"])
        above = pc.index_in(parents, _strings(self._columns["comment_id"]), skip_nulls=True)
        above = above.fill_null(-1).to_numpy()
        roots = np.where((above >= 0) & (self.post_of[above] == self.post_of), above, rows)
        for _ in range(len(rows).bit_length()):
            roots = roots[roots]
        return np.where(roots[roots] == roots, roots, rows)


def _made_up_posts(threads: pa.ChunkedArray, times: np.ndarray) -> pa.Table:
    """One for each thread, at the time of its first comment."""
    order = np.argsort(times, kind="stable")
    first = order[first_of(codes(threads.take(order)))]
    return pa.table(
        {
            "post_id": threads.take(first),
            "created_at": pa.array(times[first], pa.timestamp("s", "UTC")),
            "text": pa.repeat("A post that the replay made up for these comments.", len(first)),
        }
    )


def _strings(values: pa.ChunkedArray) -> pa.ChunkedArray:
    return values.cast(pa.string())


def _timed(table: pa.Table, name: str, required: list[str]) -> tuple[pa.Table, np.ndarray]:
    """The rows whose time is possible on Weibo, and those times."""
    if missing := [column for column in required if column not in table.column_names]:
        raise PulseError(
            f"The {name} have no column {missing[0]!r}; they have {', '.join(table.column_names)}.",
            f"A replay needs {', '.join(required)}.",
        )
    times = table["created_at"]
    if not pa.types.is_timestamp(times.type):
        raise PulseError(
            f"The `created_at` of the {name} holds {times.type}, not timestamps.",
            "Convert it, as with pandas.to_datetime. A time without a zone is Beijing time.",
        )
    seconds = (
        times.cast(pa.timestamp("s", times.type.tz), safe=False).cast(pa.int64()).fill_null(0).to_numpy()
    )
    seconds = seconds - (0 if times.type.tz else 8 * 3600)
    earliest, latest = plausible_span()
    possible = (seconds >= earliest.timestamp()) & (seconds < latest.timestamp())
    if len(table) and not possible.any():
        raise PulseError(f"None of the {name} has a time between 2009 and now.", "Check `created_at`.")
    return table if possible.all() else table.filter(possible), seconds[possible]


def _weibo_ids(given: pa.ChunkedArray | None, times: np.ndarray, sequence: int) -> np.ndarray:
    """The given ids that are Weibo's and agree with their rows' times, and made-up ones in place of the rest."""
    made = (times - ids.EPOCH) << ids.SEQUENCE_BITS | (rank_in(codes(times)) + sequence)
    if given is None:
        return made
    given = _strings(given)
    intact = mask(pc.match_substring_regex(given, f"^{ids.WEIBO_ID}$"))
    own = pc.if_else(intact, given, "0").cast(pa.int64()).to_numpy()
    return np.where(abs(ids.id_seconds(own) - times) < 600, own, made)
