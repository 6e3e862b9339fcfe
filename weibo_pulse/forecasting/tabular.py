"""A user's table of dated values as evenly spaced bins: an export, a plain table or a search index."""

import re
import warnings
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.dates import Precision, read_time
from weibo_pulse.core.errors import PulseError
from weibo_pulse.files import as_text, read_times
from weibo_pulse.files.names import UNNAMED, named, plain
from weibo_pulse.files.numbers import read_numbers
from weibo_pulse.files.reading import about, read_whole
from weibo_pulse.series.assemble import ADDITIVE
from weibo_pulse.series.shape import VALUES

MOST_ROWS = 1_000_000
MOST_SERIES = 2_000
FIRST_ROWS = 60
NAMING = ("topic", "uniqueid", "keyword", "searchterm", "word", "关键词")
"""Columns that say which series a row belongs to."""
SAMPLE = "(sample)"
"""The comments behind a bin's means. Unlike `n_scored` as heat, this is known in a partial bin too."""
MEANS = [name for name in VALUES if name.endswith(("_mean", "_stderr", "_noise", "_smoothed"))]
DEVICES = {"all", "pc", "wise"}
"""Baidu Index gives each day three times: in all, and for each of two kinds of device."""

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


class Dated(NamedTuple):
    name: str
    table: pd.DataFrame
    """Floats by each bin's start in Beijing time, without holes."""

    def column(self, target: str | None) -> str:
        """The column that a user means. `covid` is enough for `covid: (Worldwide)`."""
        names = [name for name in self.table if name != SAMPLE]
        if target is None:
            if "score_mean" not in names and len(names) > 1:
                others = ", ".join(names[1:20])
                warnings.warn(
                    f"Taking the column {names[0]}. --target chooses another: {others}.", stacklevel=5
                )
            return "score_mean" if "score_mean" in names else names[0]
        alike = [name for name in names if plain(target) in (plain(name), plain(name.split(":")[0]))]
        if target in names or len(alike) == 1:
            return target if target in names else alike[0]
        if target == self.name and len(names) == 1:
            return names[0]
        raise PulseError(
            f"{self.name} has no column of numbers {target!r}.",
            f"Choose a --target from: {', '.join(names[:50])}.",
        )


def read_dated(rows: Path | pd.DataFrame | pd.Series) -> Dated:
    with _cells_of(rows) as (cells, name):
        return _dated(cells, name)


def read_groups(
    rows: Path | pd.DataFrame | pd.Series, by: str | None
) -> tuple[str | None, dict[Hashable, Dated]]:
    """The column that holds a table's groups, if it has any, and the series of each value. An empty cell is None."""
    with _cells_of(rows) as (cells, name):
        by = _group_column(cells, by)
        if by is None or cells.empty:
            return None, {None: _dated(cells, name)}
        values = cells[by].str.strip().replace("", None) if cells[by].dtype == "str" else cells[by]
        if values.nunique() > MOST_SERIES:
            raise PulseError(
                f"{by} has over {MOST_SERIES:,} values.", "Export the largest groups alone, with --top."
            )
        groups = cells.drop(columns=by).groupby(values, dropna=False, sort=False)
        return by, {None if pd.isna(value) else value: _dated(own, name) for value, own in groups}


def is_share_of_comments(column: str) -> bool:
    """Whether a column is a share among each bin's own comments. A user's measures add such columns."""
    return column.endswith("_share") and column != "seen_share"


@contextmanager
def _cells_of(rows: Path | pd.DataFrame | pd.Series) -> Iterator[tuple[pd.DataFrame, str]]:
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
    time = _time_column(cells)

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


def _group_column(cells: pd.DataFrame, by: str | None) -> str | None:
    """The column that `by` names. An export has its groups, or its several topics, in front of `bin_start`."""
    names = list(cells.columns)
    if by is not None:
        for name in names:
            if plain(name) == plain(by):
                return name
        raise PulseError(f"The table has no column {by!r}.", f"Choose --by from: {', '.join(names[:50])}.")
    if not {"topic", "bin_start", "status"} <= set(names):
        return None
    between = names[names.index("topic") + 1 : names.index("bin_start")]
    if len(between) == 1 and between[0] not in (*VALUES, "status"):
        return between[0]
    return "topic" if _spelled_alike(cells["topic"].astype("str").fillna("")).nunique() > 1 else None


