"""How well scores agree with labels."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sentiment.classifier.outputs import EMOTION_OUTPUTS, POLARITY_OUTPUTS
from sentiment.filter import Filter
from sentiment.measure import Measure
from sentiment.scorer import Scorer, score_with
from weibo_pulse.coding.labels import HAPPY
from weibo_pulse.core.classes import POLAR_EMOTIONS
from weibo_pulse.core.errors import PulseError

CLASSES = POLARITY_OUTPUTS
BIN_SIZE = 50
_DRAWS = 4000


class _Weighted(NamedTuple):
    values: np.ndarray
    weights: np.ndarray

    def mean(self) -> float:
        return float(np.average(self.values, weights=self.weights))

    def variance(self) -> float:
        return float(np.average((self.values - self.mean()) ** 2, weights=self.weights))

    def variance_of_mean(self) -> float:
        return float(np.sum((self.weights * (self.values - self.mean())) ** 2) / self.size() ** 2)

    def size(self) -> float:
        return float(self.weights.sum())


def evaluate(
    scorer: Scorer,
    texts: Sequence[str | None],
    labels: np.ndarray,
    emotions: Sequence[str | None] = (),
    weights: np.ndarray | None = None,
) -> dict[str, Any]:
    """Measure both scorers on texts labelled -1, 0 or 1. A skipped text counts as neutral, with score 0.

    Where texts have `emotions` too, and the model gives them, the classifier's figures include theirs.
    `weights` are those of a sample's rows.
    """
    table, weights = scorer.score(texts), _or_ones(weights, len(labels))
    score, rule_score, predicted = (_column(table, name) for name in ("score", "rule_score", "label"))
    probabilities = np.stack([_column(table, f"p_{name}", name == "neutral") for name in CLASSES], axis=1)
    if 0 in labels:
        classifier = measure(labels, predicted, score, weights) | calibration(labels, probabilities, weights)
    else:  # whoever labelled had to take a side, and so must the classifier
        classifier = measure(labels, np.sign(score), score, weights)
    has_emotions = any(emotion in (*POLAR_EMOTIONS, HAPPY) for emotion in emotions)
    if has_emotions and scorer.classifier.outputs == EMOTION_OUTPUTS:
        answers = table["emotion"].fill_null("neutral").to_pylist()
        classifier["emotions"] = _emotion_agreement(emotions, answers, weights)
    return {
        "rows": len(labels),
        "skipped": table["score"].null_count,
        "scorer_version": scorer.version,
        "classifier": classifier,
        "rules": measure(labels, np.sign(rule_score), rule_score, weights),
    }


def evaluate_measure(
    model: Measure, texts: Sequence[str | None], classes: Sequence[str], weights: np.ndarray | None = None
) -> dict[str, Any]:
    """The `agreement` of a user's measure with the texts' `classes`. Skipped texts have none, and are left out."""
    answers = score_with([model], Filter(), texts)[model.name].to_pylist()
    rows = [row for row, answer in enumerate(answers) if answer is not None]
    if not rows:
        raise PulseError("None of the texts can be scored.", "Check that the right column holds them.")
    given, said = (
        np.array([model.classes.index(names[row]) for row in rows]) for names in (classes, answers)
    )
    figures = agreement(given, said, model.classes, _or_ones(weights, len(texts))[rows])
    return {"rows": len(texts), "skipped": len(texts) - len(rows), "measure": figures}


def measure(
    labels: np.ndarray, predicted: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, Any]:
    """The `agreement` of polarities, and the ROC AUC of their scores."""
    weights = _or_ones(weights, len(labels))
    negative, positive = (_Weighted(scores[labels == label], weights[labels == label]) for label in (-1, 1))
    figures = agreement(labels.astype(int) + 1, predicted.astype(int) + 1, CLASSES, weights)
    return figures | {"roc_auc": _roc_auc(negative, positive, np.random.default_rng(0))}


def agreement(
    given: np.ndarray, said: np.ndarray, classes: Sequence[str], weights: np.ndarray | None = None
) -> dict[str, Any]:
    """Accuracy, F1 and more, over those of the `classes` that were `given`. Each has a 95% interval.

    `given` and `said` hold places in `classes`.
    """
    size, weights = len(classes), _or_ones(weights, len(given))
    confusion, squares = (
        np.bincount(given * size + said, each, size**2).reshape(size, size) for each in (weights, weights**2)
    )
    if np.allclose(confusion, confusion.round(), rtol=0):
        confusion = confusion.round().astype(int)
    present = np.flatnonzero(confusion.sum(axis=1)).tolist()
    tables = np.concatenate([confusion[None], _plausible_tables(confusion, squares)])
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
            classes[index]: {"rows": int(np.sum(given == index))}
            | {name: _estimate(rate[:, index]) for name, rate in rates.items()}
            for index in present
        },
        "confusion": {
            classes[index]: dict(zip(classes, confusion[index].tolist(), strict=True)) for index in present
        },
    }


def calibration(
    labels: np.ndarray, probabilities: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, float]:
    """Expected calibration error over ten bands of confidence, and how far a mean score is from the mean label."""
    weights, confidence = _or_ones(weights, len(labels)), probabilities.max(axis=1)
    surplus = confidence - (probabilities.argmax(axis=1) - 1 == labels)
    bands = np.minimum(confidence * 10, 9).astype(int)
    errors = _Weighted(probabilities[:, 2] - probabilities[:, 0] - labels, weights)
    return {
        "calibration_error": float(np.abs(np.bincount(bands, surplus * weights)).sum() / weights.sum()),
        "mean_bias": errors.mean(),
        f"mean_of_{BIN_SIZE}_rmse": float(np.sqrt(errors.mean() ** 2 + errors.variance() / BIN_SIZE)),
    }


def _plausible_tables(confusion: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """Draws from the table's Dirichlet posterior. `squares` has the sum of the squared weights in each cell.

    The prior is Jeffreys': half a right and half a wrong answer in each class. Each cell is as uncertain as its
    own rows make it, since a class may lie in a stratum that has few and heavy rows.
    """
    size, labelled = len(confusion), confusion.sum(axis=1, keepdims=True)
    prior = np.where(np.eye(size), 0.5, 0.5 / (size - 1))
    usual_weight = np.divide(
        squares.sum(axis=1, keepdims=True), labelled, np.ones((size, 1)), where=labelled > 0
    )
    mean, variance = confusion + prior * usual_weight, squares + prior * usual_weight**2
    rows = mean**2 / variance * (labelled > 0)
    return np.random.default_rng(0).gamma(rows, variance / mean, (_DRAWS, size, size))


def _emotion_agreement(
    emotions: Sequence[str | None], answers: Sequence[str], weights: np.ndarray
) -> dict[str, Any]:
    """Over the texts that have an emotion. Where the labels say `happy`, joy and support both count as that."""
    class_of = {name: name for name in EMOTION_OUTPUTS}
    if HAPPY in emotions:
        class_of |= dict.fromkeys(["joy", "support", HAPPY], HAPPY)
    classes = list(dict.fromkeys(class_of.values()))
    place_of: dict[str | None, int] = {name: classes.index(merged) for name, merged in class_of.items()}
    rows = [row for row, emotion in enumerate(emotions) if emotion in place_of]
    given, said = (np.array([place_of[names[row]] for row in rows]) for names in (emotions, answers))
    return agreement(given, said, classes, weights[rows])


def _roc_auc(
    negative: _Weighted, positive: _Weighted, random: np.random.Generator
) -> dict[str, float] | None:
    """How often a positive text outscores a negative one. The interval has DeLong's variance."""
    if not (negative.size() and positive.size()):
        return None
    wins, losses = _share_below(positive, negative), _share_below(negative, positive)
    area, variance = min(wins.mean(), 1), wins.variance_of_mean() + losses.variance_of_mean()
    size = area * (1 - area) / variance if variance > 1e-15 else min(wins.size(), losses.size())
    return _estimate(np.append(area, random.beta(area * size + 0.5, (1 - area) * size + 0.5, _DRAWS)))


def _share_below(own: _Weighted, others: _Weighted) -> _Weighted:
    """For each of the own values, the share of the others' weight below it, and half of that at it."""
    order = np.argsort(others.values)
    share = np.append(0, others.weights[order].cumsum()) / others.size()
    below, up_to = (share[others.values[order].searchsorted(own.values, side)] for side in ("left", "right"))
    return _Weighted((below + up_to) / 2, own.weights)


def _or_ones(weights: np.ndarray | None, count: int) -> np.ndarray:
    return np.ones(count) if weights is None else weights


def _estimate(observed_and_draws: np.ndarray) -> dict[str, float] | None:
    if np.isnan(value := float(observed_and_draws[0])):
        return None
    low, high = np.quantile(observed_and_draws[1:], [0.025, 0.975]).tolist()
    return {"value": value, "low": min(low, value), "high": max(high, value)}


def _column(table: pa.Table, name: str, skipped: int = 0) -> np.ndarray:
    return table[name].fill_null(int(skipped)).to_numpy()
