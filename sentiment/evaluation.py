"""Measuring the scorers, or a user's measure, on labelled texts."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from sentiment.classifier.outputs import EMOTION_OUTPUTS, POLARITY_OUTPUTS, likeliest_emotions
from sentiment.filter import Filter
from sentiment.measure import Measure
from sentiment.metrics import agreement, calibration, or_ones, polarity_agreement
from sentiment.scorer import Scorer, score_with
from weibo_pulse.coding.labels import HAPPY
from weibo_pulse.core.classes import POLAR_EMOTIONS
from weibo_pulse.core.errors import PulseError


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
    table, weights = scorer.score(texts), or_ones(weights, len(labels))
    score, rule_score = _column(table, "score"), _column(table, "rule_score")
    has_neutral = 0 in labels
    # Without a neutral label, whoever labelled had to take a side, and so must the classifier.
    predicted = _column(table, "label") if has_neutral else np.sign(score)
    classifier = polarity_agreement(labels, predicted, score, weights)
    if has_neutral:
        classifier |= calibration(labels, _probabilities(table, POLARITY_OUTPUTS), weights)
    has_emotions = any(emotion in (*POLAR_EMOTIONS, HAPPY) for emotion in emotions)
    if has_emotions and scorer.classifier.outputs == EMOTION_OUTPUTS:
        answers = likeliest_emotions(_probabilities(table, EMOTION_OUTPUTS), predicted)
        classifier["emotions"] = _emotion_agreement(labels, emotions, answers.tolist(), weights)
    return {
        "rows": len(labels),
        "skipped": table["score"].null_count,
        "scorer_version": scorer.version,
        "classifier": classifier,
        "rules": polarity_agreement(labels, np.sign(rule_score), rule_score, weights),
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
    figures = agreement(given, said, model.classes, or_ones(weights, len(texts))[rows])
    return {"rows": len(texts), "skipped": len(texts) - len(rows), "measure": figures}


def _emotion_agreement(
    labels: np.ndarray, emotions: Sequence[str | None], answers: Sequence[str], weights: np.ndarray
) -> dict[str, Any]:
    """Over the texts that have an emotion. Where the labels say `happy`, joy and support both count as that."""
    class_of = {name: name for name in EMOTION_OUTPUTS}
    if HAPPY in emotions:
        class_of |= dict.fromkeys(["joy", "support", HAPPY], HAPPY)
    classes = list(dict.fromkeys(class_of.values()))
    place_of: dict[str | None, int] = {name: classes.index(merged) for name, merged in class_of.items()}
    has_emotion = np.array([emotion in place_of for emotion in emotions])
    rows = np.flatnonzero(has_emotion).tolist()
    given, said = (np.array([place_of[names[row]] for row in rows]) for names in (emotions, answers))
    return agreement(given, said, classes, _neutral_in_proportion(weights, labels == 0, has_emotion)[rows])


def _neutral_in_proportion(
    weights: np.ndarray, is_neutral: np.ndarray, has_emotion: np.ndarray
) -> np.ndarray:
    """Weights with which neutral texts are no commoner among those that have an emotion than among all.

    A neutral label is an emotion too. So where only some of the other texts were given theirs, the neutral
    ones would crowd them out, and every other emotion's precision would be too low.
    """
    if not has_emotion[is_neutral].any():
        return weights
    share_of_neutral = np.average(has_emotion[is_neutral], weights=weights[is_neutral])
    share_of_others = np.average(has_emotion[~is_neutral], weights=weights[~is_neutral])
    return np.where(is_neutral, weights * min(share_of_others / share_of_neutral, 1), weights)


def _probabilities(table: pa.Table, classes: Sequence[str]) -> np.ndarray:
    """Text × class. A skipped text is certain to be neutral."""
    columns = [_column(table, f"p_{name}", skipped=1 if name == "neutral" else 0) for name in classes]
    return np.stack(columns, axis=1)


def _column(table: pa.Table, name: str, skipped: int = 0) -> np.ndarray:
    return table[name].fill_null(skipped).to_numpy()
