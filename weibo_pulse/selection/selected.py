"""A selection applied to a topic's comments."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import DAY, codes, first_of, mask, micros
from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import TEXT
from weibo_pulse.selection import sql
from weibo_pulse.selection.choice import EVERYTHING, Selection
from weibo_pulse.selection.condition import Condition
from weibo_pulse.selection.stored import ENCODED, FOUND_IN_TEXT, StoredComments

if TYPE_CHECKING:
    from weibo_pulse.selection.near_copies import Campaigns

GROUP = "#group"
"""The column that holds the number of a row's group in `Selected.groups`."""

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
        if top is not None and (by is None or top < 1):
            raise PulseError(
                "`top` keeps the largest groups of `by`.", "Give `by`, and a `top` of 1 or more."
            )
        self.comments, self.selection, self.since, self.until = comments, selection, since, until
        self.top, self.as_of = top, as_of
        self.by = None if by is None else _group_column(by, comments)
        where = selection.where
        self._condition = None if where is None else Condition(where, comments.columns)
        self.undecided_days: set[int] = set()
        """The UTC days, counted from 1970, on which a scan found that it could not select or group."""
        self._within: tuple[Selected, int] | None = None

    def within(self, group: int, by: str) -> "Selected":
        """The comments of one of the groups, grouped by another column."""
        inner = Selected(self.comments, self.selection, self.since, self.until, by, as_of=self.as_of)
        inner._within = self, group
        if self.selection.once_per_campaign:
            inner.campaigns = self.campaigns
        return inner

    def scan(
        self, names: Sequence[str], since: datetime | None = None, encoded: bool = False
    ) -> Iterator[Part]:
        """All comments of the period, chosen or not. An earlier `since` looks further back.

        A caller that only sums them lets the columns that repeat most come `encoded` as dictionaries.
        """
        needed = self._needed()
        for rows in self.comments.parts(
            [*names, *needed], since or self.since, self.until, needed if encoded else ENCODED
        ):
            chosen, undecided = self._choose(rows)
            ungrouped = self._unrecorded(rows, self.by) if self.by else np.zeros(len(rows), bool)
            self._note_undecided(rows, undecided | ungrouped)
            yield Part(rows, chosen & ~undecided, undecided, ungrouped)

    def chosen(
        self, names: Sequence[str], encoded: bool = False, deciding: Sequence[str] = ()
    ) -> Iterator[pa.Table]:
        """The chosen comments with `GROUP`, the whole period being one bin.

        `deciding` are further columns by which the caller sorts them. Days on which one is erased are left out.
        """
        is_repeat = self.repeats() if self.selection.once_per_campaign else None
        is_erasable = any(map(self._is_erased_with_text, deciding))
        for part in self.scan([*names, *deciding, *(["text"] if is_erasable else [])], encoded=encoded):
            if is_erasable:
                erased = self._unrecorded(part.rows, "text")
                self._note_undecided(part.rows, erased)
                part = part._replace(chosen=part.chosen & ~erased)
            rows = self.grouped(part.chosen_rows())
            yield rows.filter(~is_repeat(rows, rows[GROUP].to_numpy())) if is_repeat else rows

    def grouped(self, rows: pa.Table) -> pa.Table:
        """The rows with `GROUP`. A comment stands once for each of its words or hashtags."""
        if self.by is None:
            return rows.append_column(GROUP, pa.array(np.zeros(len(rows), np.int32)))
        numbers = pc.index_in(self._values(rows), self.groups)
        if self.by in FOUND_IN_TEXT:
            holders = pc.list_parent_indices(rows[self.by]).filter(numbers.is_valid())
            numbers = numbers.drop_null()
            rows = rows.drop_columns(self.by).take(holders).append_column(self.by, self.groups.take(numbers))
        rows = rows.append_column(GROUP, numbers)
        return rows.filter(numbers.is_valid()) if numbers.null_count else rows

    def repeats(self) -> Callable[[pa.Table, np.ndarray], np.ndarray]:
        """A function that is given the chosen rows, oldest first, with a number for each one's bin or cell.

        It marks the copies of a campaign that follow its first in the same cell.
        """
        campaigns, counted = self.campaigns, set[tuple[int, int]]()

        def is_repeat(rows: pa.Table, cells: np.ndarray) -> np.ndarray:
            numbers = campaigns.numbers(rows["text"])
            repeated = numbers >= 0
            copies = np.flatnonzero(repeated)
            for row in copies[first_of(codes(cells[copies], numbers[copies]))]:
                key = (int(cells[row]), int(numbers[row]))
                repeated[row] = key in counted
                counted.add(key)
            return repeated

        return is_repeat

    @cached_property
    def campaigns(self) -> "Campaigns":
        """Those among the selected comments."""
        from weibo_pulse.selection.near_copies import Campaigns  # it loads SciPy

        parts = self.scan(Campaigns.READS)
        return Campaigns.among(part.chosen_rows() for part in parts)

    @cached_property
    def groups(self) -> pa.Array:
        """The values of `by`, the commonest first. Unless `top` is given, null is one of them."""
        ranked = self.group_sizes["value"]
        return (ranked.drop_null()[: self.top] if self.top else ranked).combine_chunks()

    @cached_property
    def group_sizes(self) -> pa.Table:
        """Every `value` of `by`, with its `size` in comments. The commonest comes first."""
        tallies = [
            pa.Table.from_struct_array(self._values(part.chosen_rows()).value_counts())
            for part in self.scan([])
        ]
        sizes = pa.concat_tables(tallies).group_by("values", use_threads=False).aggregate([("counts", "sum")])
        sizes = sizes.rename_columns({"values": "value", "counts_sum": "size"})
        return sizes.sort_by([("size", "descending"), ("value", "ascending")])

    def mentioning(self, texts: pa.ChunkedArray, words: Sequence[str]) -> np.ndarray:
        """Which of the texts hold any of the words."""
        holds = " or ".join(["contains(text, ?)"] * len(words))
        return mask(sql.evaluate(holds, pa.table({"text": texts}), words))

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

    def _needed(self) -> list[str]:
        read = [*(self._condition.columns if self._condition else []), *filter(None, [self.by])]
        if self._reads_text() or any(map(self._is_erased_with_text, read)):
            read.append("text")
        if self.selection.region:
            read.append("region")
        if self.as_of:
            read.append("first_seen_at")
        if self._within:
            read += self._within[0]._needed()
        return read

    def _reads_text(self) -> bool:
        return bool(self.selection.mentions) or self.selection.once_per_campaign

    def _is_erased_with_text(self, name: str) -> bool:
        return name in FOUND_IN_TEXT or self.comments.columns.declared[name].personal

    def _choose(self, rows: pa.Table) -> tuple[np.ndarray, np.ndarray]:
        chosen, undecided = np.ones(len(rows), bool), np.zeros(len(rows), bool)
        if self.as_of:
            chosen &= mask(pc.less_equal(rows["first_seen_at"], self.as_of))
        if self.selection.region:
            chosen &= mask(pc.equal(rows["region"], self.selection.region))
        if self.selection.mentions:
            chosen &= self.mentioning(rows["text"], self.selection.mentions)
        if self._reads_text():
            undecided |= self._unrecorded(rows, "text")
        if self._condition:
            answers = self._condition.values(rows)
            chosen &= mask(answers)
            for name in self._condition.columns:
                undecided |= self._unrecorded(rows, name, unanswered=mask(answers.is_null()))
        if self._within:
            outer, group = self._within
            chosen &= outer._in_group(rows, group)
            undecided |= outer._unrecorded(rows, str(outer.by))
        return chosen, undecided

    def _in_group(self, rows: pa.Table, group: int) -> np.ndarray:
        numbered = self.grouped(pa.table({"#row": np.arange(len(rows)), self.by: rows[self.by]}))
        return np.isin(np.arange(len(rows)), numbered["#row"].filter(pc.equal(numbered[GROUP], group)))

    def _unrecorded(self, rows: pa.Table, name: str, unanswered: np.ndarray | None = None) -> np.ndarray:
        """The rows of days on which the column is erased, or null throughout.

        A condition such as `likes is null` has an answer even then, and leaves no row `unanswered`.
        """
        unrecorded = np.zeros(len(rows), bool)
        if self._is_erased_with_text(name) and rows["text"].null_count:
            unrecorded |= _any_that_day(rows, mask(rows["text"].is_null()))
        if name not in _NULL_IS_A_VALUE and rows[name].null_count:
            never_given = ~_any_that_day(rows, mask(rows[name].is_valid()))
            unrecorded |= never_given if unanswered is None else _any_that_day(rows, never_given & unanswered)
        return unrecorded

    def _values(self, rows: pa.Table) -> pa.ChunkedArray:
        """The column of `by`. For words and hashtags, those of all rows in a row."""
        return pc.list_flatten(rows[self.by]).cast(TEXT) if self.by in FOUND_IN_TEXT else rows[self.by]


def _group_column(by: str, comments: StoredComments) -> str:
    if not isinstance(by, str):
        raise PulseError(f"`by` takes the name of one column, and not {by!r}.", 'Write it as by="region".')
    if by.strip().lower() in FOUND_IN_TEXT:
        return by.strip().lower()
    return comments.columns.usable(by)


def _any_that_day(rows: pa.Table, flags: np.ndarray) -> np.ndarray:
    """For each row, whether any row of its UTC day is flagged."""
    days = micros(rows["created_at"]) // DAY
    return np.isin(days, np.unique(days[flags]))
