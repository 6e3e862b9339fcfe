"""Bringing what crawlers write to one record a row, under the right column names."""

import json
import re
from collections.abc import Iterator

import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.files import as_text
from weibo_pulse.files.cells import Block
from weibo_pulse.files.headers import UNNAMED
from weibo_pulse.files.names import aliases_in, plain
from weibo_pulse.files.records import table_of

MAX_LEVELS = 3

_NESTED = re.compile(
    "(?:sub|child|hot)?(?:comments?|repl(?:y|ies))(?:list)?|children|(?:子|二级)?(?:评论|回复)(?:列表)?"
)


def flat_blocks(block: Block, level: int = 1) -> Iterator[Block]:
    """The block, and then the comments that its records hold in lists."""
    rows, inner = _realigned(block.rows.flatten()), []
    for name in rows.column_names:
        if level < MAX_LEVELS and _NESTED.fullmatch(plain(name)):
            lists = [_records(cell) for cell in as_text(rows[name]).to_pylist()]
            if any(lists):
                rows = rows.drop_columns(name)
                inner.append(_beneath(block._replace(rows=rows), lists))
    yield block._replace(rows=rows)
    for comments in inner:
        yield from flat_blocks(comments, level + 1)


def _records(cell: str) -> list[dict]:
    try:
        return [item for item in json.loads(cell) if isinstance(item, dict)] if cell.startswith("[{") else []
    except (ValueError, RecursionError):
        return []


def _beneath(above: Block, lists: list[list[dict]]) -> Block:
    """Inner records, which take their thread from the record that holds them."""
    holders = [at for at, records in enumerate(lists) for _ in records]
    rows = table_of([record for records in lists for record in records])
    ids = [name for _, found in aliases_in(tuple(above.rows.column_names), "id") for name in found]
    threads = [
        name for name in ids if plain(name) in ("postid", "fmid", "noteid", "weiboid", "微博id")
    ] or ids
    if threads and "post_id" not in rows.column_names:
        rows = rows.append_column("post_id", above.rows[threads[0]].take(holders))
    return Block(rows, above.lines[holders], above.sheet)


def _realigned(rows: pa.Table) -> pa.Table:
    """MediaCrawler writes `parent_comment_id` in some rows only, under the header of its first row."""
    names = rows.column_names
    if not {"note_id", "last_modify_ts", "user_id"} <= set(names):
        return rows
    if "parent_comment_id" not in names and names[-1].startswith(UNNAMED):
        at = names.index("user_id")
        rows = rows.rename_columns([*names[:at], "parent_comment_id", *names[at:-1]])
    elif "parent_comment_id" not in names or any(column.type != pa.string() for column in rows.columns):
        return rows
    short, at = rows.columns[-1].is_null(), rows.column_names.index("parent_comment_id")
    tail = rows.columns[at:]
    moved = [pc.if_else(short, left, own) for left, own in zip(["", *tail], tail, strict=False)]
    return pa.table([*rows.columns[:at], *moved], rows.column_names)
