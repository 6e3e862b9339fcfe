"""Times as Weibo, crawlers and spreadsheets write them. What a cell leaves out is named, never guessed."""

import calendar
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import Values, mask
from weibo_pulse.core.times import BEIJING
from weibo_pulse.files.cells import as_text, column_of
from weibo_pulse.schema import TIME

ORDERS = ("dmy", "mdy", "ymd")


class Lack(IntEnum):
    """What keeps a cell from giving an exact time."""

    NOTHING = 0
    CLOCK = 1
    """A date without a time of day. It reads as midnight."""
    YEAR = 2
    ORDER = 3
    """01/02/2020 may have its day or its month first."""
    PRESENT = 4
    """`5分钟前` and `今天 09:12` count from when the page was seen."""
    DATE = 5
    VALUE = 6
    """The cell is empty."""
    SENSE = 7


class Reading(NamedTuple):
    time: datetime | None
    lacks: Lack


_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH_NAME = re.compile(rf"({'|'.join(_MONTHS)})[a-z]*")
_AROUND = re.compile(r"^(?:发布于|发表于|\[?')|'\]$|(?:来自|发布于|ip属地|已编辑|转赞人数|via ).*", re.S)
_CLOCK = re.compile(
    r"(?:(凌晨|早上|上午|中午|下午|晚上) ?)?(?<![\d:])(\d\d?)[:时点](\d\d?)(?:[:分](\d\d?)(?:[.,](\d+))?)?[分秒]?"
    r"(?: ?([ap]\.?m\.?|[上下]午))? ?(z\b|\(?(?:utc|gmt))? ?(?:([+-])(\d\d?):?(\d\d)?)?(?(7)\)?)"
)
_NOISE = re.compile(
    r"(?:星期|周)[一二三四五六日天]|\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:at|cst|of)\b|(?<=\d)(?:st|nd|rd|th|t)\b"
    r"|\(.*\)"
)
_DATE = re.compile(r"(\d{1,4}) ?[-/.年月 ] ?(\d\d?)(?: ?[-/.月 ] ?(\d{1,4}))? ?[日号.]?")
_SHORT_DATE = re.compile(r"^\s*(\d\d?)-(\d\d?)-(\d\d)(?!\d)")
_AGO = re.compile(r"刚刚|just now|(?:\d{1,4}|半) ?(?:秒|分|小时|天|周|个?月|年)钟?前|\w+ \w+ ago")
_MOMENTS_AGO = re.compile(r"刚刚|(\d{1,4}) ?(秒|分)钟?前")
_DAYS_BACK = {"今天": 0, "today": 0, "昨天": 1, "yesterday": 1, "前天": 2}
_ISO = r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?"


class _Lacking(Exception):
    pass


def read_time(
    cell: Any,
    year: int | None = None,
    zone: tzinfo = BEIJING,
    order: str | None = None,
    present: datetime | None = None,
) -> Reading:
    """One cell's time, in UTC. The other arguments supply what the cell leaves out.

    `order` is one of `ORDERS`, and `present` is when the page was seen. Numbers are Unix seconds or
    milliseconds, digits such as 20200301, or a spreadsheet's count of days.
    """
    text = unicodedata.normalize("NFKC", "" if cell is None else str(cell)[:200]).lower()
    text = " ".join(_AROUND.sub("", text.strip()).split())
    if text in ("", "nan", "nat", "none", "null"):
        return Reading(None, Lack.VALUE)
    try:
        found, lacks = _read(text, year, zone, order, present)
        return Reading(found.replace(tzinfo=found.tzinfo or zone).astimezone(UTC), lacks)
    except _Lacking as lacking:
        return Reading(None, lacking.args[0])
    except (ValueError, OverflowError, OSError):
        return Reading(None, Lack.SENSE)


def read_times(
    cells: Values | Sequence[Any],
    year: int | None = None,
    zone: tzinfo = BEIJING,
    order: str | None = None,
    present: datetime | None = None,
) -> tuple[pa.Array, np.ndarray]:
    """A column's times, and for each its `Lack`. Without `order`, the column may settle it."""
    column = cells if isinstance(cells, pa.Array | pa.ChunkedArray) else column_of(cells)
    if (times := _standard(column, zone)) is not None:
        return times, np.where(mask(times.is_valid()), Lack.NOTHING, Lack.VALUE)
    encoded = pc.dictionary_encode(as_text(column))
    distinct = encoded.dictionary.to_pylist()
    if not order and _years_last(distinct):
        distinct = [_SHORT_DATE.sub(r"\1/\2/\3", cell) for cell in distinct]
    readings = [read_time(cell, year, zone, order, present) for cell in distinct]
    if any(lacks is Lack.ORDER for _, lacks in readings) and (order := order_of(distinct)):
        readings = [read_time(cell, year, zone, order, present) for cell in distinct]
    times = pa.array([found for found, _ in readings], TIME)
    return times.take(encoded.indices), np.array([lacks for _, lacks in readings], int)[encoded.indices]


def order_of(cells: Sequence[Any]) -> str | None:
    """The order of day and month, if one alone makes dates of all the cells that any order does."""
    sensible = {
        order: {at for at, cell in enumerate(cells) if read_time(cell, order=order).time} for order in ORDERS
    }
    fitting = [order for order in ORDERS if sensible[order] == set().union(*sensible.values())]
    return fitting[0] if len(fitting) == 1 else None


