"""A series in the shapes that forecasting libraries want."""

import pandas as pd

from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import SERIES, TEXT, TIME
from weibo_pulse.series.assemble import ADDITIVE

FILLS = ("ffill", "interpolate", "zero")
VALUES = [column.name for column in SERIES.columns if column.type not in (TEXT, TIME)]


def observed(series: pd.DataFrame) -> pd.DataFrame:
    """The numbers of a series, as floats. A partial bin's counts and sums are lower bounds, so unknown."""
    values = series[VALUES].astype(float)
    values.loc[series["status"] == "partial", ADDITIVE] = float("nan")
    return values


def fill_gaps(series: pd.DataFrame, how: str) -> pd.DataFrame:
    """Replace what was not observed. `interpolate` looks ahead, so it has no place in a backtest."""
    if how not in FILLS:
        raise PulseError(f"{how!r} is not a way to fill gaps.", f"Choose from: {', '.join(FILLS)}.")
    values = observed(series)
    if how == "zero":
        values = values.fillna(0)
    else:
        values = values.ffill() if how == "ffill" else values.interpolate(limit_area="inside")
    return series.assign(**values)


def to_long(series: pd.DataFrame, target: str, filled: bool) -> pd.DataFrame:
    """`unique_id`, `ds` and `y`."""
    if target not in VALUES:
        raise PulseError(
            f"The series has no numeric column {target!r}.", f"Choose from: {', '.join(VALUES)}."
        )
    values = series if filled else observed(series)
    return pd.DataFrame({"unique_id": series["topic"], "ds": series["bin_start"], "y": values[target]})
