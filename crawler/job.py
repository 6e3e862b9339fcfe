"""What a crawl is asked to do, and what came of it. Both cross the border between two processes."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import Settings


@dataclass
class Job:
    data: str | Path | None
    topics: list[str]
    settings: Settings
    since: times.Moment | None = None
    until: times.Moment | None = None
    top_posts: int | None = None
    base_url: str | None = None

    def span(self, now: int) -> tuple[int, int] | None:
        """A backfill's range in Unix time, or None for a cycle. Refuses a job that cannot be done."""
        for topic in self.topics:
            if not self.settings.topic(topic).crawled:
                raise PulseError(
                    f"Topic {topic!r} has nothing to crawl.",
                    "Give it keywords, accounts or posts in weibo-pulse.toml; `weibo-pulse init` writes one.",
                )
        if not self.topics:
            raise PulseError("No topic has anything to crawl.", "Give one keywords in weibo-pulse.toml.")
        since, until = times.period(self.since, self.until)
        if since is None:
            if until or self.top_posts is not None:
                raise PulseError("A backfill has no start.", "Give one with --since.")
            return None
        if self.top_posts is not None and self.top_posts < 1:
            raise PulseError("The number of top posts is below 1.", "Give how many to read of each day.")
        if since < times.EARLIEST or since.timestamp() > now:
            raise PulseError(
                f"There are no posts from {since:%Y-%m-%d} (UTC).",
                "Give a start between Weibo's opening in August 2009 and now.",
            )
        return int(since.timestamp()), int(until.timestamp()) if until else now + 1


@dataclass
class CrawlOutcome:
    requests: int = 0
    comments: dict[str, int] = field(default_factory=dict)
    """The new comments that were delivered to the inbox, by topic."""
    error: PulseError | None = None
    """Why the crawl stopped early. What it had collected is in the inbox."""
    clock: datetime | None = None
    """A replay server's time at the end; None for Weibo."""
