"""Pairs of neighbouring entries that count as cues together: 了 还, ? 就, 对 <end>."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from sentiment.rules.entries import Entries
from sentiment.rules.lexicon import Lexicon


class Pairs(NamedTuple):
    """The pairs in several texts. Each counts once in a text."""

    place: np.ndarray
    """The place of each one's first entry."""
    pair: np.ndarray
    """Each one's index in `PairFinder.names`."""


class PairFinder:
    """Finds the pairs of a lexicon. A word whose value is 0 silences its pairs too."""

    def __init__(self, lexicon: Lexicon) -> None:
        silenced = {word for word, (value, kind) in lexicon.words.items() if value == 0 and kind != "cue"}
        self.names = [name for name in sorted(lexicon.pairs) if silenced.isdisjoint(name.split())]
        self.values = np.array([lexicon.pairs[name] for name in self.names])
        self.members = _numbered(word for name in self.names for word in name.split())
        """A number from 1 up for each word that stands in a pair."""
        numbers = np.array([self.members[word] for name in self.names for word in name.split()], np.int64)
        keys = self._keys(numbers[::2], numbers[1::2])
        self._order = np.argsort(keys)
        self._sorted_keys = np.append(keys[self._order], np.iinfo(np.int64).max)

    def find(self, entries: Entries) -> Pairs:
        member = entries.table.pair_member[entries.word]
        is_same_text = entries.text[:-1] == entries.text[1:]
        place = np.flatnonzero((member[:-1] > 0) & (member[1:] > 0) & is_same_text)
        keys = self._keys(member[place], member[place + 1])
        rank = np.searchsorted(self._sorted_keys, keys)
        is_pair = self._sorted_keys[rank] == keys
        place, index = place[is_pair], self._order[rank[is_pair]]
        _, first = np.unique(entries.text[place] * len(self.names) + index, return_index=True)
        return Pairs(place[first], index[first])

    def _keys(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left * (len(self.members) + 1) + right


def _numbered(words: Iterable[str]) -> dict[str, int]:
    return {word: number for number, word in enumerate(dict.fromkeys(words), 1)}
