"""A rule score taken apart: every clause, pattern, word and factor, in terms that add up to it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

from sentiment.rules.engine import Clause, Engine
from sentiment.rules.phrases import Factor
from sentiment.rules.vocabulary import Entry


class Weight(NamedTuple):
    name: str
    value: float
    word: str = ""
    """The word that causes it, if one does."""


class Term(NamedTuple):
    """A word or a pattern, and what it adds to the score."""

    entry: str
    kind: str
    value: float
    factors: list[Weight]

    @property
    def weight(self) -> float:
        return math.prod(factor.value for factor in self.factors)

    @property
    def worth(self) -> float:
        return self.value * self.weight


class Part(NamedTuple):
    """A clause with its terms."""

    text: str
    sentence: str
    terms: list[Term]


class Explanation(NamedTuple):
    """`score` is the sum of all terms' worth, times the product of `factors`."""

    clauses: list[Part]
    factors: list[Weight]
    score: float

    def adds(self, term: Term) -> float:
        """A term's share of the score."""
        return term.worth * math.prod(factor.value for factor in self.factors) + 0.0  # never -0.0

    def described(self) -> list[dict[str, Any]]:
        """The clauses as plain data. Each term lists the whole comment's factors after its own."""

        def describe(term: Term) -> dict[str, Any]:
            factors = [factor._asdict() for factor in term.factors + self.factors]
            return term._asdict() | {"factors": factors, "adds": self.adds(term)}

        return [part._asdict() | {"terms": list(map(describe, part.terms))} for part in self.clauses]


def explain(engine: Engine, tokens: list[str]) -> Explanation:
    """Spell out what `Engine.score` does with a segmented comment."""
    entries = engine.vocabulary.entries(tokens)
    clauses = engine.clauses(entries)
    positive, negative = engine.sides(clauses)
    stronger = 1 if positive > -negative else -1
    parts, start = [], 0
    for clause in clauses:
        words = entries[start : clause.stop] or clause.cues
        text = "".join(entry.word for entry in words).strip()
        names = [clause.link] if clause.link else []
        if clause.value * engine.weights[clause.link] * stronger < 0:
            names.append("weaker side")
        shared = [Weight(name, engine.weights[name]) for name in names]
        parts.append(Part(text, clause.sentence, list(_terms(engine, entries, clause, shared))))
        start = clause.stop
    length = engine.length_factor(entries)
    evidence = engine.evidence(clauses) * length
    score = engine.conclude(evidence)
    last = Weight("saturation", score / evidence) if score else Weight("weak evidence", 0.0)
    return Explanation(
        parts, [factor for factor in (Weight("length", length), last) if factor.value != 1], score
    )


def _terms(engine: Engine, entries: list[Entry], clause: Clause, shared: list[Weight]) -> Iterator[Term]:
    def named(factors: tuple[Factor, ...], at: int) -> list[Weight]:
        return [
            Weight(name, value, entries[at + offset].word if offset else "")
            for name, value, offset in factors
        ]

    for at, phrase in clause.phrases:
        entry = entries[at]
        yield Term(entry.word, entry.kind, entry.value, named(phrase.factors, at) + shared)
        if phrase.pattern in engine.lexicon.patterns:
            value = engine.lexicon.patterns[phrase.pattern]
            yield Term(phrase.pattern, "pattern", value, named(phrase.pattern_factors, at) + shared)
    if cue := engine.cue_weights[clause.sentence]:
        for entry in clause.cues:
            yield Term(
                entry.word,
                entry.kind,
                entry.value,
                ([] if cue == 1 else [Weight(f"{clause.sentence} cue", cue)]) + shared,
            )
