"""The phrase-pattern scorer: a comment is cut into clauses, and their values are combined."""

import math
from dataclasses import dataclass
from functools import lru_cache, partial
from operator import attrgetter

from sentiment.rules.lexicon import DEGREES, ENDS, FRAMES, LINKS, WEIGHTS, Lexicon
from sentiment.rules.phrases import LOOK_BACK, Phrase, read_phrase
from sentiment.rules.vocabulary import Entry, Vocabulary

ENGINE_VERSION = 1
"""Part of every scorer version. Raise it whenever the same lexicon would give another score."""

PLAIN_LENGTH = 6
"""The evidence of a comment with more entries than this is scaled down by the weight `length`."""

_END = Entry("", "statement", acts=True)
_CLOSING = frozenset({*ENDS, *LINKS})
_role = attrgetter("role")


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
        self.vocabulary = Vocabulary(lexicon)
        self._phrase = lru_cache(maxsize=100_000)(partial(read_phrase, lexicon))

    def score(self, tokens: list[str]) -> float:
        """The comment's value. Its sign is its label."""
        entries = self.vocabulary.entries(tokens)
        return self.conclude(self.evidence(self.clauses(entries)) * self.length_factor(entries))

    def evidence(self, clauses: list[Clause]) -> float:
        total = 0.0
        for clause in clauses:
            total += clause.value * self.weights[clause.link]
        return total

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
        cue_value, frame, link, asks = 0.0, "", "", False
        for index, entry in enumerate(entries):
            if entry.is_cue and entry.word not in counted:
                counted.add(entry.word)
                if entry.kind == "tears":
                    tears.append(entry)
                else:
                    cues.append(entry)
                    cue_value += entry.value
            if not entry.acts:
                continue
            role = entry.role
            # 好 is a degree word in 好可怕, and an opinion in 真好.
            if entry.is_opinion and not (role in DEGREES and entries[index + 1].is_opinion):
                opinions.append((index, frame))
            if role in _CLOSING:
                if index > start or cues:
                    sentence = "yes-no question" if asks else role if role in ENDS[2:] else "statement"
                    value, phrases = cue_value * self.weights["cue"], []
                    for at, its_frame in opinions:
                        word = entries[at]
                        roles = tuple(map(_role, entries[max(start, at - LOOK_BACK) : at + 2]))
                        phrase = self._phrase(roles, word.kind, word.value > 0, its_frame, sentence)
                        phrases.append((at, phrase))
                        value += word.value * phrase.weight + phrase.pattern_worth
                    clauses.append(Clause(index + (role in ENDS), sentence, link, cues, phrases, value))
                    cues, opinions = [], []
                    cue_value, frame, asks = 0.0, "", False
                start = index + 1
                if role == "adversative":
                    for clause in clauses[turn:]:
                        clause.link = "concession" if clause.link == "concession" else "before adversative"
                    turn = len(clauses)
                if role in LINKS:
                    link = role
                elif role != "pause" or link == "concession":
                    link = ""
            elif role in FRAMES:
                frame = role
            elif role == "question particle":
                asks = True
        if tears:
            moved = self.evidence(clauses) > self.weights["threshold"]
            value = sum(entry.value for entry in tears) * self.weights["cue"]
            clauses.append(Clause(len(entries), "statement", "moved" if moved else "", tears, [], value))
        return clauses
