"""A user's file of labelled texts, and what its labels mean."""

import re
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sentiment.evaluation import CLASSES
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import fold
from weibo_pulse.core.values import EMPTY, read_number
from weibo_pulse.files import as_text
from weibo_pulse.files.columns import own_output
from weibo_pulse.files.reading import read_roles

SKIP = "skip"
"""The meaning of a label whose rows are left out."""

_WORDS = {
    "negative": "-1 negative neg bad 负 负面 负向 负类 负性 消极 贬义 差评",
    "neutral": "0 neutral neu 中 中性 中立 中评 客观 无情绪",
    "positive": "1 positive pos good 正 正面 正向 正类 正性 积极 褒义 好评",
}
_CLASS_OF = {word: name for name, words in _WORDS.items() for word in words.split()}
_MEANING_OF = _CLASS_OF | dict.fromkeys(
    ("", "-", SKIP, "ignore", "omit", "drop", "exclude", "跳过", "忽略", "排除"), SKIP
)
_HOW_TO_SAY = (
    "Say what each label means, as in --labels 0=negative,1=neutral,2=positive. "
    "The meaning `skip` leaves a label's rows out."
)


@dataclass(frozen=True)
class LabelCells:
    """A file's texts and labels, as they are written."""

    texts: list[str]
    labels: list[str]
    text_column: str
    label_column: str
    other_columns: list[str]

    def columns_taken(self) -> str:
        others = ", ".join(repr(name[:40]) for name in self.other_columns[:60])
        taken = (
            f"The texts are from the column {self.text_column!r}, and the labels from {self.label_column!r}."
        )
        return f"{taken} The other columns are {others}; --label-column chooses another." if others else taken


@dataclass(frozen=True)
class Labelled:
    path: Path
    cells: LabelCells
    texts: list[str | None]
    labels: np.ndarray
    """-1, 0 or 1."""
    meanings: dict[str, str]
    """The class of each label in the file."""
    unlabelled: int
    """The rows that were left out."""

    def summary(self) -> str:
        """How the file was read."""
        read = []
        for name, count in zip(CLASSES, np.bincount(self.labels + 1, minlength=3), strict=True):
            if values := [value for value, meaning in self.meanings.items() if meaning == name]:
                read.append(f"{' or '.join(values)} as {name} ({count:,})")
        summary = f"Read {len(self.texts):,} texts from {self.path.name}, and the labels {', '.join(read)}."
        if self.unlabelled:
            summary += (
                f" Left out {self.unlabelled:,} rows without a text, or with no label or a skipped one."
            )
        return f"{summary} {self.cells.columns_taken()}"


def read_label_cells(
    path: Path, text_column: str | None = None, label_column: str | None = None
) -> LabelCells:
    texts, labels, first = list[str](), list[str](), None
    for block, columns in read_roles(path, text=text_column, label=label_column):
        first = first or (columns, block.rows.column_names)
        texts += as_text(block.rows[columns["text"]]).to_pylist()
        labels += as_text(block.rows[columns["label"]]).to_pylist()
    assert first
    columns, names = first
    if columns["label"] in own_output(names):
        message = (
            f"{columns['label']!r} in {path} is the classifier's own output, unless you have changed it."
        )
        warnings.warn(message, stacklevel=2)
    others = [name for name in names if name not in columns.values()]
    return LabelCells(texts, labels, columns["text"], columns["label"], others)


def read_labelled(
    path: Path, text_column: str | None = None, label_column: str | None = None, labels: str | None = None
) -> Labelled:
    """Read texts with labels 1/0/-1, 1/0, or words. `labels`, such as `2=positive`, explains other values."""
    stated, cells = _stated(labels or ""), read_label_cells(path, text_column, label_column)
    plain = {label: _plain(label) for label in set(cells.labels)}
    rows = [
        (text, plain[label]) for text, label in zip(cells.texts, cells.labels, strict=True) if text.strip()
    ]
    try:
        meanings = _meanings({label for _, label in rows if label in stated or label not in EMPTY}, stated)
    except PulseError as error:
        raise PulseError(f"{path}: {error.cause} {cells.columns_taken()}", error.next_step) from None
    rows = [(text, label) for text, label in rows if label in meanings]
    values = np.array([CLASSES.index(meanings[label]) - 1 for _, label in rows], np.int8)
    return Labelled(path, cells, [text for text, _ in rows], values, meanings, len(cells.texts) - len(rows))


def _meanings(found: Collection[str], stated: dict[str, str]) -> dict[str, str]:
    """The class of each label that is not skipped."""
    is_binary = set(found) == {"0", "1"}
    usual = {"0": "negative", "1": "positive"} if is_binary else _CLASS_OF
    is_another_scale = stated.get("1", "positive") not in ("positive", SKIP) or stated.get("0") == "positive"
    if is_another_scale:
        usual = {word: name for word, name in usual.items() if word not in ("-1", "0", "1")}
    meanings = usual | stated
    if unknown := sorted(label for label in found if label not in meanings):
        shown = ", ".join(repr(label[:20]) for label in unknown[:8])
        raise PulseError(f"It has labels whose meaning is not clear: {shown}.", _HOW_TO_SAY)
    if "0" in found and "0" not in stated and "-1" not in found and not is_binary:
        raise PulseError("The label 0 could be negative or neutral.", _HOW_TO_SAY)
    if not (used := {label: meanings[label] for label in sorted(found) if meanings[label] != SKIP}):
        raise PulseError("No row has a text and a label.", "Label the texts 1, 0 or -1, or name the columns.")
    return used


def _stated(labels: str) -> dict[str, str]:
    stated = {}
    for pair in filter(str.strip, re.split("[,;、]", fold(labels))):
        value, equals, meaning = pair.rpartition("=")
        if not equals or _plain(meaning) not in _MEANING_OF:
            raise PulseError(f"--labels has {pair!r}, which gives no value a class.", _HOW_TO_SAY)
        stated[_plain(value)] = _MEANING_OF[_plain(meaning)]
    return stated


def _plain(cell: str) -> str:
    """A label without the differences of typing: `+1.0` is 1, and `負面情緒` is 负面."""
    value = fold(cell).strip().removeprefix("'").removeprefix("__label__")
    number = read_number(value.replace(",", "."))
    return re.sub("(?<=..)(情感|情绪|的)$", "", value) if number is None else f"{number:g}"
