"""A selection applied to a topic's comments."""

import warnings
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import DAY, micros
from weibo_pulse.selection.choice import EVERYTHING, Selection
from weibo_pulse.selection.grouping import GROUP, count_groups, group_column, with_group_numbers
from weibo_pulse.selection.row_filter import GroupFilter, RowFilter
from weibo_pulse.selection.stored import ENCODED, StoredComments
from weibo_pulse.selection.unrecorded import is_erased_with_text, unrecorded

if TYPE_CHECKING:
    from weibo_pulse.selection.near_copies import Campaigns, Repeats


class Part(NamedTuple):
    """Some days' comments, and a mask for each question about them."""

    rows: pa.Table
    chosen: np.ndarray
    undecided: np.ndarray
    """The rows of days on which the selection cannot be made, since what it reads is erased or was never known."""
    ungrouped: np.ndarray
    """Likewise for the column to group by."""

    def chosen_rows(self) -> pa.Table:
        return self.rows if self.chosen.all() else self.rows.filter(self.chosen)


class Selected:
    """The comments of `[since, until)` that a selection chooses, in the groups of `by`.

    With `as_of`, groups and campaigns are found among the comments that had arrived by then.
    What its methods derive from it has the same campaigns.
    """

    def __init__(
        self,
        comments: StoredComments,
        selection: Selection = EVERYTHING,
        since: datetime | None = None,
        until: datetime | None = None,
        by: str | None = None,
        top: int | None = None,
        as_of: datetime | None = None,
    ) -> None:
        self.comments, self.selection, self.since, self.until = comments, selection, since, until
        self.as_of = as_of
        self.by, self.top = group_column(comments.columns, by, top), top
        self.undecided_days: set[int] = set()
        """The UTC days, counted from 1970, on which a scan found that it could not select or group."""
        self._filter: RowFilter | GroupFilter = RowFilter(comments.columns, selection, as_of)
        self._groups: pa.Array | None = None
        self._group_sizes: pa.Table | None = None
        self._derived_from: Selected | None = None

    def during(self, since: datetime, until: datetime) -> Self:
        """The same selection and groups in another period."""
        other = self.with_groups(self.groups) if self.by else self._derived()
        other.since, other.until = since, until
        return other

    def grouped_by(self, by: str, top: int | None = None) -> Self:
        """The same comments in the groups of another column."""
        other = self._derived()
        other.by, other.top = group_column(self.comments.columns, by, top), top
        other._groups = other._group_sizes = None
        return other

    def with_groups(self, groups: pa.Array) -> Self:
        """The same comments, with these values of `by` as the groups in place of the commonest."""
        other = self._derived()
        other._groups = groups
        return other

    def with_every_copy(self) -> Self:
        """The same comments without `once_per_campaign`."""
        other = self._derived()
        other.selection = replace(self.selection, once_per_campaign=False)
        other.undecided_days = set()
        return other

    def within(self, group: int) -> Self:
        """The comments of the group with this number."""
        assert self.by
        other = self._derived()
        other._filter = GroupFilter(self._filter, self.comments.columns, self.by, self.groups.slice(group, 1))
        return other

    @property
    def groups(self) -> pa.Array:
        """The values of `by`, the commonest first. Unless `top` is given, null is one of them."""
        if self._groups is None:
            ranked = self.group_sizes["value"]
            self._groups = (ranked.drop_null()[: self.top] if self.top else ranked).combine_chunks()
        return self._groups

    @property
    def group_sizes(self) -> pa.Table:
        """Every `value` of `by`, with its `size` in comments. The commonest comes first."""
        assert self.by
        if self._group_sizes is None:
            self._group_sizes = count_groups((part.chosen_rows() for part in self.scan([])), self.by)
        return self._group_sizes

    @cached_property
    def campaigns(self) -> "Campaigns":
        """Those among the selected comments. They are looked for only once."""
        from weibo_pulse.selection.near_copies import Campaigns  # it loads SciPy

        if self._derived_from:
            return self._derived_from.campaigns
        return Campaigns.among(part.chosen_rows() for part in self.scan(Campaigns.READS))

    def repeats(self) -> "Repeats | None":
        """What finds the copies to leave out in one reading. None unless each campaign counts once."""
        if not self.selection.once_per_campaign:
            return None
        from weibo_pulse.selection.near_copies import Repeats  # it loads SciPy

        return Repeats(self.campaigns)

    def scan(
        self, names: Sequence[str], since: datetime | None = None, encoded: bool = False
    ) -> Iterator[Part]:
        """All comments of the period, chosen or not. An earlier `since` looks further back.

        A caller that only sums them lets the columns that repeat most come `encoded` as dictionaries.
        """
        needed = self._filter.reads()
        if self.by:
            needed.append(self.by)
        needed = self._with_text_if_erasable(needed)
        plain = needed if encoded else ENCODED
        for rows in self.comments.parts([*names, *needed], since or self.since, self.until, plain):
            chosen, undecided = self._filter.apply(rows)
            ungrouped = np.zeros(len(rows), bool)
            if self.by:
                ungrouped = unrecorded(rows, self.comments.columns, self.by)
            self._note_undecided(rows, undecided | ungrouped)
            yield Part(rows, chosen & ~undecided, undecided, ungrouped)

    def chosen(
        self, names: Sequence[str], encoded: bool = False, deciding: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        """The chosen comments with `GROUP`, the whole period being one bin.

        `deciding` are further columns by which the caller sorts them. Days on which one is erased are left out.
        """
        repeats = self.repeats()
        deciding = self._with_text_if_erasable(deciding)
        for part in self.scan([*names, *deciding], encoded=encoded):
            if "text" in deciding:
                erased = unrecorded(part.rows, self.comments.columns, "text")
                self._note_undecided(part.rows, erased)
                part = part._replace(chosen=part.chosen & ~erased)
            rows = self.grouped(part.chosen_rows())
            if repeats:
                rows = rows.filter(~repeats.among(rows, rows[GROUP].to_numpy()))
            yield rows

    def grouped(self, rows: pa.Table) -> pa.Table:
        """The rows with `GROUP`, their place in `groups`. Without `by`, all are in group 0."""
        if self.by is None:
            return rows.append_column(GROUP, pa.array(np.zeros(len(rows), np.int32)))
        return with_group_numbers(rows, self.by, self.groups)

    def warn_of_undecided_days(self) -> None:
        """For a reader whose result has no statuses to show them."""
        if self.undecided_days:
            warnings.warn(
                f"On {len(self.undecided_days):,} days, what is read of the comments is erased or unknown. "
                "That none are selected, grouped or listed there is no sign that there were none.",
                stacklevel=3,
            )

    def _note_undecided(self, rows: pa.Table, flags: np.ndarray) -> None:
        if flags.any():
            self.undecided_days.update(np.unique(micros(rows["created_at"])[flags] // DAY).tolist())

    def _with_text_if_erasable(self, names: Sequence[str]) -> list[str]:
        """These columns, and `text` if it is needed to tell whether one of them is erased."""
        if any(is_erased_with_text(self.comments.columns, name) for name in names):
            return [*names, "text"]
        return list(names)

    def _derived(self) -> Self:
        other = copy(self)
        other._derived_from = self
        return other
