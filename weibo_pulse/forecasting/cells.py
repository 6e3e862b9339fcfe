"""The dates and numbers in a user's table of values."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import BEIJING
from weibo_pulse.files import Lack, read_time, read_times

_PERIODS = (
    (re.compile(r"^(\d{4})[-/年](\d\d?)月?$"), r"\1-\2-01"),  # a month
    (re.compile(r"^(\d{4}\S{4,7})(?: - | ?[~～至] ?)\d{4}\S{4,7}$"), r"\1"),  # a week, from and to
    (re.compile(r"^(\d{4}-\d\d-\d\dT\d\d)$"), r"\1:00"),  # an hour
)
_LACKING = {
    Lack.YEAR: "has no year",
    Lack.ORDER: "may have its day or its month first",
    Lack.VALUE: "is empty",
}
_UNKNOWN = ("", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "—", "–", ".", "无", "暂无")


def dated(cell: Any) -> bool:
    """Whether a cell can only be meant as a date. Of bare numbers, only such as 20200301 are."""
    text = _start(cell)
    if re.fullmatch(r"(?!(?:19|20)\d{6}$)[-+]?[\d ]*(?:[.,]\d*)?(?:[eE][-+]?\d+)?", text):
        return False
    return read_time(text).lacks <= Lack.ORDER


def dates(cells: pd.Series) -> pd.DatetimeIndex:
    """A column's times, in Beijing time. Its index holds line numbers."""
    if cells.dtype.kind == "M" and cells.notna().all():
        stamps = pd.DatetimeIndex(cells)
        return stamps.tz_convert(BEIJING) if stamps.tz else stamps.tz_localize(BEIJING)
    found, lacks = read_times([_start(cell) for cell in cells])
    for at in np.flatnonzero(lacks > Lack.CLOCK)[:1]:
        raise PulseError(
            f"Line {cells.index[at]:,}: the date {cells.iloc[at]!r} {_LACKING.get(lacks[at], 'is unreadable')}.",
            "Write dates year first, as 2020-03-01 or 2020-03-01 14:24.",
        )
    return pd.DatetimeIndex(found.to_pandas()).tz_convert(BEIJING)


def numbers(cells: pd.Series) -> pd.Series | None:
    """A column's values, or None if it is not one of numbers. Google Trends' `<1` reads as 0.5."""
    if cells.dtype.kind in "iuf":
        return cells.astype(float).replace([np.inf, -np.inf], np.nan)
    texts = cells.astype("str").fillna("").str.normalize("NFKC").str.lower()
    texts = texts.str.replace(r"[\s'’%]", "", regex=True).str.replace("−", "-").replace("<1", "5e-1")
    texts = texts[~texts.isin(_UNKNOWN)]
    if 2 * texts.str.fullmatch(r"[-+]?[\d.,]+(?:e[-+]?\d+)?").sum() < len(texts):
        return None
    texts = _with_decimal_points(texts)
    values = pd.to_numeric(texts, errors="coerce").astype(float)
    for line in values.index[~np.isfinite(values)][:1]:
        raise PulseError(
            f"Line {line:,}: {cells[line]!r} in column {cells.name!r} is not a number.",
            "Correct it, or leave the cell empty if the value is unknown.",
        )
    return values.reindex(cells.index)


def _start(cell: Any) -> str:
    text = "" if cell is None else str(cell).strip()
    for period, start in _PERIODS:
        text = period.sub(start, text)
    return text


def _with_decimal_points(texts: pd.Series) -> pd.Series:
    """The whole column decides whether a comma or a point groups thousands."""

    def groups(mark: str, other: str) -> bool:
        marked = texts[texts.str.contains(mark, regex=False)]
        return marked.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+(?:[{other}]\d*)?").all()

    if len(texts) and texts.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}").all():
        example = texts.iloc[0]
        message = f"Column {texts.name!r} does not show whether {example} has thousands or decimals."
        warnings.warn(f"{message} It is read as {float(example.replace(',', '')):g}.", stacklevel=2)
    pointed = texts.str.contains(".", regex=False)
    if groups(".", ",") and (texts.str.contains(r"\..*[.,]").any() or not groups(",", ".")):
        return texts.str.replace(".", "").str.replace(",", ".")
    if not groups(",", "."):
        return texts
    texts = texts.str.replace(",", "")
    sizes = pd.to_numeric(texts, errors="coerce")
    if groups(".", ",") and sizes[pointed].max() < sizes[~pointed].max() < 1000:  # 980, 1.020, 995
        raise PulseError(
            f"Line {pointed.idxmax():,}: the point in {texts[pointed.idxmax()]!r} may separate thousands.",
            "Save the numbers without a thousands separator, or all with the same decimals.",
        )
    return texts
