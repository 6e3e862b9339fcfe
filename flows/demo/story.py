"""Draws the demo's posts and comments from `story.toml`. The same seed gives the same story."""

import math
import random
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from importlib.resources import files
from itertools import count
from typing import Any

import pyarrow as pa

from weibo_pulse.core.ids import make_id
from weibo_pulse.core.times import BEIJING

MOODS = ("negative", "neutral", "positive")
RHYTHM = (8, 5, 3, 2, 2, 3, 5, 8, 11, 12, 12, 12, 14, 13, 11, 11, 11, 12, 13, 14, 15, 16, 15, 12)
"""Activity by hour of the Beijing day. Ten is about average."""
HOUR = timedelta(hours=1)
SURGE_FADES = 2.5 * HOUR
THREAD_FADES = 9 * HOUR
AUTHORS = 15_000
REPLY_SHARE = 0.06


@dataclass(frozen=True)
class Story:
    keyword: str
    """What every post holds."""
    chapters: dict[datetime, str]
    """When the mood turns, and why."""
    end: datetime
    posts: pa.Table
    comments: pa.Table


@dataclass
class _Thread:
    post_id: str
    created_at: datetime
    text: str
    appeal: float
    lean: float
    comments: list[str] = field(default_factory=list)

    def pull(self, time: datetime) -> float:
        age = time - self.created_at
        return self.appeal * math.exp(-age / THREAD_FADES) if age > timedelta(0) else 0


def tell(seed: int = 1) -> Story:
    script = tomllib.loads(files("flows.demo").joinpath("story.toml").read_text(encoding="utf-8"))
    author = _Author(script, random.Random(seed))
    starts = [chapter["start"] for chapter in script["chapters"]]
    comments = []
    for chapter, end in zip(script["chapters"], [*starts[1:], script["end"]], strict=True):
        author.open_threads(chapter, end)
        comments += [author.comment(chapter, time) for time in author.arrivals(chapter, end)]
    posts = [{"post_id": t.post_id, "created_at": t.created_at, "text": t.text} for t in author.threads]
    return Story(
        keyword=script["keyword"],
        chapters={chapter["start"]: chapter["name"] for chapter in script["chapters"]},
        end=script["end"],
        posts=pa.Table.from_pylist(posts),
        comments=pa.Table.from_pylist(comments),
    )


class _Author:
    def __init__(self, script: dict[str, Any], chance: random.Random) -> None:
        self.script, self.chance = script, chance
        self.threads: list[_Thread] = []
        self.serial = count()
        regions = script["regions"]
        self.homes = chance.choices(list(regions), list(regions.values()), k=AUTHORS)
        self.leans = {region: chance.gauss(0, 0.15) for region in regions}

    def open_threads(self, chapter: dict[str, Any], end: datetime) -> None:
        """The chapter's posts, in order. The first is the news, and draws the largest crowd."""
        texts = chapter["posts"].splitlines()
        for place, text in enumerate(texts):
            share = (place + self.chance.uniform(-0.4, 0.4)) / len(texts) if place else 0
            time = (chapter["start"] + share * (end - chapter["start"])).replace(microsecond=0)
            appeal = min(self.chance.paretovariate(1.2), 8) if place else 12
            text = f"【虚构】#{self.script['keyword']}# {text}"
            lean = self.chance.gauss(0, 0.12)
            self.threads.append(_Thread(make_id(time, next(self.serial)), time, text, appeal, lean))

    def arrivals(self, chapter: dict[str, Any], end: datetime) -> Iterator[datetime]:
        """A Poisson stream that follows the time of day, with a surge after the news."""
        time = chapter["start"]
        while True:
            surge = chapter["surge"] * math.exp((chapter["start"] - time) / SURGE_FADES)
            rate = (chapter["level"] + surge) * RHYTHM[time.astimezone(BEIJING).hour] / 10
            time += timedelta(seconds=math.ceil(self.chance.expovariate(rate / 3600)))
            if time >= end:
                return
            yield time

    def comment(self, chapter: dict[str, Any], time: datetime) -> dict[str, Any]:
        chance = self.chance
        [thread] = chance.choices(self.threads, [thread.pull(time) for thread in self.threads])
        author = chance.randrange(AUTHORS)
        lean = thread.lean + self.leans[self.homes[author]]
        weights = [share * math.exp(lean * sign) for sign, share in enumerate(chapter["mood"], -1)]
        [mood] = chance.choices(MOODS, weights)
        comment_id = make_id(time, next(self.serial))
        parent_id = None
        if thread.comments and chance.random() < REPLY_SHARE:
            parent_id = chance.choice(thread.comments[:3])  # replies gather under the first comments
        else:
            thread.comments.append(comment_id)
        return {
            "comment_id": comment_id,
            "post_id": thread.post_id,
            "parent_id": parent_id,
            "created_at": time,
            "author_id": 1_000_000_000 + author,
            "text": self.words(self.script["replies"] if parent_id else chapter, mood),
            "region": self.homes[author] if chance.random() < 0.95 else None,
            "likes": int(chance.paretovariate(1.1)) - 1,
        }

    def words(self, texts: dict[str, str], mood: str) -> str:
        """One or two of the texts, often with an emoticon."""
        sentences = self.chance.sample(texts[mood].splitlines(), self.chance.choice((1, 1, 2)))
        ending = self.chance.choice(self.script["endings"][mood]) if self.chance.random() < 0.6 else ""
        return "，".join(sentences) + ending
