"""The totals of the bins that hold comments."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import codes, first_of, mask
from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.schema import CRAWL, SERIES, TEXT

NEEDED = [
    "created_at",
    "source",
    "post_id",
    "author_key",
    "text",
    "score",
    "label",
    "rule_score",
    "scorer_version",
]
"""The comment columns that `aggregate` reads."""
FROM_PERSONAL = ("n_authors", "author_mean", "duplicate_share")
"""The series columns that cannot be computed again once retention has erased a day."""


def aggregate(comments: pa.Table, grid: Grid = FINEST) -> pa.Table:
    """Series rows, without topic and status, for the bins that hold these comments."""
    numbers, bins = np.unique(grid.bins(comments["created_at"]), return_inverse=True)
    size = len(numbers)

    def total(values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(bins, values, size).astype(float)

    scored = mask(comments["score"].is_valid())
    score = comments["score"].fill_null(0).to_numpy().astype(float)
    rule = comments["rule_score"].fill_null(0).to_numpy().astype(float)
    label = comments["label"].fill_null(0).to_numpy()
    n, n_scored = total(), total(scored)
    columns = {
        "n": n,
        "n_scored": n_scored,
        "n_positive": total(label == 1),
        "n_neutral": total(scored & (label == 0)),
        "n_negative": total(label == -1),
        "n_imported": total(mask(pc.not_equal(comments["source"], CRAWL))),
    }
    with np.errstate(invalid="ignore", divide="ignore"):
        for name, values in (("score", score), ("rule", rule)):
            summed, squares = total(values), total(values**2)
            variance = np.maximum(squares - summed**2 / n_scored, 0) / (n_scored - 1)
            columns[f"{name}_sum"], columns[f"{name}_sumsq"] = summed, squares
            columns[f"{name}_mean"] = summed / n_scored
            columns[f"{name}_stderr"] = np.where(n_scored > 1, np.sqrt(variance / n_scored), np.nan)

        authors, threads = (_Groups(bins, size, comments[name]) for name in ("author_key", "post_id"))
        columns["n_authors"], columns["author_mean"] = authors.count(), authors.mean(score, scored)
        columns["n_posts"], columns["post_mean"] = threads.count(), threads.mean(score, scored)
        columns["top_post_share"] = threads.largest() / n

    worded = mask(pc.not_equal(comments["text"], ""))
    distinct = total(worded & _is_first(codes(bins, comments["text"])))
    columns["duplicate_share"] = (total(worded) - distinct) / n
    erased = total(mask(comments["text"].is_null())) > 0
    for name in FROM_PERSONAL:
        columns[name][erased] = np.nan

    arrays = {name: pa.array(values, mask=np.isnan(values)) for name, values in columns.items()}
    versions = _versions(bins, size, comments["scorer_version"])
    return SERIES.conform(pa.table({"bin_start": grid.starts(numbers), "scorer_version": versions, **arrays}))


class _Groups:
    """The known authors, or the known threads, of each bin."""

    def __init__(self, bins: np.ndarray, size: int, keys: pa.ChunkedArray) -> None:
        self._known = mask(keys.is_valid())
        self._of_row = codes(bins, keys)
        first = first_of(self._of_row)
        self._bin, self._real, self._size = bins[first], self._known[first], size

    def count(self) -> np.ndarray:
        counts = np.bincount(self._bin, self._real, self._size)
        return np.where(counts > 0, counts, np.nan)

    def mean(self, score: np.ndarray, scored: np.ndarray) -> np.ndarray:
        counts = np.bincount(self._of_row, scored & self._known)
        means = np.where(counts > 0, np.bincount(self._of_row, score) / counts, 0)
        return np.bincount(self._bin, means, self._size) / np.bincount(self._bin, counts > 0, self._size)

    def largest(self) -> np.ndarray:
        most = np.zeros(self._size)
        np.maximum.at(most, self._bin, np.bincount(self._of_row, self._known))
        return np.where(most > 0, most, np.nan)


def _is_first(groups: np.ndarray) -> np.ndarray:
    return first_of(groups)[groups] == np.arange(len(groups))


def _versions(bins: np.ndarray, size: int, versions: pa.ChunkedArray) -> pa.Array:
    first = first_of(codes(bins, versions))
    seen: list[list[str]] = [[] for _ in range(size)]
    for number, version in zip(bins[first].tolist(), versions.take(first).to_pylist(), strict=True):
        seen[number].append(version)
    return pa.array(["+".join(sorted(names)) for names in seen], TEXT)
