"""Running a model's network in ONNX Runtime."""

from collections.abc import Sequence

import numpy as np

from sentiment.classifier.card import KEYS, NETWORK
from sentiment.classifier.features import Vocabulary, feature_keys
from weibo_pulse.core import telemetry

_TEXTS_AT_ONCE = 32_768
_WORDS_AT_ONCE = 2048  # so that a batch's activations stay in the processor's cache


class ServedNetwork:
    """A text's outputs do not depend on the texts beside it."""

    def __init__(self, files: dict[str, bytes]) -> None:
        telemetry.switch_off()
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # it keeps a plan for every shape of batch
        self._vocabulary = Vocabulary.from_bytes(files[KEYS])
        self._session = onnxruntime.InferenceSession(files[NETWORK], options, ["CPUExecutionProvider"])
        self._width = self._session.get_outputs()[0].shape[1]

    def outputs(self, tokens: Sequence[Sequence[str]]) -> np.ndarray:
        """Text × output, for texts cut by `weibo_pulse.core.text.segment`."""
        result = np.empty((len(tokens), self._width), np.float32)
        for start in range(0, len(tokens), _TEXTS_AT_ONCE):
            texts = self._vocabulary.rows(feature_keys(tokens[start : start + _TEXTS_AT_ONCE]))
            for indices, rows in texts.batches(np.arange(len(texts.lengths)), _WORDS_AT_ONCE):
                result[start + indices] = self._session.run(None, {"rows": rows})[0]
        return result
