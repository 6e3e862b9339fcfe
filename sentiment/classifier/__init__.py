"""The FastText + RNN-LSTM classifier, served by ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sentiment.classifier.card import KEYS, NETWORK, Card, outputs_of, read_card, read_model
from sentiment.classifier.features import Vocabulary, feature_keys
from sentiment.classifier.outputs import score_columns
from weibo_pulse.core import telemetry
from weibo_pulse.schema import Column
from weibo_pulse.schema.scores import CLASSIFIER_COLUMNS

__all__ = ["Classifier", "read_card"]

_TEXTS_AT_ONCE = 8192
_WORDS_AT_ONCE = 1024  # so that a batch's activations stay in the processor's cache


class Classifier:
    """A loaded model. A text's probabilities do not depend on the texts beside it."""

    columns: tuple[Column, ...] = CLASSIFIER_COLUMNS

    def __init__(self, card: Card, files: dict[str, bytes]) -> None:
        telemetry.switch_off()
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it keeps a plan for every shape of batch
        self.card, self.version, self.outputs = card, card["version"], outputs_of(card)
        self._vocabulary = Vocabulary.from_bytes(files[KEYS])
        self._session = onnxruntime.InferenceSession(files[NETWORK], options, ["CPUExecutionProvider"])

    @classmethod
    def load(cls, folder: Path | None = None) -> "Classifier":
        """Load and verify the model in `folder`, or the shipped one."""
        return cls(*read_model(folder))

    def probabilities(self, tokens: Sequence[Sequence[str]]) -> np.ndarray:
        """The probability of each of `outputs`, for texts cut by `weibo_pulse.core.text.segment`."""
        result = np.empty((len(tokens), len(self.outputs)), np.float32)
        for start in range(0, len(tokens), _TEXTS_AT_ONCE):
            texts = self._vocabulary.rows(feature_keys(tokens[start : start + _TEXTS_AT_ONCE]))
            for indices, rows in texts.batches(np.arange(len(texts.lengths)), _WORDS_AT_ONCE):
                result[start + indices] = self._session.run(None, {"rows": rows})[0]
        return result

    def score(self, tokens: Sequence[Sequence[str]]) -> dict[str, np.ndarray]:
        """Those of `columns` that this model can give."""
        return score_columns(self.outputs, self.probabilities(tokens))
