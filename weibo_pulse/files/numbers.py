"""A column of numbers. It can settle what one cell leaves open: whether a comma or a point groups thousands."""

import re
import warnings
from collections.abc import Mapping

from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.values import PLACEHOLDERS, bare_number, read_number

_FIGURES = re.compile(r"[-+]?[\d.,]+(?:e[-+]?\d+)?[kw万亿]?")
_COMMAS_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}(?:,\d{3})+(?:\.\d*)?")
_POINTS_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+(?:,\d*)?")
_EITHER_WAY = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")

_WITH_DECIMAL_COMMA = str.maketrans(",", ".", ".")
_WITH_DECIMAL_POINT = str.maketrans("", "", ",")


def read_numbers(name: str, cells: Mapping[int, str]) -> dict[int, float] | None:
    """The known values of a column's cells, by line. None if it is not a column of numbers."""
    texts = {line: text for line, cell in cells.items() if (text := bare_number(cell)) not in PLACEHOLDERS}
    if sum(bool(_FIGURES.fullmatch(text)) for text in texts.values()) < len(texts) / 2:
        return None
    marks, values = _marks(name, texts), {}
    for line, text in texts.items():
        if (value := read_number(text.translate(marks))) is None:
            raise PulseError(
                f"Line {line:,}: {cells[line]!r} in column {name!r} is not a number.",
                "Correct it, or leave the cell empty if the value is unknown.",
            )
        values[line] = value
    return values


def _marks(name: str, texts: dict[int, str]) -> dict[int, int | None]:
    """The translation that drops the column's thousands mark, and makes its decimal mark a point."""
    pointed = {line: text for line, text in texts.items() if "." in text}
    points_may_group = all(map(_POINTS_GROUP.fullmatch, pointed.values()))
    commas_may_group = all(_COMMAS_GROUP.fullmatch(text) for text in texts.values() if "," in text)
    if texts and all(map(_EITHER_WAY.fullmatch, texts.values())):
        example = next(iter(texts.values()))
        message = f"Column {name!r} does not show whether {example} has thousands or decimals."
        warnings.warn(f"{message} It is read as {float(example.replace(',', '')):g}.", stacklevel=2)
    if points_may_group and (not commas_may_group or any(text.count(".") > 1 for text in pointed.values())):
        return _WITH_DECIMAL_COMMA
    if points_may_group and pointed:
        whole = [int(text) for text in texts.values() if text.isdecimal()]
        if max(map(float, pointed.values())) < max(whole, default=0) < 1000:  # 980, 1.020, 995
            raise PulseError(
                f"Line {min(pointed):,}: the point in {pointed[min(pointed)]!r} may separate thousands.",
                "Save the numbers without a thousands separator, or all with the same decimals.",
            )
    return _WITH_DECIMAL_POINT if commas_may_group else {}
