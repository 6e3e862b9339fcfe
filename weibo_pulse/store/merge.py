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
    taken,
    with_column,
)
from weibo_pulse.core.ids import FIRST_TIMED_ID
from weibo_pulse.core.text_arrays import readable_texts
from weibo_pulse.schema import CRAWL, TEXT, TIME, Table

LINK = "link"
"""The `kind` of a row that is no comment, and lies only in the overlaps.

It says that its source's comment `source_id` is the comment `parent_id` of another source.
"""
MINUTE = 60 * SECOND

_IN_TIME = [("created_at", "ascending"), ("comment_id", "ascending"), ("source", "ascending")]
_COMPARED = [
    *("source", "comment_id", "post_id", "parent_id", "kind", "created_at", "text", "author_key"),
    *("source_id", "source_post_id"),
]
_FROM_FILES = ("source_id", "source_post_id", "kept")


def latest(table: Table, chunks: Sequence[pa.Table]) -> pa.Table:
    """For each key the last row, in the order of the keys."""
    rows = pa.concat_tables(chunks)
    rows = rows.take(last_of(codes(*(rows[name] for name in table.key))))
    return rows.sort_by([(name, "ascending") for name in table.key])


def merge_sightings(stored: pa.Table, arrived: pa.Table, replaced: Collection[str]) -> pa.Table:
    """One row for each source and comment. `stored` holds the comments, and after them the overlaps.

    A comment keeps its first row, and takes `likes` from its last. The stored rows of `replaced`
    sources are dropped, and leave only `first_seen_at` to the rows that take their place.
    """
    rows = pa.concat_tables([stored, arrived])
    comment = codes(rows["source"], rows["comment_id"])
    of_stored = comment[: len(stored)]
    is_replaced = mask(pc.is_in(stored["source"], pa.array(replaced, TEXT)))
    # A comment that has borrowed values from its copies lies in the overlaps too, as its source gave it.
    has_borrowed = last_of(of_stored)[of_stored] != np.arange(len(stored))
    dropped = np.append(is_replaced | has_borrowed, np.zeros(len(arrived), bool))
    kept = np.flatnonzero(~dropped)
    chosen = kept[first_of(codes(comment[kept]))]
    if len(chosen) == len(rows):
        return rows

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

    The crawl's row is preferred, then one with a Weibo id, then one with a thread. The order of arrival
    plays no part. A comment borrows from its copies the files' ids and columns that it lacks.
    With `seal`, each copy gets its comment's id, which still joins them once text and author are erased.
    """
    is_link = mask(pc.equal(rows["kind"], LINK))
    has_weibo_id = weibo_numbers(rows["comment_id"]) > 0
    has_mixed_ids = has_weibo_id[~is_link].any() and not has_weibo_id[~is_link].all()
    if len(pc.unique(rows["source"])) < 2 and not has_mixed_ids:  # then no row can be a copy
        return _in_time(rows, ~is_link), _in_time(rows, is_link & (not seal))

    order = pc.sort_indices(rows, [("source", "ascending"), *_IN_TIME]).to_numpy()
    order = order[~is_link[order]]
    preferences = [mask(rows["post_id"].is_null()), ~has_weibo_id, mask(pc.not_equal(rows["source"], CRAWL))]
    order = order[np.lexsort([worse[order] for worse in preferences])]
    original = np.arange(len(rows))
    compared = rows.select(_COMPARED)
    original[order] = order[_originals(compared.take(order), compared.filter(is_link))]

    seen = micros(rows["first_seen_at"]).copy()
    np.minimum.at(seen, original, seen.copy())
    rows = with_column(rows, "first_seen_at", pa.array(seen[original], TIME))
    is_copy = original != np.arange(len(rows))
    in_overlaps = is_copy | is_link
    if seal:
        rows = with_column(rows, "comment_id", rows["comment_id"].take(original))
        in_overlaps = mask(pc.not_equal(rows["source"], rows["source"].take(original)))
    completed, has_borrowed = _borrowing(rows, order, original)
    return _in_time(completed, ~is_copy & ~is_link), _in_time(rows, in_overlaps | has_borrowed)


def split_links(rows: pa.Table) -> tuple[pa.Table, pa.Table]:
    """The comments, and the rows of the kind `LINK`."""
    is_link = mask(pc.equal(rows["kind"], LINK))
    return (rows.filter(~is_link), rows.filter(is_link)) if is_link.any() else (rows, rows[:0])


def linked_ids(rows: pa.Table, links: pa.Table) -> Values:
    """Each row's id, or the one that its source has linked it to."""
    if not len(links):
        return rows["comment_id"]
    own = pc.binary_join_element_wise(rows["source"], rows["comment_id"], "\n")
    linked = pc.binary_join_element_wise(links["source"], links["source_id"], "\n")
    return pc.coalesce(links["parent_id"].take(pc.index_in(own, linked.combine_chunks())), rows["comment_id"])


