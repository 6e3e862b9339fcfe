"""The part of `weibo-pulse.toml` that says what to crawl, and how."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from weibo_pulse.core import ids
from weibo_pulse.core.times import plausible_span

MAX_KEYWORD_LENGTH = 100


class Section(BaseModel):
    """A table of the settings file, in which a misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


def _keyword(text: str) -> str:
    keyword = " ".join(text.replace("＃", "#").split())
    if not 0 < len(keyword) <= MAX_KEYWORD_LENGTH or not keyword.isprintable():
        raise ValueError(f"a keyword has 1 to {MAX_KEYWORD_LENGTH} visible characters")
    return keyword


def _account(text: str) -> str:
    found = re.fullmatch(r"(?:\S*weibo\.c(?:om|n)/(?:u/|profile/)?)?([0-9]{5,12})/?(?:[?#]\S*)?", text)
    if not found:
        raise ValueError("give the account's number, or a link such as https://weibo.com/u/1234567890")
    return found[1]


def _post(text: str) -> str:
    post_id = ids.post_id_in(text if "/" in text else f"weibo.cn/status/{text}")
    if not post_id or not re.fullmatch(ids.WEIBO_ID, post_id) or ids.id_time(post_id) > plausible_span()[1]:
        raise ValueError("give the post's id, or a link such as https://weibo.com/1234567890/OiZre8dir")
    return post_id


_Number = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int) else value)]


class Sources(Section):
    """Where a topic's posts come from. Links are reduced to ids."""

    keywords: tuple[Annotated[str, AfterValidator(_keyword)], ...] = ()
    accounts: tuple[Annotated[_Number, AfterValidator(_account)], ...] = ()
    posts: tuple[Annotated[_Number, AfterValidator(_post)], ...] = ()
    strict: bool = False
    """Whether to drop search hits whose text lacks the keyword: Weibo matches loosely."""

    @property
    def crawled(self) -> bool:
        return bool(self.keywords or self.accounts or self.posts)


class CrawlSettings(Section):
    """The `[crawl]` table."""

    budget_minutes: float = Field(default=9, gt=0, le=1440)
    """The time that a run without dates may take. Search gets at most a third."""
    tracking_hours: int = Field(default=72, ge=1, le=720)
    """How long every post is polled. One that is still lively is polled for longer."""
    catch_up_days: int = Field(default=14, ge=0, le=90)
    """How far before the tracking period a run without dates goes to finish its work."""
    search_delay: float | None = Field(default=None, ge=0, le=600)
    """Seconds before a search request. Weibo: 10, and never less. A replay on loopback: 0."""
    comment_delay: float | None = Field(default=None, ge=0, le=600)
    """Seconds before any other request. Weibo: 4, and never less than 3. A replay on loopback: 0."""
    timeout: float = Field(default=30, gt=0, le=600)
    """Seconds to wait for a response."""
    obey_robots: bool = True
    time_limit_minutes: float | None = Field(default=None, gt=0, le=10_080)
    """When a run without dates is stopped as hanging. By default half an hour after its budget."""

    @model_validator(mode="after")
    def _limit_exceeds_budget(self) -> Self:
        if self.run_seconds <= self.budget_minutes * 60:
            raise ValueError("time_limit_minutes has to be more than budget_minutes")
        return self

    @property
    def run_seconds(self) -> float:
        """The time limit of a whole run without dates."""
        return 60 * (self.time_limit_minutes or self.budget_minutes + 30)

    @property
    def crawl_seconds(self) -> float:
        """The time limit of the run's crawl. Half of the time beyond the budget is left for the build."""
        return (self.budget_minutes * 60 + self.run_seconds) / 2
