"""What the words around an opinion word do to it: negation, degree, pattern and type of sentence."""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import NamedTuple

from sentiment.rules.lexicon import DEGREES, FRAMES, SHAPES, Lexicon

LOOK_BACK = 4
"""Entries before an opinion word that can act on it."""
NEGATION_REACH = 2
"""Ordinary words that may stand between a negator and the opinion word (没 让 我 失望)."""

_SLOTS = {"negator": "negation", "copula": "是", "target": "target"} | dict.fromkeys(
    (*DEGREES, "adverb"), "adverb"
)
_BARRIERS = {"opinion", *FRAMES}
_TRANSPARENT = {"adverb", "copula", "particle"}


@dataclass(frozen=True, slots=True, eq=False)  # one object for equal ones, so that hashing is quick
class Surroundings:
    """All that matters of an opinion word's neighbours. Offsets count from the opinion word."""

    negators: tuple[int, ...]
    degrees: tuple[tuple[str, int], ...]
    slots: tuple[str, ...]
    """The parts of a pattern that lead up to it."""
    before_target: bool


_surroundings = cache(Surroundings)


class Factor(NamedTuple):
    name: str
    value: float
    offset: int = 0
    """Where the word that causes it stands; 0 if there is none."""


@dataclass(frozen=True, slots=True)
class Phrase:
    """An opinion word of value `v` in its surroundings is worth `v * weight + pattern_worth`."""

    factors: tuple[Factor, ...]
    weight: float
    pattern: str | None
    pattern_factors: tuple[Factor, ...]
    pattern_worth: float


@lru_cache(maxsize=50_000)
def look_around(*roles: str) -> Surroundings:
    """The surroundings of the opinion word that is the last but one of `roles`."""
    *before, _, after = roles
    negators = [1] if after == "negator after" else []
    degrees = [(after, 1)] if after == "degree after" else []
    slots: list[str] = []
    gap = 0
    for offset in range(-1, -len(before) - 1, -1):
        role = before[offset]
        if role in _BARRIERS or gap > NEGATION_REACH:
            break
        if not gap and role in _SLOTS:
            slots.insert(0, _SLOTS[role])
        if role == "negator":
            negators.append(offset)
        elif role in DEGREES:
            if not gap and len(degrees) < 2:
                degrees.append((role, offset))
        elif role not in _TRANSPARENT:
            gap += 1
    return _surroundings(tuple(negators), tuple(degrees), tuple(slots), after == "target")


def read_phrase(
    lexicon: Lexicon, around: Surroundings, kind: str, case: str, frame: str, sentence: str
) -> Phrase:
    """The factors of an opinion word of one kind and case (commending, derogatory or negated)."""

    def factor(name: str, case: str = "", offset: int = 0) -> Factor:
        name = f"{name} {case}" if f"{name} {case}" in lexicon.weights else name
        return Factor(name, lexicon.weights.get(name, 1.0), offset)

    polarity = "commending" if case == "commending" else "derogatory"
    pattern = _pattern(around.slots, around.before_target, kind, polarity)
    factors = [factor(role, offset=offset) for role, offset in around.degrees]
    negation = []
    if len(around.negators) % 2:
        negation, case = [factor("negation", case, around.negators[0])], "negated"
        if any(around.negators[0] < offset < 0 for _, offset in around.degrees):
            factors.append(factor("softened"))  # 不太好, against 太不好
        if sentence == "yes-no question" and not frame:
            frame = "rhetorical"  # 不香吗
    elif around.negators:
        factors.append(factor("double negation", offset=around.negators[0]))
    if frame:
        factors.append(factor(frame, case))
    if not (frame in ("rhetorical", "challenge") and "question" in sentence):
        factors += [weight for weight in [factor(sentence, case)] if weight.value != 1]

    word_factors, pattern_factors, pattern_worth = [*negation, *factors], [], 0.0
    if pattern in lexicon.patterns:
        word_factors += [weight for weight in [factor("word in pattern")] if weight.value != 1]
        pattern_factors = [*([] if "negation" in pattern else negation), *factors, factor("pattern")]
        pattern_worth = lexicon.patterns[pattern] * _product(pattern_factors)
    return Phrase(tuple(word_factors), _product(word_factors), pattern, tuple(pattern_factors), pattern_worth)


@cache
def _pattern(slots: tuple[str, ...], before_target: bool, kind: str, polarity: str) -> str | None:
    """The first pattern that fits. Adverbs that a pattern does not name may stand in it."""
    for context in (slots, [slot for slot in slots if slot != "adverb"]):
        lead = " + ".join([*context, f"{{}} {kind}"])
        for shape in SHAPES:
            if lead.endswith(shape) or (before_target and f"{lead} + target".endswith(shape)):
                return shape.format(polarity)
    return None


def _product(factors: list[Factor]) -> float:
    return math.prod(factor.value for factor in factors)
