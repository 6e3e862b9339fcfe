"""The user's own events, which the timeline marks."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import TypeAlias

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import Moment

MOST_EVENTS, LONGEST_LABEL = 100, 200

Events: TypeAlias = Mapping[Moment, str] | Mapping[datetime, str] | Iterable[str]
"""Labels by their time, or texts such as `2020-01-23 10:00=Lockdown`."""


@dataclass(frozen=True)
class Event:
    time: datetime
    label: str


def read_events(given: Events) -> list[Event]:
    """The events in order of time."""
    pairs: list[tuple[Moment, str]]
    if isinstance(given, Mapping):
        pairs = list(given.items())
    else:
        pairs = [_split(text) for text in ([given] if isinstance(given, str) else given)]
    if len(pairs) > MOST_EVENTS:
        raise PulseError(
            f"{len(pairs):,} events cannot be read in one chart.", f"Give at most {MOST_EVENTS}."
        )
    events = [Event(times.moment(time), " ".join(str(label).split())) for time, label in pairs]
    for event in events:
        if not 0 < len(event.label) <= LONGEST_LABEL:
            raise PulseError(
                f"The event at {times.show(event.time)} needs a label of 1 to {LONGEST_LABEL} characters.",
                "Give it as in --event '2020-01-23 10:00=Lockdown'.",
            )
    return sorted(events, key=lambda event: event.time)


def _split(text: str) -> tuple[Moment, str]:
    time, *label = re.split("[=＝]", text, maxsplit=1)
    return time.strip(), "".join(label)
