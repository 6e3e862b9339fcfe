"""A user's file of labelled texts, and what its labels mean."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sentiment.evaluation import CLASSES
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import fold
from weibo_pulse.core.values import EMPTY, read_number
from weibo_pulse.files import read_columns

_WORDS = {
    "negative": "-1 negative neg bad 负 负面 负向 负类 负性 消极 贬义 差评",
    "neutral": "0 neutral neu 中 中性 中立 中评 客观 无情绪",
    "positive": "1 positive pos good 正 正面 正向 正类 正性 积极 褒义 好评",
}
_CLASS_OF = {word: name for name, words in _WORDS.items() for word in words.split()}
_HOW_TO_SAY = "Say what each label means, as in --labels 0=negative,1=neutral,2=positive."


@dataclass(frozen=True)
class Labelled:
    path: Path
    texts: list[str | None]
    labels: np.ndarray  # -1, 0 or 1
    meanings: dict[str, str]  # the class of each label in the file
    unlabelled: int  # rows left out

    def summary(self) -> str:
        """How the file was read."""
        counts = np.bincount(self.labels + 1, minlength=3)
        read = (
            f"{' or '.join(value for value in self.meanings if self.meanings[value] == name)} as {name} ({count:,})"
            for name, count in zip(CLASSES, counts, strict=True)
            if count
        )
        left_out = f" Left out {self.unlabelled:,} rows without a text or a label." if self.unlabelled else ""
        return f"Read {len(self.texts):,} texts from {self.path.name}, and the labels {', '.join(read)}.{left_out}"


def read_labelled(
    path: Path, text_column: str | None = None, label_column: str | None = None, labels: str | None = None
) -> Labelled:
    """Read texts with labels 1/0/-1, 1/0, or words. `labels`, such as `2=positive`, explains other values."""
    table = read_columns(path, text=text_column, label=label_column)
    texts = table["text"].to_pylist()
    cells = [
        cell if text and text.strip() else ""
        for text, cell in zip(texts, table["label"].to_pylist(), strict=True)
    ]
    plain = {cell: _plain(cell or "") for cell in set(cells)}
    stated = _stated(labels or "")
    found = sorted(set(plain.values()) - (EMPTY - set(stated)))
    if not found:
        raise PulseError(
            f"No row of {path} has a text and a label.", "Label the texts 1, 0 or -1, or name the columns."
        )
    binary = found == ["0", "1"]
    usual = {"0": "negative", "1": "positive"} if binary else _CLASS_OF
    if stated.get("1", "positive") != "positive" or stated.get("0") == "positive":
        usual = {word: name for word, name in usual.items() if word not in ("-1", "0", "1")}  # another scale
    if unknown := [value for value in found if value not in usual and value not in stated]:
        shown = ", ".join(repr(value[:20]) for value in unknown[:8])
        raise PulseError(f"{path} has labels whose meaning is not clear: {shown}.", _HOW_TO_SAY)
    meanings = {value: stated.get(value) or usual[value] for value in found}
    if "0" in found and "0" not in stated and "-1" not in found and not binary:
        raise PulseError(f"In {path}, the label 0 could be negative or neutral.", _HOW_TO_SAY)
    kept = [row for row, cell in enumerate(cells) if plain[cell] in meanings]
    values = np.array([CLASSES.index(meanings[plain[cells[row]]]) - 1 for row in kept], np.int8)
    return Labelled(path, [texts[row] for row in kept], values, meanings, len(cells) - len(kept))


def _stated(labels: str) -> dict[str, str]:
    stated = {}
    for pair in filter(str.strip, re.split("[,;、]", fold(labels))):
        value, equals, meaning = pair.rpartition("=")
        if not equals or _plain(meaning) not in _CLASS_OF:
            raise PulseError(f"--labels has {pair!r}, which gives no value a class.", _HOW_TO_SAY)
        stated[_plain(value)] = _CLASS_OF[_plain(meaning)]
    return stated


def _plain(cell: str) -> str:
    """A label without the differences of typing: `+1.0` is 1, and `負面情緒` is 负面."""
    value = fold(cell).strip().removeprefix("'").removeprefix("__label__")
    number = read_number(value.replace(",", "."))
    return re.sub("(?<=..)(情感|情绪|的)$", "", value) if number is None else f"{number:g}"
