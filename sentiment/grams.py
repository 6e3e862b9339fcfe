"""The runs of one to three characters in texts, weighted by TF-IDF."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

LONGEST_TEXT = 1_000
"""Characters. The rest of a text is not read."""
MOST_GRAMS = 200_000
_CHARACTER_BITS = np.uint64(21)


class Grams(NamedTuple):
    keys: np.ndarray
    """Sorted. A key holds the code points of its characters."""
    rarities: np.ndarray
    """The inverse document frequency of each."""

    @classmethod
    def among(cls, tokens: Sequence[Sequence[str]]) -> "Grams":
        """Those that occur in the most of these texts."""
        keys, texts = _occurrences(tokens)
        distinct, places = np.unique(keys, return_inverse=True)
        counts = _counts(texts, places, (len(tokens), len(distinct)))
        holders = np.bincount(counts.indices, minlength=len(distinct))
        kept = np.sort(np.argsort(-holders, kind="stable")[:MOST_GRAMS])
        rarities = 1 + np.log((1 + len(tokens)) / (1 + holders[kept]))
        return cls(distinct[kept], rarities.astype(np.float32))

    def matrix(self, tokens: Sequence[Sequence[str]]) -> sparse.csr_array:
        """Text × gram. A row has the length 1, unless the text has none of the grams."""
        keys, texts = _occurrences(tokens)
        places = self.keys.searchsorted(keys).clip(max=len(self.keys) - 1)
        known = self.keys[places] == keys
        matrix = _counts(texts[known], places[known], (len(tokens), len(self.keys)))
        values = (1 + np.log(matrix.data)) * self.rarities[matrix.indices]
        rows = np.repeat(np.arange(len(tokens)), np.diff(matrix.indptr))
        matrix.data = values / np.sqrt(np.bincount(rows, values**2))[rows]
        return matrix


def _occurrences(tokens: Sequence[Sequence[str]]) -> tuple[np.ndarray, np.ndarray]:
    """The key of every gram in the texts, and the text that it is in."""
    texts = ["".join(words)[:LONGEST_TEXT] for words in tokens]
    characters = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    text_of = np.repeat(np.arange(len(texts)), [len(text) for text in texts])
    keys, holders, runs = [characters], [text_of], characters
    for more in (1, 2):
        runs = runs[:-1] << _CHARACTER_BITS | characters[more:]
        in_one_text = text_of[:-more] == text_of[more:]
        keys.append(runs[in_one_text])
        holders.append(text_of[more:][in_one_text])
    return np.concatenate(keys), np.concatenate(holders)


def _counts(texts: np.ndarray, places: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(texts)), (texts.astype(np.int32), places.astype(np.int32))), shape)
