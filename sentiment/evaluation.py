"""How well scores agree with labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sentiment.classifier.outputs import EMOTION_OUTPUTS, POLARITY_OUTPUTS
from sentiment.scorer import Scorer

CLASSES = POLARITY_OUTPUTS
BIN_SIZE = 50
_DRAWS = 4000


def evaluate(
    scorer: Scorer, texts: Sequence[str | None], labels: np.ndarray, emotions: Sequence[str | None] = ()
) -> dict[str, Any]:
    """Measure both scorers on texts labelled -1, 0 or 1. A skipped text counts as neutral, with score 0.

    Where texts have `emotions` too, and the model gives them, the classifier's figures include theirs.
    """
    table = scorer.score(texts)
    score, rule_score, predicted = (_column(table, name) for name in ("score", "rule_score", "label"))
    probabilities = np.stack([_column(table, f"p_{name}", name == "neutral") for name in CLASSES], axis=1)
    if 0 in labels:
        classifier = measure(labels, predicted, score) | calibration(labels, probabilities)
    else:  # whoever labelled had to take a side, and so must the classifier
        classifier = measure(labels, np.sign(score), score)
    named = [row for row, emotion in enumerate(emotions) if emotion in EMOTION_OUTPUTS]
    if scorer.classifier.outputs == EMOTION_OUTPUTS and any(emotions[row] != "neutral" for row in named):
        answers = table["emotion"].fill_null("neutral").to_pylist()
        given, said = ([EMOTION_OUTPUTS.index(names[row]) for row in named] for names in (emotions, answers))
        classifier["emotions"] = agreement(np.array(given), np.array(said), EMOTION_OUTPUTS)
    return {
        "rows": len(labels),
        "skipped": table["score"].null_count,
        "scorer_version": scorer.version,
        "classifier": classifier,
        "rules": measure(labels, np.sign(rule_score), rule_score),
    }


def measure(labels: np.ndarray, predicted: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    """The `agreement` of polarities, and the ROC AUC of their scores."""
    area = _roc_auc(scores[labels == -1], scores[labels == 1], np.random.default_rng(0))
    return agreement(labels.astype(int) + 1, predicted.astype(int) + 1, CLASSES) | {"roc_auc": area}


def agreement(given: np.ndarray, said: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """Accuracy, F1 and more, over those of the `classes` that were `given`. Each has a 95% interval.

    `given` and `said` hold places in `classes`.
    """
    size = len(classes)
    confusion = np.bincount(given * size + said, minlength=size**2).reshape(size, size)
    present = np.flatnonzero(confusion.sum(axis=1)).tolist()
    # The observed table comes first. The others are drawn from its Dirichlet posterior under Jeffreys' prior,
    # which is half a right and half a wrong answer in each class.
    prior = np.where(np.eye(size), 0.5, 0.5 / (size - 1))
    posterior = (confusion + prior) * confusion.any(axis=1, keepdims=True)
    tables = np.concatenate(
        [confusion[None], np.random.default_rng(0).gamma(posterior, size=(_DRAWS, size, size))]
    )
    right, labelled, answered = tables.diagonal(axis1=1, axis2=2), tables.sum(axis=2), tables.sum(axis=1)
    with np.errstate(invalid="ignore"):
        rates = {
            "precision": right / answered,
            "recall": right / labelled,
            "f1": 2 * right / (answered + labelled),
        }
    return {
        "accuracy": _estimate(right.sum(axis=1) / labelled.sum(axis=1)),
        "macro_recall": _estimate(rates["recall"][:, present].mean(axis=1)),
        "macro_f1": _estimate(rates["f1"][:, present].mean(axis=1)),
        "classes": {
            classes[index]: {"rows": int(confusion[index].sum())}
            | {name: _estimate(rate[:, index]) for name, rate in rates.items()}
            for index in present
        },
        "confusion": {
            classes[index]: dict(zip(classes, confusion[index].tolist(), strict=True)) for index in present
        },
    }


def calibration(labels: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """Expected calibration error over ten bands of confidence, and how far a mean score is from the mean label."""
    confidence = probabilities.max(axis=1)
    surplus = confidence - (probabilities.argmax(axis=1) - 1 == labels)
    bands = np.minimum(confidence * 10, 9).astype(int)
    errors = probabilities[:, 2] - probabilities[:, 0] - labels
    return {
        "calibration_error": float(np.abs(np.bincount(bands, surplus)).sum() / len(labels)),
        "mean_bias": float(errors.mean()),
        f"mean_of_{BIN_SIZE}_rmse": float(np.sqrt(errors.mean() ** 2 + errors.var() / BIN_SIZE)),
    }


def _roc_auc(
    negative: np.ndarray, positive: np.ndarray, random: np.random.Generator
) -> dict[str, float] | None:
    """How often a positive text outscores a negative one. The interval has DeLong's variance."""
    if not (len(negative) and len(positive)):
        return None
    wins, losses = _share_below(positive, negative), _share_below(negative, positive)
    area, variance = wins.mean(), wins.var() / len(wins) + losses.var() / len(losses)
    size = area * (1 - area) / variance if variance > 1e-15 else min(len(wins), len(losses))
    return _estimate(np.append(area, random.beta(area * size + 0.5, (1 - area) * size + 0.5, _DRAWS)))


def _share_below(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    others = np.sort(others)
    return (others.searchsorted(values, "left") + others.searchsorted(values, "right")) / (2 * len(others))


def _estimate(observed_and_draws: np.ndarray) -> dict[str, float] | None:
    if np.isnan(value := float(observed_and_draws[0])):
        return None
    low, high = np.quantile(observed_and_draws[1:], [0.025, 0.975]).tolist()
    return {"value": value, "low": min(low, value), "high": max(high, value)}


def _column(table: pa.Table, name: str, skipped: int = 0) -> np.ndarray:
    return table[name].fill_null(int(skipped)).to_numpy()
