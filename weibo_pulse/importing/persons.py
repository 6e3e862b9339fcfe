"""Telling the columns that hold people's names or ids, which are never stored."""

import re
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import Values, mask
from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.cells import as_text, is_given
from weibo_pulse.files.names import named, plain
from weibo_pulse.importing.identifiers import labels

_NAMES_A_PERSON = re.compile(
    r"昵称|姓名|网名|用户名|@用户|头像|微博[名号]$|主页(?:url|链接|地址)?$|回复(?:对象|给|谁)$"
    r"|(?:用户|作者|[博楼]主|[账帐]号|(?:评论|发布|发帖|回复|转发)[者人])(?:u?id|名|名称|编号)?$"
    r"|nick|avatar|profileurl|(?:screen|real|full|display)name|(?<![gul])uid$|handle$|replyto$|atusers$"
    r"|(?:user|author|creator|commenter|blogger|poster|account)(?:u?id|idstr|name|hash|key)?$"
)
_YES_OR_NO = pa.array(["", "0", "1", "true", "false", "yes", "no", "y", "n", "是", "否"])
_RECORD_KEY = re.compile(r"""['"](\w{1,40})['"]: ?""")
_SMALL_NUMBER = r"^\d{1,8}$"
_COMPARED_ROWS = 100


def names_a_person(column: str) -> bool:
    return bool(
        named([column], "author") or named([column], "author_id") or _NAMES_A_PERSON.search(plain(column))
    )


def holds_persons(name: str, cells: Values, authors: Iterable[Values]) -> bool:
    """Whether a column's name, the records in its cells or the file's `authors` show it to hold people."""
    values = pc.unique(labels(cells))
    if not pc.is_in(pc.ascii_lower(values), _YES_OR_NO).false_count:  # such as `is_author`
        return False
    records = values.filter(pc.match_substring(values, "{")).to_pylist()
    keys = {key for record in records for key in _RECORD_KEY.findall(record)}
    if any(map(names_a_person, {name, *keys})):
        return True
    values = values.filter(is_given(values) & ~mask(pc.match_substring_regex(values, _SMALL_NUMBER)))
    return any(pc.is_in(values, labels(column)).true_count > len(values) / 2 for column in authors)


def are_authors(cells: Values, authors: Iterable[Values]) -> bool:
    """Whether a column is one of the file's `authors`, or a copy of one.

    Row numbers may equal made-up account numbers by chance, so those of fewer than five digits do not count.
    """
    start = cells[:_COMPARED_ROWS]
    if not any(as_text(start) == as_text(column[:_COMPARED_ROWS]) for column in authors):
        return False
    return any(value and (len(value) >= 5 or not value.isdecimal()) for value in labels(start).to_pylist())


def refusal(column: str) -> PulseError:
    return PulseError(
        f"The column {column!r} cannot be stored: it holds authors' names or ids.",
        "weibo-pulse measures crowds, and stores authors only as hashes. Leave the column out.",
    )
