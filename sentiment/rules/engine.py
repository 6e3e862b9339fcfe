"""The phrase-pattern scorer: texts are cut into clauses, and the clauses' values are combined.

It works on many texts at once, in arrays. Scoring, explaining and learning all start from `Engine.read`.
"""

import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sentiment.rules.clauses import LINK_NAMES, Clauses, cut_into_clauses
from sentiment.rules.entries import Entries, EntryFinder, has_role
from sentiment.rules.lexicon import MAX_THRESHOLD_FACTOR, MODIFIERS, SENTENCES, WEIGHTS, Lexicon
from sentiment.rules.opinions import OpinionFinder, Opinions
from sentiment.rules.pairs import PairFinder, Pairs
from sentiment.rules.vocabulary import KIND_NAMES, Vocabulary

ENGINE_VERSION = 4
"""Part of every scorer version. Raise it whenever the same lexicon would give another score."""

PLAIN_LENGTH = 6
"""The evidence of a text with more entries than this is scaled down by the weight `length`."""


@dataclass(frozen=True)
class Reading:
    """How the scores of some texts come about."""

    entries: Entries
    clauses: Clauses
    opinions: Opinions
    pairs: Pairs
    cues: np.ndarray
    """The places, among the entries, of the cues and emoticons that count."""
    tears: np.ndarray
    """The places of the emoticons that may mean grief or being moved."""
    counted: np.ndarray
    """The places of the words whose threshold factors count. The cues and tears are among them."""
    is_weaker: np.ndarray
    """For each clause, whether its sign is that of the text's weaker side."""
    is_moved: np.ndarray
    """For each text, whether its tears stand beside thanks or praise. The arrays below have one item a text too."""
    tears_are_weaker: np.ndarray
    length_factor: np.ndarray
    evidence: np.ndarray
    threshold: np.ndarray
    score: np.ndarray


