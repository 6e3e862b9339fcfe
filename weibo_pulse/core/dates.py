"""One time, as Weibo, crawlers, spreadsheets or people write it. What it leaves out is named, never guessed."""

import calendar
import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from weibo_pulse.core.values import PLACEHOLDERS

BEIJING = timezone(timedelta(hours=8))
MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]
ORDERS = ("dmy", "mdy", "ymd")


class Precision(IntEnum):
    """How much a cell says about a time, from the most to the least."""

    EXACT = 0
    DATE_ONLY = 1
    """It reads as midnight, or as the hour if it names one."""
    NO_YEAR = 2
    AMBIGUOUS = 3
    """01/02/2020 may have its day or its month first."""
    RELATIVE = 4
    """`5分钟前` and `今天 09:12` count from when the page was seen. `3小时前` is too coarse even then."""
    TIME_ONLY = 5
    EMPTY = 6
    UNREADABLE = 7


class Reading(NamedTuple):
    time: datetime | None
    precision: Precision


class Context(NamedTuple):
    """What a cell may leave out."""

    year: int | None = None
    zone: tzinfo = BEIJING
    order: str | None = None
    """One of `ORDERS`."""
    present: datetime | None = None
    """When the page was seen."""


NO_CONTEXT = Context()

_AROUND = re.compile(r"^(?:发布于|发表于|\[?')|'\]$|(?:来自|发布于|ip属地|已编辑|转赞人数|via ).*", re.S)
_NUMBER = re.compile(r"(?!\d\d?\.\d\d?$)\d+(?:\.\d+)?|\d\.\d{9,}e\+?\d+")  # 3.15 is a month and a day
_ISO = re.compile(r"\d{4}-?\d\d-?\d\d[ t]\d\d(?P<minute>:?\d\d[\d:.]*)?(?:z|[+-][\d:]+)?")
_AGO = re.compile(
    r"刚刚|just now|(?P<amount>\d{1,4}) ?(?P<unit>秒|分|小时)钟?前|\S{1,4} ?[天周月年时]前|\w+ \w+ ago"
)
_SECONDS_IN = {"秒": 1, "分": 60, "小时": 3600}
_DAYS_BACK = {"今天": 0, "today": 0, "昨天": 1, "yesterday": 1, "前天": 2}
_CLOCK = re.compile(
    r"(?:(凌晨|早上|上午|中午|下午|晚上) ?)?(?<![\d:])(\d\d?)[:时点](\d\d?)(?:[:分](\d\d?)(?:[.,](\d+))?)?[分秒]?"
    r"(?: ?([ap]\.?m\.?|[上下]午))? ?(z\b|\(?(?:utc|gmt))? ?(?:([+-])(\d\d?):?(\d\d)?)?(?(7)\)?)"
)
_MORNING, _AFTERNOON = ("a", "凌晨", "早上", "上午"), ("p", "下午", "晚上")
_NOISE = re.compile(
    r"(?:星期|周)[一二三四五六日天]|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:at|cst|of)\b|(?<=\d)(?:st|nd|rd|th|t)\b"
    r"|\(.*\)|,"
)
_MONTH_NAME = re.compile(rf"({'|'.join(MONTHS).lower()})[a-z]*")
_DATE = re.compile(r"(\d{1,4}) ?[-/.年月 ] ?(\d\d?)(?: ?[-/.月 ] ?(\d{1,4}))? ?[日号.]?")
_SPREADSHEET_DAY_0 = datetime.fromisoformat("1899-12-30")


class _Incomplete(Exception):
    """A cell gives no time. The argument is its `Precision`."""


def read_time(cell: object, context: Context = NO_CONTEXT) -> Reading:
    """A cell's time in UTC. A number is a Unix time, digits such as 20200301, or a spreadsheet's day."""
    text = unicodedata.normalize("NFKC", str(cell)[:200]).lower()
    text = " ".join(_AROUND.sub("", text.strip()).split())
    if text in PLACEHOLDERS:
        return Reading(None, Precision.EMPTY)
    try:
        found, precision = _read(text, context)
        return Reading(found.replace(tzinfo=found.tzinfo or context.zone).astimezone(UTC), precision)
    except _Incomplete as incomplete:
        return Reading(None, incomplete.args[0])
    except (ValueError, OverflowError, OSError):
        return Reading(None, Precision.UNREADABLE)


