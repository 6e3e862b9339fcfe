"""A table of dated values as evenly spaced bins."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from weibo_pulse.errors import PulseError
from weibo_pulse.series.shape import observed
from weibo_pulse.times import BEIJING


class Dated(NamedTuple):
    name: str
    table: pd.DataFrame
    bounds: tuple[float, float] | None = None

    def column(self, target: str | None) -> str:
        target = target or "score_mean"
        if target not in self.table:
            raise PulseError(f"There is no column {target!r}.", f"Choose from: {', '.join(self.table)}.")
        return target


def read_dated(rows: Path | pd.DataFrame | pd.Series) -> Dated:
    assert isinstance(rows, pd.DataFrame)
    index = pd.DatetimeIndex(rows["bin_start"], freq="infer").tz_convert(BEIJING)
    return Dated(rows["topic"].iloc[0], observed(rows).set_axis(pd.DatetimeIndex(index, freq="infer")))
