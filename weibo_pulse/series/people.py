"""The figures of a period that need its authors and texts: these do not add up over parts of it."""

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import codes, first_of
from weibo_pulse.selection.sql import query, summable

FROM_PERSONAL = ("n_authors", "author_mean", "duplicate_share")
"""They cannot be computed again once retention has erased a day."""

_NONE, _EMPTY = 0, 1
_HASHES = f"""
    select (grp::bigint << 32) + period as cell, coalesce({summable("score")}, 'nan') as score,
        if(text is null, {_NONE}, if(text = '', {_EMPTY}, hash(text)))::ubigint as wording,
        if(author_key is null, {_NONE}, hash(author_key))::ubigint as author
    from comments
"""


def personal_figures(comments: pa.Table) -> pa.Table:
    """`FROM_PERSONAL` for each `grp` and `period`, given all of their comments.

    A key holds a comment's cell in its upper bits and a hash in the rest. Sorting such keys finds each
    cell's distinct texts and authors faster than grouping by them does.
    """
    rows = query(_HASHES, comments=comments)
    wording, author, score = (rows[name].to_numpy() for name in ("wording", "author", "score"))
    cell = codes(rows["cell"])
    named = rows["cell"].take(first_of(cell)).to_numpy()
    bits = len(named).bit_length() + 1
    upper = cell.astype(np.uint64) << (64 - bits)

    def total(keys: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount((keys >> (64 - bits)).view(np.int64), weights, len(named))

    keys = np.sort((upper | wording >> bits)[wording > _EMPTY])
    repeated = total(keys[1:][keys[1:] == keys[:-1]])

    signed = author != _NONE
    keys, score = (upper | author >> bits)[signed], score[signed]
    order = np.argsort(keys)
    keys, score = keys[order], score[order]
    starts = np.flatnonzero(np.append(np.ones(len(keys[:1]), bool), keys[1:] != keys[:-1]))
    is_scored = ~np.isnan(score)
    scored = np.add.reduceat(is_scored, starts, dtype=np.int32)
    means = np.add.reduceat(np.where(is_scored, score, 0), starts) / np.maximum(scored, 1)
    authors, scored_authors = total(keys[starts]), total(keys[starts], scored > 0)
    author_mean = total(keys[starts], means) / np.maximum(scored_authors, 1)

    erased = total(upper[wording == _NONE]) > 0
    return pa.table(
        {
            "grp": named >> 32,
            "period": named & 0xFFFFFFFF,
            "n_authors": pa.array(authors, mask=erased | (authors == 0)),
            "author_mean": pa.array(author_mean, mask=erased | (scored_authors == 0)),
            "duplicate_share": pa.array(repeated / np.bincount(cell), mask=erased),
        }
    )