def _read(text: str, context: Context) -> tuple[datetime, Precision]:
    if _NUMBER.fullmatch(text):
        return _from_number(float(text))
    if iso := _ISO.fullmatch(text):
        with suppress(ValueError):
            return datetime.fromisoformat(text.upper()), _precision(exact=bool(iso["minute"]))
    if ago := _AGO.fullmatch(text):
        if not context.present or not (ago["unit"] or text == "刚刚"):
            raise _Incomplete(Precision.RELATIVE)
        seconds = int(ago["amount"]) * _SECONDS_IN[ago["unit"]] if ago["unit"] else 0
        precision = Precision.RELATIVE if ago["unit"] == "小时" else Precision.EXACT
        return context.present - timedelta(seconds=seconds), precision
    clock = _CLOCK.search(text)
    rest = f"{text[: clock.start()]} {text[clock.end() :]}".strip() if clock else text
    if not rest:
        raise _Incomplete(Precision.TIME_ONLY)
    if rest not in _DAYS_BACK:
        day = _day(rest, context.year, context.order)
    elif context.present:
        day = context.present.astimezone(context.zone).date() - timedelta(_DAYS_BACK[rest])
    else:
        raise _Incomplete(Precision.RELATIVE)
    return datetime.combine(day, _time_of_day(clock) if clock else time()), _precision(exact=bool(clock))


def _precision(exact: bool) -> Precision:
    return Precision.EXACT if exact else Precision.DATE_ONLY


def _from_number(value: float) -> tuple[datetime, Precision]:
    digits = f"{value:.0f}"
    if len(digits) in (8, 12, 14):
        return datetime.fromisoformat(f"{digits[:8]}T{digits[8:]:0<6}"), _precision(exact=len(digits) > 8)
    if len(digits) in (10, 13):  # Unix seconds or milliseconds
        return datetime.fromtimestamp(value / 10 ** (len(digits) - 10), UTC), Precision.EXACT
    if 30_000 < value < 60_000:  # days, from 1982 to 2064
        found = _SPREADSHEET_DAY_0 + timedelta(seconds=round(value * 86_400))
        return found, _precision(exact=not value.is_integer())
    raise ValueError


def _time_of_day(found: re.Match[str]) -> time:
    word_before, hour, minute, second, fraction, word_after, utc, sign, hours, minutes = found.groups()
    hour, word = int(hour), word_after or word_before or ""
    if word == "晚上" and hour in (0, 12):  # the midnight of either day
        raise ValueError
    if word.startswith(_MORNING):
        if hour > 12:
            raise ValueError
        hour %= 12
    elif (word.startswith(_AFTERNOON) and hour < 12) or (word == "中午" and hour < 3):
        hour += 12
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    zone = timezone(-offset if sign == "-" else offset) if utc or sign else None
    return time(hour, int(minute), int(second or 0), int(f"{fraction or '':0<6}"[:6]), zone)


@lru_cache(maxsize=4096)
def _day(text: str, year: int | None, order: str | None) -> date:
    text = " ".join(_NOISE.sub(" ", text).split())
    if name := _MONTH_NAME.search(text):
        numbers = re.findall(r"\d+", text)
        if re.search("[a-z]", _MONTH_NAME.sub("", text, count=1)) or len(numbers) not in (1, 2):
            raise ValueError
        day, *stated_year = sorted(numbers, key=lambda number: len(number) == 4)
        return _date(stated_year[0] if stated_year else year, MONTHS.index(name[1].title()) + 1, day)
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    if not (found := _DATE.fullmatch(text)):
        raise ValueError
    first, second, third = found.groups()
    if third is None:
        day_first = order == "dmy" and "月" not in text
        return _date(year, second, first) if day_first else _date(year, first, second)
    is_weibos_short_form = "-" in text and len(third) < 3 and order is None  # 23-3-5
    if len(first) == 4 or "年" in text or is_weibos_short_form:
        return _date(first, second, third)
    ways = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    days = set()
    for way in [order] if order else ORDERS:
        with suppress(ValueError):
            days.add(_date(*ways[way]))
    if len(days) != 1:
        raise _Incomplete(Precision.AMBIGUOUS if days else Precision.UNREADABLE)
    return days.pop()


def _date(year: str | int | None, month: str | int, day: str) -> date:
    if year is None:
        exists = 1 <= int(day) <= calendar.monthrange(2000, int(month))[1]  # in a leap year
        raise _Incomplete(Precision.NO_YEAR if exists else Precision.UNREADABLE)
    if len(str(year)) not in (2, 4):
        raise ValueError
    return date(int(year) + (2000 if len(str(year)) == 2 else 0), int(month), int(day))
