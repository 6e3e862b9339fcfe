"""From cells of any type to Arrow columns, and the marks that keep a spreadsheet from altering them."""

import json
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import Values, taken
from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import TEXT

FORMATS = "CSV, TSV, JSON, JSON Lines, Excel or Parquet"
BROKEN = "torn, in another encoding, or not a whole JSON object"
MAX_COLUMNS = 1_000
NUMBER = r"^[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?$"

_EMPTY_TEXT = pa.scalar("", pa.string())
_FORMULA = r"['\s]*[-=+@＝＋－＠]"
_FRAGILE_DIGITS = r"(?:[0-9]{12,}|0[0-9]+)\t*"


class Block(NamedTuple):
    """Consecutive rows under one header."""

    rows: pa.Table
    lines: np.ndarray
    """Where each row starts in the file."""
    sheet: str = ""
    broken: Sequence[int] = ()
    """Lines that are torn, or could not be taken apart into cells."""
    typed: bool = False
    """Whether the format tells texts from numbers, as JSON and Parquet do."""


def list_lines(lines: Sequence[object], count: int) -> str:
    """The first of `count` lines, for a message."""
    listed = ", ".join(map(str, lines[:10])) + (", ..." if count > 10 else "")
    return f"line {listed}" if count == 1 else f"lines {listed}"


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise PulseError(
            f"The table has more than {MAX_COLUMNS:,} columns.", "Give a file with one record a row."
        )


def column_of(cells: Sequence[Any]) -> pa.Array:
    """Cells of one type keep it. Mixed and nested ones become text."""
    kinds = set(map(type, cells)) - {type(None)}
    if kinds == {date, datetime}:  # a workbook gives midnight as a date
        return column_of([datetime.combine(cell, time()) if type(cell) is date else cell for cell in cells])
    if kinds == {int, float} or (len(kinds) == 1 and not kinds & {list, dict}):
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(cells)
    return pa.array([None if cell is None else _text(cell) for cell in cells], pa.string())


def as_text(column: Values) -> pa.Array:
    """Any column as strings, with "" for null."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    try:
        texts = column if column.type == TEXT else column.cast(TEXT)
        if column.type == pa.float64():  # Arrow writes a Unix time in milliseconds as 1.583028e+12
            whole = pc.and_(pc.equal(pc.floor(column), column), pc.less(pc.abs(column), 2.0**53))
            texts = pc.coalesce(pc.if_else(whole, column, None).cast(pa.int64()).cast(pa.string()), texts)
        return texts.fill_null(_EMPTY_TEXT) if texts.null_count else texts
    except pa.ArrowException:
        return pa.array(["" if cell is None else _text(cell) for cell in column.to_pylist()], pa.string())


def is_given(texts: pa.Array) -> np.ndarray:
    """Whether each text is more than empty."""
    return pc.binary_length(texts).to_numpy() > 0


def null_unless(chosen: np.ndarray, values: pa.Array) -> pa.Array:
    """The values, with null for those that are not chosen."""
    return values if chosen.all() else taken(values, np.where(chosen, np.arange(len(values)), -1))


def guarded(texts: Values) -> Values:
    """Put an apostrophe before what a spreadsheet would run, and a tab after digits that it would round."""
    escaped = pc.replace_substring_regex(texts, f"^({_FORMULA})", r"'\1")
    texts = pc.if_else(pc.match_substring_regex(texts, NUMBER), texts, escaped)
    return pc.replace_substring_regex(texts, f"^({_FRAGILE_DIGITS})$", "\\1\t")


def unguarded(texts: pa.Array) -> pa.Array:
    """The reverse of `guarded`."""
    if pc.starts_with(texts, "'").true_count:
        texts = pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1")
    if pc.ends_with(texts, "\t").true_count:
        texts = pc.replace_substring_regex(texts, f"^({_FRAGILE_DIGITS})\t$", r"\1")
    return texts


def _text(cell: Any) -> str:
    text = json.dumps(cell, ensure_ascii=False, default=str) if isinstance(cell, list | dict) else str(cell)
    return text.encode("utf-8", "ignore").decode("utf-8")  # JSON can hold half of an emoji
