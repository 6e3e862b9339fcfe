"""The part of `weibo-pulse.toml` that says what to crawl, and how."""

from pydantic import BaseModel, ConfigDict


class Section(BaseModel):
    """A table of the settings file, in which a misspelt key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, str_strip_whitespace=True)


class Sources(Section):
    """Where a topic's posts come from."""

    keywords: tuple[str, ...] = ()
    accounts: tuple[str, ...] = ()
    posts: tuple[str, ...] = ()

    @property
    def crawled(self) -> bool:
        return bool(self.keywords or self.accounts or self.posts)


class CrawlSettings(Section):
    """The `[crawl]` table."""
