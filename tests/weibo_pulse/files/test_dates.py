from datetime import UTC, date, datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from weibo_pulse import files
from weibo_pulse.core import dates
from weibo_pulse.core.dates import Context, Precision
from weibo_pulse.core.times import BEIJING
from weibo_pulse.files.cells import column_of


def read_time(cell, **context):
    return dates.read_time(cell, Context(**context))


def read_times(cells, **context):
    return files.read_times(column_of(cells) if isinstance(cells, list) else cells, Context(**context))


NOON = datetime(2023, 3, 5, 14, 2, tzinfo=BEIJING)
minutes = st.integers(0, 25 * 525_600).map(
    lambda n: datetime(2009, 8, 1, tzinfo=BEIJING) + timedelta(minutes=n)
)

SPELLINGS = [
    lambda t: f"{t:%Y-%m-%d %H:%M}",
    lambda t: f"{t:%Y-%m-%d %H:%M:%S}.0",
    lambda t: t.isoformat(),
    lambda t: f"['{t:%Y-%m-%d %H:%M}']",
    lambda t: f"{t.astimezone(UTC):%Y-%m-%dT%H:%M:%S}.000Z",
    lambda t: t.astimezone(timezone(timedelta(hours=-5, minutes=-30))).isoformat(" "),
    lambda t: f" {t.year}/{t.month}/{t.day} {t.hour}:{t:%M}\t",
    lambda t: f"{t:%Y.%m.%d %H}：{t:%M}",
    lambda t: f"{t.year}年{t.month}月{t.day}日 {t:%H:%M}",
    lambda t: f"{t.year}年{t.month}月{t.day}日 星期三 {'上下'[t.hour // 12]}午{t.hour % 12 or 12}点{t:%M}分",
    lambda t: f"{t:%y}-{t.month}-{t.day} {t:%H:%M} 来自北京",
    lambda t: f"{t:%a %b %d %H:%M:%S +0800 %Y}",
    lambda t: f"{t:%a %b %d %H:%M:%S CST %Y}",
    lambda t: f"{t:%B %d, %Y %I:%M %p}",
    lambda t: f"{t:%d-%b-%y %H:%M}",
    lambda t: f"{t.astimezone(UTC):%a, %d %b %Y %H:%M:%S} GMT",
    lambda t: f"{t:%Y%m%d%H%M%S}",
    lambda t: f"{t:%Y%m%d %H:%M}",
    lambda t: int(t.timestamp()),
    lambda t: f"{t.timestamp() * 1000:.0f}",
    lambda t: (t - datetime(1899, 12, 30, tzinfo=BEIJING)) / timedelta(1) + 1e-9,
    lambda t: t.replace(tzinfo=None),
    lambda t: t,
]


@given(minutes)
def test_every_spelling_gives_the_same_time(time):
    for spell in SPELLINGS:
        assert read_time(spell(time)) == (time, Precision.EXACT), spell(time)


@given(st.lists(minutes, min_size=1, max_size=4), st.sampled_from(SPELLINGS), st.sampled_from([UTC, BEIJING]))
def test_a_column_reads_as_its_cells_do(times, spell, zone):
    cells = [*map(spell, times), None]
    found, precision = read_times(cells, zone=zone)
    assert list(zip(found.to_pylist(), precision, strict=True)) == [
        read_time(cell, zone=zone) for cell in cells
    ]


@given(st.text() | st.text("0123456789 :/-.+年月日时分前TZapm", max_size=30) | st.floats() | st.integers())
def test_any_cell_gives_a_time_or_says_what_it_lacks(cell):
    time, precision = read_time(cell)
    assert (time is not None) == (precision in (Precision.EXACT, Precision.DATE_ONLY))
    assert read_times([cell])[1][0] == precision


@given(minutes)
def test_a_year_is_never_guessed(time):
    for cell in (f"{time.month}月{time.day}日 {time:%H:%M}", f"{time:%m-%d %H:%M}", f"{time:%b %d %H:%M}"):
        assert read_time(cell) == (None, Precision.NO_YEAR)
        assert read_time(cell, year=time.year).time == time