def _years_last(cells: Sequence[str]) -> bool:
    """Whether 13-03-20, 14-03-20 and so on have more values in front than behind, unlike Weibo's 20-3-13."""
    dates = [found for cell in cells if (found := _SHORT_DATE.match(cell))]
    return len({found[1] for found in dates}) > len({found[3] for found in dates})


def _standard(column: Values, zone: tzinfo) -> pa.Array | None:
    """Arrow's own reading of a column of time stamps, or of ISO 8601 throughout."""
    with suppress(pa.ArrowInvalid):
        if not pa.types.is_timestamp(column.type):
            column = as_text(column)
            column = pc.if_else(pc.equal(column, ""), None, column)
            if not pc.all(pc.match_substring_regex(column, _ISO)).as_py():
                return None
            zoned = pc.any(pc.match_substring_regex(column, _ISO + "[Z+-]")).as_py()
            column = column.cast(TIME if zoned else pa.timestamp("us"))
        times = column.cast(pa.timestamp("us", column.type.tz), safe=False)
        if column.type.tz is None:
            if (offset := zone.utcoffset(None)) is None:
                return None
            times = pc.subtract(times, offset)
        times = times.cast(TIME)
        return times.combine_chunks() if isinstance(times, pa.ChunkedArray) else times
    return None


def _read(
    text: str, year: int | None, zone: tzinfo, order: str | None, present: datetime | None
) -> tuple[datetime, Lack]:
    if re.fullmatch(r"\d+(?:\.\d+)?|\d\.\d{9,}e\+?\d+", text) and not re.fullmatch(r"\d\d?\.\d\d?", text):
        return _number(float(text))
    if _AGO.fullmatch(text):
        if not present or not (ago := _MOMENTS_AGO.fullmatch(text)):
            raise _Lacking(Lack.PRESENT)
        return present - timedelta(seconds=int(ago[1] or 0) * (60 if ago[2] == "分" else 1)), Lack.NOTHING
    clock = _CLOCK.search(text)
    rest = f"{text[: clock.start()]} {text[clock.end() :]}".strip() if clock else text
    if rest in _DAYS_BACK:
        if not present:
            raise _Lacking(Lack.PRESENT)
        day = present.astimezone(zone).date() - timedelta(_DAYS_BACK[rest])
    elif clock and not rest:
        raise _Lacking(Lack.DATE)
    else:
        day = _day(rest, year, order)
    return datetime.combine(day, _clock(clock) if clock else time()), Lack.NOTHING if clock else Lack.CLOCK


def _number(value: float) -> tuple[datetime, Lack]:
    digits = f"{value:.0f}"
    if len(digits) in (8, 12, 14):
        found = datetime.fromisoformat(f"{digits[:8]}T{digits[8:]:0<6}")
        return found, Lack.CLOCK if len(digits) == 8 else Lack.NOTHING
    if len(digits) in (10, 13):
        return datetime.fromtimestamp(value / 10 ** (len(digits) - 10), UTC), Lack.NOTHING
    if 30_000 < value < 60_000:
        found = datetime.fromisoformat("1899-12-30") + timedelta(seconds=round(value * 86_400))
        return found, Lack.CLOCK if value.is_integer() else Lack.NOTHING
    raise ValueError


def _clock(found: re.Match[str]) -> time:
    part_of_day, hour, minute, second, fraction, half, utc, sign, hours, minutes = found.groups()
    hour, half = int(hour), (half or part_of_day or " ")[0]
    if (half in "a凌早上" and hour > 12) or (half == "晚" and hour % 12 == 0):  # 晚上12点 may be either day's
        raise ValueError
    if half in "a凌早上":
        hour %= 12
    elif hour < (3 if half == "中" else 12 if half in "p下晚" else 0):
        hour += 12
    offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
    zone = timezone(-offset if sign == "-" else offset) if utc or sign else None
    return time(hour, int(minute), int(second or 0), int(f"{fraction or '':0<6}"[:6]), zone)


@lru_cache(maxsize=4096)
def _day(text: str, year: int | None, order: str | None) -> date:
    text = " ".join(_NOISE.sub(" ", text).replace(",", " ").split())
    if name := _MONTH_NAME.search(text):
        numbers = re.findall(r"\d+", text)
        if re.search("[a-z]", _MONTH_NAME.sub("", text, count=1)) or not numbers or len(numbers) > 2:
            raise ValueError
        numbers = numbers[::-1] if len(numbers[0]) == 4 else numbers
        return _date(numbers[1] if len(numbers) == 2 else year, _MONTHS.index(name[1]) + 1, numbers[0])
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    if not (found := _DATE.fullmatch(text)):
        raise ValueError
    first, second, third = found.groups()
    if third is None:
        return _date(year, *((second, first) if order == "dmy" and "月" not in text else (first, second)))
    if len(first) == 4 or "年" in text or ("-" in text and len(third) < 3 and order is None):  # Weibo: 23-3-5
        return _date(first, second, third)
    ways = {"dmy": (third, second, first), "mdy": (third, first, second), "ymd": (first, second, third)}
    days = set()
    for way in [order] if order else ORDERS:
        with suppress(ValueError):
            days.add(_date(*ways[way]))
    if len(days) > 1:
        raise _Lacking(Lack.ORDER)
    if not days:
        raise ValueError
    return days.pop()


def _date(year: str | int | None, month: str | int, day: str) -> date:
    if year is None:
        if not 1 <= int(day) <= calendar.monthrange(2000, int(month))[1]:
            raise ValueError
        raise _Lacking(Lack.YEAR)
    if len(str(year)) not in (2, 4):
        raise ValueError
    return date(int(year) + (2000 if len(str(year)) == 2 else 0), int(month), int(day))
