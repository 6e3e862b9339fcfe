"""What a crawl is asked to do, and what came of it. Both cross the border between two processes."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import Settings, settings_path


def topics_to_crawl(settings: Settings, topic: str | None) -> list[str]:
    """The topic named, or else all that have sources."""
    known = settings.crawled_topics()
    if topic is None and known:
        return known
    if topic is not None and settings.topic(topic).crawled:
        return [topic]
    subject = "No topic has" if topic is None else f"Topic {topic!r} has no"
    choice = f", or choose from: {', '.join(known)}" if known else ""
    raise PulseError(
        f"{subject} keywords, accounts or posts to crawl.",
        f"Add them to {settings_path()}, which `weibo-pulse init` writes{choice}.",
    )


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
        if not self.topics:
            raise PulseError("No topic was named.", "Name one that has sources in weibo-pulse.toml.")
        for topic in self.topics:
            topics_to_crawl(self.settings, topic)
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