class Engine:
    """Scores segmented texts by one lexicon."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.weights = dict.fromkeys(WEIGHTS, 1.0) | lexicon.weights
        self.cue_weights = np.array([self.weights[f"{sentence} cue"] for sentence in SENTENCES])
        self.link_weights = np.array([self.weights[name] if name else 1.0 for name in LINK_NAMES])
        self.pairs = PairFinder(lexicon)
        self._entries = EntryFinder(Vocabulary(lexicon), self.pairs.members)
        self._opinions = OpinionFinder(lexicon)
        self._lock = threading.Lock()

    def scores(self, texts: Sequence[list[str]]) -> np.ndarray:
        """Each text's value. Its sign is its label."""
        return self.read(texts).score

    def read(self, texts: Sequence[list[str]]) -> Reading:
        """Score the texts, and keep every step on the way."""
        with self._lock:  # These steps add to the table of words.
            entries = self._entries.find(texts)
            clauses = cut_into_clauses(entries)
            opinions = self._opinions.find(entries, clauses)
        pairs = self.pairs.find(entries)
        counted = _counted_once(entries, clauses, opinions)
        kind = entries.kind[counted]
        cues = counted[(kind == KIND_NAMES.index("cue")) | (kind == KIND_NAMES.index("emoticon"))]
        tears = counted[kind == KIND_NAMES.index("tears")]

        def sum_by_clause(places: np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.bincount(clauses.of_entry[places], values, len(clauses.first))

        def sum_by_text(text: np.ndarray, values: np.ndarray) -> np.ndarray:
            return np.bincount(text, values, len(texts))

        worth = entries.value(opinions.place) * opinions.weight + opinions.pattern_worth
        of_pairs = sum_by_clause(pairs.place, self.pairs.values[pairs.pair])
        of_cues = (sum_by_clause(cues, entries.value(cues)) + of_pairs) * self.cue_weights[clauses.sentence]
        of_clause = (of_cues + sum_by_clause(opinions.place, worth)) * self.link_weights[clauses.link]
        positive = sum_by_text(clauses.text, np.maximum(of_clause, 0))
        negative = sum_by_text(clauses.text, np.minimum(of_clause, 0))

        # Tears count as one more clause, whose meaning depends on all the others.
        is_moved = self._balance(positive, negative) > self.weights["threshold"]
        of_tears = sum_by_text(entries.text[tears], entries.value(tears)) * self.weights["statement cue"]
        of_tears = of_tears * np.where(is_moved, self.weights["moved"], 1)
        positive, negative = positive + np.maximum(of_tears, 0), negative + np.minimum(of_tears, 0)

        length = np.bincount(entries.text) - 1  # without the end of the text
        length_factor = (PLAIN_LENGTH / np.maximum(length, PLAIN_LENGTH)) ** self.weights["length"]
        evidence = self._balance(positive, negative) * length_factor
        factor = np.exp(sum_by_text(entries.text[counted], np.log(entries.threshold_factor(counted))))
        threshold = self.weights["threshold"] * factor.clip(1 / MAX_THRESHOLD_FACTOR, MAX_THRESHOLD_FACTOR)
        stronger_sign = np.where(positive > -negative, 1, -1)
        return Reading(
            entries=entries,
            clauses=clauses,
            opinions=opinions,
            pairs=pairs,
            cues=cues,
            tears=tears,
            counted=counted,
            is_weaker=of_clause * stronger_sign[clauses.text] < 0,
            is_moved=is_moved,
            tears_are_weaker=of_tears * stronger_sign < 0,
            length_factor=length_factor,
            evidence=evidence,
            threshold=threshold,
            score=self._conclude(evidence, threshold),
        )

    def word_weights(self, reading: Reading) -> tuple[np.ndarray, np.ndarray]:
        """The places of the entries that count, and the factor with which each one's value is evidence."""
        opinions = reading.opinions
        of_tears = np.where(reading.is_moved, self.weights["moved"], 1) * self.weights["statement cue"]
        of_tears = of_tears * np.where(reading.tears_are_weaker, self.weights["weaker side"], 1)
        weights = (
            opinions.weight * self._clause_weights(reading, opinions.place),
            self.weights_of_cues(reading, reading.cues),
            (of_tears * reading.length_factor)[reading.entries.text[reading.tears]],
        )
        return np.concatenate([opinions.place, reading.cues, reading.tears]), np.concatenate(weights)

    def weights_of_cues(self, reading: Reading, places: np.ndarray) -> np.ndarray:
        """The factor with which the value of a cue or a pair at each place is evidence."""
        sentence = reading.clauses.sentence[reading.clauses.of_entry[places]]
        return self.cue_weights[sentence] * self._clause_weights(reading, places)

    def _clause_weights(self, reading: Reading, places: np.ndarray) -> np.ndarray:
        clauses = reading.clauses
        side = np.where(reading.is_weaker, self.weights["weaker side"], 1)
        of_clause = self.link_weights[clauses.link] * side * reading.length_factor[clauses.text]
        return of_clause[clauses.of_entry[places]]

    def _balance(self, positive: np.ndarray, negative: np.ndarray) -> np.ndarray:
        """The sum of both sides. With mixed feelings, the weaker side counts for less."""
        weaker = self.weights["weaker side"]
        return np.where(positive > -negative, positive + negative * weaker, negative + positive * weaker)

    def _conclude(self, evidence: np.ndarray, threshold: np.ndarray) -> np.ndarray:
        """Weak evidence scores 0, and strong evidence levels off at ±1."""
        saturation = self.weights["saturation"]
        score = np.tanh(evidence * saturation) if saturation else evidence
        return np.where(np.abs(evidence) > threshold, score, 0.0)


def _counted_once(entries: Entries, clauses: Clauses, opinions: Opinions) -> np.ndarray:
    """Where each word that the lexicon knows first stands in its text. Cues and threshold factors count there."""
    first = entries.first_occurrences(np.flatnonzero(entries.table.is_known[entries.word]))

    # Beside an opinion word, a negator or degree word has other work to do.
    has_opinion = np.zeros(len(clauses.first), bool)
    has_opinion[clauses.of_entry[opinions.place]] = True
    is_at_work = has_role(entries.role[first], *MODIFIERS) & has_opinion[clauses.of_entry[first]]
    return first[~is_at_work]
