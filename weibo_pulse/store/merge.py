"""Merging rows, so that a comment is stored once however often and from wherever it arrives."""

from collections.abc import Collection, Sequence
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import (
    SECOND,
    Values,
    codes,
    first_of,
    last_of,
    mask,
    micros,
    rank_in,
    with_column,
)
from weibo_pulse.core.ids import FIRST_TIMED_ID
from weibo_pulse.schema import CRAWL, TEXT, TIME, Table

_IN_TIME = [("created_at", "ascending"), ("comment_id", "ascending"), ("source", "ascending")]


def latest(table: Table, chunks: Sequence[pa.Table]) -> pa.Table:
    """For each key the last row, in the order of the keys."""
    rows = pa.concat_tables(chunks)
    rows = rows.take(last_of(codes(*(rows[name] for name in table.key))))
    return rows.sort_by([(name, "ascending") for name in table.key])


def merge_sightings(stored: pa.Table, arrived: pa.Table, replaced: Collection[str]) -> pa.Table:
    """One row for each source and comment.

    A comment keeps its first row, and takes `likes` from its last. The stored rows of `replaced`
    sources are dropped, and leave only `first_seen_at` to the rows that take their place.
    """
    rows = pa.concat_tables([stored, arrived])
    comment = codes(rows["source"], rows["comment_id"])
    dropped = mask(pc.is_in(rows["source"], pa.array(replaced, TEXT))) & (np.arange(len(rows)) < len(stored))
    kept = np.flatnonzero(~dropped)
    chosen = kept[first_of(codes(comment[kept]))]

    counted = np.flatnonzero(~dropped & mask(rows["likes"].is_valid()))
    newest = np.zeros(len(rows), np.int64)
    newest[comment[chosen]] = chosen
    np.maximum.at(newest, comment[counted], counted)

    merged = with_column(rows.take(chosen), "likes", rows["likes"].take(newest[comment[chosen]]))
    return with_column(
        merged, "first_seen_at", rows["first_seen_at"].take(first_of(comment)[comment[chosen]])
    )


def stamp(rows: pa.Table, now: datetime) -> pa.Table:
    return with_column(rows, "first_seen_at", rows["first_seen_at"].fill_null(pa.scalar(now, TIME)))


def split_overlaps(rows: pa.Table, seal: bool = False) -> tuple[pa.Table, pa.Table]:
    """Each comment once, and the copies that further sources hold.

    The crawl's row is preferred, then one with a Weibo id. The order of arrival plays no part.
    To `seal` gives each copy its comment's id, which still joins them once text and author are erased.
    """
    if len(pc.unique(rows["source"])) < 2 and _intact(rows["comment_id"]).sum() in (0, len(rows)):
        return rows.sort_by(_IN_TIME), rows.slice(0, 0)
    rows = rows.sort_by([("source", "ascending"), *_IN_TIME])
    rows = rows.take(np.lexsort([~_intact(rows["comment_id"]), mask(pc.not_equal(rows["source"], CRAWL))]))
    original = _originals(rows)
    seen = micros(rows["first_seen_at"]).copy()
    np.minimum.at(seen, original, seen.copy())
    rows = with_column(rows, "first_seen_at", pa.array(seen[original], TIME))
    if seal:
        rows = with_column(rows, "comment_id", rows["comment_id"].take(original))
    is_original = original == np.arange(len(rows))
    return rows.filter(is_original).sort_by(_IN_TIME), rows.filter(~is_original).sort_by(_IN_TIME)


def _originals(rows: pa.Table) -> np.ndarray:
    """For each row, the first row that is the same comment.

    Equal ids are one comment. A row without a Weibo id is also matched by author, minute and text.
    Identical rows in one source are separate comments. Across sources, they are paired in order.
    """
    same_id = codes(rows["comment_id"])
    original = first_of(same_id)[same_id]

    alike = codes(rows["author_key"], micros(rows["created_at"]) // (60 * SECOND), rows["text"])
    thread_unknown = np.bincount(alike, ~_intact(rows["post_id"]))[alike] > 0
    alike = codes(alike, np.where(thread_unknown, -1, codes(rows["post_id"])))

    intact = _intact(rows["comment_id"])
    distinct = original == np.arange(len(rows))
    among = np.flatnonzero(distinct & mask(rows["author_key"].is_valid()))
    place = rank_in(codes(alike[among], np.where(intact, -1, codes(rows["source"]))[among]))
    same_place = codes(alike[among], place)
    original[among] = among[first_of(same_place)[same_place]]
    return original[original]


def weibo_numbers(ids: Values) -> np.ndarray:
    """As a number, each id that has the shape of Weibo's, and 0 for the others."""
    numbers = np.zeros(len(ids), np.int64)
    shaped = np.flatnonzero(mask(pc.ascii_is_decimal(ids)) & (pc.binary_length(ids).to_numpy(False) == 16))
    if len(shaped):
        numbers[shaped] = ids.take(shaped).cast(pa.int64()).to_numpy()
    return np.where(numbers >= FIRST_TIMED_ID, numbers, 0)


def _intact(ids: Values) -> np.ndarray:
    return weibo_numbers(ids) > 0
