"""Records from JSON: one a line, in an array, or wrapped in an object."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from typing import Any, TextIO

import numpy as np
import pyarrow as pa

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.cells import MAX_COLUMNS, Block, check_width, column_of
from weibo_pulse.files.grids import PART_ROWS
from weibo_pulse.files.names import named
from weibo_pulse.files.text import PART_CHARACTERS, TORN, split_lines, text_parts

MAX_VALUE = 100_000_000
"""The characters of one JSON value that is not an array of records."""
MAX_WRAPPERS = 4

_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


def json_blocks(file: TextIO, by_line: bool, given: Sequence[str | None]) -> Iterator[Block]:
    for number, part in enumerate(_by_line(file) if by_line else _values(file)):
        is_whole_file = number == 0 and len(part) == 1
        records, lines, broken = [], [], []
        for line, value in part:
            if isinstance(value, dict | list):
                found = _with_text(value, given) or _unwrapped(value, is_whole_file)
                records += found
                lines += [line] * len(found)
            else:
                broken.append(line)
        for start in range(0, len(records) or 1, PART_ROWS):
            rows = slice(start, start + PART_ROWS)
            yield Block(table_of(records[rows]), np.array(lines[rows], int), broken=broken, typed=True)
            broken = []


def table_of(records: Sequence[dict[str, Any]]) -> pa.Table:
    return pa.table(dict(_columns(records)))


def _by_line(file: TextIO) -> Iterator[list[tuple[int, Any]]]:
    before = 0
    for lines in map(split_lines, text_parts(file)):
        stripped = (line.strip(" \t\r\n,") for line in lines)
        yield [(number, _parsed(line)) for number, line in enumerate(stripped, before + 1) if line]
        before += len(lines)


def _parsed(line: str) -> Any:
    try:
        return None if TORN in line else _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None


def _values(file: TextIO) -> Iterator[list[tuple[int, Any]]]:
    """The items of arrays and the values outside them, each with its line, without holding the file."""
    text, line = "", 1
    while True:
        more = file.read(max(PART_CHARACTERS, len(text)))
        text, part, done = text + more, [], 0
        while (start := _BETWEEN.match(text, done).end()) < len(text):  # type: ignore[union-attr]
            try:
                value, end = _DECODER.raw_decode(text, start)
            except RecursionError:
                raise PulseError("The JSON is nested too deeply.", "Give an array of flat records.") from None
            except ValueError as error:
                if more and len(text) - start < MAX_VALUE:
                    break
                position = getattr(error, "pos", start)
                raise _damaged(line + text.count("\n", done, position), may_be_too_long=bool(more)) from None
            is_torn = text.find(TORN, start, end) >= 0
            part.append((line + text.count("\n", done, start), None if is_torn else value))
            line, done = line + text.count("\n", done, end), end
        if part:
            yield part
        if not more:
            return
        text = text[done:]


def _damaged(line: int, may_be_too_long: bool) -> PulseError:
    or_too_long = f", or one value has more than {MAX_VALUE:,} characters" if may_be_too_long else ""
    return PulseError(
        f"The JSON is damaged or cut off at line {line:,}{or_too_long}.",
        "Mend it there, or save it as JSON Lines, where only the damaged lines are left out.",
    )


def _with_text(value: Any, given: Sequence[str | None], depth: int = 0) -> list[dict[str, Any]]:
    """The outermost objects that have a text, as in `{"user": …, "weibo": [{"text": …}]}`."""
    if isinstance(value, dict):
        for name in _text_names(tuple(value), *given) if len(value) <= MAX_COLUMNS else []:
            if value[name] is None or isinstance(value[name], str):
                return [value]
        value = list(value.values())
    if not isinstance(value, list) or depth > MAX_WRAPPERS:
        return []
    return [record for item in value for record in _with_text(item, given, depth + 1)]


@lru_cache(maxsize=256)
def _text_names(names: tuple[str, ...], *given: str | None) -> list[str]:
    known = [name for name in named(names, "text") if name != "message"]
    return [name for name in names if name in given] + known


def _unwrapped(value: Any, is_whole_file: bool) -> list[dict[str, Any]]:
    """The records of a value in which no text has a known name."""
    if isinstance(value, list):
        return [item for item in value if isinstance(item, dict)]
    if value.keys() - {"index"} == {"columns", "data"}:  # pandas, orient="split"
        with suppress(TypeError):
            return [dict(zip(map(str, value["columns"]), row, strict=False)) for row in value["data"]]
    if not is_whole_file or not value:
        return [value]
    inner = list(value.values())
    if lists := [item for item in inner if isinstance(item, list) and item and isinstance(item[0], dict)]:
        return _unwrapped(max(lists, key=len), is_whole_file)
    if all(isinstance(item, list) and len(item) == len(inner[0]) for item in inner):  # a list for each column
        return [dict(zip(value, row, strict=True)) for row in zip(*inner, strict=True)]
    if all(isinstance(item, dict) for item in inner):  # pandas, orient="columns"
        return [{name: cells.get(key) for name, cells in value.items()} for key in inner[0]]
    return [value]


def _columns(records: Sequence[dict[str, Any]], depth: int = 0) -> Iterator[tuple[str, pa.Array]]:
    """A column for each key. An inner object gives columns such as `user.id`."""
    names = dict.fromkeys(chain.from_iterable(records))
    check_width(len(names))
    for name in names:
        cells = [record.get(name) for record in records]
        if dict in (kinds := set(map(type, cells))):
            cells = list(map(_untagged, cells))
            kinds = set(map(type, cells))
        if depth < 2 and kinds - {type(None)} == {dict}:
            inner = _columns([cell or {} for cell in cells], depth + 1)
            yield from ((f"{name}.{key}", column) for key, column in inner)
        else:
            yield name, column_of(cells)


def _untagged(cell: Any) -> Any:
    """MongoDB exports a long number as `{"$numberLong": "1"}`, and a time as `{"$date": …}`."""
    while type(cell) is dict and cell.keys() in ({"$date"}, {"$numberLong"}):
        (cell,) = cell.values()
    return cell
