"""Draws the demo's posts and comments from `story.toml`. The seed is fixed, and so is the story."""

import math
import random
import tomllib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from importlib.resources import files
from itertools import count
from typing import NamedTuple

import pyarrow as pa
from pydantic import BaseModel

from weibo_pulse.core.classes import EMOTIONS
from weibo_pulse.core.ids import make_id
from weibo_pulse.core.times import BEIJING
from weibo_pulse.selection.near_copies import FEWEST_ACCOUNTS, SHORTEST

SEED = 1
RHYTHM = (8, 5, 3, 2, 2, 3, 5, 8, 11, 12, 12, 12, 14, 13, 11, 11, 11, 12, 13, 14, 15, 16, 15, 12)
"""Activity by hour of the Beijing day. Ten is about average."""
HOUR = timedelta(hours=1)
SURGE_FADES = 2.5 * HOUR
THREAD_FADES = 9 * HOUR
ACCOUNTS, FIRST_ACCOUNT_ID = 15_000, 1_000_000_000
REPLY_SHARE, HASHTAG_SHARE, OPENING_SHARE, ENDING_SHARE, LOCATED_SHARE = 0.06, 0.15, 0.3, 0.6, 0.95
VERIFIED_SHARE, VERIFIED_LEAN = 0.2, 0.6
"""Verified accounts are more positive: the difference that a study can find. Gender makes none."""

_POLARITY = {emotion.name: emotion.label for emotion in EMOTIONS}


class _Chapter(BaseModel):
    name: str
    start: datetime
    is_event: bool = False
    hashtag: str
    level: int
    surge: int
    shares: dict[str, float]
    posts: str
    texts: dict[str, str]


class _Campaign(BaseModel):
    start: datetime
    end: datetime
    copies: int
    emotion: str
    template: str


class _Script(BaseModel):
    """`story.toml`, whose head says what each value means."""

    keyword: str
    end: datetime
    regions: dict[str, int]
    openings: dict[str, list[str]]
    endings: dict[str, list[str]]
    replies: dict[str, str]
    campaign: _Campaign
    chapters: list[_Chapter]


@dataclass(frozen=True)
class Story:
    keyword: str
    """What every post holds."""
    chapters: dict[datetime, str]
    """When the mood turns, and why."""
    events: dict[datetime, str]
    """The chapters that the report marks."""
    end: datetime
    posts: pa.Table
    comments: pa.Table


class _Account(NamedTuple):
    number: int
    region: str
    gender: str
    account_type: str


class _Comment(NamedTuple):
    comment_id: str
    post_id: str
    parent_id: str | None
    created_at: datetime
    author_id: int
    text: str
    region: str | None
    likes: int
    gender: str
    account_type: str
    true_emotion: str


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


def tell() -> Story:
    text = files("flows.demo").joinpath("story.toml").read_text(encoding="utf-8")
    script = _Script.model_validate(tomllib.loads(text))
    teller = _Teller(script, random.Random(SEED))
    ends = [*(chapter.start for chapter in script.chapters[1:]), script.end]
    comments = []
    for chapter, end in zip(script.chapters, ends, strict=True):
        teller.open_threads(chapter, end)
        comments += [teller.comment(chapter, time) for time in teller.arrivals(chapter, end)]
    comments = sorted([*comments, *teller.campaign()], key=lambda comment: comment.created_at)
    posts = [{"post_id": t.post_id, "created_at": t.created_at, "text": t.text} for t in teller.threads]
    return Story(
        keyword=script.keyword,
        chapters={chapter.start: chapter.name for chapter in script.chapters},
        events={chapter.start: chapter.name for chapter in script.chapters if chapter.is_event},
        end=script.end,
        posts=pa.Table.from_pylist(posts),
        comments=pa.Table.from_pylist([comment._asdict() for comment in comments]),
    )


