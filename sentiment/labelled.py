"""A user's file of labelled texts, or a coded sheet, as the rows that scorers are measured on and learn from."""

import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from sentiment.classifier.card import Card, learned_comments
from weibo_pulse.coding.agreement import Agreement, coder_agreement, effective_weights
from weibo_pulse.coding.coders import emotion_column, is_named_as_a_coder, measure_coders, sentiment_coders
from weibo_pulse.coding.codes import Codes, measure_codes, sentiment_codes
from weibo_pulse.coding.labels import MEANING_OF, POLARITY_OF
from weibo_pulse.coding.learned import is_learned, remembered
from weibo_pulse.coding.sheet import ID, WEIGHT, Sheet, read_sheet
from weibo_pulse.core.classes import POLARITIES
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.values import EMPTY
from weibo_pulse.files.columns import own_output


@dataclass(frozen=True)
class Labelled:
    """Where coders are tied, a text stands once for each of their classes, and these share its weight."""

    sheet: Sheet
    text_column: str
    codes: Codes
    rows: np.ndarray
    """Each text's row in the sheet."""
    classes: list[str]
    """Each text's emotion, or else its polarity; or its class of a measure."""
    shares: np.ndarray
    """Each text's share of its row."""
    emotion_column: str | None = None
    """The column that adds emotions to the polarities of another."""

    @property
    def texts(self) -> list[str]:
        return [self.sheet.columns[self.text_column][row] for row in self.rows]

    @property
    def ids(self) -> list[str]:
        """Each text's `comment_id`, if the file has them."""
        return np.take(self.sheet.ids(), self.rows).tolist() if self.sheet.find(ID) else []

    @property
    def labels(self) -> np.ndarray:
        """Each text's polarity: -1, 0 or 1."""
        return np.array([POLARITIES[POLARITY_OF[name]] for name in self.classes], np.int8)

    @property
    def emotions(self) -> list[str | None]:
        return [None if name in ("negative", "positive") else name for name in self.classes]

    @property
    def meanings(self) -> dict[str, str]:
        """The class of each label in the file."""
        return self.codes.meanings

    @property
    def count(self) -> int:
        return len(np.unique(self.rows))

    @property
    def unlabelled(self) -> int:
        """The rows that were left out."""
        return len(self.sheet) - self.count

    @property
    def is_weighted(self) -> bool:
        """Whether the file is a sample's sheet. In another file, a column `weight` may mean anything."""
        is_sheet = self.sheet.find(ID) or any(map(is_named_as_a_coder, self.codes.by_coder))
        return bool(is_sheet and self.sheet.find(WEIGHT))

    @property
    def weights(self) -> np.ndarray:
        """Each text's, in equally weighted rows."""
        used, places = np.unique(self.rows, return_inverse=True)
        return effective_weights(self._row_weights()[used])[places] * self.shares

    def unseen_by(self, card: Card) -> "Labelled":
        """Without the comments on which this model was trained."""
        if not self.ids:
            return self
        kept = np.flatnonzero(~is_learned(self.ids, learned_comments(card)))
        classes = [self.classes[place] for place in kept]
        return replace(self, rows=self.rows[kept], classes=classes, shares=self.shares[kept])

    def agreement(self, measure: str | None = None) -> dict[str, list[Agreement]]:
        """How far several coders agree on the `measure`, or else on polarities and on emotions."""
        questions = {"polarity": POLARITY_OF}
        if measure:
            questions = {measure: {name: name for name in self.meanings.values()}}
        elif set(self.meanings.values()) - set(POLARITIES):
            questions["emotion"] = self.codes.emotion_of()
        found = {
            name: coder_agreement(self.codes, each, self._row_weights()) for name, each in questions.items()
        }
        return {name: pairs for name, pairs in found.items() if pairs}

    def summary(self) -> str:
        """How the file was read."""
        sentences = [
            f"Read {self.count:,} texts from {self.sheet.path.name}, and the labels {self._label_counts()}."
        ]
        if self.unlabelled:
            sentences.append(
                f"Left out {self.unlabelled:,} rows without a text, or with no label or a skipped one."
            )
        coders = list(self.codes.by_coder)
        sentences.append(_columns_taken(self.sheet, self.text_column, coders, self.emotion_column))
        if ignored := self._ignored_emotions():
            examples = ", ".join(repr(cell[:20]) for cell, _ in ignored.most_common(8))
            sentences.append(
                f"Ignored the emotion of {ignored.total():,} rows, "
                f"since it is unknown or does not fit their label: {examples}."
            )
        if models := self.codes.model_records:
            sentences.append(f"The codes are {'; '.join(models)}.")
        return " ".join(sentences)

    def _label_counts(self) -> str:
        """Such as `0 as negative (2), 1 as positive (1)`."""
        counts = Counter(code for own in self.codes.by_coder.values() for code in own)
        if len(self.codes.by_coder) == 1 and set(self.meanings.values()) <= set(POLARITIES):
            counts = Counter(POLARITY_OF[name] for name in self.classes)  # without the emotions beside them
        order = [*POLARITIES, *self.meanings.values()]
        parts = []
        for name in sorted(set(self.meanings.values()), key=order.index):
            labels = " or ".join(label for label, meaning in self.meanings.items() if meaning == name)
            reading = name if labels == name else f"{labels} as {name}"
            parts.append(f"{reading} ({counts[name]:,})")
        return ", ".join(parts)

    def _ignored_emotions(self) -> Counter[str]:
        """The cells of `emotion_column` that did not become their row's code."""
        if not self.emotion_column:
            return Counter()
        [codes] = self.codes.by_coder.values()
        cells = zip(self.sheet.labels(self.emotion_column), codes, strict=True)
        return Counter(
            cell for cell, code in cells if code and cell not in EMPTY and MEANING_OF.get(cell) != code
        )

    def _row_weights(self) -> np.ndarray:
        return self.sheet.weights() if self.is_weighted else np.ones(len(self.sheet))


