"""Merging a viral day a period at a time, since the merge holds several copies of its rows."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import codes, first_of, micros
from weibo_pulse.files.spool import Spool
from weibo_pulse.store.merge import MINUTE

PERIOD_ROWS = 300_000

Read = Callable[[Sequence[str] | None], pa.Table]
"""Gives these columns of one of the day's files, or all."""


class Periods(ExitStack):
    """A day's files, cut at the same times. What is not being worked on lies on disk."""

    def __init__(self, files: Sequence[Read], folder: Path) -> None:
        super().__init__()
        self._files = files
        is_large = sum(len(read(["created_at"])) for read in files) > PERIOD_ROWS
        self._cuts = _cuts(files) if is_large else np.zeros(0, int)
        self._spool = self.enter_context(closing(Spool(folder))) if len(self._cuts) else None

    def __iter__(self) -> Iterator[list[pa.Table]]:
        """For each period, the rows that each file has in it."""
        by_file = [self._cut(read(None)) for read in self._files]
        for pieces in zip(*by_file, strict=True):
            yield [get() for get in pieces]

    def put_aside(self, rows: pa.Table) -> Callable[[], pa.Table]:
        """Return a function that gives the rows back."""
        return partial(self._spool.get, self._spool.put(rows)) if self._spool else lambda: rows

    def _cut(self, rows: pa.Table) -> list[Callable[[], pa.Table]]:
        if not len(self._cuts):
            return [self.put_aside(rows)]
        period = self._cuts.searchsorted(micros(rows["created_at"]) // MINUTE, "right")
        return [self.put_aside(rows.filter(period == number)) for number in range(len(self._cuts) + 1)]


def _cuts(files: Sequence[Read]) -> np.ndarray:
    """The minutes at which further periods start.

    Rows that are one comment have the same minute or the same id. So no cut may part the rows of an id.
    """
    rows = pa.concat_tables(read(["comment_id", "created_at"]) for read in files)
    minutes, same_id = micros(rows["created_at"]) // MINUTE, codes(rows["comment_id"])
    start = minutes.min()
    minutes -= start
    other = minutes[first_of(same_id)][same_id]
    earlier, later = np.minimum(minutes, other), np.maximum(minutes, other)
    parted = np.cumsum(np.bincount(earlier, minlength=later.max() + 1) - np.bincount(later))
    last_minutes = np.flatnonzero(parted == 0)
    rows_so_far = np.cumsum(np.bincount(minutes))[last_minutes]
    chosen = np.unique(rows_so_far.searchsorted(np.arange(PERIOD_ROWS, len(rows), PERIOD_ROWS)))
    return start + last_minutes[chosen] + 1