def _dated(cells: pd.DataFrame, name: str) -> Dated:
    time = _time_column(cells)
    starts = _starts(cells[time])
    values, labels = {}, {}
    for number, column in enumerate(cells):
        if column in (time, "scorer_version") or _is_row_number(column, number):
            continue
        if plain(column) in NAMING or (found := _values(cells[column])) is None:
            labels[column] = _spelled_alike(cells[column].astype("str").fillna("").str.strip())
        elif found.notna().any() or column in VALUES:
            values[column] = found
    if not values:
        raise PulseError("It has no column of numbers.", "Give a table with a date and a value in each row.")
    table, label = pd.DataFrame(values).set_axis(starts), pd.DataFrame(labels, cells.index).set_axis(starts)
    if "n_scored" in table:
        table[SAMPLE] = table["n_scored"]
        # A mean of no comments was filled in, perhaps from later bins.
        means = [column for column in table if column in MEANS or is_share_of_comments(column)]
        table.loc[table[SAMPLE] == 0, means] = np.nan
    if "status" in label:
        status = label.pop("status").str.lower()
        table.loc[status == "partial", table.columns.intersection(ADDITIVE)] = np.nan
        table.loc[status == "missing"] = np.nan
    for column in label:
        if "all" in (devices := set(label[column].str.lower())) and devices <= DEVICES:
            total = label[column].str.lower() == "all"
            table, label = table[total], label[total]
    for column in label:
        if plain(column) in NAMING and label[column].nunique() == 1:
            name = label[column].iloc[0]
    return Dated(name, _evenly_spaced(_side_by_side(table, label)))


def _time_column(cells: pd.DataFrame) -> str:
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


def _starts(cells: pd.Series) -> pd.DatetimeIndex:
    """A column's times, in Beijing time. Its index holds line numbers."""
    column = pa.array(cells) if cells.dtype.kind == "M" else pa.array(map(_start, cells), pa.string())
    found, precisions = read_times(column)
    for at in np.flatnonzero(precisions > Precision.DATE_ONLY)[:1]:
        fault = _DATE_FAULTS.get(precisions[at], "is unreadable")
        raise PulseError(
            f"Line {cells.index[at]:,}: the date {cells.iloc[at]!r} {fault}.",
            "Write dates year first, as 2020-03-01 or 2020-03-01 14:24.",
        )
    return pd.DatetimeIndex(found.to_pandas()).tz_convert(times.BEIJING)


def _values(cells: pd.Series) -> pd.Series | None:
    """A column's values, or None if it is not one of numbers. Google Trends' `<1` reads as 0.5."""
    if cells.dtype.kind in "iuf":
        return cells.astype(float).replace([np.inf, -np.inf], np.nan)
    texts = cells.astype("str").fillna("").str.replace(r"^\s*[<＜]\s*[1１]\s*$", "5e-1", regex=True)
    values = read_numbers(str(cells.name), dict(zip(texts.index.tolist(), texts.tolist(), strict=True)))
    return None if values is None else pd.Series(values, cells.index, float)


def _is_row_number(name: str, position: int) -> bool:
    is_unnamed = name.startswith(("Unnamed", UNNAMED))  # as pandas and our reader call it
    return plain(name) in ("id", "no", "序号", "#") or (position == 0 and is_unnamed)


def _spelled_alike(texts: pd.Series) -> pd.Series:
    """Texts that differ only in letter case, width or punctuation take their commonest spelling."""
    spellings = texts.value_counts().index
    commonest = {plain(text): text for text in spellings[::-1]}
    return texts.map({text: commonest[plain(text)] for text in spellings})


def _side_by_side(table: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """One row a time. Where times repeat, the text columns tell several series apart."""
    labels = labels.loc[:, labels.nunique() > 1]
    naming = [name for name in labels if plain(name) in NAMING]
    if naming or table.index.has_duplicates:
        series = np.array([", ".join(row) for row in labels[naming or list(labels)].to_numpy()])
        once = (
            ~table.set_index(series, append=True).reset_index(allow_duplicates=True).duplicated().to_numpy()
        )
        table, series = table[once], series[once]
        index = pd.MultiIndex.from_arrays([table.index, series])
        if index.has_duplicates or len(set(series)) > min(MOST_SERIES, len(table) / 2):
            raise PulseError(
                f"Several rows give different values for {times.show(table.index[table.index.duplicated().argmax()])}.",
                "Keep one row for each time and keyword. Comments go through `weibo-pulse import` first.",
            )
        if len(set(series)) > 1:
            wide = table.set_axis(index).unstack(sort=False)
            several = table.shape[1] > 1
            table = wide.set_axis([f"{own} {column}" if several else own for column, own in wide], axis=1)
    return table.sort_index()


def _evenly_spaced(table: pd.DataFrame) -> pd.DataFrame:
    """Absent rows become unknown values."""
    index = table.index
    if len(index) < 2:
        raise PulseError("It has fewer than two dates.", "Give a longer series.")
    steps = pd.Series(index[1:] - index[:-1])
    step = steps.mode()[0] if (steps % steps.min()).any() else steps.min()
    months = np.diff(index.year * 12 + index.month).min()
    if months and (index.is_month_start.all() or index.is_month_end.all()):
        step = (pd.offsets.MonthBegin if index[0].day == 1 else pd.offsets.MonthEnd)(months)
    elif (index[-1] - index[0]) / step > min(MOST_ROWS, 1_000 * len(index)):
        raise PulseError(
            f"The times from {times.show(index[0])} to {times.show(index[-1])} are nearly all gaps.",
            "Check the first and last dates, and give one row a bin.",
        )
    grid = pd.date_range(index[0], index[-1], freq=step)
    for stray in index.difference(grid)[:1]:
        raise PulseError(
            f"The times are not evenly spaced: {times.show(stray)} falls between two bins.",
            "Give one row for each day, week, month or other fixed period.",
        )
    return table.reindex(grid)
