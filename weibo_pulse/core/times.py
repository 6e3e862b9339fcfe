"""Beijing time, the 12-minute bin, and the times and durations that users type."""

import re
from datetime import UTC, date, datetime, timedelta

from weibo_pulse.core.dates import BEIJING, Precision, read_time
from weibo_pulse.core.errors import PulseError

BIN = timedelta(minutes=12)
BIN_SECONDS = 720
BINS_A_DAY = 120
EARLIEST = datetime(2009, 8, 1, tzinfo=BEIJING)
"""Weibo opened in August 2009, so nothing on it is older."""
MOST_YEARS = 50
"""The longest duration that a user may type."""

Moment = str | date | datetime
Duration = str | timedelta

_YEAR_FIRST = re.compile(r"\s*\d{4}(?:\D|\d{4})")
_TYPED_DURATION = re.compile(r"(\d{1,6}(?:\.\d+)?)? ?([a-z]+)")
_UNIT_SECONDS = {
    name: seconds
    for seconds, names in {
        1: "s sec second seconds",
        60: "min mins minute minutes",
        3600: "h hour hours hourly",
        86400: "d day days daily",
        604800: "w week weeks weekly",
    }.items()
    for name in names.split()
}


def now() -> datetime:
    return datetime.now(UTC)


def day_start(day: date) -> datetime:
    """The start of a UTC day, the unit in which the store keeps its files."""
    return datetime(day.year, day.month, day.day, tzinfo=UTC)


def plausible_span() -> tuple[datetime, datetime]:
    """The times at which a comment can have been written, with a day's allowance for a slow clock."""
    return EARLIEST, now() + timedelta(days=1)


def moment(value: Moment) -> datetime:
    """A time given by a user, in UTC. Without an offset it is Beijing time."""
    time, precision = read_time(value)
    if time is None or precision > Precision.DATE_ONLY or not _YEAR_FIRST.match(str(value)):
        raise PulseError(
            f"{value!r} is not a time.",
            "Write it year first, as 2020-03-01, '2020-03-01 14:30' (Beijing time) or 2020-03-01T06:30Z.",
        )
    return time


def period(since: Moment | None, until: Moment | None) -> tuple[datetime | None, datetime | None]:
    """Both ends of `[since, until)` in UTC. Either may be open."""
    start, end = (None if value is None else moment(value) for value in (since, until))
    if start and end and start >= end:
        raise PulseError(
            f"The period from {show(start)} until {show(end)} is empty.",
            "`until` is exclusive: give a time after `since`.",
        )
    return start, end


def duration(value: Duration) -> timedelta:
    """A length of time given by a user, such as `12min`, `1h`, `1D` or `week`."""
    if isinstance(value, timedelta) and value >= timedelta(0):
        return value
    text = str(value).strip().lower()
    typed = _TYPED_DURATION.fullmatch("0s" if text == "0" else text)
    if not typed or typed[2] not in _UNIT_SECONDS:
        raise PulseError(f"{value!r} is not a length of time.", "Write it as 12min, 1h, 1d or 1w.")
    length = timedelta(seconds=float(typed[1] or 1) * _UNIT_SECONDS[typed[2]])
    if length > timedelta(days=365 * MOST_YEARS):
        raise PulseError(f"{value!r} is longer than {MOST_YEARS} years.", "Give a shorter time.")
    return length


def show(time: datetime) -> str:
    """A time as messages give it: Beijing time, to the minute."""
    return f"{time.astimezone(BEIJING):%Y-%m-%d %H:%M}"
