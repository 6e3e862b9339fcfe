"""Single values as Weibo spells them. Each reader raises ValueError for what it cannot accept."""

import re
from datetime import datetime, timedelta

from weibo_pulse.core import ids
from weibo_pulse.core.text import MAX_TEXT_LENGTH, readable
from weibo_pulse.core.times import BEIJING, plausible_span

MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]

_ID = re.compile("[0-9]{1,18}")
_COUNT = re.compile(r"([0-9]{1,12}(?:\.[0-9]+)?)([万亿]?)")
_STAMP = re.compile(r"\w{3} (\w{3}) (\d\d) (\d\d:\d\d:\d\d) ([+-]\d{4}) (\d{4})")
_AGO = re.compile(r"(\d{1,4}) ?(秒|分钟|小时)前")
_SHOWN = re.compile(r"(?:(今天|昨天)|(?:(\d{4})[年-])?(\d\d?)[月-](\d\d?)日?) ?(\d\d?):(\d\d)")


def read_id(value: object) -> str:
    if not isinstance(value, int | str) or not _ID.fullmatch(str(value)):
        raise ValueError("no id")
    return str(int(value))


def id_seconds(weibo_id: str | int) -> int:
    """The Unix time in an id."""
    return (int(weibo_id) >> ids.SEQUENCE_BITS) + ids.EPOCH


def plausible(seconds: int) -> int:
    earliest, latest = plausible_span()
    if not earliest.timestamp() <= seconds < latest.timestamp():
        raise ValueError("an absurd date")
    return seconds


def read_text(value: object) -> str:
    if not isinstance(value, str) or len(value) > MAX_TEXT_LENGTH:
        raise ValueError("no text, or too much")
    return readable(value.encode("utf-8", "replace").decode())  # JSON can hold half a surrogate pair


def read_count(value: object) -> int | None:
    """`12`, `1,720`, `评论 3` or `1.2万`; None where there is no number."""
    if type(value) is int:
        return value if 0 <= value < 10**12 else None
    found = _COUNT.search(value.replace(",", "")) if isinstance(value, str) else None
    if not found:
        return None
    return read_count(round(float(found[1]) * {"": 1, "万": 10**4, "亿": 10**8}[found[2]]))


def read_stamp(value: object) -> int:
    """The Unix time of `Fri Jun 14 20:19:51 +0800 2024`, in any locale."""
    found = _STAMP.fullmatch(value) if isinstance(value, str) else None
    if not found:
        raise ValueError("an unknown spelling of a date")
    month, day, clock, offset, year = found.groups()
    time = datetime.fromisoformat(f"{year}-{MONTHS.index(month) + 1:02}-{day}T{clock}{offset}")
    return plausible(int(time.timestamp()))


def read_shown(text: str, now: int) -> int:
    """The Unix time of a date on a search page that was fetched at `now`."""
    text = " ".join(text.split())
    if text.startswith("刚刚"):
        return now
    if ago := _AGO.match(text):
        return now - int(ago[1]) * {"秒": 1, "分钟": 60, "小时": 3600}[ago[2]]
    if not (shown := _SHOWN.match(text)):
        raise ValueError("an unknown spelling of a date")
    word, year, month, day, hour, minute = shown.groups()
    today = datetime.fromtimestamp(now, BEIJING) - timedelta(days=word == "昨天")
    date = int(year or today.year), int(month or today.month), int(day or today.day)
    return plausible(int(datetime(*date, int(hour), int(minute), tzinfo=BEIJING).timestamp()))
