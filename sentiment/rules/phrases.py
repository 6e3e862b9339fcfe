"""What the words around an opinion word do to it: negation, degree, pattern and type of sentence."""

import math
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from sentiment.rules.lexicon import DEGREES, SHAPES, Lexicon

LOOK_BACK = 4
"""This many entries before an opinion word can act on it."""
NEGATION_REACH = 2
"""This many ordinary words may stand between a negator and the opinion word (没 让 我 失望)."""
MAX_DEGREE_WORDS = 2

_SLOT_OF_ROLE = {
    "negator": "negation",
    "copula": "是",
    "target": "target",
    **dict.fromkeys((*DEGREES, "adverb"), "adverb"),
}
_TRANSPARENT = {"adverb", "copula", "particle"}
"""Words with these roles do not count against a negator's reach."""
ROLES_BEFORE = tuple(dict.fromkeys(("plain", "opinion", *_SLOT_OF_ROLE, "particle")))
ROLES_AFTER = ("plain", "negator after", "degree after", "target")
"""The roles that matter before and after an opinion word. Any other does what `plain` does."""


class Surroundings(NamedTuple):
    """All that matters of an opinion word's neighbours. Offsets count from the opinion word."""

    negators: tuple[int, ...]
    degrees: tuple[tuple[str, int], ...]
    slots: tuple[str, ...]
    """The parts of a pattern that lead up to it."""
    is_before_target: bool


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


def look_around(before: list[str], after: str) -> Surroundings:
    """An opinion word's surroundings, from the roles of the entries before it and of the one after it."""
    negators = [1] if after == "negator after" else []
    degrees = [(after, 1)] if after == "degree after" else []
    slots: list[str] = []
    words_between = 0
    for offset in range(-1, -len(before) - 1, -1):
        role = before[offset]
        if role == "opinion" or words_between > NEGATION_REACH:
            break
        if words_between == 0 and role in _SLOT_OF_ROLE:
            slots.insert(0, _SLOT_OF_ROLE[role])
        if role == "negator":
            negators.append(offset)
        elif role in DEGREES:
            if words_between == 0 and len(degrees) < MAX_DEGREE_WORDS:
                degrees.append((role, offset))
        elif role not in _TRANSPARENT:
            words_between += 1
    return Surroundings(tuple(negators), tuple(degrees), tuple(slots), after == "target")


def read_phrase(
    lexicon: Lexicon, around: Surroundings, kind: str, polarity: str, frame: str, sentence: str
) -> Phrase:
    """The factors of an opinion word. `frame` is the role of a word such as 难道 or 如果 before it, if any."""

    def factor(name: str, polarity: str = "", offset: int = 0) -> Factor:
        """The weight for this polarity (`question commending`) if there is one, or else the general one."""
        if f"{name} {polarity}" in lexicon.weights:
            name = f"{name} {polarity}"
        return Factor(name, lexicon.weights.get(name, 1.0), offset)

    def unless_one(factor: Factor) -> list[Factor]:
        return [] if factor.value == 1 else [factor]

    side = "commending" if polarity == "commending" else "derogatory"
    pattern = _pattern(around.slots, around.is_before_target, kind, side)
    factors = [factor(role, offset=offset) for role, offset in around.degrees]
    negation = []
    if len(around.negators) % 2:
        negation = [factor("negation", polarity, around.negators[0])]
        polarity = "negated"
        if any(around.negators[0] < offset < 0 for _, offset in around.degrees):
            factors.append(factor("softened"))  # 不太好, but not 太不好
        if sentence == "yes-no question" and not frame:
            frame = "rhetorical"  # 不香吗
    elif around.negators:
        factors.append(factor("double negation", offset=around.negators[0]))
    if frame:
        factors.append(factor(frame, polarity))
    frame_asks_the_question = frame in ("rhetorical", "challenge") and "question" in sentence
    if not frame_asks_the_question:
        factors += unless_one(factor(sentence, polarity))

    word_factors, pattern_factors, pattern_worth = [*negation, *factors], [], 0.0
    if pattern in lexicon.patterns:
        word_factors += unless_one(factor("word in pattern"))
        # The value of a pattern that names the negation allows for it already.
        pattern_factors = [*([] if "negation" in pattern else negation), *factors, factor("pattern")]
        pattern_worth = lexicon.patterns[pattern] * _product(pattern_factors)
    return Phrase(tuple(word_factors), _product(word_factors), pattern, tuple(pattern_factors), pattern_worth)


@cache
def _pattern(slots: tuple[str, ...], is_before_target: bool, kind: str, side: str) -> str | None:
    """The first pattern that fits. Adverbs that a pattern does not name may stand in it."""
    for context in (slots, [slot for slot in slots if slot != "adverb"]):
        found = " + ".join([*context, f"{{}} {kind}"])
        for shape in SHAPES:
            if found.endswith(shape) or (is_before_target and f"{found} + target".endswith(shape)):
                return shape.format(side)
    return None


def _product(factors: list[Factor]) -> float:
    return math.prod(factor.value for factor in factors)
