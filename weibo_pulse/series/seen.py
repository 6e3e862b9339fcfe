"""The status of each period and group in a computed series, from what a scan of the comments saw."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import mask, micros
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import BINS_A_DAY
from weibo_pulse.schema import COVERAGE, CRAWL
from weibo_pulse.selection.selected import Part, Selected
from weibo_pulse.series.coverage import MISSING, Statements, span_of
from weibo_pulse.series.history import View
from weibo_pulse.series.periods import Periods
from weibo_pulse.series.status import Coverage, weakest

_FIRST_BIN_OF_A_UTC_DAY = 40
"""Bins are numbered from midnight in Beijing, which is eight hours earlier."""


class Seen:
    """What each 12-minute bin holds, whatever is selected from it, and so how well it is covered."""

    def __init__(self, selected: Selected, periods: Periods, view: View) -> None:
        self._selected, self._periods, self._view = selected, periods, view
        self._log = Statements(selected.comments.store.read_file(COVERAGE, selected.comments.topic))
        self._stated = view.sees(self._log.bins, self._log.known_at)
        self._needs_region = bool(selected.selection.region) or selected.by == "region"
        names = ("crawled", "imported", "located", "unseen", "undecided", "ungrouped")
        self._counts = {name: np.zeros(len(periods.bins), np.int64) for name in names}

    def add(self, part: Part) -> None:
        rows = part.rows
        bins = FINEST.bins(rows["created_at"])
        seen = np.ones(len(rows), bool)
        if self._view:
            seen = self._view.sees(bins, micros(rows["first_seen_at"]))
        crawled = mask(pc.is_in(rows["source"], pa.array([CRAWL])))
        self._count("crawled", bins[seen & crawled])
        self._count("imported", bins[seen & ~crawled])
        self._count("unseen", bins[~seen])
        self._count("undecided", _whole_days(bins[part.undecided]))
        if self._needs_region:
            self._count("located", bins[seen & mask(rows["region"].is_valid())])
        if self._selected.by != "region":
            self._count("ungrouped", _whole_days(bins[part.ungrouped]))

    def coverage(self) -> Coverage:
        span, counts = self._periods.bins, self._counts
        unseen = (counts["unseen"] > 0) | (self._log.last(span, ~self._stated) >= 0)
        self._view.refuse_hindsight(self._log, np.flatnonzero(unseen) + span.start)
        return Coverage.of(self._log, span, counts["crawled"], counts["imported"], self._stated)

    def statuses(self, coverage: Coverage) -> np.ndarray:
        """Group × period. Where nobody knows which comments belong to a group, it is missing, and not quiet."""
        selected, periods, counts = self._selected, self._periods, self._counts
        decided = np.where(counts["undecided"] > 0, MISSING, coverage.status)
        of_any = weakest(decided, periods)
        of_a_value = weakest(np.where(counts["ungrouped"] > 0, MISSING, decided), periods)
        if self._needs_region:
            held = periods.reduce(np.add, counts["crawled"] + counts["imported"]) > 0
            located = periods.reduce(np.add, counts["located"]) > 0
            if selected.selection.region and held.any() and not located.any():
                raise PulseError(
                    f"No comment of {selected.comments.topic!r} in that period has a region.",
                    "Leave out the region.",
                )
            of_a_value[held & ~located] = MISSING
            if selected.selection.region:
                of_any[held & ~located] = MISSING
        has_value = mask(selected.groups.is_valid()) if selected.by else np.array([False])
        return np.where(has_value[:, None], of_a_value, of_any)

    def known(self) -> range:
        """The bins from the first to the last of which the view knows anything."""
        held = self._counts["crawled"] + self._counts["imported"]
        occupied = np.flatnonzero(held) + self._periods.bins.start
        return span_of(self._log.bins[self._stated], occupied)

    def _count(self, name: str, bins: np.ndarray) -> None:
        span = self._periods.bins
        inside = bins[(bins >= span.start) & (bins < span.stop)]
        self._counts[name] += np.bincount(inside - span.start, minlength=len(span))


def _whole_days(bins: np.ndarray) -> np.ndarray:
    """All bins of the UTC days in which these lie."""
    firsts = np.unique(bins - (bins - _FIRST_BIN_OF_A_UTC_DAY) % BINS_A_DAY)
    return (firsts[:, None] + np.arange(BINS_A_DAY)).ravel()
