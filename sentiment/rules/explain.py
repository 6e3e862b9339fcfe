"""A rule score taken apart: every clause, pattern, word and factor, in terms that add up to it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sentiment.rules.clauses import LINK_NAMES
from sentiment.rules.engine import Engine, Reading
from sentiment.rules.lexicon import SENTENCES
from sentiment.rules.phrases import Factor
from sentiment.rules.vocabulary import KIND_NAMES


class Weight(NamedTuple):
    name: str
    value: float
    word: str = ""
    """The word that causes it, if one does."""


class Term(NamedTuple):
    """A word or a pattern, with the factors that act on it."""

    entry: str
    kind: str
    value: float
    factors: list[Weight]


class ExplainedClause(NamedTuple):
    text: str
    sentence: str
    terms: list[Term]


class Threshold(NamedTuple):
    """A text scores 0 unless its evidence lies beyond ±`value`."""

    value: float
    evidence: float
    factors: dict[str, float]
    """The words that raise or lower it."""


class Explanation(NamedTuple):
    """The terms of the clauses add up to `score`. The `factors` act on every term."""

    clauses: list[ExplainedClause]
    factors: list[Weight]
    threshold: Threshold
    score: float

    def adds(self, term: Term) -> float:
        """A term's share of the score."""
        share = term.value * math.prod(factor.value for factor in term.factors + self.factors)
        return share + 0.0  # This turns -0.0 into 0.0.

    def described(self) -> list[dict[str, Any]]:
        """The clauses as JSON data. Each term lists the whole text's factors after its own."""
        return [
            clause._asdict() | {"terms": list(map(self._described, clause.terms))} for clause in self.clauses
        ]

    def _described(self, term: Term) -> dict[str, Any]:
        factors = [factor._asdict() for factor in term.factors + self.factors]
        return term._asdict() | {"factors": factors, "adds": self.adds(term)}


def explain(engine: Engine, texts: Sequence[list[str]]) -> list[Explanation]:
    """Spell out how the engine scores each segmented text."""
    reading = engine.read(texts)
    words = reading.entries.spelled()
    clauses_of: list[list[ExplainedClause]] = [[] for _ in texts]
    clauses = _clauses(engine, reading, words)
    for text, clause in zip(reading.clauses.text.tolist(), clauses, strict=True):
        if clause.text or clause.terms:
            clauses_of[text].append(clause)
    for text, clause in _clauses_of_tears(engine, reading, words).items():
        clauses_of[text].append(clause)

    explanations = []
    figures = _thresholds(reading, words), reading.length_factor.tolist(), reading.score.tolist()
    for clauses, threshold, length_factor, score in zip(clauses_of, *figures, strict=True):
        last = Weight("saturation", score / threshold.evidence) if score else Weight("weak evidence", 0.0)
        factors = [factor for factor in (Weight("length", length_factor), last) if factor.value != 1]
        explanations.append(Explanation(clauses, factors, threshold, score))
    return explanations


def _thresholds(reading: Reading, words: list[str]) -> list[Threshold]:
    figures = zip(reading.threshold.tolist(), reading.evidence.tolist(), strict=True)
    thresholds = [Threshold(value, evidence, {}) for value, evidence in figures]
    places = reading.counted
    for place, factor in zip(places.tolist(), reading.entries.threshold_factor(places).tolist(), strict=True):
        threshold = thresholds[reading.entries.text[place]]
        if factor != 1 and threshold.value:  # The paper's method has no threshold.
            threshold.factors[words[place]] = factor
    return thresholds


def _clauses(engine: Engine, reading: Reading, words: list[str]) -> list[ExplainedClause]:
    """The clauses of all the texts, in one row."""
    starts = reading.clauses.first.tolist()
    stops = [*starts, len(words)][1:]
    clauses = [
        ExplainedClause("".join(words[start:stop]).strip(), SENTENCES[sentence], [])
        for start, stop, sentence in zip(starts, stops, reading.clauses.sentence.tolist(), strict=True)
    ]
    for place, term in (*_opinion_terms(engine, reading, words), *_cue_terms(engine, reading, words)):
        clause = reading.clauses.of_entry[place]
        names = [LINK_NAMES[reading.clauses.link[clause]], "weaker side" if reading.is_weaker[clause] else ""]
        term.factors.extend(_weights(engine, names))
        clauses[clause].terms.append(term)
    return clauses


def _opinion_terms(engine: Engine, reading: Reading, words: list[str]) -> Iterator[tuple[int, Term]]:
    def with_words(factors: tuple[Factor, ...], place: int) -> list[Weight]:
        return [
            Weight(name, value, words[place + offset] if offset else "") for name, value, offset in factors
        ]

    opinions = reading.opinions
    for place, index in zip(opinions.place.tolist(), opinions.phrase.tolist(), strict=True):
        phrase = opinions.phrases[index]
        yield place, _term(reading, words, place, with_words(phrase.factors, place))
        if phrase.pattern in engine.lexicon.patterns:
            value = engine.lexicon.patterns[phrase.pattern]
            yield place, Term(phrase.pattern, "pattern", value, with_words(phrase.pattern_factors, place))


def _cue_terms(engine: Engine, reading: Reading, words: list[str]) -> Iterator[tuple[int, Term]]:
    cues = [(place, _term(reading, words, place, [])) for place in reading.cues.tolist()]
    for place, index in zip(reading.pairs.place.tolist(), reading.pairs.pair.tolist(), strict=True):
        cues.append((place, Term(engine.pairs.names[index], "pair", engine.pairs.values[index].item(), [])))
    for place, term in cues:
        sentence = reading.clauses.sentence[reading.clauses.of_entry[place]]
        if engine.cue_weights[sentence]:
            yield place, term._replace(factors=_cue_factors(engine, SENTENCES[sentence]))


def _clauses_of_tears(engine: Engine, reading: Reading, words: list[str]) -> dict[int, ExplainedClause]:
    """For each text with tears, the one more clause that they make."""
    terms_of: dict[int, list[Term]] = {}
    for place, text in zip(reading.tears.tolist(), reading.entries.text[reading.tears].tolist(), strict=True):
        names = [
            "moved" if reading.is_moved[text] else "",
            "weaker side" if reading.tears_are_weaker[text] else "",
        ]
        factors = _cue_factors(engine, "statement") + _weights(engine, names)
        terms_of.setdefault(text, []).append(_term(reading, words, place, factors))
    tears_count = engine.weights["statement cue"] != 0
    return {
        text: ExplainedClause(
            "".join(term.entry for term in terms), "statement", terms if tears_count else []
        )
        for text, terms in terms_of.items()
    }


def _term(reading: Reading, words: list[str], place: int, factors: list[Weight]) -> Term:
    entries = reading.entries
    return Term(words[place], KIND_NAMES[entries.kind[place]], float(entries.value(place)), factors)


def _cue_factors(engine: Engine, sentence: str) -> list[Weight]:
    return [weight for weight in _weights(engine, [f"{sentence} cue"]) if weight.value != 1]


def _weights(engine: Engine, names: list[str]) -> list[Weight]:
    return [Weight(name, engine.weights[name]) for name in names if name]
