"""Bringing what crawlers write to one record a row, under the right column names."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import codes, mask
from weibo_pulse.files import as_text
from weibo_pulse.files.cells import Block, is_given
from weibo_pulse.files.names import UNNAMED, column_called, has_header, named, plain
from weibo_pulse.files.records import table_of
from weibo_pulse.importing.identifiers import labels
from weibo_pulse.importing.options import Options

MAX_LEVELS = 3

_NESTED = re.compile(
    "(?:sub|child|hot)?(?:comments?|repl(?:y|ies))(?:list)?|children|(?:子|二级)?(?:评论|回复)(?:列表)?"
)
_POST_IDS = ("postid", "fmid", "noteid", "weiboid", "微博id")
_SECOND_LEVEL = re.compile(r"^\s*(?:二级|子(?=评论))")


def flat_blocks(block: Block, options: Options) -> Iterator[Block]:
    """The block, and then the comments that its rows hold. A text or time that the user named is read alone."""
    is_named = "text" in options.columns or "time" in options.columns
    for part in [block] if is_named else _side_by_side(block, options.keep.values()):
        if len(part.rows):
            yield from _nested(part, options.keep.values())


def shifted_rows(block: Block) -> np.ndarray:
    """Rows that a stray separator has made too long. Those at the end may be a later run's, with more columns."""
    names, shifted = block.rows.column_names, np.zeros(len(block.rows), bool)
    if block.sheet or not names[-1].startswith(UNNAMED):
        return shifted
    usually_absent = 0 if has_header(names) else len(block.rows) / 2
    unnamed = [block.rows[name] for name in names if name.startswith(UNNAMED)]
    if extra := [cells for cells in unnamed if cells.null_count > usually_absent]:
        shifted = np.any([is_given(as_text(cells)) for cells in extra], axis=0)
        shifted[np.flatnonzero(mask(extra[0].is_null()))[-1] :] = False
    return shifted


def header_is_short(rows: pa.Table) -> bool:
    """Whether every row has a cell beyond the header's last name."""
    names = rows.column_names
    return has_header(names) and names[-1].startswith(UNNAMED) and not rows[names[-1]].null_count


def _with_kept(rows: pa.Table, above: pa.Table, holders: Sequence[int], keep: Iterable[str]) -> pa.Table:
    """Inner rows take the kept columns that they lack from the rows that hold them."""
    for wanted in keep:
        name = column_called(wanted, above.column_names)
        if name and not column_called(wanted, rows.column_names):
            rows = rows.append_column(name, above[name].take(np.array(holders, int)))
    return rows


def _side_by_side(block: Block, keep: Iterable[str]) -> list[Block]:
    """Point-and-click scrapers write a row for each reply (`二级评论`), and repeat its comment beside it."""
    names = block.rows.column_names
    own = {name: _SECOND_LEVEL.sub("", name) for name in names if _SECOND_LEVEL.match(name)}
    if not (texts := named(own.values(), "text", "comment")) or len(set(own.values())) < len(own):
        return [block]
    above, replies = block.rows.drop_columns(list(own)), block.rows.select(list(own)).rename_columns(own)
    if not named(own.values(), "time", "comment", "any"):
        return [block]
    answered = _worded(replies[texts[0]])
    for role, whose in (("post_id", "post"), ("parent_id", "comment")):
        if (ids := named(above.column_names, "id", whose)) and role not in own.values():
            replies = replies.append_column(role, above[ids[0]])
    replies = replies.append_column("kind", pa.repeat("reply", len(replies)))
    replies = _with_kept(replies, above, range(len(above)), keep)
    parts = [block._replace(rows=replies.filter(answered), lines=block.lines[answered])]
    if texts := named(above.column_names, "text", "comment"):
        same = codes(*map(as_text, above.columns))
        kept = ~answered | (_worded(above[texts[0]]) & (np.diff(same, prepend=-1) != 0))
        parts.insert(0, block._replace(rows=above.filter(kept), lines=block.lines[kept]))
    return parts


def _worded(cells: pa.ChunkedArray) -> np.ndarray:
    return is_given(labels(cells))


def _nested(block: Block, keep: Iterable[str], level: int = 1) -> Iterator[Block]:
    """The block, and then the comments that its records hold in lists."""
    rows, inner = _realigned(block.rows.flatten()), []
    for name in rows.column_names:
        if level < MAX_LEVELS and _NESTED.fullmatch(plain(name)):
            lists = [_records(cell) for cell in as_text(rows[name]).to_pylist()]
            if any(lists):
                rows = rows.drop_columns(name)
                inner.append(_beneath(block._replace(rows=rows), lists, keep))
    yield block._replace(rows=rows)
    for comments in inner:
        yield from _nested(comments, keep, level + 1)


def _records(cell: str) -> list[dict]:
    try:
        return [item for item in json.loads(cell) if isinstance(item, dict)] if cell.startswith("[{") else []
    except (ValueError, RecursionError):
        return []


def _beneath(above: Block, lists: list[list[dict]], keep: Iterable[str]) -> Block:
    """Inner records, which take their thread from the record that holds them."""
    holders = [at for at, records in enumerate(lists) for _ in records]
    rows = table_of([record for records in lists for record in records])
    ids = named(above.rows.column_names, "id")
    threads = [name for name in ids if plain(name) in _POST_IDS] or ids
    if threads and "post_id" not in rows.column_names:
        rows = rows.append_column("post_id", above.rows[threads[0]].take(holders))
    return above._replace(rows=_with_kept(rows, above.rows, holders, keep), lines=above.lines[holders])


def _realigned(rows: pa.Table) -> pa.Table:
    """MediaCrawler writes `parent_comment_id` in some rows only, under the header of its first row."""
    names = rows.column_names
    author = "creator_hash" if "creator_hash" in names else "user_id"
    if not {"note_id", "last_modify_ts", author} <= set(names):
        return rows
    if "parent_comment_id" not in names and names[-1].startswith(UNNAMED):
        at = names.index(author)
        rows = rows.rename_columns([*names[:at], "parent_comment_id", *names[at:-1]])
    elif "parent_comment_id" not in names or any(column.type != pa.string() for column in rows.columns):
        return rows
    short, at = rows.columns[-1].is_null(), rows.column_names.index("parent_comment_id")
    tail = rows.columns[at:]
    moved = [pc.if_else(short, left, own) for left, own in zip(["", *tail], tail, strict=False)]
    return pa.table([*rows.columns[:at], *moved], rows.column_names)
