"""Which rows of a table of comments a selection chooses."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import mask
from weibo_pulse.selection import sql
from weibo_pulse.selection.choice import Selection
from weibo_pulse.selection.columns import Columns
from weibo_pulse.selection.condition import Condition
from weibo_pulse.selection.grouping import is_in_group
from weibo_pulse.selection.unrecorded import unrecorded


class RowFilter:
    """Chooses the comments that meet a selection. With `as_of`, they must also have arrived by then."""

    def __init__(self, columns: Columns, selection: Selection, as_of: datetime | None) -> None:
        self._columns, self._selection, self._as_of = columns, selection, as_of
        self._condition = None if selection.where is None else Condition(selection.where, columns)
        self._needs_text = bool(selection.mentions) or selection.once_per_campaign

    def reads(self) -> list[str]:
        """The columns that `apply` needs."""
        names = list(self._condition.columns) if self._condition else []
        if self._needs_text:
            names.append("text")
        if self._selection.region:
            names.append("region")
        if self._as_of:
            names.append("first_seen_at")
        return names

    def apply(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        """Return two masks: the rows that are chosen, and those of days on which that cannot be decided."""
        chosen, undecided = np.ones(len(rows), bool), np.zeros(len(rows), bool)
        if self._as_of:
            chosen &= mask(pc.less_equal(rows["first_seen_at"], self._as_of))
        if self._selection.region:
            chosen &= mask(pc.equal(rows["region"], self._selection.region))
        if self._selection.mentions:
            chosen &= mentioning(rows["text"], self._selection.mentions)
        if self._needs_text:
            undecided |= unrecorded(rows, self._columns, "text")
        if self._condition:
            answers = self._condition.values(rows)
            chosen &= mask(answers)
            for name in self._condition.columns:
                undecided |= unrecorded(rows, self._columns, name, unanswered=mask(answers.is_null()))
        return chosen, undecided


@dataclass(frozen=True)
class GroupFilter:
    """Chooses what another filter does, but only within one group of `by`."""

    outer: "RowFilter | GroupFilter"
    columns: Columns
    by: str
    group: pa.Array
    """An array of the group's one value."""

    def reads(self) -> list[str]:
        return [*self.outer.reads(), self.by]

    def apply(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        chosen, undecided = self.outer.apply(rows)
        chosen &= is_in_group(rows, self.by, self.group)
        undecided |= unrecorded(rows, self.columns, self.by)
        return chosen, undecided


def mentioning(texts: pa.ChunkedArray, words: Sequence[str]) -> np.ndarray:
    """True for each text that holds any of the words."""
    holds = " or ".join(["contains(text, ?)"] * len(words))
    return mask(sql.evaluate(holds, pa.table({"text": texts}), words))
