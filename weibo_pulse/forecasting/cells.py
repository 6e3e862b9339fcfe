"""Finding the dated rows in a user's file or DataFrame, and reading their times."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.dates import Precision, read_time
from weibo_pulse.core.errors import PulseError
from weibo_pulse.files import as_text, read_times
from weibo_pulse.files.names import named, plain
from weibo_pulse.files.reading import about, read_whole
from weibo_pulse.series.shape import VALUES

MOST_ROWS = 1_000_000
FIRST_ROWS = 60
"""So many rows show which sheet and column hold the dates."""

_START_OF_PERIOD = (
    (re.compile(r"^(\d{4})[-/年](\d\d?)月?$"), r"\1-\2-01"),  # a month
    (re.compile(r"^(\d{4}\S{4,7})(?: - | ?[~～至] ?)\d{4}\S{4,7}$"), r"\1"),  # a week, from and to
)
_NUMBER_UNLIKE_A_DATE = re.compile(r"(?!(?:19|20)\d{6}$)[-+]?[\d ]*(?:[.,]\d*)?(?:[eE][-+]?\d+)?")
_DATE_FAULTS = {
    Precision.NO_YEAR: "has no year",
    Precision.AMBIGUOUS: "may have its day or its month first",
    Precision.EMPTY: "is empty",
}


@contextmanager
def cells_of(rows: Path | pd.DataFrame | pd.Series) -> Iterator[tuple[pd.DataFrame, str]]:
    """The cells by line, and a name for them. Errors about a file name it."""
    if isinstance(rows, Path):
        with about(rows):
            yield _with_usual_names(_cells_in(rows)), rows.stem
        return
    table = rows.to_frame(rows.name or "value") if isinstance(rows, pd.Series) else rows
    table = table.to_timestamp() if isinstance(table.index, pd.PeriodIndex) else table
    if isinstance(table.index, pd.DatetimeIndex) or any(map(is_date, table.index[:1])):
        table = table.reset_index(drop=table.index.name in table)
    yield _with_usual_names(table.set_axis(range(1, len(table) + 1))), "table"


def is_date(cell: object) -> bool:
    """Whether a cell can only be meant as a date. Of bare numbers, only such as 20200301 are."""
    text = _start(cell)
    return not _NUMBER_UNLIKE_A_DATE.fullmatch(text) and read_time(text).precision <= Precision.AMBIGUOUS


def _start(cell: object) -> str:
    text = str(cell).strip()
    for period, start in _START_OF_PERIOD:
        text = period.sub(start, text)
    return text


def _cells_in(path: Path) -> pd.DataFrame:
    """The cells of the sheet with the most dates, by line, without a row of units above or notes below."""
    sheets: dict[str, list[pd.DataFrame]] = {}
    for block in read_whole(path):
        texts = pa.table(list(map(as_text, block.rows.columns)), block.rows.column_names)
        sheets.setdefault(block.sheet, []).append(texts.to_pandas().set_axis(block.lines))
        if sum(map(len, sheets[block.sheet])) > MOST_ROWS:
            raise PulseError(f"It has over {MOST_ROWS:,} rows.", "Give the latest part, one row a bin.")
    cells = max(
        map(pd.concat, sheets.values()), key=lambda own: own[:FIRST_ROWS].map(is_date).any(axis=1).sum()
    )
    time = time_column(cells)

    def is_record(at: int) -> bool:
        """Whether the row has a date, or a value beside what may be a faulty date."""
        row = cells.iloc[at].fillna("")
        return is_date(row[time]) or (row[time][:1].isdigit() and row.drop(time).str.match(r"\W*\d").any())

    first = next(filter(is_record, range(len(cells))), 0)
    last = next(filter(is_record, reversed(range(len(cells)))), len(cells))
    return cells.iloc[first : last + 1]


def _with_usual_names(cells: pd.DataFrame) -> pd.DataFrame:
    usual_spelling = {plain(known): known for known in [*VALUES, "status", "bin_start", "scorer_version"]}
    cells = cells.rename(columns=lambda column: usual_spelling.get(plain(str(column)), str(column).strip()))
    if cells.columns.has_duplicates:
        raise PulseError(
            f"Two columns are called {cells.columns[cells.columns.duplicated()][0]!r}.", "Rename one."
        )
    return cells


def time_column(cells: pd.DataFrame) -> str:
    sample = cells.head(FIRST_ROWS)
    by_name = named(cells.columns, "time")
    by_content = [
        name for name in cells if sum(map(is_date, sample[name].dropna())) >= max(len(sample) / 2, 1)
    ]
    candidates = [name for name in ("bin_start", *by_name) if name in by_content] + by_content + by_name
    if not candidates:
        raise PulseError("It has no column of dates.", "Give a table with a date and a value in each row.")
    if len(cells) < 2:
        raise PulseError("It has fewer than two dated rows.", "Give a longer series.")
    return candidates[0]


def starts_in(cells: pd.Series) -> pd.DatetimeIndex:
    """A column's times, in Beijing time. Its index holds line numbers."""
    column = pa.array(cells) if cells.dtype.kind == "M" else pa.array(map(_start, cells), pa.string())
    found, precisions = read_times(column)
    is_faulty = precisions > Precision.DATE_ONLY
    if is_faulty.any():
        at = is_faulty.argmax()
        fault = _DATE_FAULTS.get(precisions[at], "is unreadable")
        raise PulseError(
            f"Line {cells.index[at]:,}: the date {cells.iloc[at]!r} {fault}.",
            "Write dates year first, as 2020-03-01 or 2020-03-01 14:24.",
        )
    return pd.DatetimeIndex(found.to_pandas()).tz_convert(times.BEIJING)
