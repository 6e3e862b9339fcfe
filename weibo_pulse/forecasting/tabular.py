"""A user's table of dated values as evenly spaced bins: an export, a plain table or a search index."""

from collections.abc import Hashable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.names import UNNAMED, plain
from weibo_pulse.files.numbers import read_numbers
from weibo_pulse.forecasting.cells import MOST_ROWS, cells_of, starts_in, time_column
from weibo_pulse.series.assemble import ADDITIVE
from weibo_pulse.series.shape import VALUES

MOST_SERIES = 2_000
NAMING = ("topic", "uniqueid", "keyword", "searchterm", "word", "关键词")
"""Columns that say which series a row belongs to."""
SAMPLE = "(sample)"
"""The comments behind a bin's means. Unlike `n_scored` as heat, this is known in a partial bin too."""
MEANS = [name for name in VALUES if name.endswith(("_mean", "_stderr", "_noise", "_smoothed"))]
DEVICES = {"all", "pc", "wise"}
"""Baidu Index gives each day three times: in all, and for each of two kinds of device."""


class Dated(NamedTuple):
    name: str
    table: pd.DataFrame
    """Floats by each bin's start in Beijing time, without holes."""


def read_dated(rows: Path | pd.DataFrame | pd.Series) -> Dated:
    with cells_of(rows) as (cells, name):
        return _dated(cells, name)


def read_groups(
    rows: Path | pd.DataFrame | pd.Series, by: str | None
) -> tuple[str | None, dict[Hashable, Dated]]:
    """The column that holds a table's groups, if it has any, and the series of each value. An empty cell is None."""
    with cells_of(rows) as (cells, name):
        by = _group_column(cells, by)
        if by is None or cells.empty:
            return None, {None: _dated(cells, name)}
        values = cells[by].str.strip().replace("", None) if cells[by].dtype == "str" else cells[by]
        if values.nunique() > MOST_SERIES:
            raise PulseError(
                f"{by} has over {MOST_SERIES:,} values.", "Export the largest groups alone, with --top."
            )
        groups = cells.drop(columns=by).groupby(values, dropna=False, sort=False)
        return by, {
            None if pd.isna(value) else value: _dated_group(own, name, by, value) for value, own in groups
        }


def is_share_of_comments(column: str) -> bool:
    """Whether a column is a share among each bin's own comments. A user's measures add such columns."""
    return column.endswith("_share") and column != "seen_share"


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


def _dated_group(cells: pd.DataFrame, name: str, by: str, value: Hashable) -> Dated:
    try:
        return _dated(cells, name)
    except PulseError as error:
        raise PulseError(f"Where {by} is {value}: {error.cause}", error.next_step) from None


def _dated(cells: pd.DataFrame, name: str) -> Dated:
    table, labels = _numbers_and_labels(cells)
    _blank_unobserved(table, labels.pop("status").str.lower() if "status" in labels else None)
    table, labels = _all_devices_together(table, labels)
    for column in labels:
        if plain(column) in NAMING and labels[column].nunique() == 1:
            name = labels[column].iloc[0]
    return Dated(name, _evenly_spaced(_side_by_side(table, labels)))


def _numbers_and_labels(cells: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns of numbers and those of text, both by each row's time."""
    time = time_column(cells)
    starts = starts_in(cells[time])
    numbers, labels = {}, {}
    for position, column in enumerate(cells):
        if column in (time, "scorer_version") or _is_row_number(column, position):
            continue
        values = None if plain(column) in NAMING else _values(cells[column])
        if values is None:
            labels[column] = _spelled_alike(cells[column].astype("str").fillna("").str.strip())
        elif values.notna().any() or column in VALUES:
            numbers[column] = values
    if not numbers:
        raise PulseError("It has no column of numbers.", "Give a table with a date and a value in each row.")
    return pd.DataFrame(numbers).set_axis(starts), pd.DataFrame(labels, cells.index).set_axis(starts)


def _all_devices_together(table: pd.DataFrame, labels: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Where a column names kinds of device, keep only the rows for all of them."""
    for column in labels:
        kinds = labels[column].str.lower()
        if (kinds == "all").any() and set(kinds) <= DEVICES:
            table, labels = table[kinds == "all"], labels[kinds == "all"]
    return table, labels


def _blank_unobserved(table: pd.DataFrame, status: pd.Series | None) -> None:
    """In an exported series, remove the lower bounds, and what was filled in, perhaps from later bins."""
    if "n_scored" in table:
        table[SAMPLE] = table["n_scored"]
        means = [column for column in table if column in MEANS or is_share_of_comments(column)]
        table.loc[table[SAMPLE] == 0, means] = np.nan
    if status is not None:
        table.loc[status == "partial", table.columns.intersection(ADDITIVE)] = np.nan
        table.loc[status == "missing"] = np.nan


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
    if not naming and not table.index.has_duplicates:
        return table.sort_index()

    series = np.array([", ".join(row) for row in labels[naming or list(labels)].to_numpy()])
    whole_rows = table.set_index(series, append=True).reset_index(allow_duplicates=True)
    is_new = ~whole_rows.duplicated().to_numpy()
    table, series = table[is_new], series[is_new]
    index = pd.MultiIndex.from_arrays([table.index, series])
    if index.has_duplicates or len(set(series)) > min(MOST_SERIES, len(table) / 2):
        repeated = table.index[table.index.duplicated().argmax()]
        raise PulseError(
            f"Several rows give different values for {times.show(repeated)}.",
            "Keep one row for each time and keyword. Comments go through `weibo-pulse import` first.",
        )
    if len(set(series)) == 1:
        return table.sort_index()
    wide = table.set_axis(index).unstack(sort=False)
    has_several_columns = table.shape[1] > 1
    names = [f"{label} {column}" if has_several_columns else label for column, label in wide]
    return wide.set_axis(names, axis=1).sort_index()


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
    strays = index.difference(grid)
    if len(strays):
        raise PulseError(
            f"The times are not evenly spaced: {times.show(strays[0])} falls between two bins.",
            "Give one row for each day, week, month or other fixed period.",
        )
    return table.reindex(grid)
