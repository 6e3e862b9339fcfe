"""Fitting the words' values and threshold factors to labels.

A text's evidence is a weighted sum of values, and the logarithm of its threshold is a sum too. So this is
a logistic regression with two questions: is the evidence above the threshold, and is it below its negative?
A ridge penalty pulls each number towards where it started.
"""

from collections.abc import Container
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from sentiment.rules.engine import Engine, Reading
from sentiment.rules.entries import Entries
from sentiment.rules.lexicon import MAX_THRESHOLD_FACTOR, OPINIONS, Lexicon

SLOPE = 3.5
"""The slope of the logistic curve at the threshold."""
LABEL_NOISE = 0.02
"""The share of labels that no words explain, such as slips. They must not drag the values."""
PENALTY_OF_KNOWN_VALUE = 6.0
PENALTY_OF_NEW_VALUE = 35.0
PENALTY_OF_PAIR = 50.0
PENALTY_OF_FACTOR = 12.0
STRONG_VALUE = 1.3
LEAST_STRONG_VALUE = 0.72
"""An opinion word that starts at `STRONG_VALUE` or more keeps this much, so that alone it still has a score."""
MAX_ITERATIONS = 150


class Fitted(NamedTuple):
    values: dict[str, float]
    """Of words and of pairs."""
    threshold_factors: dict[str, float]


@dataclass(frozen=True)
class _Unknowns:
    """One number to fit for each of some words. The other words' part of each text's sum is `fixed`."""

    words: list[str]
    counts: sparse.csr_array
    """A row for each text and a column for each word."""
    fixed: np.ndarray
    start: np.ndarray
    penalty: np.ndarray
    lower: np.ndarray
    upper: np.ndarray


def fit(
    engine: Engine,
    reading: Reading,
    labels: np.ndarray,
    text_weights: np.ndarray,
    *,
    start: Lexicon,
    valued: Container[str],
    factored: Container[str],
    kept_share: float,
) -> Fitted:
    """Fit the values of the words and pairs in `valued`, and the threshold factors of those in `factored`.

    An opinion word keeps its sign, and at least `kept_share` of its value in `start`.
    """
    values = _with_pairs(_values(engine, reading, start, valued, kept_share), engine, reading, start, valued)
    factors = _log_factors(reading, start, factored)
    size = len(values.words)
    if not size + len(factors.words):
        return Fitted({}, {})
    penalty, origin = np.append(values.penalty, factors.penalty), np.append(values.start, factors.start)
    # Frequent words take smaller steps than rare ones, with which the search ends many times sooner.
    frequency = np.concatenate([text_weights @ unknowns.counts.power(2) for unknowns in (values, factors)])
    step = 1 / np.sqrt(penalty + frequency)

    def loss_and_gradient(steps: np.ndarray) -> tuple[float, np.ndarray]:
        change = steps * step
        numbers = origin + change
        evidence = values.counts @ numbers[:size] + values.fixed
        log_factor = (factors.counts @ numbers[size:] + factors.fixed).clip(-10, 10)
        threshold = engine.weights["threshold"] * np.exp(log_factor)
        losses, by_evidence, by_threshold = _negative_log_likelihood(evidence, threshold, labels)
        by_value = (text_weights * by_evidence) @ values.counts
        by_log_factor = (text_weights * by_threshold * threshold) @ factors.counts
        gradient = np.append(by_value, by_log_factor) + penalty * change
        return text_weights @ losses + penalty @ change**2 / 2, gradient * step

    lower, upper = np.append(values.lower, factors.lower), np.append(values.upper, factors.upper)
    result = optimize.minimize(
        loss_and_gradient,
        np.zeros(len(origin)),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds((lower - origin) / step, (upper - origin) / step),
        options={"maxiter": MAX_ITERATIONS},
    )
    numbers = origin + result.x * step
    return Fitted(_rounded(values.words, numbers[:size]), _rounded(factors.words, np.exp(numbers[size:])))