def read_labelled(
    path: Path, text_column: str | None = None, label_column: str | None = None, labels: str | None = None
) -> Labelled:
    """Read texts with labels 1/0/-1, 1/0, or words for polarities and emotions.

    `labels`, such as `2=positive`, explains other values. Polarities may have a column `emotion` beside them.
    """
    sheet = read_sheet(path, text_column, label_column)
    texts = sheet.text_column(text_column)
    coders = [sheet.named(label_column)] if label_column else sentiment_coders(sheet, labels, texts)
    if set(coders) & set(own_output(list(sheet.columns))):
        message = f"{coders[0]!r} in {path} is the classifier's own output, unless you have changed it."
        warnings.warn(message, stacklevel=2)
    try:
        codes = sentiment_codes(_without_textless(sheet, texts, coders), coders, labels)
    except PulseError as error:
        if not coders:
            raise
        raise PulseError(f"{error.cause} {_columns_taken(sheet, texts, coders)}", error.next_step) from None
    labelled = _labelled(sheet, texts, codes, *_sentiment_shares(codes))
    emotions = emotion_column(sheet)
    if len(coders) == 1 and emotions not in coders:
        return replace(labelled, emotion_column=emotions)
    return labelled


def read_measured(
    path: Path,
    measure: str,
    classes: Collection[str] | None = None,
    text_column: str | None = None,
    label_column: str | None = None,
) -> Labelled:
    """Read texts with the `classes` of a measure, or with any, from its own column or from the coders'."""
    sheet = read_sheet(path, text_column, label_column or measure)
    texts = sheet.text_column(text_column)
    coders = [sheet.named(label_column)] if label_column else measure_coders(sheet, measure, classes)
    codes = measure_codes(_without_textless(sheet, texts, coders), coders, classes)
    names = list(codes.meanings.values())
    return _labelled(sheet, texts, codes, names, codes.votes(names))


def training_data(files: Sequence[Labelled], rows: int) -> dict[str, object]:
    """The entry of a model's card for the user's files, of which it learned so many `rows`."""
    models = sorted({record for file in files for record in file.codes.model_records})
    return {
        "name": ", ".join(file.sheet.path.name for file in files),
        "rows": rows,
        "labelled_by": "model" if models else "the user",
        "models": models,
        "terms": "the user's own",
        "comments": remembered([id for file in files for id in file.ids]),
    }


def _sentiment_shares(codes: Codes) -> tuple[list[str], np.ndarray]:
    """The emotions and polarities, and their shares of each row (row × class).

    The coders' votes decide the polarity first, and then the emotion within it, if any of them named one.
    """
    classes, shares, emotion_of = [], [], codes.emotion_of()
    for polarity, polarity_share in zip(POLARITIES, codes.polarities().T, strict=True):
        within = {code: emotion for code, emotion in emotion_of.items() if POLARITY_OF[code] == polarity}
        emotions = sorted(set(within.values()))
        votes = codes.votes(emotions, within)
        classes += [*emotions, polarity]
        shares += [*(polarity_share * votes.T), polarity_share * ~votes.any(axis=1)]
    return classes, np.transpose(shares)


def _labelled(sheet: Sheet, texts: str, codes: Codes, classes: Sequence[str], shares: np.ndarray) -> Labelled:
    rows, places = np.nonzero(shares)
    if not len(rows):
        raise PulseError(
            f"No row of {sheet.path} has a text and a label.",
            "Label the texts 1, 0 or -1, or name the columns.",
        )
    return Labelled(
        sheet, texts, codes, rows, [classes[place] for place in places.tolist()], shares[rows, places]
    )


def _without_textless(sheet: Sheet, texts: str, coders: list[str]) -> Sheet:
    """The sheet without the labels of rows that have no text, such as a row of totals."""
    has_text = [bool(text.strip()) for text in sheet.columns[texts]]
    labels = {
        coder: [cell if kept else "" for cell, kept in zip(sheet.columns[coder], has_text, strict=True)]
        for coder in coders
    }
    return replace(sheet, columns=sheet.columns | labels)


def _columns_taken(sheet: Sheet, texts: str, coders: list[str], emotions: str | None = None) -> str:
    taken = f"The texts are from the column {texts!r}, and the labels from {', '.join(map(repr, coders))}."
    if emotions:
        taken += f" Their emotions are from {emotions!r}."
    others = [repr(name[:40]) for name in sheet.columns if name not in (texts, *coders, emotions, ID, WEIGHT)]
    if not others:
        return taken
    return f"{taken} The other columns are {', '.join(others[:60])}; --label-column chooses another."