class _Teller:
    def __init__(self, script: _Script, chance: random.Random) -> None:
        self.script, self.chance = script, chance
        self.threads: list[_Thread] = []
        self.serial, self.uses = count(), Counter[str]()
        homes = chance.choices(list(script.regions), list(script.regions.values()), k=ACCOUNTS)
        types = chance.choices(["verified", "ordinary"], [VERIFIED_SHARE, 1 - VERIFIED_SHARE], k=ACCOUNTS)
        genders = chance.choices("fm", k=ACCOUNTS)
        self.accounts = list(map(_Account, count(FIRST_ACCOUNT_ID), homes, genders, types))
        self.leans = {region: chance.gauss(0, 0.15) for region in script.regions}

    def open_threads(self, chapter: _Chapter, end: datetime) -> None:
        """The chapter's posts, in order. The first is the news, and draws the largest crowd."""
        texts = chapter.posts.splitlines()
        for place, text in enumerate(texts):
            share = (place + self.chance.uniform(-0.4, 0.4)) / len(texts) if place else 0
            time = (chapter.start + share * (end - chapter.start)).replace(microsecond=0)
            appeal = min(self.chance.paretovariate(1.2), 8) if place else 12
            text = f"【虚构】#{self.script.keyword}# #{chapter.hashtag}# {text}"
            lean = self.chance.gauss(0, 0.12)
            self.threads.append(_Thread(make_id(time, next(self.serial)), time, text, appeal, lean))

    def arrivals(self, chapter: _Chapter, end: datetime) -> Iterator[datetime]:
        """A Poisson stream that follows the time of day, with a surge after the news."""
        time = chapter.start
        while True:
            surge = chapter.surge * math.exp((chapter.start - time) / SURGE_FADES)
            rate = (chapter.level + surge) * RHYTHM[time.astimezone(BEIJING).hour] / 10
            time += timedelta(seconds=math.ceil(self.chance.expovariate(rate / 3600)))
            if time >= end:
                return
            yield time

    def comment(self, chapter: _Chapter, time: datetime) -> _Comment:
        chance, thread, account = self.chance, self._thread(time), self.chance.choice(self.accounts)
        lean = thread.lean + self.leans[account.region] + VERIFIED_LEAN * (account.account_type == "verified")
        weights = [share * math.exp(lean * _POLARITY[name]) for name, share in chapter.shares.items()]
        [emotion] = chance.choices(list(chapter.shares), weights)
        if thread.comments and chance.random() < REPLY_SHARE:
            parent_id = chance.choice(thread.comments[:3])  # replies gather under the first comments
            return self._written(
                time, thread, account, self._words(self.script.replies, emotion), emotion, parent_id
            )
        text = self._words(chapter.texts, emotion)
        if chance.random() < HASHTAG_SHARE:
            text = f"#{chapter.hashtag}# {text}"
        comment = self._written(time, thread, account, text, emotion)
        thread.comments.append(comment.comment_id)
        return comment

    def campaign(self) -> Iterator[_Comment]:
        """One template, which many accounts post under one post with their own number and ending."""
        campaign = self.script.campaign
        thread, seconds = self._thread(campaign.start), int((campaign.end - campaign.start).total_seconds())
        accounts = self.chance.sample(self.accounts, campaign.copies)
        for number, second in enumerate(sorted(self.chance.sample(range(seconds), campaign.copies))):
            text = campaign.template.format(number + 1) + self._ending(campaign.emotion)
            time = campaign.start + timedelta(seconds=second)
            yield self._written(time, thread, accounts[number], text, campaign.emotion)

    def _thread(self, time: datetime) -> _Thread:
        return self.chance.choices(self.threads, [thread.pull(time) for thread in self.threads])[0]

    def _written(
        self,
        time: datetime,
        thread: _Thread,
        by: _Account,
        text: str,
        emotion: str,
        parent_id: str | None = None,
    ) -> _Comment:
        return _Comment(
            comment_id=make_id(time, next(self.serial)),
            post_id=thread.post_id,
            parent_id=parent_id,
            created_at=time,
            author_id=by.number,
            text=text,
            region=by.region if self.chance.random() < LOCATED_SHARE else None,
            likes=int(self.chance.paretovariate(1.1)) - 1,
            gender=by.gender,
            account_type=by.account_type,
            true_emotion=emotion,
        )

    def _words(self, texts: dict[str, str], emotion: str) -> str:
        """One of the texts, often with an opening and an emoticon.

        A long text is used only a few times, since it would otherwise be a campaign.
        """
        lines = texts[emotion].splitlines()
        line = self.chance.choice([each for each in lines if self.uses[each] < FEWEST_ACCOUNTS // 2])
        self.uses[line] += _is_long(line)
        opened = f"{self.chance.choice(self.script.openings[emotion])}，{line}"
        has_opening = self.chance.random() < OPENING_SHARE and not _is_long(opened)
        return (opened if has_opening else line) + self._ending(emotion)

    def _ending(self, emotion: str) -> str:
        if self.chance.random() >= ENDING_SHARE:
            return ""
        return self.chance.choice(self.script.endings[emotion]) * self.chance.choice((1, 1, 1, 2, 3))


def _is_long(text: str) -> bool:
    return len(set(filter(str.isalpha, text))) >= SHORTEST
