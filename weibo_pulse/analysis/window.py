"""What the detectors see of a topic: one UTC day, the day before it, and the rhythm of the week before."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import codes, first_of, mask
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import BINS_A_DAY
from weibo_pulse.schema import CRAWL
from weibo_pulse.series.coverage import IMPORTED, MISSING, PARTIAL, status_codes
from weibo_pulse.store import Imported

WEEK = 7 * BINS_A_DAY
TODAY = np.arange(BINS_A_DAY, 2 * BINS_A_DAY)
"""The bins of a window in which to look."""

COMMENT_COLUMNS = ["created_at", "source", "post_id", "score"]
SERIES_COLUMNS = ["bin_start", "status", "n", "n_scored", "score_sum", "scorer_version"]


class Point(NamedTuple):
    """A turning point. Times are bin numbers, and the rest is as in the stored table."""

    kind: str
    baseline_start: int
    bin_start: int
    detected_at: int
    before: float
    after: float
    n: int
    z: float


class Bins:
    """A topic's series as arrays that any range of bins can be cut from."""

    def __init__(self, series: pa.Table) -> None:
        self.first = int(FINEST.bins(series["bin_start"][:1])[0])
        self.stop = self.first + len(series)
        counts = [series[name].fill_null(0).to_numpy() for name in ("n", "n_scored", "score_sum")]
        self._rows = np.stack([status_codes(series["status"]), codes(series["scorer_version"]), *counts])

    def cut(self, start: int, stop: int) -> np.ndarray:
        """Status, scorer, `n`, `n_scored` and `score_sum`. Outside the series all is 0, which is `missing`."""
        rows = np.zeros((len(self._rows), stop - start))
        known = self._rows[:, max(start - self.first, 0) : max(stop - self.first, 0)]
        offset = max(self.first - start, 0)
        rows[:, offset : offset + known.shape[1]] = known
        return rows


@dataclass(frozen=True)
class Window:
    first: int
    """The number of bin 0, which starts the day before."""
    status: np.ndarray
    scorer: np.ndarray
    source: np.ndarray
    """Equal for bins that the same sources filled."""
    n: np.ndarray
    week: np.ndarray
    """`Bins.cut` of the seven days before today, by column, day and time of day."""
    bins: np.ndarray
    """The bin of each scored comment, in order."""
    threads: np.ndarray
    scores: np.ndarray

    @classmethod
    def of(cls, series: Bins, today: int, comments: pa.Table, imports: Mapping[str, Imported]) -> "Window":
        """`today` is the day's first bin, and `comments` are those of both days, oldest first."""
        first = today - BINS_A_DAY
        status, scorer, n, *_ = series.cut(first, today + BINS_A_DAY)
        week = series.cut(today - WEEK, today).reshape(-1, 7, BINS_A_DAY)
        bins, scored = FINEST.bins(comments["created_at"]) - first, mask(comments["score"].is_valid())
        threads = thread_codes(comments["post_id"], bins)
        scores = pc.drop_null(comments["score"]).to_numpy().astype(float)
        source = _sources(bins, source_codes(comments, imports), status)
        return cls(first, status, scorer, source, n, week, bins[scored], threads[scored], scores)

    def split_at(self, breaks: Sequence[int]) -> "Window":
        """With other sources on either side of each of these bins."""
        part = np.searchsorted(breaks, self.first + np.arange(len(self.source)), "right")
        return replace(self, source=self.source * (len(breaks) + 1) + part)


def thread_codes(post_ids: pa.ChunkedArray, bins: np.ndarray) -> np.ndarray:
    """A number for each thread. Where it is unknown, the comments of one bin are taken to share it."""
    threads = codes(post_ids)
    return codes(threads, bins * mask(post_ids.is_null())) if post_ids.null_count else threads


def source_codes(comments: pa.Table, imports: Mapping[str, Imported]) -> np.ndarray:
    """A number for each comment's source. Files with the same columns are one source.

    So are files of one post each, for as long as all comments come from such: a further file is then
    a further post, as in a crawl.
    """
    files, threads = codes(comments["source"]), codes(comments["post_id"])
    first = first_of(files)
    names = comments["source"].take(first).to_pylist()
    headers = [(imports[name].header if name in imports else None) or name for name in names]
    sources = codes(pa.array(headers, pa.string()))[files]
    imported_thread = mask(comments["post_id"].is_valid()) & mask(pc.not_equal(comments["source"], CRAWL))
    filed_by_post = np.logical_and.accumulate(imported_thread & (threads == threads[first][files]))
    return np.where(filed_by_post, sources[:1], sources)


def observed(status: np.ndarray) -> np.ndarray:
    """Whether a bin's count is more than a lower bound."""
    return status > PARTIAL


def around(days: np.ndarray, reach: int) -> np.ndarray:
    """For each day and time of day, the sum over `reach` bins to either side, round the clock."""
    sums = np.concatenate([days[..., -reach - 1 :], days, days[..., :reach]], axis=-1).cumsum(axis=-1)
    return sums[..., 2 * reach + 1 :] - sums[..., :BINS_A_DAY]


def running(values: np.ndarray) -> np.ndarray:
    """Sums such that `sums[b] - sums[a]` is that of `values[a:b]`."""
    return np.concatenate([[0], values.cumsum()])


def _sources(bins: np.ndarray, sources: np.ndarray, status: np.ndarray) -> np.ndarray:
    """A number for each bin's set of sources. A quiet bin continues the bin before it."""
    pairs = first_of(codes(bins, sources)) if sources.any() else np.flatnonzero(np.diff(bins, prepend=-1))
    sets = [0] * len(status)
    for number, source in zip(bins[pairs].tolist(), sources[pairs].tolist(), strict=True):
        sets[number] |= 1 << source
    known: dict[int, int] = {}
    current, numbers = next(filter(None, sets), 0), []
    for held in sets:
        current = held or current
        numbers.append(known.setdefault(current, len(known)))
    return np.where(status == MISSING, -1, 2 * np.array(numbers) + (status == IMPORTED))
