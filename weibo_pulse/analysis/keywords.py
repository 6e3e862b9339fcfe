"""jieba's keyword extraction: its words, weighted by its table of inverse document frequencies."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from weibo_pulse.selection.words import words_in


class Words:
    """Which of some texts hold which words."""

    def __init__(self, texts: Sequence[str]) -> None:
        held = words_in(pa.array(texts, pa.string()))
        encoded = held.flatten().dictionary_decode().dictionary_encode()
        self.words: list[str] = encoded.dictionary.to_pylist()
        idf, unknown = _idf()
        self._idf = np.array([idf.get(word, unknown) for word in self.words])
        self._word, self._text = encoded.indices.to_numpy(), pc.list_parent_indices(held).to_numpy()

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each word, the sum of a value over the texts that hold it."""
        return np.bincount(self._word, values[self._text], len(self.words))

    def keywords(self, weights: np.ndarray, top: int) -> list[int]:
        """The words whose positive weight, times their IDF, is greatest."""
        merit = weights * self._idf
        return np.argsort(-merit, kind="stable")[: min(top, np.count_nonzero(merit > 0))].tolist()


@cache
def _idf() -> tuple[dict[str, float], float]:
    """The table, and its median for the words that it lacks. Importing jieba would take a second more."""
    table = csv.read_csv(
        str(distribution("jieba").locate_file("jieba/analyse/idf.txt")),
        csv.ReadOptions(column_names=["word", "idf"]),
        csv.ParseOptions(delimiter=" ", quote_char=False),
    )
    values = table["idf"].to_numpy()
    return dict(zip(table["word"].to_pylist(), values.tolist(), strict=True)), float(np.median(values))
