"""The figures of a period that need its authors and texts: these do not add up over parts of it."""

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import codes, first_of, mask
from weibo_pulse.selection.sql import Database

FROM_PERSONAL = ("n_authors", "author_mean", "duplicate_share")
"""They cannot be computed again once retention has erased a day."""

_HASHES = """
    select grp, period, score, text is null as erased, text <> '' as worded, author_key is not null as signed,
        hash(grp, period, text) as wording, hash(grp, period, author_key) as author
    from comments
"""


def personal_figures(database: Database, comments: pa.Table) -> pa.Table:
    """`FROM_PERSONAL` for each `grp` and `period`, given all of their comments.

    Sorting hashes finds the distinct ones faster than grouping by them does.
    """
    rows = database.query(_HASHES, comments=comments)
    cell = codes(rows["grp"].to_numpy().astype(np.int64) << 32 | rows["period"].to_numpy())
    figures = rows.select(["grp", "period"]).take(first_of(cell))

    def total(cells: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(cells, weights, len(figures))

    worded = np.flatnonzero(mask(rows["worded"]))
    order, starts = _runs(rows["wording"].to_numpy(), worded)
    repeated = total(cell[worded]) - total(cell[order[starts]])

    order, starts = _runs(rows["author"].to_numpy(), np.flatnonzero(mask(rows["signed"])))
    scores, of_author = rows["score"].to_numpy()[order].astype(float), cell[order[starts]]
    author = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(order)))
    scored = np.bincount(author, ~np.isnan(scores))
    means = np.bincount(author, _summable(np.nan_to_num(scores))) / np.maximum(scored, 1)
    with np.errstate(invalid="ignore"):
        author_mean = total(of_author, _summable(means)) / total(of_author, scored > 0)

    erased, authors = total(cell, mask(rows["erased"])) > 0, total(of_author)
    figures = figures.append_column("n_authors", pa.array(authors, mask=erased | (authors == 0)))
    figures = figures.append_column("author_mean", pa.array(author_mean, mask=erased | np.isnan(author_mean)))
    return figures.append_column("duplicate_share", pa.array(repeated / total(cell), mask=erased))


def _runs(hashes: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows `among` in the order of their hashes, and where in it each hash starts."""
    order = among[np.argsort(hashes[among])]
    ordered = hashes[order]
    return order, np.flatnonzero(np.append(np.ones(len(order[:1]), bool), ordered[1:] != ordered[:-1]))


def _summable(terms: np.ndarray) -> np.ndarray:
    """Rounded so that their sums are exact, and so the same whichever way DuckDB hashes."""
    return np.round(terms * 2**30) / 2**30
