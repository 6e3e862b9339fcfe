"""Small Keras networks that learn a series' next step, and the convolutional Transformer among them."""

import os
from functools import cache

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # with it, results differ from run to run

import keras
import numpy as np
from keras import layers

from weibo_pulse.forecasting.history import History
from weibo_pulse.forecasting.models.lagged import examples

WINDOW = 10
WIDTH = 24
HEADS = 2
ENCODERS = 3
BATCH = 32
MOST_STEPS = 300
STEPS_A_CHECK = 25
PATIENCE = 3


@cache  # tracing the graph takes longer than training it, so every series reuses one network
def transformer(convolutional: bool = True) -> keras.Model:
    """Three encoders over a window. Queries and keys are convolutions, so attention compares shapes."""
    window = keras.Input((WINDOW, 1))
    kernels, reach = ((2, 3, 5), 3) if convolutional else ((1,), 1)
    parts = [layers.Conv1D(WIDTH // len(kernels), kernel, padding="causal")(window) for kernel in kernels]
    positions = np.sin(
        np.outer(np.arange(WINDOW), np.geomspace(1, 0.01, WIDTH)) + np.arange(WIDTH) * np.pi / 2
    )
    hidden = keras.ops.concatenate(parts, axis=-1) + positions.astype("float32")
    for _ in range(ENCODERS):
        heads = layers.Reshape((WINDOW, HEADS, WIDTH // HEADS))
        query, key, value = (
            heads(layers.Conv1D(WIDTH, kernel, padding="causal")(hidden)) for kernel in (reach, reach, 1)
        )
        attended = layers.Reshape((WINDOW, WIDTH))(keras.ops.dot_product_attention(query, key, value))
        hidden = layers.LayerNormalization()(hidden + layers.Dense(WIDTH)(attended))
        hidden = layers.LayerNormalization()(
            hidden + layers.Dense(WIDTH)(layers.Dense(2 * WIDTH, "relu")(hidden))
        )
    return with_head(window, layers.Flatten()(hidden))


def with_head(window: keras.KerasTensor, features: keras.KerasTensor) -> keras.Model:
    """A network that predicts the change from the window's last value."""
    network = keras.Model(window, window[:, -1] + layers.Dense(1)(features))
    network.compile(keras.optimizers.Adam(0.002), "mse", jit_compile=False)
    network.optimizer.build(network.trainable_variables)
    return network


def continuation(network: keras.Model, series: np.ndarray, history: History, horizon: int) -> np.ndarray:
    """Train the network afresh on the standardised series, and let it go on from the end."""
    centre, size = series.mean(), series.std() or 1
    rolled = ((series - centre) / size).astype("float32")
    windows, outcomes = examples(rolled, np.arange(WINDOW, 0, -1), history)
    _train(network, windows[..., None], outcomes[:, None])
    for _ in range(horizon):
        rolled = np.append(rolled, network.predict_on_batch(rolled[None, -WINDOW:, None]))
    return centre + size * rolled[-horizon:].astype(float)


def _train(network: keras.Model, windows: np.ndarray, outcomes: np.ndarray) -> None:
    """Keep the weights that do best on every fifth example, which is held back."""
    random = np.random.default_rng(0)
    _reset(network, random)
    held = np.arange(len(windows)) % 5 == 4
    learned = np.flatnonzero(~held)
    errors, best = [], None
    for _ in range(MOST_STEPS // STEPS_A_CHECK):
        for batch in random.choice(learned, (STEPS_A_CHECK, BATCH)):
            network.train_on_batch(windows[batch], outcomes[batch])
        errors.append(np.mean((network.predict_on_batch(windows[held]) - outcomes[held]) ** 2))
        checks_since_the_best = len(errors) - 1 - np.argmin(errors)
        if checks_since_the_best == 0:
            best = network.get_weights()
        elif checks_since_the_best == PATIENCE:
            break
    network.set_weights(best)


def _reset(network: keras.Model, random: np.random.Generator) -> None:
    """Forget the last series. Seeding Keras instead would reseed the user's own generators."""
    for weight in network.trainable_variables:
        fan_in = np.prod(weight.shape[:-1]) if len(weight.shape) > 1 else np.inf
        spread = 0 if weight.shape[-1] == 1 else fan_in**-0.5  # the head starts as "no change"
        mean = 1 if weight.name == "gamma" else 0  # a normalisation's scale starts at 1
        weight.assign(random.normal(mean, spread, weight.shape))
    for state in network.optimizer.variables:
        if state.name != "learning_rate":
            state.assign(np.zeros(state.shape))
