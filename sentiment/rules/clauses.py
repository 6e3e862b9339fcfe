"""Cutting texts into clauses, each with its type of sentence and its part in a compound sentence."""

from dataclasses import dataclass

import numpy as np

from sentiment.rules.entries import Entries, has_role
from sentiment.rules.lexicon import ENDS, LINKS, SENTENCES
from sentiment.rules.vocabulary import ROLE

LINK_NAMES = ("", *LINKS, "before adversative")
"""A clause's part in a compound sentence. Each name but the first is also that of a weight."""


@dataclass(frozen=True)
class Clauses:
    """The clauses of several texts in one row."""

    of_entry: np.ndarray
    """The index of each entry's clause. The other arrays have one item a clause."""
    first: np.ndarray
    """The place of its first entry."""
    text: np.ndarray
    sentence: np.ndarray
    """An index of `SENTENCES`."""
    link: np.ndarray
    """An index of `LINK_NAMES`."""


def cut_into_clauses(entries: Entries) -> Clauses:
    """A clause ends with a mark or a space, and before a conjunction such as 但是."""
    follows_an_end = np.roll(has_role(entries.role, *ENDS), 1)
    is_first = follows_an_end | has_role(entries.role, *LINKS)
    first = np.flatnonzero(is_first)
    of_entry = np.cumsum(is_first) - 1
    opening = entries.role[first]
    closing = np.roll(entries.role[first - 1], -1)
    text = entries.text[first]

    sentence = np.full(len(first), SENTENCES.index("statement"))
    for name in ("exclamation", "question"):
        sentence[closing == ROLE[name]] = SENTENCES.index(name)
    sentence[of_entry[entries.role == ROLE["question particle"]]] = SENTENCES.index("yes-no question")
    return Clauses(of_entry, first, text, sentence, _links(opening, closing, text))


def _links(opening: np.ndarray, closing: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Each clause's link, from the roles of the entries that open and close it."""
    place = np.arange(len(opening))
    link = np.zeros(len(opening), np.intp)
    for name in LINKS:
        link[opening == ROLE[name]] = LINK_NAMES.index(name)
    is_concession = opening == ROLE["concession"]

    # 但是 and 而且 govern the clauses up to the end of the sentence, and 虽然 only its own.
    passes_on = (closing == ROLE["pause"]) & ~is_concession
    inherits = np.roll(passes_on, 1) & (link == 0)
    link = link[np.maximum.accumulate(np.where(inherits, 0, place))]

    adversatives = np.flatnonzero(opening == ROLE["adversative"])
    last_adversative = np.full(len(opening), -1)  # by text; there are no more texts than clauses
    np.maximum.at(last_adversative, text[adversatives], adversatives)
    link[(place < last_adversative[text]) & ~is_concession] = LINK_NAMES.index("before adversative")
    return link
