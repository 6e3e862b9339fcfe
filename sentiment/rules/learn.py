"""Learning pattern values, word values and threshold factors from labelled texts."""

import math
import random
import statistics
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rjieba import has_word, tag

from sentiment.filter import Filter
from sentiment.metrics import polarity_agreement
from sentiment.rules.engine import Engine
from sentiment.rules.fitting import Fitted, fit
from sentiment.rules.lexicon import MAX_ENTRY_LENGTH, PATTERNS, Lexicon
from weibo_pulse.core import lexicons
from weibo_pulse.core.text import segment

MIN_TEXTS = (3, 10)
"""To get a value or a threshold factor, a word must stand in a thousandth of the texts, within these bounds."""
MIN_VALUE = 0.06
"""A new word that would be worth less is left out."""
MIN_FACTOR = 1.08
"""A new threshold factor that would be nearer to 1 than this, or than its inverse, is left out."""
KEPT_SHARE = 0.6
"""An opinion word keeps its sign and at least this share of its value."""
NEUTRAL_WEIGHT = 1.1
"""A neutral text counts a little more, since that class is the hardest to find."""
UNLEARNED_TAGS = ("nr", "ns", "nt", "nz", "t")
"""jieba's tags for people, places, organisations, other names and times."""
NUMERALS = set("二三四五六七八九十百千万亿")
"""一 and 两 are not among them, since they mostly stand in vague amounts such as 一堆."""
STEPS = 4
"""How often `learn` reports its progress."""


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
    allowed: Container[str] | None = None,
    new_pairs: Iterable[str] = (),
    kept_share: float = KEPT_SHARE,
) -> Learned:
    """`base` with counted pattern values, new cues, and values and threshold factors fitted to the labels.

    If `allowed` is given, no other word is added. `new_pairs` are tried as cues too.
    A word whose value is 0 stays as it is.
    """
    engine = Engine(base)
    counts = count_patterns(engine, examples)
    patterns = {pattern: round(pattern_value(*count), 3) for pattern, count in counts.items()}
    advance(1)

    texts = [example.tokens for example in examples]
    frequent = _frequent_words(engine, texts)
    known = {word for word, (value, _) in base.words.items() if value}
    new = learnable(base, frequent)
    if allowed is not None:
        new = {word for word in new if word in allowed}
    advance(1)

    labels = np.array([example.label for example in examples])
    weights = np.array([example.weight for example in examples]) * np.where(labels == 0, NEUTRAL_WEIGHT, 1)
    valued, factored = known | new, (known & frequent) | new
    words = base.words | dict.fromkeys(sorted(new), (0.0, "cue"))
    pairs = dict.fromkeys(new_pairs, 0.0)
    valued |= pairs.keys()
    lexicon = replace(base, patterns=base.patterns | patterns, words=words, pairs=base.pairs | pairs)
    for _ in range(2):  # What is left after dropping the faint numbers is fitted again.
        engine = Engine(lexicon)
        fitted = fit(
            engine,
            engine.read(texts),
            labels,
            weights,
            start=base,
            valued=valued,
            factored=factored,
            kept_share=kept_share,
        )
        kept, factors = _without_faint_numbers(fitted, known, base.threshold_factors)
        values = {word: (value, words[word][1]) for word, value in kept.items() if word not in pairs}
        kept_pairs = {name: value for name, value in kept.items() if name in pairs}
        valued, factored = known | kept.keys(), set(factors)
        lexicon = replace(
            lexicon,
            words=base.words | values,
            pairs=base.pairs | kept_pairs,
            threshold_factors=base.threshold_factors | factors,
        )
        advance(1)
    return Learned(lexicon, counts)


def _without_faint_numbers(fitted: Fitted, had_value: Container[str], had_factor: Container[str]) -> Fitted:
    """Leave out the new values and threshold factors that would make too little difference."""
    values = {
        name: value for name, value in fitted.values.items() if name in had_value or abs(value) >= MIN_VALUE
    }
    factors = {
        word: factor
        for word, factor in fitted.threshold_factors.items()
        if word in had_factor or max(factor, 1 / factor) >= MIN_FACTOR
    }
    return Fitted(values, factors)


def macro_f1(lexicon: Lexicon, examples: Sequence[Example]) -> float:
    """The macro-F1 of the score's sign, over the classes that the examples hold."""
    scores = Engine(lexicon).scores([example.tokens for example in examples])
    labels = np.array([example.label for example in examples])
    return polarity_agreement(labels, np.sign(scores), scores)["macro_f1"]["value"]


def count_patterns(engine: Engine, examples: Sequence[Example]) -> dict[str, tuple[int, int]]:
    """Each pattern's occurrences in two equally large samples."""
    sides = [[example.tokens for example in examples if example.label == label] for label in (1, -1)]
    size = min(map(len, sides))
    samples = (engine.read(random.Random(0).sample(side, size)).opinions for side in sides)
    positive, negative = (Counter(found.phrases[n].pattern for n in found.phrase) for found in samples)
    return {name: (positive[name], negative[name]) for name in PATTERNS if positive[name] or negative[name]}


def _frequent_words(engine: Engine, texts: Sequence[list[str]]) -> set[str]:
    entries = engine.read(texts).entries
    texts_with = np.bincount(entries.word[entries.first_occurrences(np.arange(len(entries.word)))])
    enough = np.clip(len(texts) // 1000, *MIN_TEXTS)
    return {entries.table.words[number] for number in np.flatnonzero(texts_with >= enough)}


def learnable(base: Lexicon, words: set[str]) -> set[str]:
    """Those of the words that have no value yet, and may get one."""
    names = {row[0] for row in lexicons.rows("names.tsv")}
    return {word for word in words - names - base.words.keys() if word in base.roles or _may_learn(word)}


def _may_learn(word: str) -> bool:
    """Words, opening quotes and emoji may get a value. Names, numbers, dates and flags may not."""
    if not word.isalpha():
        is_emoji = len(word) == 1 and word >= "☀" and unicodedata.category(word) == "So"
        is_half_of_a_flag = "🇦" <= word <= "🇿"
        return word in ("“", "【", "《") or (is_emoji and not is_half_of_a_flag)
    if word.isnumeric():
        return False
    if has_word(word):
        _, part_of_speech = tag(word)[0]
        is_number = part_of_speech == "m" and not NUMERALS.isdisjoint(word)
        return not is_number and not part_of_speech.startswith(UNLEARNED_TAGS)
    return len(word) <= MAX_ENTRY_LENGTH
