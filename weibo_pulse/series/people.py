"""The figures of a period that need its authors and texts: these do not add up over parts of it."""

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import codes, first_of
from weibo_pulse.selection.sql import query, summable

FROM_PERSONAL = ("n_authors", "author_mean", "duplicate_share")
"""They cannot be computed again once retention has erased a day."""

_NONE, _EMPTY = 0, 1
"""What stands for the hash of a null, and of an empty text."""
_HASHES = f"""
    select (grp::bigint << 32) + period as cell, coalesce({summable("score")}, 'nan') as score,
        if(text is null, {_NONE}, if(text = '', {_EMPTY}, hash(text)))::ubigint as wording,
        if(author_key is null, {_NONE}, hash(author_key))::ubigint as author
    from comments
"""


def personal_figures(comments: pa.Table) -> pa.Table:
    """`FROM_PERSONAL` for each `grp` and `period`, given all of their comments."""
    rows = query(_HASHES, comments=comments)
    wording, author, score = (rows[name].to_numpy() for name in ("wording", "author", "score"))
    cell = codes(rows["cell"])
    group_and_period = rows["cell"].take(first_of(cell)).to_numpy()
    cells = _CellKeys(cell, len(group_and_period))

    text_keys = np.sort(cells.keys(wording)[wording > _EMPTY])
    repeated = cells.total(text_keys[1:][text_keys[1:] == text_keys[:-1]])

    has_author = author != _NONE
    author_keys, scored, means = _by_author(cells.keys(author)[has_author], score[has_author])
    authors = cells.total(author_keys)
    scored_authors = cells.total(author_keys, scored > 0)
    author_mean = cells.total(author_keys, means) / np.maximum(scored_authors, 1)

    erased = np.bincount(cell[wording == _NONE], minlength=len(group_and_period)) > 0
    return pa.table(
        {
            "grp": group_and_period >> 32,
            "period": group_and_period & 0xFFFFFFFF,
            "n_authors": pa.array(authors, mask=erased | (authors == 0)),
            "author_mean": pa.array(author_mean, mask=erased | (scored_authors == 0)),
            "duplicate_share": pa.array(repeated / np.bincount(cell), mask=erased),
        }
    )


class _CellKeys:
    """Makes keys that hold a comment's cell in their upper bits, and a hash in the rest.

    Sorting such keys finds each cell's distinct texts and authors faster than grouping by them does.
    """

    def __init__(self, cell: np.ndarray, count: int) -> None:
        self._count = count
        self._bits = count.bit_length() + 1
        self._upper = cell.astype(np.uint64) << (64 - self._bits)

    def keys(self, hashes: np.ndarray) -> np.ndarray:
        return self._upper | (hashes >> self._bits)

    def total(self, keys: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """For each cell, the number of these keys that are its own, or the sum of their weights."""
        return np.bincount((keys >> (64 - self._bits)).view(np.int64), weights, self._count)


def _by_author(keys: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct keys, the number of scored comments that each has, and their mean score or 0."""
    order = np.argsort(keys)
    keys, scores = keys[order], scores[order]
    is_first = np.ones(len(keys), bool)
    is_first[1:] = keys[1:] != keys[:-1]
    starts = np.flatnonzero(is_first)
    is_scored = ~np.isnan(scores)
    scored = np.add.reduceat(is_scored, starts, dtype=np.int32)
    means = np.add.reduceat(np.where(is_scored, scores, 0), starts) / np.maximum(scored, 1)
    return keys[starts], scored, means
