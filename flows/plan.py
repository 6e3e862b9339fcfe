"""Which topics a run is about."""

from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import Settings, settings_path


def crawled_topics(settings: Settings, topic: str | None) -> list[str]:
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
