"""The networks in TensorFlow, and how they learn."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import keras
import numpy as np
import tensorflow as tf
from keras import layers

from sentiment.classifier.features import FEATURES, Texts
from sentiment.training.weights import Weights

LSTM_SIZE = 48
"""Of a new extended network, in each direction."""
DENSE_SIZE = 64


@dataclass(frozen=True)
class Schedule:
    """Both rates fall in a straight line, to zero at the end of the last epoch."""

    epochs: int
    words_per_batch: int
    rate: float  # of the layers, for Adam
    vector_rate: float  # of the vectors, for Adagrad
    feature_dropout: float = 0.15
    patience: int = 3


def build(architecture: str, dimensions: int, outputs: int, lstm_size: int) -> keras.Model:
    """From word vectors (text × word × dimension) to logits.

    `paper` is RNN → dropout → LSTM → dense, and `rnn` and `lstm` are each layer alone. `extended` adds
    the vectors to the RNN's output, reads both ways, and takes each unit's maximum over the text.
    """
    words = keras.Input((None, dimensions))
    if architecture == "extended":
        hidden = layers.Dropout(0.1)(words)
        hidden += layers.SimpleRNN(dimensions, return_sequences=True, name="rnn")(hidden)
        hidden = layers.Bidirectional(layers.LSTM(lstm_size, return_sequences=True), name="lstm")(hidden)
        hidden = layers.Dense(DENSE_SIZE, "relu", name="dense")(layers.GlobalMaxPooling1D()(hidden))
    else:
        hidden = words
        if architecture != "lstm":
            hidden = layers.SimpleRNN(dimensions, return_sequences=architecture == "paper", name="rnn")(
                hidden
            )
        hidden = layers.Dropout(0.2)(hidden)
        if architecture != "rnn":
            hidden = layers.LSTM(dimensions, name="lstm")(hidden)
    return keras.Model(words, layers.Dense(outputs, name="classes")(hidden))


class Network:
    """Weights in training. Only the vectors that a batch uses are updated, so the table's size costs nothing."""

    def __init__(self, start: Weights, seed: int, lstm_size: int = LSTM_SIZE) -> None:
        """Layers that `start` lacks begin at random."""
        keras.utils.set_random_seed(seed)
        self._start, self._random = start, np.random.default_rng(seed)
        if "lstm" in start.layers:
            lstm_size = len(start.layers["lstm"][1])
        self._model = build(start.architecture, start.vectors.shape[1], len(start.outputs), lstm_size)
        for name, arrays in start.layers.items():
            self._model.get_layer(name).set_weights(arrays)
        self._vectors = tf.Variable(start.vectors)
        self._squares = tf.Variable(tf.fill((len(start.vectors), 1), 1e-4))  # Adagrad's sums, one a row
        self._adam = keras.optimizers.Adam(beta_2=0.99, global_clipnorm=2.0)
        self._adam.build(self._model.trainable_variables)

    def weights(self) -> Weights:
        learned = {layer.name: layer.get_weights() for layer in self._model.layers if layer.trainable_weights}
        return replace(self._start, vectors=self._vectors.numpy(), layers=learned)

    def logits(self, texts: Texts, chosen: np.ndarray) -> np.ndarray:
        result = np.zeros((len(texts.lengths), len(self._start.outputs)), np.float32)
        for indices, rows in texts.batches(chosen, 8192):
            result[indices] = self._predict(rows)
        return result[chosen]

    def fit(
        self,
        texts: Texts,
        targets: np.ndarray,
        learn: np.ndarray,
        check: np.ndarray,
        schedule: Schedule,
        advance: Callable[[float], None],
    ) -> Weights:
        """Learn the `targets` (text × output) of the texts `learn`.

        They are probabilities, whose sum is a text's weight; or flags, which say that one of the flagged
        outputs is right, and leave it to the network which. So a polarity teaches a network of emotions.
        Returns the weights of the epoch with the least loss on the texts `check`.
        """
        best, least, waited = self.weights(), math.inf, 0
        are_flags = targets.dtype == bool
        usual_size = schedule.words_per_batch / texts.lengths[learn].mean()
        for epoch in range(schedule.epochs):
            batches = list(texts.batches(self._random.permutation(learn), schedule.words_per_batch))
            for step, choice in enumerate(self._random.permutation(len(batches))):
                indices, rows = batches[choice]
                kept = self._random.random(rows.shape, np.float32) >= schedule.feature_dropout
                left = 1 - (epoch + step / len(batches)) / schedule.epochs
                rates = np.array([schedule.rate, schedule.vector_rate], np.float32) * left
                self._learn(
                    rows * kept, np.float32(targets[indices]), are_flags, np.float32(1 / usual_size), rates
                )
                advance(len(indices))
            loss = float(_loss(np.float32(targets[check]), are_flags, self.logits(texts, check)))
            best, least, waited = (self.weights(), loss, 0) if loss < least else (best, least, waited + 1)
            if waited == schedule.patience:
                break
        return best

    def _forward(self, vectors: tf.Tensor, training: bool) -> tf.Tensor:
        words = tf.transpose(tf.reduce_sum(vectors, axis=2), [1, 0, 2])
        return self._model(words, training=training) + self._start.offsets()

    @tf.function(input_signature=[tf.TensorSpec((None, None, FEATURES), tf.int32)])
    def _predict(self, rows: tf.Tensor) -> tf.Tensor:
        return self._forward(tf.gather(self._vectors, rows), training=False)

    @tf.function(
        input_signature=[
            tf.TensorSpec((None, None, FEATURES), tf.int32),
            tf.TensorSpec((None, None)),
            tf.TensorSpec((), tf.bool),
            tf.TensorSpec(()),
            tf.TensorSpec(2),
        ]
    )
    def _learn(
        self, rows: tf.Tensor, targets: tf.Tensor, are_flags: tf.Tensor, weight: tf.Tensor, rates: tf.Tensor
    ) -> None:
        used, places = tf.unique(tf.reshape(rows, [-1]))
        vectors = tf.gather(self._vectors, used)
        with tf.GradientTape() as tape:
            tape.watch(vectors)
            logits = self._forward(tf.gather(vectors, tf.reshape(places, tf.shape(rows))), training=True)
            loss = weight * _loss(targets, are_flags, logits)
        slope, *slopes = tape.gradient(loss, [vectors, *self._model.trainable_variables])
        self._adam.learning_rate = rates[0]
        self._adam.apply(slopes)
        slope = tf.convert_to_tensor(slope) * tf.cast(used > 0, tf.float32)[:, None]  # row 0 stays zero
        squares = tf.gather(self._squares, used) + tf.reduce_mean(slope**2, axis=1, keepdims=True)
        self._squares.scatter_update(tf.IndexedSlices(squares, used))
        self._vectors.scatter_sub(tf.IndexedSlices(rates[1] * slope * tf.math.rsqrt(squares), used))


def _loss(targets: tf.Tensor, are_flags: tf.Tensor, logits: tf.Tensor) -> tf.Tensor:
    """The negative log likelihood."""
    log_probabilities = tf.nn.log_softmax(logits)
    of_any_flagged = tf.reduce_logsumexp(tf.where(targets > 0, log_probabilities, -1e9), axis=1)
    return -tf.reduce_sum(
        tf.where(are_flags, of_any_flagged, tf.reduce_sum(targets * log_probabilities, axis=1))
    )
