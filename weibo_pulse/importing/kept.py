"""The user's own columns: their names, their types, and their values as they are stored."""

import re
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import ids, masking
from weibo_pulse.core.arrays import Values
from weibo_pulse.core.dates import Context, Precision
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text_arrays import changed_where
from weibo_pulse.core.values import EMPTY
from weibo_pulse.files import as_text, read_times
from weibo_pulse.importing import details
from weibo_pulse.schema import TEXT, is_reserved
from weibo_pulse.selection.columns import measure_columns
from weibo_pulse.store.catalog import Built, KeptType

MAX_NAME_LENGTH = 100

_LINK = re.compile(
    r"(?:[a-z]{2,12}://|//[\w-]+\.[a-z]|\b(?:\w+\.)?weibo\.c(?:om|n)/|^/u/(?=\d))"
    r"(?:[!-~]*/n/[^\s\"<>，。]*|[!#-;=?-~]*)",
    re.A | re.I,
)
_PATTERNS: dict[KeptType, str] = {
    "flag": "^(?i:true|false)$",
    "integer": r"^(?:0|-?[1-9]\d{0,17})$",
    "number": r"^[-+]?(?:(?:0|[1-9]\d{0,14})(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d{1,2})?$",
}
"""Digits that start with 0, or that are too many to hold exactly, stay text."""
_WITH_THOUSANDS = r"^-?(?:0|[1-9]\d{0,2}(?:,\d{3})*)(?:\.\d+)?$"
_STARTS_WITH_A_DATE = r"^\d{4}[-/年]\d\d?[-/月]\d"
_EMPTY = pa.array(EMPTY, TEXT)


def check_names(names: Iterable[str], built: Built) -> None:
    """Refuse a name that one of our columns or of the topic's measures has."""
    measured = [
        column for name, each in built.measures.items() for column in measure_columns(name, each.classes)
    ]
    for name in names:
        if not 0 < len(name) <= MAX_NAME_LENGTH or not name.isprintable():
            raise PulseError(
                f"{name[:MAX_NAME_LENGTH]!r} cannot name a column.",
                f"Use 1 to {MAX_NAME_LENGTH} visible characters.",
            )
        if is_reserved(name) or name.lower() in map(str.lower, measured):
            raise PulseError(
                f"Your column cannot be called {name!r}: weibo-pulse has a column of that name.",
                f"Give yours another, as in --keep my_{name}={name} or --set my_{name}=VALUE.",
            )


def widened(one: KeptType | None, other: KeptType) -> KeptType:
    if one in (None, other):
        return other
    return "number" if {one, other} == {"integer", "number"} else "text"


def stored_values(
    column: Values, typed: bool, authors: pa.Array, context: Context
) -> tuple[pa.Array, KeptType]:
    """A column's values as text, with null for an empty cell, and their type.

    In a `typed` format, such as Parquet, a text stays a text even if it looks like a number.
    """
    texts = pc.utf8_trim_whitespace(as_text(column))
    kind = _declared_type(column.type, typed)
    is_empty = pc.equal(texts, "") if kind == "text" else pc.is_in(pc.ascii_lower(texts), _EMPTY)
    texts = pc.if_else(is_empty, None, texts)
    if kind is None and pc.match_substring_regex(texts, _WITH_THOUSANDS).false_count == 0:
        texts = pc.replace_substring(texts, ",", "")
    kind = kind or _evident_type(texts.drop_null(), context)
    if kind == "flag":
        return pc.ascii_lower(texts), kind
    if kind == "time":
        return pc.replace_substring(read_times(texts, context)[0].cast(TEXT), ".000000", ""), kind
    if kind != "text" and not _are_personal_numbers(texts.drop_null()):
        return texts, kind
    texts = without_links(details.texts(texts.fill_null(""), authors))
    return pc.if_else(pc.equal(texts, ""), None, texts), "text"


def without_links(texts: pa.Array) -> pa.Array:
    """A link names an account too, so only the id of its post is left of it."""

    def ids_for_links(text: str) -> str:
        text = _LINK.sub(lambda link: ids.post_id_in(link[0]) or "", text).strip()
        return ids.post_id_in(text) or text

    return changed_where(texts, "[/_]", ids_for_links)


def as_maps(columns: dict[str, pa.Array], rows: int) -> pa.Array:
    """For each row, its values by name. A row without any gets null."""
    row, column = np.nonzero(np.column_stack([values.is_valid() for values in columns.values()]))
    sizes = np.bincount(row, minlength=rows)
    offsets = pa.array(np.append(0, sizes.cumsum()), pa.int32())
    names, values = pa.array(columns, TEXT), pa.concat_arrays(columns.values())
    return pa.MapArray.from_arrays(
        offsets, names.take(column), values.take(column * rows + row), mask=pa.array(sizes == 0)
    )


def _declared_type(kind: pa.DataType, typed: bool) -> KeptType | None:
    if pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "number"
    if pa.types.is_signed_integer(kind):
        return "integer"
    if pa.types.is_timestamp(kind):
        return "time"
    return "text" if typed and not (pa.types.is_integer(kind) or pa.types.is_boolean(kind)) else None


def _evident_type(values: pa.Array, context: Context) -> KeptType:
    for kind, pattern in _PATTERNS.items():
        if pc.match_substring_regex(values, pattern).false_count == 0:
            return kind
    are_dates = (
        pc.match_substring_regex(values, _STARTS_WITH_A_DATE + r"[\d\W年月日时分秒TZ]*$").false_count == 0
    )
    return "time" if are_dates and (read_times(values, context)[1] == Precision.EXACT).all() else "text"


def _are_personal_numbers(values: pa.Array) -> bool:
    """Whether these are phone or ID numbers. By chance, one count of eleven digits in twelve looks like one."""
    sample = [value.removesuffix(".0") for value in values[:200].to_pylist()]
    return sum(masking.mask(value) == masking.MASKED_NUMBER for value in sample) >= max(len(sample) / 4, 1)
