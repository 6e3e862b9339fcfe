"""Numbered bins of any multiple of 12 minutes."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Self

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import SECOND, Values, micros
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import BEIJING, BIN, BIN_SECONDS, Duration, duration

ORIGIN = datetime(1970, 1, 5, tzinfo=BEIJING).astimezone(UTC)
"""Bin 0 starts on a Monday at midnight in Beijing, so days are Beijing days and weeks start on Monday."""
LONGEST = timedelta(days=366)

_ORIGIN = int(ORIGIN.timestamp()) * SECOND


@dataclass(frozen=True)
class Grid:
    size: int = 1
    """How many 12-minute bins make one."""

    @classmethod
    def of(cls, freq: Duration) -> Self:
        size, rest = divmod(duration(freq), BIN)
        if rest or not 0 < size <= LONGEST // BIN:
            raise PulseError(
                f"The frequency {freq!r} is not a multiple of 12 minutes up to a year.",
                "Use one such as 12min, 36min, 1h, 1d or 1w.",
            )
        return cls(size)

    @property
    def micros(self) -> int:
        return self.size * BIN_SECONDS * SECOND

    def bins(self, times: Values) -> np.ndarray:
        """The bin that holds each time."""
        return (micros(times) - _ORIGIN) // self.micros

    def bins_after(self, times: Values) -> np.ndarray:
        """The first bin that starts at or after each time."""
        return -((_ORIGIN - micros(times)) // self.micros)

    def bin(self, time: datetime) -> int:
        return (time - ORIGIN) // (self.size * BIN)

    def bin_after(self, time: datetime) -> int:
        return -((ORIGIN - time) // (self.size * BIN))

    def start(self, number: int) -> datetime:
        return ORIGIN + int(number) * self.size * BIN

    def starts(self, numbers: np.ndarray) -> pa.Array:
        return pa.array(numbers * self.micros + _ORIGIN, pa.timestamp("us", tz="UTC"))


FINEST = Grid()
