"""The FastText + RNN-LSTM classifier, served by ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from sentiment.classifier.card import KEYS, NETWORK, read_card, read_model
from sentiment.classifier.features import Vocabulary, feature_keys
from weibo_pulse.core import telemetry

__all__ = ["Classifier", "read_card"]

_TEXTS_AT_ONCE = 8192
_WORDS_AT_ONCE = 1024  # so that a batch's activations stay in the processor's cache


class Classifier:
    """A loaded model. A text's probabilities do not depend on the texts beside it."""

    def __init__(self, version: str, files: dict[str, bytes]) -> None:
        telemetry.switch_off()
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it keeps a plan for every shape of batch
        self.version = version
        self._vocabulary = Vocabulary.from_bytes(files[KEYS])
        self._session = onnxruntime.InferenceSession(files[NETWORK], options, ["CPUExecutionProvider"])

    @classmethod
    def load(cls, folder: Path | None = None) -> "Classifier":
        """Load and verify the model in `folder`, or the shipped one."""
        card, files = read_model(folder)
        return cls(card["version"], files)

    def probabilities(self, tokens: Sequence[Sequence[str]]) -> np.ndarray:
        """P(negative), P(neutral) and P(positive) of texts cut by `weibo_pulse.core.text.segment`."""
        result = np.empty((len(tokens), 3), np.float32)
        for start in range(0, len(tokens), _TEXTS_AT_ONCE):
            texts = self._vocabulary.rows(feature_keys(tokens[start : start + _TEXTS_AT_ONCE]))
            for indices, rows in texts.batches(np.arange(len(texts.lengths)), _WORDS_AT_ONCE):
                result[start + indices] = self._session.run(None, {"rows": rows})[0]
        return result

    @staticmethod
    def labels(probabilities: np.ndarray) -> np.ndarray:
        """The likeliest class: -1, 0 or 1."""
        return probabilities.argmax(axis=1).astype(np.int8) - 1
