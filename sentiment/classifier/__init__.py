"""The FastText + RNN-LSTM classifier, served by ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sentiment.classifier.card import Card, outputs_of, read_card, read_classifier
from sentiment.classifier.outputs import score_columns
from sentiment.classifier.serving import ServedNetwork
from weibo_pulse.schema import Column
from weibo_pulse.schema.scores import CLASSIFIER_COLUMNS

__all__ = ["Classifier", "read_card"]


class Classifier:
    """A loaded model. A text's probabilities do not depend on the texts beside it."""

    columns: tuple[Column, ...] = CLASSIFIER_COLUMNS

    def __init__(self, card: Card, files: dict[str, bytes]) -> None:
        self.card, self.version, self.outputs = card, card["version"], outputs_of(card)
        self._network = ServedNetwork(files)

    @classmethod
    def load(cls, folder: Path | None = None) -> "Classifier":
        """Load and verify the model in `folder`, or the shipped one."""
        return cls(*read_classifier(folder))

    def probabilities(self, tokens: Sequence[Sequence[str]]) -> np.ndarray:
        """The probability of each of `outputs`, for texts cut by `weibo_pulse.core.text.segment`."""
        return self._network.outputs(tokens)

    def score(self, tokens: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
        """Those of `columns` that this model can give."""
        return score_columns(self.outputs, self.probabilities(tokens))
