"""Single values as Weibo spells them. Each reader raises ValueError for what it cannot accept."""

import re
from datetime import datetime

from weibo_pulse.core.dates import BEIJING, NO_CONTEXT, Context, Precision, read_time
from weibo_pulse.core.text import MAX_TEXT_LENGTH, readable
from weibo_pulse.core.times import plausible_span

_ID = re.compile("[0-9]{1,18}")


def read_id(value: object) -> str:
    if not isinstance(value, int | str) or not _ID.fullmatch(str(value)):
        raise ValueError("no id")
    return str(int(value))


def plausible(seconds: int) -> int:
    earliest, latest = plausible_span()
    if not earliest.timestamp() <= seconds < latest.timestamp():
        raise ValueError("an absurd date")
    return seconds


def read_text(value: object) -> str:
    if not isinstance(value, str) or len(value) > MAX_TEXT_LENGTH:
        raise ValueError("no text, or too much")
    return readable(value.encode("utf-8", "replace").decode())  # JSON can hold half a surrogate pair


def read_stamp(value: object, context: Context = NO_CONTEXT) -> int:
    """The Unix time of `Fri Jun 14 20:19:51 +0800 2024`, or of any other spelling with a time of day."""
    time, precision = read_time(value, context)
    if time is None or precision is Precision.DATE_ONLY:
        raise ValueError("an unknown spelling of a date")
    return plausible(int(time.timestamp()))


def read_shown(text: str, now: int) -> int:
    """The Unix time of a date on a search page that was fetched at `now`."""
    present = datetime.fromtimestamp(now, BEIJING)
    return read_stamp(text, Context(year=present.year, present=present))
