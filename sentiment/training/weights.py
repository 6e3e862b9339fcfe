"""A model's weights, and their form on disk: an ONNX graph that serves and can be trained further."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from sentiment.classifier.card import KEYS, NETWORK, Card, outputs_of, read_classifier, write_model
from sentiment.classifier.features import FEATURES, Vocabulary
from sentiment.classifier.outputs import POLARITY_OUTPUTS
from weibo_pulse.core.text import CLEANING_VERSION

TOKENIZER = {"segmenter": "rjieba 0.2.2", "cleaning_version": CLEANING_VERSION}
_GATES = [0, 3, 1, 2]  # Keras orders them input, forget, cell, output; ONNX input, output, forget, cell


@dataclass
class Weights:
    """Everything that a model has learned."""

    architecture: str
    vocabulary: Vocabulary
    vectors: np.ndarray  # a row for each key of the vocabulary
    layers: dict[str, list[np.ndarray]]  # by layer name, as Keras holds them; empty before training
    neutral: bool = True
    """Whether the output `neutral` can have any probability."""
    outputs: tuple[str, ...] = POLARITY_OUTPUTS

    @classmethod
    def load(cls, folder: Path | None) -> "Weights":
        card, files = read_classifier(folder)
        graph = onnx.load_from_string(files[NETWORK]).graph
        stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
        layers: dict[str, list[np.ndarray]] = {}
        for name, array in stored.items():
            if "." in name:
                layers.setdefault(name.partition(".")[0], []).append(array)
        if "lstm" in layers:
            layers["lstm"] = _lstm_for_keras(*layers["lstm"])
        vectors = stored["vectors"] * stored["step"]
        vocabulary, neutral = Vocabulary.from_bytes(files[KEYS]), not stored["offsets"].any()
        return cls(card["architecture"], vocabulary, vectors, layers, neutral, outputs_of(card))

    def files(self) -> dict[str, bytes]:
        return {NETWORK: _graph(self).SerializeToString(), KEYS: self.vocabulary.to_bytes()}

    def encoder_files(self) -> dict[str, bytes]:
        """The network without its dense layers: it gives what the recurrent ones have read in a text."""
        return {NETWORK: _graph(self, as_encoder=True).SerializeToString(), KEYS: self.vocabulary.to_bytes()}

    def offsets(self) -> np.ndarray:
        """What is added to the logits: a two-class model gives neutral no probability."""
        return np.array(
            [0 if self.neutral or name != "neutral" else -1e4 for name in self.outputs], np.float32
        )

    def save(self, folder: Path, description: Card) -> None:
        facts = {
            "architecture": self.architecture,
            "classes": 2 + self.neutral,
            "outputs": self.outputs,
            "tokenizer": TOKENIZER,
        }
        write_model(folder, self.files(), facts | description)


def _graph(weights: Weights, as_encoder: bool = False) -> onnx.ModelProto:
    """The network of `network.py`, for batches of one length: word × text × feature in, probabilities out."""
    extended, layers = weights.architecture == "extended", dict(weights.layers)
    step = np.maximum(np.abs(weights.vectors).max(axis=0), 1e-6) / 127
    constants = {
        "vectors": np.round(weights.vectors / step).astype(np.int8),
        "step": step,
        "offsets": weights.offsets(),
        "first": np.array(0),
        "last": np.array(-1),
        **{f"feature{column}": np.array(column) for column in range(FEATURES)},
    }
    if "lstm" in layers:
        layers["lstm"] = _lstm_for_onnx(layers["lstm"])
    constants |= {f"{name}.{index}": array for name in layers for index, array in enumerate(layers[name])}
    nodes: list[onnx.NodeProto] = []

    def node(operator: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"{operator}{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    features = (node("Gather", "rows", f"feature{column}", axis=2) for column in range(FEATURES))
    parts = [node("Cast", node("Gather", "vectors", rows), to=TensorProto.FLOAT) for rows in features]
    hidden = words = node("Mul", node("Sum", *parts), "step")
    if "rnn" in layers:  # a Scan is three times as fast as ONNX Runtime's RNN operator
        inputs = node("Add", node("MatMul", words, "rnn.0"), "rnn.2")
        start = node("ConstantOfShape", node("Shape", inputs, start=1))
        nodes.append(
            helper.make_node("Scan", [start, inputs], ["end", "states"], body=_rnn_step(), num_scan_inputs=1)
        )
        hidden = node("Add", "states", words) if extended else "states"
    if "lstm" in layers:
        direction = "bidirectional" if extended else "forward"
        size = layers["lstm"][1].shape[2]
        hidden = node("LSTM", hidden, "lstm.0", "lstm.1", "lstm.2", hidden_size=size, direction=direction)
        if not extended:
            hidden = node("Gather", hidden, "first", axis=1)
    if extended:
        pooled = node("Transpose", node("ReduceMax", hidden, axes=[0], keepdims=0), perm=[1, 0, 2])
        hidden = node("Flatten", pooled)
    else:
        hidden = node("Gather", hidden, "last")
    if as_encoder:
        output, width = hidden, len(layers["dense" if extended else "classes"][0])
    else:
        if extended:
            hidden = node("Relu", node("Gemm", hidden, "dense.0", "dense.1"))
        logits = node("Add", node("Gemm", hidden, "classes.0", "classes.1"), "offsets")
        output, width = "probabilities", len(weights.outputs)
        nodes.append(helper.make_node("Softmax", [logits], [output]))

    used = {name for each in nodes for name in each.input} | {"rnn.1"}
    graph = helper.make_graph(
        nodes,
        weights.architecture,
        [helper.make_tensor_value_info("rows", TensorProto.INT32, ["words", "texts", FEATURES])],
        [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["texts", width])],
        [numpy_helper.from_array(array, name) for name, array in constants.items() if name in used],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)


def _rnn_step() -> onnx.GraphProto:
    return onnx.parser.parse_graph("""
        step (float[texts, size] state, float[texts, size] word) => (float[texts, size] next, float[texts, size] out) {
            sum = Gemm(state, "rnn.1", word)
            next = Tanh(sum)
            out = Identity(next)
        }""")


def _lstm_for_onnx(arrays: list[np.ndarray]) -> list[np.ndarray]:
    kernel, recurrent, bias = (
        _gates(np.stack([each.T for each in arrays[part::3]]), _GATES) for part in range(3)
    )
    return [kernel, recurrent, np.concatenate([bias, np.zeros_like(bias)], axis=1)]


def _lstm_for_keras(kernel: np.ndarray, recurrent: np.ndarray, bias: np.ndarray) -> list[np.ndarray]:
    parts = [
        _gates(each, np.argsort(_GATES).tolist())
        for each in (kernel, recurrent, np.split(bias, 2, axis=1)[0])
    ]
    return [part[direction].T for direction in range(len(kernel)) for part in parts]


def _gates(array: np.ndarray, order: list[int]) -> np.ndarray:
    gates = np.split(array, 4, axis=1)
    return np.concatenate([gates[index] for index in order], axis=1)
