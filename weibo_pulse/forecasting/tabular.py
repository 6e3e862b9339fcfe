"""A user's table of dated values as evenly spaced bins: an export, a plain table or a search index."""

import warnings
from itertools import groupby, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.files import read_rows
from weibo_pulse.files.cells import check_width
from weibo_pulse.files.names import aliases_in, known_names, plain
from weibo_pulse.files.reading import about
from weibo_pulse.forecasting.cells import dated, dates, numbers
from weibo_pulse.series.assemble import ADDITIVE
from weibo_pulse.series.shape import VALUES

MOST_ROWS = 1_000_000
MOST_SERIES = 2_000
FIRST_ROWS = 60
NAMING = ("topic", "uniqueid", "keyword", "searchterm", "word", "关键词")
"""Columns that say which series a row belongs to."""
SAMPLE = "(sample)"
"""The comments behind a bin's means. Unlike `n_scored` as heat, this is known in a partial bin too."""
MEANS = [name for name in VALUES if name.endswith(("_mean", "_stderr"))]
DEVICES = {"all", "pc", "wise"}
"""Baidu Index gives each day three times: in all, and for each of two kinds of device."""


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
                    f"Taking the column {names[0]}. --target chooses another: {others}.", stacklevel=4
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
    if isinstance(rows, Path):
        with about(rows):
            return _dated(_under_header(rows), rows.stem)
    table = rows.to_frame(rows.name or "value") if isinstance(rows, pd.Series) else rows
    table = table.to_timestamp() if isinstance(table.index, pd.PeriodIndex) else table
    if isinstance(table.index, pd.DatetimeIndex) or any(map(dated, table.index[:1])):
        table = table.reset_index(drop=table.index.name in table)
    return _dated(
        table.set_axis(range(1, len(table) + 1)).set_axis(_distinct(table.columns), axis=1), "table"
    )


def _under_header(path: Path) -> pd.DataFrame:
    """The cells by line. The header is the widest row above the dates; titles and footers are left out."""
    rows = list(islice(read_rows(path), MOST_ROWS + 1))
    if len(rows) > MOST_ROWS:
        raise PulseError(f"It has over {MOST_ROWS:,} rows.", "Give the latest part, one row a bin.")
    sheets = [list(own) for _, own in groupby(rows, lambda row: row.sheet)]
    rows = max(
        sheets, key=lambda own: sum(any(map(dated, row.cells)) for row in own[:FIRST_ROWS]), default=[]
    )
    width = max((len(row.cells) for row in rows), default=0)
    check_width(width)
    padded = [[*row.cells, *[None] * (width - len(row.cells))] for row in rows]
    cells = pd.DataFrame(padded, [row.line for row in rows], dtype=object).fillna("")
    found = cells.iloc[:FIRST_ROWS].map(dated)
    if not found.any(axis=None):  # a header may name a column of Unix times or a spreadsheet's day numbers
        return cells[1:].set_axis(_distinct(cells.iloc[0]), axis=1) if len(cells) else cells
    column = found.sum().idxmax()

    stamps = cells[column].astype(str).tolist()

    def is_record(at: int) -> bool:
        """Whether the row has a value beside something like a date, even a faulty one."""
        others = cells.iloc[at].drop(column).astype(str)
        return (dated(stamps[at]) or stamps[at][:1].isdigit()) and others.str.match(r"\W*\d").any()

    first = next((at for at in range(len(found)) if is_record(at) or all(map(dated, stamps[at : at + 2]))), 0)
    last = next(at for at in reversed(range(len(cells))) if dated(stamps[at]) or is_record(at))
    above = cells.iloc[:first].to_numpy().tolist()[::-1] or [[f"column {number + 1}" for number in cells]]
    header = max(above, key=lambda row: (len(set(map(str, row)) - {""}), known_names(row)))
    cells = cells.iloc[first : last + 1]
    return cells[cells[column] != header[column]].set_axis(_distinct(header), axis=1)


def _distinct(header: pd.Index | pd.Series | list[str]) -> list[str]:
    """The names, with the series' own in their usual spelling."""
    known = {plain(name): name for name in [*VALUES, "status", "bin_start", "scorer_version"]}
    names: list[str] = []
    for number, cell in enumerate(header, 1):
        name = "" if pd.isna(cell) else str(cell).strip()
        name = known.get(plain(name), name) or f"Unnamed: {number}"
        names.append(f"{name} ({number})" if name in names else name)
    return names


def _dated(cells: pd.DataFrame, name: str) -> Dated:
    time = _time_column(cells)
    starts = dates(cells[time])
    values, labels = {}, {}
    for number, column in enumerate(cells):
        if column in (time, "scorer_version") or _is_row_number(cells[column], number):
            continue
        if plain(column) in NAMING or (found := numbers(cells[column])) is None:
            labels[column] = _spelled_alike(cells[column].astype("str").fillna("").str.strip())
        elif found.notna().any() or column in VALUES:
            values[column] = found
    if not values:
        raise PulseError("It has no column of numbers.", "Give a table with a date and a value in each row.")
    table, label = pd.DataFrame(values).set_axis(starts), pd.DataFrame(labels, cells.index).set_axis(starts)
    if "n_scored" in table:
        table[SAMPLE] = table["n_scored"]
        # A mean of no comments was filled in, perhaps from later bins.
        table.loc[table[SAMPLE] == 0, table.columns.intersection(MEANS)] = np.nan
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
    named = [name for _, found in aliases_in(tuple(cells), "time") for name in found]
    evident = [name for name in cells if 2 * sum(map(dated, sample[name].dropna())) > len(sample)]
    if not (candidates := [name for name in ("bin_start", *named) if name in evident] + evident + named):
        raise PulseError("It has no column of dates.", "Give a table with a date and a value in each row.")
    if len(cells) < 2:
        raise PulseError("It has fewer than two dated rows.", "Give a longer series.")
    return candidates[0]


def _is_row_number(cells: pd.Series, position: int) -> bool:
    name = plain(str(cells.name))
    return name in ("id", "no", "序号", "#") or (not position and name.startswith("unnamed"))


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
