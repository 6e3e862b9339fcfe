"""Finding the opinion words among the entries, each with the phrase that it stands in."""

from dataclasses import dataclass
from functools import cache, lru_cache, partial

import numpy as np

from sentiment.rules.clauses import Clauses
from sentiment.rules.entries import Entries, has_role
from sentiment.rules.lexicon import DEGREES, FRAMES, SENTENCES, Lexicon
from sentiment.rules.phrases import LOOK_BACK, ROLES_AFTER, ROLES_BEFORE, Phrase, look_around, read_phrase
from sentiment.rules.vocabulary import KIND_NAMES, POLARITY_NAMES, ROLE_NAMES

CACHED_CONTEXTS = 100_000

_FRAME_NAMES = ("", *FRAMES)
_CONTEXT = (*[ROLES_BEFORE] * LOOK_BACK, ROLES_AFTER, KIND_NAMES, POLARITY_NAMES, _FRAME_NAMES, SENTENCES)
"""All that an opinion word's factors depend on. A context is one choice from each of these."""


@dataclass(frozen=True)
class Opinions:
    """The opinion words of several texts."""

    phrases: list[Phrase]
    """One for each distinct context."""
    place: np.ndarray
    """Each word's place among the entries."""
    phrase: np.ndarray
    """Each word's index in `phrases`."""
    weight: np.ndarray
    pattern_worth: np.ndarray


class OpinionFinder:
    """Reads each context once, however often it occurs."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._read_phrase = cache(partial(read_phrase, lexicon))
        self._cached_phrase = lru_cache(CACHED_CONTEXTS)(self._phrase)

    def find(self, entries: Entries, clauses: Clauses) -> Opinions:
        place = np.flatnonzero(entries.polarity)
        # 好 is a degree word in 好可怕, and an opinion word in 真好.
        is_degree_word = has_role(entries.role[place], *DEGREES) & (entries.polarity[place + 1] > 0)
        place = place[~is_degree_word]
        clause = clauses.of_entry[place]
        context = (
            *_roles_before(entries, place, clauses.first[clause]),
            _index_in(ROLES_AFTER)[entries.table.tagged_roles(entries.word[place + 1])],
            entries.kind[place],
            entries.polarity[place],
            _frames(entries, place, clauses.first[clause]),
            clauses.sentence[clause],
        )
        packed = np.ravel_multi_index(context, [len(choices) for choices in _CONTEXT])
        distinct, phrase = np.unique(packed, return_inverse=True)
        phrases = list(map(self._cached_phrase, distinct.tolist()))
        weight = np.array([phrase.weight for phrase in phrases])
        pattern_worth = np.array([phrase.pattern_worth for phrase in phrases])
        return Opinions(phrases, place, phrase, weight[phrase], pattern_worth[phrase])

    def _phrase(self, packed: int) -> Phrase:
        """The phrase for a context that is packed into one number."""
        names: list[str] = []
        for choices in reversed(_CONTEXT):
            packed, index = divmod(packed, len(choices))
            names.append(choices[index])
        *before, after, kind, polarity, frame, sentence = reversed(names)
        return self._read_phrase(look_around(before, after), kind, polarity, frame, sentence)


def _roles_before(entries: Entries, place: np.ndarray, clause_start: np.ndarray) -> np.ndarray:
    """The roles of the entries before each place, as indexes of `ROLES_BEFORE`, in one row for each offset.

    Nothing acts on an opinion word from another clause, or from beyond an opinion word or a word such as
    难道. All those entries get the role `opinion`, at which `look_around` stops.
    """
    rows = np.full((LOOK_BACK, len(place)), ROLES_BEFORE.index("opinion"))
    in_reach = np.arange(len(place))
    for offset in range(-1, -LOOK_BACK - 1, -1):
        neighbour = place[in_reach] + offset
        is_barrier = has_role(entries.role.take(neighbour, mode="clip"), "opinion", *FRAMES)
        in_reach = in_reach[(neighbour >= clause_start[in_reach]) & ~is_barrier]
        roles = entries.table.tagged_roles(entries.word[place[in_reach] + offset])
        rows[offset, in_reach] = _index_in(ROLES_BEFORE)[roles]
    return rows


def _frames(entries: Entries, place: np.ndarray, clause_start: np.ndarray) -> np.ndarray:
    """The last word such as 难道 or 如果 before each place in its clause, as an index of `_FRAME_NAMES`."""
    frames = np.append(-1, np.flatnonzero(has_role(entries.role, *FRAMES)))
    latest = frames[np.searchsorted(frames, place) - 1]
    return np.where(latest >= clause_start, _index_in(_FRAME_NAMES)[entries.role[latest]], 0)


@cache
def _index_in(names: tuple[str, ...]) -> np.ndarray:
    """For each role, its index among some names, or 0 if it is not among them."""
    return np.array([names.index(role) if role in names else 0 for role in ROLE_NAMES])
