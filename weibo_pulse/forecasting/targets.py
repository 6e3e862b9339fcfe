"""The column to forecast: which one a user means, its range, and how noisy each bin's value is."""

import re
import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.names import plain
from weibo_pulse.forecasting.tabular import SAMPLE, is_share_of_comments
from weibo_pulse.series.shape import VALUES

NOISE_COLUMNS = {
    "score_mean": ("score_noise", "score_stderr"),
    "score_smoothed": ("score_noise",),
    "rule_mean": ("rule_noise", "rule_stderr"),
}
"""The column with a mean's sampling noise. An export of format 1 has it under the second name."""

_NEVER_NEGATIVE = [
    name
    for name in VALUES
    if name == "n" or name.startswith("n_") or name.endswith(("stderr", "noise", "sumsq"))
]
_KNOWN_BOUNDS: dict[str, tuple[float, float]] = {
    **dict.fromkeys(_NEVER_NEGATIVE, (0, np.inf)),
    **dict.fromkeys(["score_mean", "score_smoothed", "author_mean", "post_mean"], (-1, 1)),
    **dict.fromkeys(["rule_mean", "score_sum", "rule_sum"], (-np.inf, np.inf)),
}
_GOOGLE_TRENDS_COLUMN = re.compile(r".+[:：] ?\(.+\)")
"""Such as `covid: (Worldwide)`."""


def target_column(target: str | None, columns: Iterable[str], series_name: str) -> str:
    """The column that a user means. `covid` is enough for `covid: (Worldwide)`."""
    names = [name for name in dict.fromkeys(columns) if name != SAMPLE]
    if target is None and "score_mean" in names:
        return "score_mean"
    if target is None:
        if len(names) > 1:
            others = ", ".join(names[1:20])
            warnings.warn(f"Taking the column {names[0]}. --target chooses another: {others}.", stacklevel=5)
        return names[0]
    if target in names:
        return target
    alike = [name for name in names if plain(target) in (plain(name), plain(name.split(":")[0]))]
    if len(alike) == 1:
        return alike[0]
    if target == series_name and len(names) == 1:
        return names[0]
    raise PulseError(
        f"{series_name} has no column of numbers {target!r}.",
        f"Choose a --target from: {', '.join(names[:50])}.",
    )


def bounds_of(target: str, values: pd.Series) -> tuple[float, float]:
    """The range that a forecast must keep to, given the history's values."""
    values = values.dropna()
    if target in _KNOWN_BOUNDS:
        return _KNOWN_BOUNDS[target]
    if _GOOGLE_TRENDS_COLUMN.fullmatch(target):
        return 0, 100
    if target.endswith("_share") and _are_fractions(values):
        return 0, 1
    # A series of unknown meaning stays non-negative if it has so far, but for rare small corrections.
    is_like_a_count = (values < 0).mean() <= 0.01 and values.min() >= -values.max() / 100
    return (0 if is_like_a_count else -np.inf), np.inf


def bins_of(target: str, table: pd.DataFrame) -> pd.DataFrame:
    """The `bins` of a `History`."""
    bins = table[[target]].set_axis(["value"], axis=1)
    noise = _noise_of(target, table) if SAMPLE in table else None
    return bins if noise is None else bins.assign(count=table[SAMPLE], stderr=noise)


def _noise_of(target: str, table: pd.DataFrame) -> pd.Series | None:
    """The standard deviation that a bin's value has from its few comments, or an upper limit to it.

    A share gets that of answers of yes or no. `auto` estimates by how much the real noise is smaller.
    """
    for name in NOISE_COLUMNS.get(target, ()):
        if name in table:
            return table[name]
    shares = table[target]
    if is_share_of_comments(target) and _are_fractions(shares):
        freedom = table[SAMPLE].where(table[SAMPLE] > 1) - 1
        return np.sqrt((shares * (1 - shares)).clip(lower=0) / freedom)
    return None


def _are_fractions(values: pd.Series) -> bool:
    """Whether they lie from 0 to 1, but for rounding. A user's own share may be in percent."""
    return bool(values.dropna().between(-0.001, 1.001).all())
