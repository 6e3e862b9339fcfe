"""A user's own measure: classes of any meaning, told from a text's characters and the network's reading of it."""

import io
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sentiment.classifier.card import CARD, Card, is_measure, learned_comments, read_model
from sentiment.classifier.serving import ServedNetwork
from sentiment.scorer import Scorer, load_scorer
from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import TEXT, Column
from weibo_pulse.schema.table import SCORE

if TYPE_CHECKING:
    from weibo_pulse.store.catalog import Measure as Record

HEAD = "measure.npz"


class Head(NamedTuple):
    """A logistic regression on a text's grams and on the network's outputs."""

    gram_keys: np.ndarray
    gram_rarities: np.ndarray
    gram_weights: np.ndarray
    network_weights: np.ndarray
    intercepts: np.ndarray

    @classmethod
    def from_bytes(cls, content: bytes) -> "Head":
        return cls(**np.load(io.BytesIO(content)))

    def to_bytes(self) -> bytes:
        np.savez(file := io.BytesIO(), **self._asdict())
        return file.getvalue()

    def logits(self, tokens: Sequence[Sequence[str]], readings: np.ndarray) -> np.ndarray:
        from sentiment.grams import Grams  # plain scoring does without SciPy

        grams = Grams(self.gram_keys, self.gram_rarities).matrix(tokens)
        return grams @ self.gram_weights + readings @ self.network_weights.astype(float) + self.intercepts


class Measure:
    """A loaded measure, as one more of the scorers. Its folder has its own copy of the network."""

    def __init__(self, card: Card, files: dict[str, bytes]) -> None:
        self.card = card
        self.name = card["measure"]
        self.classes = card["outputs"]
        self.version = card["version"]
        self.columns: tuple[Column, ...] = (
            Column(self.name, TEXT, "The class."),
            *(Column(f"p_{self.name}_{each}", SCORE, "Its probability.") for each in self.classes),
        )
        self._network, self._head = ServedNetwork(files), Head.from_bytes(files[HEAD])

    def score(self, tokens: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
        logits = self._head.logits(tokens, self._network.outputs(tokens))
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        probabilities = (odds / odds.sum(axis=1, keepdims=True)).astype(np.float32)
        chosen = np.array(self.classes, object)[(probabilities * self.card["class_weights"]).argmax(axis=1)]
        return dict(zip((column.name for column in self.columns), [chosen, *probabilities.T], strict=True))

    def record(self) -> "Record":
        """What a store keeps of it."""
        from weibo_pulse.store.catalog import Measure as Record

        return Record(
            version=self.version,
            classes=self.classes,
            class_weights=self.card["class_weights"],
            model_labelled=self.card["labelled_by"] == "model",
            learned=learned_comments(self.card),
        )


def load_measure(folder: Path) -> Measure:
    """The measure in a folder. It is loaded once a process, and again after it was trained anew."""
    if not is_measure(folder):
        raise PulseError(
            f"{folder} holds a classifier of sentiment, and no measure.",
            "Name it as `model`. A measure comes from `weibo-pulse train --measure NAME`.",
        )
    return _load(folder, (folder / CARD).read_bytes())


@lru_cache(maxsize=16)
def _load(folder: Path, _card: bytes) -> Measure:
    return Measure(*read_model(folder))


def scorer_with_measures(
    models: Sequence[Path],
    lexicon: Path | None = None,
    exclude: Sequence[str] = (),
    profile: str = "default",
) -> Scorer:
    """The scorer of the last classifier among the `models`, or the shipped one, with their measures' columns added."""
    classifiers = [folder for folder in models if not is_measure(folder)]
    measures = {each.name: each for each in (load_measure(folder) for folder in models if is_measure(folder))}
    scorer = load_scorer(classifiers[-1] if classifiers else None, lexicon, exclude, profile)
    if not measures:
        return scorer
    return Scorer(scorer.classifier, scorer.rules, scorer.filter, list(measures.values()))