@given(minutes)
def test_day_and_month_are_never_guessed(time):
    for order, cell in (("dmy", f"{time:%d/%m/%Y %H:%M}"), ("mdy", f"{time:%m/%d/%Y %I:%M %p}")):
        unclear = time.day <= 12 and time.day != time.month
        assert read_time(cell) == ((None, Precision.AMBIGUOUS) if unclear else (time, Precision.EXACT))
        assert read_time(cell, order=order).time == time


def test_one_clear_date_settles_a_column_and_two_that_differ_do_not():
    assert read_times(["05/03/2023 14:02", "13/03/2023 09:00"])[0][0].as_py() == NOON
    assert read_times(["03/05/2023 14:02", "03/13/2023 09:00"])[0][0].as_py() == NOON
    assert (
        read_times(["05/03/2023 14:02", "13/03/2023 09:00", "03/13/2023 09:00"])[1][0] == Precision.AMBIGUOUS
    )


@pytest.mark.parametrize(
    ("cell", "precision"),
    [
        ("2023-03-05", Precision.DATE_ONLY),
        (date(2023, 3, 5), Precision.DATE_ONLY),
        ("14:02:00", Precision.TIME_ONLY),
        ("今天 09:12", Precision.RELATIVE),
        ("今天09:12 来自 iPhone", Precision.RELATIVE),
        ("刚刚", Precision.RELATIVE),
        ("3小时前", Precision.RELATIVE),
        (" ", Precision.EMPTY),
        ("1.67800E+09", Precision.UNREADABLE),
        ("2023-02-30 10:00", Precision.UNREADABLE),
        ("2023-03-05 25:00", Precision.UNREADABLE),
        ("17", Precision.UNREADABLE),
        ("March 2023", Precision.UNREADABLE),
        ("9" * 100_000, Precision.UNREADABLE),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_a_cell_lacks(cell, precision):
    assert read_time(cell).precision == precision


def test_relative_times_count_from_the_given_present_if_they_are_fine_enough():
    present = NOON + timedelta(minutes=5)
    assert read_time("5分钟前", present=present).time == NOON
    assert read_time("今天 14:02", present=present).time == NOON
    assert read_time("昨天 14:02", present=present).time == NOON - timedelta(1)
    assert read_time("2小时前", present=present).precision == Precision.RELATIVE


def test_a_zone_with_summer_time_applies_to_time_stamps_without_one():
    stamps = pa.array(["2023-01-01 12:00:00", "2023-07-01 12:00:00"]).cast(pa.timestamp("ns"))
    assert [time.hour for time in read_times(stamps, zone=ZoneInfo("America/New_York"))[0].to_pylist()] == [
        17,
        16,
    ]


@pytest.mark.parametrize(
    ("clock", "hour"),
    [
        ("2:02 下午", 14),
        ("14:02 PM", 14),
        ("中午12:02", 12),
        ("上午12:02", 0),
        ("6:02 (UTC)", 14),
        ("7:02 (GMT+01:00)", 14),
        ("14:02 GMT+0800 (中国标准时间)", 14),
        ("14:02 AM", None),
        ("26:02 PM", None),
        ("晚上12:02", None),
    ],
)
def test_what_stands_beside_a_clock(clock, hour):
    assert read_time(f"2023-03-05 {clock}").time == (None if hour is None else NOON.replace(hour=hour))


def test_days_are_not_taken_for_years():
    cells = [f"{day}-03-23 14:02" for day in (13, 14, 15)]
    assert set(read_times(cells)[1]) == {Precision.AMBIGUOUS}
    assert read_times(cells, order="dmy")[0][0].as_py() == NOON.replace(day=13)
    assert read_times(["23-3-5 14:02", "22-12-31 10:00"])[0][0].as_py() == NOON


def test_unix_milliseconds_that_became_floats():
    assert read_times(pa.array([NOON.timestamp() * 1000, None]))[0].to_pylist() == [NOON, None]
