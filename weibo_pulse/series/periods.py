"""Consecutive stretches of 12-minute bins: those of a frequency, calendar months, or any others."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
import pyarrow as pa

from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.core.times import BINS_A_DAY

POOLING_BINS = 3 * BINS_A_DAY
"""A period's errors rest on the variances of the three days up to its end, or on its own if it is longer."""


@dataclass(frozen=True)
class Periods:
    edges: np.ndarray
    """The first 12-minute bin of each period, and the bin after the last."""
    earlier: int = 0
    """How many of the periods, at the start, are read only for their variances."""
    cut_off: int = 0
    """How many bins the last period lacks of its usual length."""
    starts_late: bool = False
    """Whether the first period that was asked for is cut. Its beginning is then the last earlier period."""

    @classmethod
    def on(cls, grid: Grid, span: range) -> Self:
        """The grid's bins with these numbers."""
        earlier = (POOLING_BINS - 1) // grid.size
        return cls(np.arange(span.start - earlier, max(span.start, span.stop) + 1) * grid.size, earlier)

    @classmethod
    def cut(cls, grid: Grid, bins: range) -> tuple[Self, np.ndarray]:
        """The grid's bins that these 12-minute bins touch, cut down to them, and the edges that they have uncut."""
        whole = cls.on(grid, range(bins[0] // grid.size, bins[-1] // grid.size + 1))
        uncut = whole.edges[whole.earlier :]
        return cls.within(uncut, bins, earlier=whole.edges[: whole.earlier + 1]), uncut

    @classmethod
    def within(cls, edges: np.ndarray, bins: range, earlier: np.ndarray) -> Self:
        """The periods of `edges`, cut down to the bins. What starts at `earlier` edges informs their errors."""
        earlier = earlier[earlier < bins.start]
        return cls(
            np.concatenate([earlier, edges.clip(bins.start, bins.stop)]),
            len(earlier),
            cut_off=max(edges[-1] - bins.stop, 0),
            starts_late=bool(edges[0] < bins.start),
        )

    def shorter_than(self, uncut: np.ndarray) -> np.ndarray:
        """True for each period that was cut."""
        return np.diff(self.edges[self.earlier :]) < np.diff(uncut)

    def __len__(self) -> int:
        return len(self.edges) - 1 - self.earlier

    @property
    def bins(self) -> range:
        """The 12-minute bins of the periods that were asked for."""
        return range(self.edges[self.earlier], self.edges[-1])

    @property
    def starts(self) -> pa.Array:
        return FINEST.starts(self.edges[self.earlier : -1])

    @property
    def span(self) -> tuple[datetime, datetime]:
        return FINEST.start(self.bins.start), FINEST.start(self.bins.stop)

    def holding(self, bins: np.ndarray) -> np.ndarray:
        """The number of each bin's period. The earlier periods count too."""
        return np.repeat(np.arange(len(self.edges) - 1), np.diff(self.edges))[bins - self.edges[0]]

    def uncut(self, periods: np.ndarray) -> np.ndarray:
        """The same numbers, but one for both pieces of a period that starts late."""
        return periods - (self.starts_late & (periods == self.earlier))

    def stretches(self, bins: np.ndarray, longest: int) -> np.ndarray:
        """Where the periods are split into stretches of `longest` bins at most, the first bin of each bin's."""
        starts = self.edges[self.uncut(self.holding(bins))]
        return bins - (bins - starts) % longest

    def forgotten_at(self) -> np.ndarray:
        """For each period, the first later one whose errors no longer rest on it."""
        ends = self.edges[1:].copy()
        ends[-1:] += self.cut_off
        return np.searchsorted(ends, ends + POOLING_BINS)

    def reduce(self, how: np.ufunc, values: np.ndarray) -> np.ndarray:
        """One value for each period that was asked for, from one for each of `bins`."""
        return how.reduceat(values, self.edges[self.earlier : -1] - self.bins.start)
