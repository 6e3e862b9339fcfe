"""The days on which nobody can know which comments match, since a column is erased or was never known."""

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import DAY, mask, micros
from weibo_pulse.selection.columns import Columns
from weibo_pulse.selection.stored import FOUND_IN_TEXT

_NULL_IS_A_VALUE = {
    "skipped",
    "parent_id",
    "score",
    "label",
    "rule_score",
    "p_positive",
    "p_neutral",
    "p_negative",
}
"""Where these are null throughout a day, that is a fact about its comments, and not a lack of knowledge."""


def is_erased_with_text(columns: Columns, name: str) -> bool:
    """Whether retention erases this column. Only a null `text` shows that it has."""
    return name in FOUND_IN_TEXT or columns.declared[name].personal


def unrecorded(
    rows: pa.Table, columns: Columns, name: str, unanswered: np.ndarray | None = None
) -> np.ndarray:
    """True for the rows of days on which the column is erased, or null throughout.

    A condition such as `likes is null` has an answer even then, and leaves no row `unanswered`.
    """
    flags = np.zeros(len(rows), bool)
    if is_erased_with_text(columns, name) and rows["text"].null_count:
        flags |= _any_that_day(rows, mask(rows["text"].is_null()))
    if name not in _NULL_IS_A_VALUE and rows[name].null_count:
        never_given = ~_any_that_day(rows, mask(rows[name].is_valid()))
        flags |= never_given if unanswered is None else _any_that_day(rows, never_given & unanswered)
    return flags


def _any_that_day(rows: pa.Table, flags: np.ndarray) -> np.ndarray:
    """For each row, whether any row of its UTC day is flagged."""
    days = micros(rows["created_at"]) // DAY
    return np.isin(days, np.unique(days[flags]))
