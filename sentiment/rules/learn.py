"""Learning pattern and word values from labelled texts."""

import math
import random
import statistics
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rjieba import has_word, tag
from scipy import optimize, sparse, special

from sentiment.evaluation import measure
from sentiment.filter import Filter
from sentiment.rules.engine import Engine
from sentiment.rules.lexicon import MAX_ENTRY_LENGTH, OPINIONS, PATTERNS, Lexicon
from weibo_pulse.core import lexicons
from weibo_pulse.core.text import segment

MIN_TEXTS = (3, 10)
"""A new word must stand in a thousandth of the texts, within these bounds."""
MIN_VALUE = 0.12
"""New words that would be worth less are left out."""
KEPT_SHARE = 0.6
"""An opinion word keeps its sign and at least this share of its value."""
SHARPNESS = 2.5
"""The slope of the logistic loss at the threshold."""
PULL = {"new": 10.0, "known": 5.0}
"""How strongly a value is pulled towards 0, or towards the value that it had."""
NOISE = 0.15
"""The share of labels that no words explain (sarcasm, slips), which must not drag the values."""
NEUTRAL_WEIGHT = 1.5
UNLEARNED_TAGS = ("nr", "ns", "nt", "nz", "m", "q", "t")
"""jieba's tags for people, places, organisations, other names, numbers, measures and times."""
STEPS = 4


class Example(NamedTuple):
    tokens: list[str]
    label: int
    weight: float = 1.0


class Learned(NamedTuple):
    lexicon: Lexicon
    pattern_counts: dict[str, tuple[int, int]]
    """How often each pattern stands in equally many positive and negative texts."""

    def pattern_rows(self) -> list[tuple[object, ...]]:
        values = self.lexicon.patterns
        return [
            (name, values[name], "pattern", "induced", *count) for name, count in self.pattern_counts.items()
        ]


def prepare(texts: Sequence[str | None], labels: Sequence[int], weight: float = 1.0) -> dict[str, Example]:
    """The texts that the filter keeps, by their cleaned form. One that recurs takes its commonest label."""
    votes: dict[str, list[int]] = {}
    for (skipped, cleaned), label in zip(map(Filter(), texts), labels, strict=True):
        if not skipped:
            votes.setdefault(cleaned, []).append(int(label))
    return {
        text: Example(tokens, statistics.mode(votes[text]), weight)
        for text, tokens in zip(votes, segment(list(votes)), strict=True)
    }


def pattern_value(positive: int, negative: int) -> float:
    """log10(A / B), with 1 added to both counts if either is zero."""
    extra = 0 if positive and negative else 1
    return math.log10((positive + extra) / (negative + extra))


def learn(
    base: Lexicon,
    examples: Sequence[Example],
    advance: Callable[[float], None],
    dictionary_only: bool = False,
) -> Learned:
    """`base` with pattern values from counts, new cue words, and word values fitted to the labels.

    `dictionary_only` leaves out words that jieba does not know: slang, but also scraps and new names.
    """
    engine = Engine(base)
    counts = count_patterns(engine, examples)
    patterns = {pattern: round(pattern_value(*count), 3) for pattern, count in counts.items()}
    advance(1)
    new = dict.fromkeys(_new_words(engine, examples, dictionary_only), (0.0, "cue"))
    lexicon = replace(base, patterns=base.patterns | patterns, words=base.words | new)
    advance(1)
    for _ in range(2):  # What is left after dropping the faint words is fitted again.
        words = lexicon.words | _fit(Engine(lexicon), base, examples)
        kept = {word: item for word, item in words.items() if word not in new or abs(item[0]) >= MIN_VALUE}
        lexicon = replace(lexicon, words=kept)
        advance(1)
    return Learned(lexicon, counts)


def macro_f1(lexicon: Lexicon, examples: Sequence[Example]) -> float:
    """By the sign of the score, over the classes that the examples hold."""
    engine = Engine(lexicon)
    scores = engine.scores([example.tokens for example in examples])
    return measure(np.array([example.label for example in examples]), np.sign(scores), scores)["macro_f1"][
        "value"
    ]


