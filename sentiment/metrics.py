"""How well answers agree with labels: accuracy, F1, ROC AUC and calibration, with their intervals."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from weibo_pulse.core.classes import POLARITIES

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


def polarity_agreement(
    labels: np.ndarray, predicted: np.ndarray, scores: np.ndarray, weights: np.ndarray | None = None
) -> dict[str, Any]:
    """The `agreement` of polarities, and the ROC AUC of their scores."""
    weights = or_ones(weights, len(labels))
    negative, positive = (_Weighted(scores[labels == label], weights[labels == label]) for label in (-1, 1))
    figures = agreement(labels.astype(int) + 1, predicted.astype(int) + 1, list(POLARITIES), weights)
    return figures | {"roc_auc": _roc_auc(negative, positive)}


def agreement(
    given: np.ndarray, said: np.ndarray, classes: Sequence[str], weights: np.ndarray | None = None
) -> dict[str, Any]:
    """Accuracy, F1 and more, over those of the `classes` that were `given`. Each has a 95% interval.

    `given` and `said` hold places in `classes`.
    """
    size, weights = len(classes), or_ones(weights, len(given))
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
    weights, confidence = or_ones(weights, len(labels)), probabilities.max(axis=1)
    surplus = confidence - (probabilities.argmax(axis=1) - 1 == labels)
    bands = np.minimum(confidence * 10, 9).astype(int)
    errors = _Weighted(probabilities[:, 2] - probabilities[:, 0] - labels, weights)
    return {
        "calibration_error": float(np.abs(np.bincount(bands, surplus * weights)).sum() / weights.sum()),
        "mean_bias": errors.mean(),
        f"mean_of_{BIN_SIZE}_rmse": float(np.sqrt(errors.mean() ** 2 + errors.variance() / BIN_SIZE)),
    }


def or_ones(weights: np.ndarray | None, count: int) -> np.ndarray:
    return np.ones(count) if weights is None else weights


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


def _roc_auc(negative: _Weighted, positive: _Weighted) -> dict[str, float] | None:
    """How often a positive text outscores a negative one. The interval has DeLong's variance."""
    if not (negative.size() and positive.size()):
        return None
    wins, losses = _share_below(positive, negative), _share_below(negative, positive)
    area, variance = min(wins.mean(), 1), wins.variance_of_mean() + losses.variance_of_mean()
    size = area * (1 - area) / variance if variance > 1e-15 else min(wins.size(), losses.size())
    draws = np.random.default_rng(0).beta(area * size + 0.5, (1 - area) * size + 0.5, _DRAWS)
    return _estimate(np.append(area, draws))


def _share_below(own: _Weighted, others: _Weighted) -> _Weighted:
    """For each of the own values, the share of the others' weight below it, and half of that at it."""
    order = np.argsort(others.values)
    share = np.append(0, others.weights[order].cumsum()) / others.size()
    below, up_to = (share[others.values[order].searchsorted(own.values, side)] for side in ("left", "right"))
    return _Weighted((below + up_to) / 2, own.weights)


def _estimate(observed_and_draws: np.ndarray) -> dict[str, float] | None:
    if np.isnan(value := float(observed_and_draws[0])):
        return None
    low, high = np.quantile(observed_and_draws[1:], [0.025, 0.975]).tolist()
    return {"value": value, "low": min(low, value), "high": max(high, value)}
