"""What a model's outputs stand for: three polarities, or the six emotions that lie in them."""

from collections.abc import Sequence

import numpy as np

from weibo_pulse.core.classes import EMOTIONS, POLAR_EMOTIONS, POLARITIES

POLARITY_OUTPUTS = tuple(POLARITIES)
EMOTION_OUTPUTS = tuple(emotion.name for emotion in EMOTIONS)
_LABEL_OF = POLARITIES | {emotion.name: emotion.label for emotion in EMOTIONS}


def labels_of(outputs: Sequence[str]) -> np.ndarray:
    """The polarity, -1, 0 or 1, of each output."""
    return np.array([_LABEL_OF[name] for name in outputs])


def allowed_outputs(outputs: Sequence[str], labels: np.ndarray, emotions: np.ndarray) -> np.ndarray:
    """Text × output: true for a text's own emotion if the model has it, and else for all of its polarity."""
    named = emotions[:, None] == np.array(outputs, object)
    return np.where(named.any(axis=1, keepdims=True), named, labels[:, None] == labels_of(outputs))


def likeliest_emotions(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each text's likeliest emotion within its polarity, from the probabilities of `EMOTION_OUTPUTS`."""
    within_label = np.where(labels_of(EMOTION_OUTPUTS) == labels[:, None], probabilities, -1)
    return np.array(EMOTION_OUTPUTS, object)[within_label.argmax(axis=1)]


def score_columns(outputs: Sequence[str], probabilities: np.ndarray) -> dict[str, np.ndarray]:
    """The classifier's columns of the comments. A model without emotions gives none of theirs."""
    of_output = labels_of(outputs)
    negative, neutral, positive = polarities = np.array(
        [probabilities[:, of_output == label].sum(axis=1).clip(max=1) for label in POLARITIES.values()]
    )
    label = polarities.argmax(axis=0).astype(np.int8) - 1
    columns = {
        "score": positive - negative,
        "label": label,
        "p_positive": positive,
        "p_neutral": neutral,
        "p_negative": negative,
    }
    if tuple(outputs) == EMOTION_OUTPUTS:
        columns["emotion"] = likeliest_emotions(probabilities, label)
        columns |= {f"p_{name}": probabilities[:, EMOTION_OUTPUTS.index(name)] for name in POLAR_EMOTIONS}
    return columns
