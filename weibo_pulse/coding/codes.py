"""What the coders of a sheet said, and their verdict on each row."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from weibo_pulse.coding.codebook import check_classes
from weibo_pulse.coding.coders import emotion_column
from weibo_pulse.coding.labels import (
    HAPPY,
    MEANING_OF,
    POLARITY_OF,
    meanings_of,
    plain_label,
    stated_meanings,
)
from weibo_pulse.coding.sheet import CODE, Sheet
from weibo_pulse.core.classes import EMOTIONS, POLARITIES
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.values import EMPTY
from weibo_pulse.files.columns import listed

MODEL_LABELLED = "model-labelled"
"""How a cell begins that records which model gave a code. Its column is the coder's name and `RECORD`."""
RECORD = "_by"


@dataclass(frozen=True)
class Codes:
    by_coder: dict[str, list[str | None]]
    """For each coder's column, the class that it gives each row, or None."""
    meanings: dict[str, str]
    """The class of each label in those columns."""
    models: dict[str, list[str | None]]
    """For each coder's column, the record of the model that coded each row, or None for a person."""

    def votes(self, classes: Sequence[str], class_of: Mapping[str, str] | None = None) -> np.ndarray:
        """Row × class: 1 for the class that most coders gave, shared equally in a tie, and all 0 in a blank row.

        `class_of` turns a code into one of the `classes`. A model has no vote in a row that a person coded.
        """
        places = {name: place for place, name in enumerate(classes)}
        if class_of is not None:
            places = {code: places[name] for code, name in class_of.items()}
        counts = np.zeros((len(self._by_person), len(classes)))
        for coder, codes in self.by_coder.items():
            for row, (code, model) in enumerate(zip(codes, self.models[coder], strict=True)):
                if code in places and not (model and self._by_person[row]):
                    counts[row, places[code]] += 1
        most = (counts == counts.max(axis=1, keepdims=True)) & (counts > 0)
        return most / np.maximum(most.sum(axis=1, keepdims=True), 1)

    def polarities(self) -> np.ndarray:
        """The `votes` for negative, neutral and positive."""
        return self.votes(list(POLARITIES), POLARITY_OF)

    def emotion_of(self) -> dict[str, str]:
        """The emotion of each code that has one. Where coders do not tell joy from support, both are `happy`."""
        said = {code for codes in self.by_coder.values() for code in codes}
        emotions = {emotion.name: emotion.name for emotion in EMOTIONS}
        if "support" in said:
            return emotions | {HAPPY: "joy"}
        has_negative_emotions = not said.isdisjoint(["anger", "sadness", "fear"])
        if HAPPY in said or (has_negative_emotions and "positive" in said and "joy" not in said):
            return emotions | dict.fromkeys(["joy", "support", HAPPY, "positive"], HAPPY)
        return emotions

    @property
    def model_records(self) -> list[str]:
        """Such as `model-labelled by qwen3`, for each model whose codes count."""
        counted = (
            model
            for models in self.models.values()
            for model, by_person in zip(models, self._by_person, strict=True)
            if model and not by_person
        )
        return sorted(set(counted))

    @cached_property
    def _by_person(self) -> np.ndarray:
        coded = [
            [code is not None and not model for code, model in zip(codes, self.models[coder], strict=True)]
            for coder, codes in self.by_coder.items()
        ]
        return np.any(coded, axis=0)


def sentiment_codes(sheet: Sheet, coders: Sequence[str], labels: str | None = None) -> Codes:
    """Read the `coders` columns as polarities and emotions. `labels`, such as `2=positive`, explains others.

    One column of polarities takes its emotions from a column `emotion` beside it, where they lie in them.
    """
    written = _written(sheet, coders)
    found = {label for cells in written.values() for label in cells}
    codes = _codes(sheet, written, meanings_of(found, stated_meanings(labels), _where(sheet, coders)))
    column = emotion_column(sheet)
    if len(coders) > 1 or column is None or column in coders:
        return codes
    emotions = (MEANING_OF.get(label, "") for label in sheet.labels(column))
    refined = [
        emotion if code and POLARITY_OF.get(emotion) == code else code
        for code, emotion in zip(codes.by_coder[coders[0]], emotions, strict=True)
    ]
    return replace(codes, by_coder={coders[0]: refined})


def measure_codes(sheet: Sheet, coders: Sequence[str], classes: Collection[str] | None = None) -> Codes:
    """Read the `coders` columns as a measure's `classes`. Without them, each label is a class as it is."""
    written = _written(sheet, coders)
    if classes is None:
        classes = _commonest_spellings([cell for coder in coders for cell in sheet.columns[coder]])
        check_classes(classes, _where(sheet, coders))
    meanings = {plain_label(name): name for name in classes}
    for coder, cells in written.items():
        for row, label in enumerate(cells):
            if label not in meanings and label not in EMPTY:
                raise PulseError(
                    f"In {_where(sheet, [coder])}, line {sheet.lines[row]} has {label[:40]!r}, "
                    "which is no class of the measure.",
                    f"Use its classes: {', '.join(classes)}.",
                )
    return _codes(sheet, written, meanings)


def _written(sheet: Sheet, coders: Sequence[str]) -> dict[str, list[str]]:
    if not coders:
        raise PulseError(
            f"{sheet.path} holds no codes. {listed(list(sheet.columns))}",
            f"Fill the column `{CODE}`, by hand or with `weibo-pulse code`, or name another with --label-column.",
        )
    return {coder: sheet.labels(coder) for coder in coders}


def _codes(sheet: Sheet, written: dict[str, list[str]], meanings: dict[str, str]) -> Codes:
    by_coder = {coder: [meanings.get(label) for label in cells] for coder, cells in written.items()}
    models = {
        coder: [
            record if code and record.startswith(MODEL_LABELLED) else None
            for code, record in zip(codes, _records(sheet, coder), strict=True)
        ]
        for coder, codes in by_coder.items()
    }
    return Codes(by_coder, meanings, models)


def _records(sheet: Sheet, coder: str) -> list[str]:
    """The cells that say which model coded a column. They are still found after the column was renamed."""
    if own := sheet.find(coder + RECORD):
        return sheet.columns[own]
    for column, cells in sheet.columns.items():
        is_anothers = column.lower().endswith(RECORD) and sheet.find(column[: -len(RECORD)])
        if not is_anothers and any(cell.startswith(MODEL_LABELLED) for cell in cells):
            return cells
    return [""] * len(sheet)


def _commonest_spellings(cells: list[str]) -> list[str]:
    """Each distinct label, as it is most often typed. `1.0` is `1`."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cell.strip() for cell in cells).most_common():
        if (label := plain_label(cell)) not in EMPTY:
            spellings.setdefault(label, label if re.fullmatch(r"-?[\d.]+", cell) else cell)
    return sorted(spellings.values())


def _where(sheet: Sheet, coders: Sequence[str]) -> str:
    noun = "columns" if len(coders) > 1 else "column"
    return f"the {noun} {', '.join(map(repr, coders))} of {sheet.path}"