def weibo_numbers(ids: Values) -> np.ndarray:
    """As a number, each id that has the shape of Weibo's, and 0 for the others."""
    numbers = np.zeros(len(ids), np.int64)
    is_long = pc.binary_length(ids).to_numpy(zero_copy_only=False) == len(str(FIRST_TIMED_ID))
    if is_long.any():
        shaped = is_long & pc.ascii_is_decimal(ids).to_numpy(zero_copy_only=False).astype(bool)
        numbers[shaped] = (ids if shaped.all() else ids.filter(shaped)).cast(pa.int64()).to_numpy()
    return np.where(numbers >= FIRST_TIMED_ID, numbers, 0)


def named_threads(rows: pa.Table) -> tuple[np.ndarray, Values]:
    """Each row's thread by its Weibo id, and else by the file's own id. The two cannot be compared."""
    numbers = weibo_numbers(rows["post_id"])
    has_own = (numbers == 0) & mask(rows["post_id"].is_valid()) & ~mask(pc.equal(rows["kind"], "post"))
    return numbers, pc.if_else(has_own, rows["source_post_id"], None)


def _in_time(rows: pa.Table, chosen: np.ndarray) -> pa.Table:
    """The chosen rows in order, copied once at most."""
    keys = rows.select([name for name, _ in _IN_TIME])
    order = pc.sort_indices(keys if chosen.all() else keys.filter(chosen), _IN_TIME).to_numpy()
    if np.array_equal(order, np.arange(len(rows))):
        return rows
    return rows.take(np.flatnonzero(chosen)[order]) if len(order) else rows[:0]


def _originals(rows: pa.Table, links: pa.Table) -> np.ndarray:
    """For each row, the first row that is the same comment.

    Equal or linked ids are one comment. A row without a Weibo id is also matched by author, minute and
    text. Identical rows in one source are separate comments. Across sources, they are paired in order.
    """
    same_id = codes(rows["comment_id"])
    original = first_of(same_id)[same_id]
    has_weibo_id = weibo_numbers(rows["comment_id"]) > 0
    if has_weibo_id.all():
        return original
    content = codes(micros(rows["created_at"]) // MINUTE, readable_texts(rows["text"]))
    if len(links):  # with the content, since a corrected file may give a linked id to another comment
        guard = micros(rows["created_at"]) // MINUTE if rows["text"].null_count else content  # null is erased
        original = _first_connected(same_id, codes(linked_ids(rows, links), guard))

    alike = codes(rows["author_key"], content)
    weibo_threads, own_threads = named_threads(rows)
    for threads, unknown in ((weibo_threads, weibo_threads == 0), (own_threads, mask(own_threads.is_null()))):
        comparable = np.bincount(alike, unknown)[alike] == 0
        alike = codes(alike, np.where(comparable, codes(threads), -1))

    among = np.flatnonzero((original == np.arange(len(rows))) & mask(rows["author_key"].is_valid()))
    place = rank_in(codes(alike[among], np.where(has_weibo_id, -1, codes(rows["source"]))[among]))
    same_place = codes(alike[among], place)
    original[among] = among[first_of(same_place)[same_place]]
    return original[original]


def _first_connected(*groupings: np.ndarray) -> np.ndarray:
    """For each row, the first row that shares a group with it, directly or by way of other rows."""
    first, before = np.arange(len(groupings[0])), None
    while before is None or (first != before).any():
        before = first
        for groups in groupings:
            least = np.full(len(groups), len(groups))
            np.minimum.at(least, groups, first)
            first = least[groups]
    return first


def _borrowing(rows: pa.Table, order: np.ndarray, original: np.ndarray) -> tuple[pa.Table, np.ndarray]:
    """The rows, in which each original has what only its copies had, and which of them have changed."""
    has_borrowed = np.zeros(len(rows), bool)
    for name in _FROM_FILES:
        givers = order[mask(rows[name].is_valid())[order]]
        if (original[givers] == givers).all():
            continue
        if name == "kept":
            values, giver = _joined_maps(rows[name].take(givers).combine_chunks(), givers, original)
        else:
            giver = givers[first_of(codes(original[givers]))]
            places = np.full(len(rows), -1)
            places[original[giver]] = giver
            values = taken(rows[name], places)
        has_borrowed[original[giver[original[giver] != giver]]] = True
        rows = with_column(rows, name, values)
    return rows, has_borrowed


def _joined_maps(maps: pa.Array, holders: np.ndarray, original: np.ndarray) -> tuple[pa.Array, np.ndarray]:
    """For each original, every name with the first value that it or a copy has. And the rows that gave one."""
    giver = np.repeat(holders, np.diff(maps.offsets))
    entries = first_of(codes(original[giver], maps.keys))
    entries = entries[np.argsort(original[giver[entries]], kind="stable")]
    sizes = np.bincount(original[giver[entries]], minlength=len(original))
    offsets = pa.array(np.append(0, sizes.cumsum()), pa.int32())
    joined = pa.MapArray.from_arrays(
        offsets, maps.keys.take(entries), maps.items.take(entries), mask=pa.array(sizes == 0)
    )
    return joined, giver[entries]
