"""How well scores agree with labels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sentiment.scorer import Scorer

CLASSES = ("negative", "neutral", "positive")
BIN_SIZE = 50
_DRAWS = 4000
_PRIOR = np.where(np.eye(3), 0.5, 0.25)  # Jeffreys': half a right and half a wrong answer in each class


def evaluate(scorer: Scorer, texts: Sequence[str | None], labels: np.ndarray) -> dict[str, Any]:
    """Measure both scorers on texts labelled -1, 0 or 1. A skipped text counts as neutral, with score 0."""
    table = scorer.score(texts)
    score, rule_score, predicted = (_column(table, name) for name in ("score", "rule_score", "label"))
    probabilities = np.stack([_column(table, f"p_{name}", name == "neutral") for name in CLASSES], axis=1)
    if 0 in labels:
        classifier = measure(labels, predicted, score) | calibration(labels, probabilities)
    else:  # whoever labelled had to take a side, and so must the classifier
        classifier = measure(labels, np.sign(score), score)
    return {
        "rows": len(labels),
        "skipped": table["score"].null_count,
        "scorer_version": scorer.version,
        "classifier": classifier,
        "rules": measure(labels, np.sign(rule_score), rule_score),
    }


def measure(labels: np.ndarray, predicted: np.ndarray, scores: np.ndarray) -> dict[str, Any]:
    """Accuracy, F1, ROC AUC and more, over the classes that `labels` holds. Each has a 95% interval."""
    random = np.random.default_rng(0)
    cells = (labels.astype(int) + 1) * 3 + predicted.astype(int) + 1
    confusion = np.bincount(cells, minlength=9).reshape(3, 3)
    present = np.flatnonzero(confusion.sum(axis=1))
    # The observed table comes first; the others are drawn from its Dirichlet posterior.
    drawn = random.gamma((confusion + _PRIOR) * confusion.any(axis=1, keepdims=True), size=(_DRAWS, 3, 3))
    tables = np.concatenate([confusion[None], drawn])
    right, given, said = tables.diagonal(axis1=1, axis2=2), tables.sum(axis=2), tables.sum(axis=1)
    with np.errstate(invalid="ignore"):
        rates = {"precision": right / said, "recall": right / given, "f1": 2 * right / (said + given)}
    return {
        "accuracy": _estimate(right.sum(axis=1) / given.sum(axis=1)),
        "macro_recall": _estimate(rates["recall"][:, present].mean(axis=1)),
        "macro_f1": _estimate(rates["f1"][:, present].mean(axis=1)),
        "roc_auc": _roc_auc(scores[labels == -1], scores[labels == 1], random),
        "classes": {
            CLASSES[index]: {"rows": int(confusion[index].sum())}
            | {name: _estimate(rate[:, index]) for name, rate in rates.items()}
            for index in present
        },
        "confusion": {
            CLASSES[index]: dict(zip(CLASSES, confusion[index].tolist(), strict=True)) for index in present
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
