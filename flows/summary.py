"""What a run did, in words for the terminal and in Markdown for Prefect's UI."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from flows.status import TopicStatus
from weibo_pulse.core.errors import PulseError


@dataclass
class TopicSummary:
    topic: str
    fetched: int = 0
    """The comments that the crawl put into the inbox."""
    added: int = 0
    """Those by which the build enlarged the store."""
    forecast: bool = False
    report: Path | None = None
    status: TopicStatus | None = None

    def headline(self) -> str:
        if not self.status:
            return f"{self.topic}: {self.fetched:,} comments fetched, and not built"
        return f"{self.topic}: {self.added:,} new comments, {self.status.comments:,} in all"

    def details(self) -> list[str]:
        return [
            *(self.status.lines(recent=3) if self.status else []),
            *(["Forecast: stored"] if self.forecast else []),
            *([f"Report: {self.report}"] if self.report else []),
        ]


@dataclass
class Summary:
    requests: int = 0
    topics: list[TopicSummary] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What went wrong without harm to the series."""

    def markdown(self, error: PulseError | None) -> str:
        """It holds counts, times and causes, and never a comment's text."""
        blocks = [f"**Failed.** {_inert(str(error))}"] if error else []
        blocks += [f"{self.requests:,} requests.", *map(_inert, self.warnings)]
        for topic in self.topics:
            blocks.append(f"## {_inert(topic.headline())}")
            blocks.append("\n".join(_item(line) for line in topic.details()))
        return "\n\n".join(blocks)


class RunFailed(PulseError):
    """A run that stopped or could not be built, with what it did all the same."""

    summary: Summary

    @classmethod
    def after(cls, errors: list[PulseError], summary: Summary) -> Self:
        failure = cls.joined(errors)
        failure.summary = summary
        return failure


def cause_of(error: BaseException) -> str:
    """Not its `repr`, which for a `UnicodeError` holds the whole text."""
    return str(error) if isinstance(error, PulseError | OSError) else f"{type(error).__name__}: {error}"


def _item(line: str) -> str:
    text = line.lstrip()
    return f"{line.removesuffix(text)}- {_inert(text)}"


def _inert(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>#|~&!]", r"\\\g<0>", " ".join(text.split()))
