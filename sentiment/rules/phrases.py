"""What the words around an opinion word do to it: negation, degree, pattern and type of sentence."""

import math
from typing import NamedTuple

from sentiment.rules.lexicon import DEGREES, OPINIONS, SHAPES, Lexicon

LOOK_BACK = 5
"""Entries before an opinion word that can act on it."""
NEGATION_REACH = 2
"""Ordinary words that may stand between a negator and the opinion word (没有 任何 人 支持)."""

_SLOTS = {"negator": "negation", "copula": "是", **dict.fromkeys(DEGREES, "adverb")}
_TRANSPARENT = {"adverb", "copula", "particle"}


class Factor(NamedTuple):
    name: str
    value: float
    offset: int = 0
    """Where the word that causes it stands, counted from the opinion word; 0 if there is none."""


class Phrase(NamedTuple):
    """An opinion word of value `v` in these surroundings is worth `v * weight + pattern_worth`."""

    factors: tuple[Factor, ...]
    weight: float
    pattern: str | None
    pattern_factors: tuple[Factor, ...]
    pattern_worth: float


def read_phrase(
    lexicon: Lexicon, roles: tuple[str, ...], kind: str, commending: bool, frame: str, sentence: str
) -> Phrase:
    """Read an opinion word, which is the last but one of `roles`."""
    *before, _, after = roles
    polarity = "commending" if commending else "derogatory"

    def factor(name: str, case: str = "", offset: int = 0) -> Factor:
        name = f"{name} {case}" if f"{name} {case}" in lexicon.weights else name
        return Factor(name, lexicon.weights.get(name, 1.0), offset)

    negators, degrees = _modifiers(before, after)
    negated = len(negators) % 2 == 1
    factors = [factor(roles[offset - 2], offset=offset) for offset in degrees]
    if negated and any(negators[0] < offset < 0 for offset in degrees):
        factors.append(factor("softened"))  # 不太好, against 太不好

    case = "negated" if negated else polarity
    if sentence == "yes-no question":
        frame, sentence = "rhetorical" if negated else frame, "question"  # 不香吗
    if frame:
        factors.append(factor(frame, case))
    if sentence != "statement" and (frame, sentence) != ("rhetorical", "question"):
        factors.append(factor(sentence, case))

    negation = [factor("negation", polarity, negators[0])] if negated else []
    if negators and not negated:
        factors.append(Factor("double negation", 1.0, negators[0]))
    pattern = _pattern(before, f"{polarity} {kind}", after, polarity)
    word_factors, pattern_factors, pattern_worth = [*negation, *factors], [], 0.0
    if pattern in lexicon.patterns:
        word_factors.append(factor("word in pattern"))
        pattern_factors = [*([] if "negation" in pattern else negation), *factors, factor("pattern")]
        pattern_worth = lexicon.patterns[pattern] * _product(pattern_factors)
    return Phrase(tuple(word_factors), _product(word_factors), pattern, tuple(pattern_factors), pattern_worth)


def _modifiers(before: list[str], after: str) -> tuple[list[int], list[int]]:
    """The offsets of the negators and of the degree words that reach the opinion word."""
    negators = [1] if after == "negator after" else []
    degrees = [1] if after == "degree after" else []
    gap = 0
    for offset in range(-1, -len(before) - 1, -1):
        role = before[offset]
        if role == "negator":
            negators.append(offset)
        elif role in DEGREES:
            if gap == 0 and len(degrees) < 2:
                degrees.append(offset)
        elif role in OPINIONS or role in ("emoticon", "wish", "condition", "rhetorical"):
            break
        elif role not in _TRANSPARENT and (gap := gap + 1) > NEGATION_REACH:
            break
    return negators, degrees


def _pattern(before: list[str], word: str, after: str, polarity: str) -> str | None:
    """The first pattern that fits. Adverbs that a pattern does not name may stand in it."""
    slots = [_SLOTS.get(role, role) for role in before if role != "particle"]
    for context in (slots, [slot for slot in slots if slot != "adverb"]):
        for shape in SHAPES:
            pattern = shape.format(polarity)
            endings = (" + ".join([*context, word]), " + ".join([*context, word, after]))
            if any(ending.endswith(pattern) for ending in endings):
                return pattern
    return None


def _product(factors: list[Factor]) -> float:
    return math.prod(factor.value for factor in factors)
