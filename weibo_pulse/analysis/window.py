"""What the detectors see of a topic: one UTC day, the day before it, and the rhythm of the week before."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.parts import Change, Comments, Kind, Part
from weibo_pulse.core.arrays import codes, first_of, mask
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import BINS_A_DAY, day_start
from weibo_pulse.schema import CRAWL
from weibo_pulse.schema.reasons import Reason
from weibo_pulse.series.coverage import IMPORTED, MISSING, PARTIAL, gaps, status_codes
from weibo_pulse.store import Imported, Store

BINS_AN_HOUR = BINS_A_DAY // 24
TODAY = np.arange(BINS_A_DAY, 2 * BINS_A_DAY)
"""The bins of a window in which to look for turning points."""

COMMENT_COLUMNS = ["created_at", "source", "post_id", "kind", "score"]
SERIES_COLUMNS = ["bin_start", "status", "n", "n_scored", "score_sum", "scorer_version"]


class Point(NamedTuple):
    """A turning point. Times are bin numbers, and the rest is as in the stored table."""

    kind: Kind
    baseline_start: int
    bin_start: int
    detected_at: int
    before: float
    after: float
    n: int
    z: float
    strict: bool
    cause: Part

    @property
    def direction(self) -> int:
        return 1 if self.after > self.before else -1


class Stretches(NamedTuple):
    """A baseline `[start, onset)` and the stretch `[onset, end)` that is compared with it, in a window's bins."""

    start: int
    onset: int
    end: int


class Bins(NamedTuple):
    """The figures of consecutive 12-minute bins."""

    status: np.ndarray
    scorer: np.ndarray
    """A number for each scorer version."""
    n: np.ndarray
    n_scored: np.ndarray
    score_sum: np.ndarray

    def cut(self, start: int, stop: int) -> "Bins":
        """The bins at these places. Those outside the series are missing."""
        places = np.arange(start, stop)
        inside = (places >= 0) & (places < len(self.n))
        return Bins(*(column.take(places, mode="clip") * inside for column in self))


@dataclass(frozen=True)
class Window:
    """Two UTC days, whose bins are numbered from 0."""

    first: int
    """The number that bin 0 has in the series."""
    bins: Bins
    source: np.ndarray
    """A number that is equal for bins that the same sources filled."""
    week: Bins
    """The seven days before the second day. Each array has a row a day."""
    comments: Comments
    """In order of time."""

    @cached_property
    def conditions(self) -> np.ndarray:
        """A number that is equal for bins of the same status, sources and scorer. Only their moods compare."""
        return codes(self.bins.status, self.source, self.bins.scorer)

    def known_bins(self, stretches: Stretches) -> tuple[int, int]:
        """How many bins of each stretch are not missing."""
        start, onset, end = stretches
        is_known = self.bins.status != MISSING
        return int(is_known[start:onset].sum()), int(is_known[onset:end].sum())

    def cause(self, kind: Kind, stretches: Stretches) -> Part:
        """What made most of the change between the stretches."""
        start, onset, end = stretches
        comments, known_bins = self.comments.between(start, end), self.known_bins(stretches)
        counted = comments.scored() if kind == "mood" else comments
        return Change(kind, counted, range(start, onset), range(onset, end), known_bins).main_part()


class Windows:
    """Makes the window of any day from a series that is not empty.

    `read` gives a UTC day's comments. Nothing is compared across the bins in `breaks`, which are in order.
    """

    def __init__(
        self,
        series: pa.Table,
        read: Callable[[date], pa.Table],
        imports: Mapping[str, Imported],
        breaks: Sequence[int] = (),
    ) -> None:
        self._first = int(FINEST.bins(series["bin_start"][:1])[0])
        sums = (series[name].fill_null(0).to_numpy() for name in ("n", "n_scored", "score_sum"))
        self._bins = Bins(status_codes(series["status"]), codes(series["scorer_version"]), *sums)
        self._read, self._imports, self._breaks = lru_cache(2)(read), imports, breaks

    def ending_with(self, day: date) -> Window:
        midnight = FINEST.bin(day_start(day))
        first, place = midnight - BINS_A_DAY, midnight - self._first
        bins = self._bins.cut(place - BINS_A_DAY, place + BINS_A_DAY)
        week = Bins(*(column.reshape(7, -1) for column in self._bins.cut(place - 7 * BINS_A_DAY, place)))
        rows = pa.concat_tables([self._read(day - timedelta(days=1)), self._read(day)])
        comments = Comments.of(rows)
        comments = comments._replace(bins=comments.bins - first)
        source = _sources_of_bins(comments.bins, source_codes(rows, self._imports), bins.status)
        breaks_passed = np.searchsorted(self._breaks, first + np.arange(len(source)), side="right")
        return Window(first, bins, codes(source, breaks_passed), week, comments)


def keyword_changes(store: Store, topic: str) -> list[int]:
    """The edges of the bins in which a change of the crawl's keywords or accounts is still taking effect."""
    marked = [gap for gap in gaps(store, topic) if gap.reason == Reason.SOURCES_CHANGED]
    return [edge for gap in marked for edge in range(FINEST.bin(gap.start), FINEST.bin(gap.end) + 1)]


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


def is_covered(status: np.ndarray) -> np.ndarray:
    """True for each bin that is complete or imported, so that its count is more than a lower bound."""
    return status > PARTIAL


def running_sum(values: np.ndarray) -> np.ndarray:
    """Sums such that `sums[b] - sums[a]` is that of `values[a:b]`."""
    return np.concatenate([[0], values.cumsum()])


def _sources_of_bins(bins: np.ndarray, sources: np.ndarray, status: np.ndarray) -> np.ndarray:
    """A number for each bin's set of sources, and -1 if it is missing. A quiet bin continues the one before."""
    held: list[set[int]] = [set() for _ in status]
    for row in first_of(codes(bins, sources)):
        held[bins[row]].add(sources[row])
    current = next(filter(None, held), set())
    numbers: dict[tuple[frozenset[int], bool], int] = {}
    result = []
    for own, is_imported in zip(held, (status == IMPORTED).tolist(), strict=True):
        current = own or current
        result.append(numbers.setdefault((frozenset(current), is_imported), len(numbers)))
    return np.where(status == MISSING, -1, result)
