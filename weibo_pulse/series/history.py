"""The series as it was known in the past."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import micros
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.core.times import Duration, Moment, duration, moment, show
from weibo_pulse.schema import COVERAGE, TIME
from weibo_pulse.series.coverage import Statements, span_of
from weibo_pulse.series.periods import Periods
from weibo_pulse.store import Store


@dataclass(frozen=True)
class View:
    """When each bin is looked at: at one moment, a fixed time after its end, or now."""

    grid: Grid = FINEST
    as_of: datetime | None = None
    lag: timedelta | None = None

    @classmethod
    def of(cls, grid: Grid, as_of: Moment | None, lag: Duration | None) -> Self:
        if as_of is not None and lag is not None:
            raise PulseError("`as_of` and `lag` are two different views of the past.", "Give one of them.")
        return cls(grid, None if as_of is None else moment(as_of), None if lag is None else duration(lag))

    def __bool__(self) -> bool:
        """Whether it is a view of the past."""
        return self.as_of is not None or self.lag is not None

    def sees(self, bins: np.ndarray, known_at: np.ndarray) -> np.ndarray:
        """True for each row, given its 12-minute bin, that had already arrived at this view's cut-off."""
        seen = np.ones(len(bins), bool)
        if self.as_of is not None:
            seen &= known_at <= pa.scalar(self.as_of, TIME).value
        if self.lag is not None:
            ends = micros(self.grid.starts(bins // self.grid.size + 1))
            seen &= known_at <= ends + self.lag // timedelta(microseconds=1)
        return seen

    def known_from(self, periods: Periods, own: np.ndarray, comments: pa.Table) -> np.ndarray:
        """For each comment, the first period by whose cut-off it had arrived; at the earliest its `own`."""
        if self.lag is None:
            return own
        cut_offs = micros(FINEST.starts(periods.edges[1:])) + self.lag // timedelta(microseconds=1)
        return np.maximum(np.searchsorted(cut_offs, micros(comments["first_seen_at"])), own)

    def refuse_hindsight(self, log: Statements, unseen: np.ndarray) -> None:
        """Refuse where data that the view lacks, in these bins, came by import or backfill.

        No one watched those bins fill, so leaving the data out would invent a past.
        """
        followed = span_of(log.bins[log.live])
        past = unseen < FINEST.bin(self.as_of) if self.as_of else True
        hindsight = unseen[past & ((unseen < followed.start) | (unseen >= followed.stop))]
        if len(hindsight):
            first, last = FINEST.start(hindsight.min()), FINEST.start(hindsight.max() + 1)
            remedy = "Leave out `as_of` and `lag`"
            if followed:
                remedy += f", or read from {show(FINEST.start(followed.start))} on, with `since`"
            raise PulseError(
                f"The period from {show(first)} to {show(last)} was imported or backfilled, "
                "so there is no record of what was known at the time.",
                f"{remedy}.",
            )


PRESENT = View()


def live_since(store: Store, topic: str) -> datetime | None:
    """The first bin that a crawl followed live: `as_of` and `lag` work from there on."""
    log = Statements(store.read_file(COVERAGE, topic))
    return FINEST.start(log.bins[log.live].min()) if log.live.any() else None