def count_patterns(engine: Engine, examples: Sequence[Example]) -> dict[str, tuple[int, int]]:
    """Each pattern's occurrences in two equally large samples."""
    sides = [[example.tokens for example in examples if example.label == label] for label in (1, -1)]
    size = min(map(len, sides))
    samples = (engine.read(random.Random(0).sample(side, size)).opinions for side in sides)
    positive, negative = (Counter(found.phrases[n].pattern for n in found.phrase) for found in samples)
    return {p: (positive[p], negative[p]) for p in PATTERNS if positive[p] or negative[p]}


def _new_words(engine: Engine, examples: Sequence[Example], dictionary_only: bool) -> list[str]:
    """Frequent words that have no value yet. Names never get one."""
    entries = engine.read([example.tokens for example in examples]).entries
    texts = Counter(word for word, _ in set(zip(entries.spelled(), entries.text.tolist(), strict=True)))
    enough = max(MIN_TEXTS[0], min(MIN_TEXTS[1], len(examples) // 1000))
    taken = {row[0] for row in lexicons.rows("names.tsv")} | engine.lexicon.words.keys()
    return [
        word
        for word in sorted(texts.keys() - taken)
        if texts[word] >= enough and (word in engine.lexicon.roles or _may_learn(word, dictionary_only))
    ]


def _may_learn(word: str, dictionary_only: bool) -> bool:
    """Words but names, numbers and dates; opening quotes; and emoji, but no half of a flag."""
    if not word.isalpha():
        is_emoji = len(word) == 1 and word >= "☀" and unicodedata.category(word) == "So"
        return word in ("“", "【", "《") or (is_emoji and not "🇦" <= word <= "🇿")
    if has_word(word):
        return not tag(word)[0][1].startswith(UNLEARNED_TAGS)
    return not dictionary_only and len(word) <= MAX_ENTRY_LENGTH


def _fit(engine: Engine, base: Lexicon, examples: Sequence[Example]) -> dict[str, tuple[float, str]]:
    """The values with which the evidence best falls beyond, or between, the two thresholds.

    The evidence is a weighted sum of word values, so this is a ridge regression on weighted counts.
    """
    reading = engine.read([example.tokens for example in examples])
    entries = reading.entries
    places, amounts = engine.word_weights(reading)
    shape = (len(examples), len(entries.table))
    counts = sparse.csc_array((amounts, (entries.text[places], entries.word[places])), shape=shape)
    numbers = [
        number
        for number in np.unique(entries.word[places]).tolist()
        if (word := entries.table.words[number]) in engine.lexicon.words and base.words.get(word, (1,))[0]
    ]
    if not numbers:
        return {}
    columns, counts = [entries.table.words[number] for number in numbers], counts[:, numbers]
    fixed = reading.evidence - counts @ entries.table.value[numbers]

    kinds = [engine.lexicon.words[word][1] for word in columns]
    prior = np.array([base.words.get(word, (0.0,))[0] for word in columns])
    pull = np.where(prior == 0, PULL["new"], PULL["known"])
    signed = np.isin(kinds, (*OPINIONS, "tears"))
    lower = np.where(signed & (prior > 0), prior * KEPT_SHARE, -np.inf)
    upper = np.where(signed & (prior < 0), prior * KEPT_SHARE, np.inf)
    labels = np.array([example.label for example in examples])
    weights = np.array([example.weight for example in examples]) * np.where(labels == 0, NEUTRAL_WEIGHT, 1)

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        evidence = counts @ values + fixed
        total, slope = pull @ (values - prior) ** 2 / 2, np.zeros_like(evidence)
        for side in (1, -1):
            beyond = np.where(labels == side, 1, -1)
            right = special.expit(beyond * SHARPNESS * (side * evidence - engine.weights["threshold"]))
            likelihood = NOISE + (1 - NOISE) * right
            total -= weights @ np.log(likelihood)
            slope -= weights * (1 - NOISE) * right * (1 - right) / likelihood * beyond * SHARPNESS * side
        return total, counts.T @ slope + pull * (values - prior)

    fitted = optimize.minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=optimize.Bounds(lower, upper))
    return {
        word: (round(value, 2), kind)
        for word, value, kind in zip(columns, fitted.x.tolist(), kinds, strict=True)
    }
