"""The value that the coders give each row of a sheet, in the place of a scorer's score or probability."""

import numpy as np

from weibo_pulse.coding.codes import Codes
from weibo_pulse.coding.labels import HAPPY, POLARITY_OF
from weibo_pulse.core.classes import POLAR_EMOTIONS, POLARITIES


def sentiment_values(codes: Codes, column: str) -> np.ndarray:
    """For a column of the comments, such as `score` or `p_anger`. NaN where the codes do not tell."""
    wanted = column.removeprefix("p_")
    if wanted in POLAR_EMOTIONS:
        return _emotion_values(codes, wanted)
    if wanted in POLARITIES:
        return _where_voted(codes.polarities(), np.equal(list(POLARITIES), wanted))
    return _where_voted(codes.polarities(), np.array(list(POLARITIES.values())))


def class_values(codes: Codes, classes: list[str], wanted: str) -> np.ndarray:
    """1 where a row has the `wanted` class of a measure, 0 where it has another, and NaN where it has none."""
    return _where_voted(codes.votes(classes), np.equal(classes, wanted))


def _emotion_values(codes: Codes, wanted: str) -> np.ndarray:
    """A polarity alone tells only that a row does not show the emotions of the others."""
    emotion_of = {code: emotion for code, emotion in codes.emotion_of().items() if emotion != HAPPY}
    emotions, polarities = ["neutral", *POLAR_EMOTIONS], codes.polarities()
    values = _where_voted(codes.votes(emotions, emotion_of), np.equal(emotions, wanted))
    own_polarity = list(POLARITIES).index(POLARITY_OF[wanted])
    has_another_polarity = polarities.any(axis=1) & (polarities[:, own_polarity] == 0)
    return np.where(has_another_polarity, 0, values)


def _where_voted(votes: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each row's value, given that of each class. NaN in a row without votes."""
    return np.where(votes.any(axis=1), votes @ values, np.nan)
