"""A coded sheet beside the comments that are compared, and whether it is a random sample of them."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.randomness import rows_are_lacking, share_differs, values_differ
from weibo_pulse.coding.coders import measure_coders, sentiment_coders
from weibo_pulse.coding.codes import Codes, measure_codes, sentiment_codes
from weibo_pulse.coding.learned import is_learned
from weibo_pulse.coding.sheet import ID, Sheet, read_sheet
from weibo_pulse.coding.values import class_values, sentiment_values
from weibo_pulse.core import arrays
from weibo_pulse.core.classes import POLAR_EMOTIONS
from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.cells import list_lines
from weibo_pulse.selection import StoredComments
from weibo_pulse.store.catalog import Built

MOST_BLANK = 0.1
"""The share of the compared rows that may be left blank."""
LEARNED_SURPLUS = 0.08
"""A scorer counts as trained on a sheet if it learned so much more of it than of all the comments."""
ROUNDING = 0.005
"""By so much the sum of the weights may fall short, since programs round them."""

_DRAW_AGAIN = (
    "Draw a sheet with `weibo-pulse sample` from the same selection as this comparison, or a wider one. "
    "With the old --seed and --codes OLD_SHEET, it keeps the codes that still apply."
)
_ROUNDED_ID = re.compile(r"\d([.,]\d*)?[eE]\+\d+|\d{15}0")


class CodedSample:
    """Is shown the compared comments a part at a time, and then asked to `check` itself against them."""

    reads = (ID, "likes")

    def __init__(
        self,
        path: str | Path,
        comments: StoredComments,
        value: str,
        label_column: str | None = None,
        labels: str | None = None,
    ) -> None:
        """`value` is the column of the comments whose mean is estimated."""
        self.sheet = read_sheet(path, label_column=label_column)
        self._ids, self.weights = pa.array(self.sheet.ids(), pa.string()), self.sheet.weights()
        self.codes, self.values = _coded_values(self.sheet, comments.built, value, label_column, labels)
        """What the coders say that each row's value is. NaN where they do not."""
        self.is_compared = np.zeros(len(self.sheet), bool)
        self.was_learned = False
        """Whether the scorer was trained on the sheet, so that its errors there would be no guide to the rest."""
        self._value = value
        self._compared: list[pa.Table] = []

    def rows_of(self, comments: pa.Table) -> np.ndarray:
        """Take note of compared comments, and return each one's row in the sheet, or -1."""
        rows = pc.index_in(comments[ID], self._ids).fill_null(-1).to_numpy()
        self.is_compared[rows[rows >= 0]] = True
        traits = {
            "scores": comments[self._value],
            "times": arrays.micros(comments["created_at"]),
            "likes": comments["likes"].fill_null(-1),
        }
        self._compared.append(pa.table({ID: comments[ID], "row": rows, **traits}))
        return rows

    def check(self, topics: Sequence[StoredComments], groups: dict[object, tuple[int, np.ndarray]]) -> None:
        """Refuse a sheet that is no random sample of what was compared, or that is too blank.

        `groups` has each group's number of comments, and its rows in the sheet.
        """
        self._check_ids_are_stored(topics)
        self._check_ids_are_distinct()
        compared = pa.concat_tables(self._compared)
        compared = compared.take(arrays.first_of(arrays.codes(compared[ID])))  # groups may overlap
        self._check_sizes(len(compared), groups)
        self.was_learned = self._was_learned(topics, compared)
        self._check_traits(compared)
        blank, count = self.blank_rows(), self.is_compared.sum()
        if len(blank) > MOST_BLANK * count:
            raise PulseError(
                f"{self.sheet.path} has no code for {self._value} in {len(blank):,} of the {count:,} rows that are "
                f"compared ({self.lines(blank)}), and at most {MOST_BLANK:.0%} may be blank. Rows that coders pass "
                "over differ from the others." + self._needs_emotions(),
                "Code them, with your best guess where you are unsure. Do not delete them. If you coded only "
                "the first N rows of a sheet, draw it again with --size N, the same --seed and --codes OLD_SHEET.",
            )

    def blank_rows(self) -> np.ndarray:
        return np.flatnonzero(self.is_compared & np.isnan(self.values))

    def lines(self, rows: np.ndarray) -> str:
        return list_lines(self.sheet.lines[rows].tolist(), len(rows))

    def _was_learned(self, topics: Sequence[StoredComments], compared: pa.Table) -> bool:
        checksums = " ".join(_learned_by_the_scorer(comments.built, self._value) for comments in topics)
        if not checksums.strip() or not self.is_compared.any():
            return False
        rows, learned = compared["row"].to_numpy(), is_learned(compared[ID].to_numpy(), checksums)
        in_the_sheet = np.average(learned[rows >= 0], weights=self.weights[rows[rows >= 0]])
        return bool(in_the_sheet > learned.mean() + LEARNED_SURPLUS)

    def _needs_emotions(self) -> str:
        emotion = self._value.removeprefix("p_")
        if emotion in POLAR_EMOTIONS:
            return f" A polarity alone does not tell whether a row shows {emotion}."
        return ""

    def _unknown_rows(self, topics: Sequence[StoredComments]) -> np.ndarray:
        """The sheet's rows whose ids are in no topic of the store. The compared topics are searched first."""
        store = topics[0].store
        is_unknown = ~self.is_compared
        for topic in dict.fromkeys([*(comments.topic for comments in topics), *store.catalog().topics]):
            if not is_unknown.any():
                break
            for rows in StoredComments.of(store, topic).parts([ID], None, None):
                found = rows[ID].filter(pc.is_in(rows[ID], self._ids)).combine_chunks()
                is_unknown &= ~arrays.mask(pc.is_in(self._ids, found))
        return np.flatnonzero(is_unknown)

    def _check_ids_are_stored(self, topics: Sequence[StoredComments]) -> None:
        unknown = self._unknown_rows(topics)
        if not len(unknown):
            return
        ids = self._ids.take(unknown).to_pylist()
        cause = f"{self.sheet.path} has ids that are not in the store, such as {ids[0][:40]!r} ({self.lines(unknown)})."
        if all(map(_ROUNDED_ID.fullmatch, ids)):
            raise PulseError(
                f"{cause} A spreadsheet seems to have rounded them.",
                "Draw the sheet again as .xlsx, with the same options and --codes OLD_SHEET. "
                "It finds the codes by their texts.",
            )
        raise PulseError(f"{cause} It is from another store, or the comments were replaced.", _DRAW_AGAIN)

    def _check_ids_are_distinct(self) -> None:
        ids = self._ids.to_pylist()
        [(commonest, count)] = Counter(ids).most_common(1)
        if count > 1:
            lines = self.lines(np.flatnonzero(np.array(ids) == commonest))
            raise PulseError(
                f"{self.sheet.path} has the comment {commonest} more than once ({lines}).",
                "Keep one row for each comment, and give each coder a column.",
            )

    def _check_sizes(self, size: int, groups: dict[object, tuple[int, np.ndarray]]) -> None:
        total = self.weights.sum()
        if total < size * (1 - ROUNDING):
            raise PulseError(
                f"The weights of {self.sheet.path} stand for {total:,.0f} comments, but {size:,} are compared. "
                "It was drawn from a narrower selection, rows were deleted, comments were added since, "
                "or some texts were already erased.",
                f"Compare only what it was drawn from, as with --since and --until. Or else: {_DRAW_AGAIN}",
            )
        if rows_are_lacking(self.weights):
            raise PulseError(
                f"The weights of {self.sheet.path} add up to {total:,.3f} comments, which is no whole number. "
                "So rows were deleted, and the rest are no random sample.",
                "Draw it again with the same options and --codes OLD_SHEET, and code the rows that come back. "
                "Rows outside the comparison may stay blank.",
            )
        parts = {"the selection": (size, np.flatnonzero(self.is_compared))}
        parts |= {f"the group {name}": group for name, group in groups.items()}
        for name, (count, rows) in parts.items():
            stood_for = self.weights[rows].sum()
            is_exact = abs(stood_for - count) <= ROUNDING * total
            if not is_exact and share_differs(stood_for, total, min(count / total, 1), self.weights.max()):
                raise PulseError(
                    f"{self.sheet.path} is no random sample of {name}: its {len(rows):,} rows there stand for "
                    f"{stood_for:,.0f} comments, but there are {count:,}.",
                    _DRAW_AGAIN,
                )

    def _check_traits(self, compared: pa.Table) -> None:
        rows = compared["row"].to_numpy()
        weights = self.weights[rows[rows >= 0]]
        # A scorer is surer of the rows that it has learned, even if they were drawn at random.
        for trait in ("times", "likes") if self.was_learned else ("scores", "times", "likes"):
            values = compared[trait].to_numpy()
            if values_differ(values[rows >= 0], weights, values, self.weights.max()):
                raise PulseError(
                    f"{self.sheet.path} is no random sample of what is compared: its rows differ from the "
                    f"comments in their {trait}, far beyond chance.",
                    _DRAW_AGAIN,
                )


def _learned_by_the_scorer(built: Built, value: str) -> str:
    """The checksums of the comments on which the model that gives `value` was trained."""
    if found := built.measure_with(value):
        _, measure = found
        return measure.learned
    return built.learned


def _coded_values(
    sheet: Sheet, built: Built, value: str, label_column: str | None, labels: str | None
) -> tuple[Codes, np.ndarray]:
    given = [sheet.named(label_column)] if label_column else []
    if found := built.measure_with(value):
        name, measure = found
        codes = measure_codes(sheet, given or measure_coders(sheet, name, measure.classes), measure.classes)
        return codes, class_values(codes, measure.classes, value.removeprefix(f"p_{name}_"))
    codes = sentiment_codes(sheet, given or sentiment_coders(sheet, labels), labels)
    return codes, sentiment_values(codes, value)
