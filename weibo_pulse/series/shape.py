"""A series in the shapes that forecasting libraries want."""

import pandas as pd

from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import SERIES, SMOOTHED, TEXT, TIME
from weibo_pulse.schema.scores import MEANS
from weibo_pulse.series.assemble import ADDITIVE

ERRORS = [f"{mean.prefix}_{kind}" for mean in MEANS for kind in ("stderr", "noise")]
FILLS = ("ffill", "interpolate", "zero")
VALUES = [column.name for column in (*SERIES.columns, SMOOTHED) if column.type not in (TEXT, TIME)]
"""The numeric columns that every topic's series can have."""


def observed(series: pd.DataFrame, by: str | None = None) -> pd.DataFrame:
    """The numbers of a series, as floats. A partial bin's counts and sums are lower bounds, so unknown."""
    values = series.drop(columns=by or []).select_dtypes("number").astype(float)
    values.loc[series["status"] == "partial", ADDITIVE] = float("nan")
    return values


def fill_gaps(series: pd.DataFrame, how: str, by: str | None = None) -> pd.DataFrame:
    """Replace what was not observed. `interpolate` looks ahead, so it has no place in a backtest.

    Errors stay null: a made-up value, or the mean of one comment, is not as sure as its neighbours.
    """
    if how not in FILLS:
        raise PulseError(f"{how!r} is not a way to fill gaps.", f"Choose from: {', '.join(FILLS)}.")
    values = observed(series, by).drop(columns=ERRORS)
    groups = values.groupby(series[by or "topic"], dropna=False, group_keys=False, sort=False)
    if how == "zero":
        values = values.fillna(0)
    elif how == "ffill":
        values = groups.ffill()
    else:
        values = groups.apply(lambda group: group.interpolate(limit_area="inside"))
    return series.assign(**values)


def to_long(series: pd.DataFrame, target: str, filled: bool, by: str | None = None) -> pd.DataFrame:
    """`unique_id`, `ds` and `y`. A group's id is such as `covid/gender=f`."""
    values = observed(series, by)
    if target not in values:
        raise PulseError(
            f"The series has no numeric column {target!r}.", f"Choose from: {', '.join(values)}."
        )
    names = series["topic"]
    if by and by != "topic":
        names = names + f"/{by}=" + series[by].astype("str").fillna("")
    return pd.DataFrame(
        {"unique_id": names, "ds": series["bin_start"], "y": (series if filled else values)[target]}
    )
