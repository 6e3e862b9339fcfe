"""What the loaders share in handing tables to pandas."""

import warnings
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import times

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.int8(): pd.Int8Dtype(), pa.bool_(): pd.BooleanDtype()}


class ScorerChangeWarning(UserWarning):
    """The rows returned were scored by more than one scorer version."""


def as_frame(rows: pa.Table) -> pd.DataFrame:
    """Counts and flags keep their type beside a null."""
    return rows.to_pandas(types_mapper=_NULLABLE.get)


def joined(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Several topics' tables as one."""
    return frames[0] if len(frames) == 1 else pd.concat(frames, ignore_index=True)


def warn_of_scorer_changes(rows: pa.Table, time_column: str) -> None:
    versions = pc.unique(rows["scorer_version"]).drop_null().to_pylist()
    if len(versions) > 1 or any("+" in version for version in versions):
        firsts = rows.group_by("scorer_version").aggregate([(time_column, "min")]).drop_null()
        firsts = firsts.sort_by(f"{time_column}_min").to_pydict()
        spans = ", ".join(
            f"{name} from {times.show(at)}"
            for name, at in zip(firsts["scorer_version"], firsts[f"{time_column}_min"], strict=True)
        )
        message = (
            f"The scorer version changes within this range: {spans}. Scores of different versions differ."
        )
        warnings.warn(message, ScorerChangeWarning, stacklevel=3)
