"""The phrase-pattern scorer: a comment is cut into clauses, and their values are combined."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter

from sentiment.rules.lexicon import DEGREES, ENDS, FRAMES, LINKS, MODIFIERS, SENTENCES, WEIGHTS, Lexicon
from sentiment.rules.phrases import LOOK_BACK, Phrase, look_around, read_phrase
from sentiment.rules.vocabulary import Entry, Vocabulary

ENGINE_VERSION = 2
"""Part of every scorer version. Raise it whenever the same lexicon would give another score."""

PLAIN_LENGTH = 6
"""The evidence of a comment with more entries than this is scaled down by the weight `length`."""

_END = Entry("", "statement", acts=True)
_DEGREES, _FRAMES, _LINKS, _MODIFIERS = map(frozenset, (DEGREES, FRAMES, LINKS, MODIFIERS))
_ROLE = attrgetter("role")
_SENTENCE_BEFORE = dict.fromkeys((*ENDS, *LINKS), "statement") | {
    end: end for end in ENDS if end in SENTENCES
}
"""The roles that close a clause, and the type of sentence that each makes of it."""


@dataclass(slots=True)
class Clause:
    stop: int
    """The index of the entry after it."""
    sentence: str
    link: str
    """Its part in a compound sentence, which is the name of a weight; empty if it has none."""
    cues: list[Entry]
    phrases: list[tuple[int, Phrase]]
    value: float


class Engine:
    """Scores segmented comments by one lexicon."""

    def __init__(self, lexicon: Lexicon) -> None:
        self.lexicon = lexicon
        self.weights = dict.fromkeys(("", *WEIGHTS), 1.0) | lexicon.weights
        self.cue_weights = {sentence: self.weights[f"{sentence} cue"] for sentence in SENTENCES}
        self.vocabulary = Vocabulary(lexicon)
        self._phrase = lru_cache(maxsize=50_000)(partial(read_phrase, lexicon))

    def score(self, tokens: list[str]) -> float:
        """The comment's value. Its sign is its label."""
        entries = self.vocabulary.entries(tokens)
        return self.conclude(self.evidence(self.clauses(entries)) * self.length_factor(entries))

    def evidence(self, clauses: list[Clause]) -> float:
        """The clauses' sum. With mixed feelings, the weaker side counts for less."""
        positive, negative = self.sides(clauses)
        weaker = self.weights["weaker side"]
        return positive + negative * weaker if positive > -negative else negative + positive * weaker

    def sides(self, clauses: list[Clause]) -> tuple[float, float]:
        """The sum of the positive clauses, and that of the negative ones."""
        positive = negative = 0.0
        for clause in clauses:
            value = clause.value * self.weights[clause.link]
            if value > 0:
                positive += value
            else:
                negative += value
        return positive, negative

    def length_factor(self, entries: list[Entry]) -> float:
        return (PLAIN_LENGTH / len(entries)) ** self.weights["length"] if len(entries) > PLAIN_LENGTH else 1.0

    def conclude(self, evidence: float) -> float:
        """Weak evidence scores 0, and strong evidence levels off at ±1."""
        if abs(evidence) <= self.weights["threshold"]:
            return 0.0
        saturation = self.weights["saturation"]
        return math.tanh(evidence * saturation) if saturation else evidence

    def clauses(self, entries: list[Entry]) -> list[Clause]:
        """Cut a comment at its marks, spaces and conjunctions, and value each clause."""
        entries = [*entries, _END]
        clauses: list[Clause] = []
        cues: list[Entry] = []
        tears: list[Entry] = []
        opinions: list[tuple[int, str]] = []
        counted: set[str] = set()
        start = turn = 0
        frame, link, asks = "", "", False
        for index, entry in enumerate(entries):
            if entry.is_cue and entry.word not in counted:
                counted.add(entry.word)
                (tears if entry.kind == "tears" else cues).append(entry)
            if not entry.acts:
                continue
            role = entry.role
            # 好 is a degree word in 好可怕, and an opinion in 真好.
            if entry.polarity and not (role in _DEGREES and entries[index + 1].polarity):
                opinions.append((index, frame))
            if role in _SENTENCE_BEFORE:
                opens = role in _LINKS
                carried = [cues.pop()] if opens and cues and cues[-1] is entry else []
                if index > start or cues:
                    sentence = "yes-no question" if asks else _SENTENCE_BEFORE[role]
                    stop = index if opens else index + 1
                    clauses.append(self._clause(entries, start, stop, sentence, link, cues, opinions))
                cues, opinions, frame, asks = carried, [], "", False
                start = index + 1
                if role == "adversative":
                    for clause in clauses[turn:]:
                        clause.link = "concession" if clause.link == "concession" else "before adversative"
                    turn = len(clauses)
                if opens:
                    link = role
                elif role != "pause" or link == "concession":
                    link = ""
            elif role in _FRAMES:
                frame = role
            elif role == "question particle":
                asks = True
        if tears:
            link = "moved" if self.evidence(clauses) > self.weights["threshold"] else ""
            clauses.append(self._clause(entries, start, start, "statement", link, tears, []))
        return clauses

    def _clause(
        self,
        entries: list[Entry],
        start: int,
        stop: int,
        sentence: str,
        link: str,
        cues: list[Entry],
        opinions: list[tuple[int, str]],
    ) -> Clause:
        value, phrases = 0.0, []
        if opinions and not _MODIFIERS.isdisjoint(map(_ROLE, cues)):
            cues = [cue for cue in cues if cue.role not in _MODIFIERS]  # they have other work to do
        for cue in cues:
            value += cue.value
        value *= self.cue_weights[sentence]
        for at, frame in opinions:
            word = entries[at]
            first = at - LOOK_BACK if at - LOOK_BACK > start else start
            around = look_around(*map(_ROLE, entries[first : at + 2]))
            phrase = self._phrase(around, word.kind, word.polarity, frame, sentence)
            phrases.append((at, phrase))
            value += word.value * phrase.weight + phrase.pattern_worth
        return Clause(stop, sentence, link, cues, phrases, value)
