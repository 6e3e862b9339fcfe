"""What the user says about a file that the file does not say itself."""

import re
import zoneinfo
from dataclasses import dataclass
from datetime import UTC, timedelta, timezone, tzinfo
from typing import Self

from weibo_pulse.core import times
from weibo_pulse.core.dates import NO_CONTEXT, ORDERS, Context
from weibo_pulse.core.errors import PulseError

_OFFSET = re.compile(r"(?:utc|gmt)? ?([+-]?)(1[0-4]|0?\d)(?::?([0-5]\d))?")


@dataclass(frozen=True)
class Options:
    text_column: str | None = None
    time_column: str | None = None
    context: Context = NO_CONTEXT

    @classmethod
    def of(
        cls,
        text_column: str | None,
        time_column: str | None,
        year: int | None,
        zone: str | None,
        order: str | None,
        crawled_at: times.Moment | None,
    ) -> Self:
        first, last = (moment.year for moment in times.plausible_span())
        if year is not None and not first <= year <= last:
            raise PulseError(f"Nothing on Weibo is from {year}.", f"Give a --year from {first} to {last}.")
        if order is not None and order.lower() not in ORDERS:
            raise PulseError(f"{order!r} is not a --date-order.", f"Choose from: {', '.join(ORDERS)}.")
        present = None if crawled_at is None else times.moment(crawled_at)
        return cls(text_column, time_column, Context(year, _zone(zone), order and order.lower(), present))


def _zone(name: str | None) -> tzinfo:
    word = (name or "beijing").strip().lower()
    if word in ("beijing", "asia/shanghai", "北京", "北京时间"):
        return times.BEIJING
    if word in ("utc", "gmt", "z"):
        return UTC
    if found := _OFFSET.fullmatch(word):
        offset = timedelta(hours=int(found[2]), minutes=int(found[3] or 0))
        return timezone(-offset if found[1] == "-" else offset)
    for key in zoneinfo.available_timezones():
        if key.lower() == word:
            return zoneinfo.ZoneInfo(key)
    raise PulseError(f"{name!r} is not a time zone.", "Give --timezone as UTC, +09:00 or America/New_York.")