def _negative_log_likelihood(
    evidence: np.ndarray, threshold: np.ndarray, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each text's loss, and its derivatives by the evidence and by the threshold."""
    losses, by_evidence, by_threshold = np.zeros((3, len(labels)))
    for side in (1, -1):
        should_pass = np.where(labels == side, 1, -1)
        right = special.expit(should_pass * SLOPE * (side * evidence - threshold))
        likelihood = LABEL_NOISE + (1 - LABEL_NOISE) * right
        gain = should_pass * SLOPE * (1 - LABEL_NOISE) * right * (1 - right) / likelihood
        losses -= np.log(likelihood)
        by_evidence -= side * gain
        by_threshold += gain
    return losses, by_evidence, by_threshold


def _values(
    engine: Engine, reading: Reading, start: Lexicon, wanted: Container[str], kept_share: float
) -> _Unknowns:
    entries = reading.entries
    places, amounts = engine.word_weights(reading)
    words, counts = _counts(entries, places, amounts, wanted, entries.table.words, entries.word[places])
    current = np.array([engine.lexicon.words[word][0] for word in words])
    first = np.array([start.words[word][0] if word in start.words else 0.0 for word in words])
    keeps_sign = np.array([engine.lexicon.words[word][1] in (*OPINIONS, "tears") for word in words], bool)
    least = np.abs(first) * kept_share
    is_strong = np.abs(first) >= STRONG_VALUE
    least[is_strong] = np.maximum(least[is_strong], LEAST_STRONG_VALUE)
    return _Unknowns(
        words,
        counts,
        fixed=reading.evidence - counts @ current,
        start=first,
        penalty=np.where(first == 0, PENALTY_OF_NEW_VALUE, PENALTY_OF_KNOWN_VALUE),
        lower=np.where(keeps_sign & (first > 0), least, -np.inf),
        upper=np.where(keeps_sign & (first < 0), -least, np.inf),
    )


def _with_pairs(
    values: _Unknowns, engine: Engine, reading: Reading, start: Lexicon, wanted: Container[str]
) -> _Unknowns:
    """The words' values, followed by those of the wanted pairs."""
    place, index = reading.pairs
    amounts = engine.weights_of_cues(reading, place)
    names, counts = _counts(reading.entries, place, amounts, wanted, engine.pairs.names, index)
    current = np.array([engine.lexicon.pairs[name] for name in names])
    unbounded = np.full(len(names), np.inf)
    return _Unknowns(
        values.words + names,
        sparse.hstack([values.counts, counts], "csr"),
        fixed=values.fixed - counts @ current,
        start=np.append(values.start, [start.pairs.get(name, 0.0) for name in names]),
        penalty=np.append(values.penalty, np.full(len(names), PENALTY_OF_PAIR)),
        lower=np.append(values.lower, -unbounded),
        upper=np.append(values.upper, unbounded),
    )


def _log_factors(reading: Reading, start: Lexicon, wanted: Container[str]) -> _Unknowns:
    entries = reading.entries
    places = reading.counted
    words, counts = _counts(
        entries, places, np.ones(len(places)), wanted, entries.table.words, entries.word[places]
    )
    current = np.log(entries.table.threshold_factor[[entries.table[word] for word in words]])
    of_text = np.bincount(entries.text[places], np.log(entries.threshold_factor(places)), len(reading.score))
    limit = np.full(len(words), np.log(MAX_THRESHOLD_FACTOR))
    first = np.log([start.threshold_factors.get(word, 1.0) for word in words])
    # An opinion word may not raise the threshold, or it would cancel its own value.
    is_opinion = np.array([word in start.words and start.words[word][1] in OPINIONS for word in words], bool)
    return _Unknowns(
        words,
        counts,
        fixed=of_text - counts @ current,
        start=first,
        penalty=np.full(len(words), PENALTY_OF_FACTOR),
        lower=-limit,
        upper=np.where(is_opinion, np.maximum(first, 0), limit),
    )


def _counts(
    entries: Entries,
    places: np.ndarray,
    amounts: np.ndarray,
    wanted: Container[str],
    names: list[str],
    index: np.ndarray,
) -> tuple[list[str], sparse.csr_array]:
    """The wanted names that occur, and the sum of each one's amounts in each text.

    `amounts` and `index`, which points into `names`, have one item for each place.
    """
    found = [number for number in np.unique(index).tolist() if names[number] in wanted]
    shape = (entries.text[-1] + 1, len(names))
    counts = sparse.csc_array((amounts, (entries.text[places], index)), shape=shape)
    return [names[number] for number in found], counts[:, found].tocsr()


def _rounded(words: list[str], numbers: np.ndarray) -> dict[str, float]:
    return {word: round(number, 2) + 0.0 for word, number in zip(words, numbers.tolist(), strict=True)}
