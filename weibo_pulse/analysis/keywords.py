"""jieba's keyword extraction: its words, weighted by its table of inverse document frequencies."""

import re
from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from weibo_pulse.core.arrays import codes, first_of, mask
from weibo_pulse.core.text import EMOTICON, clean, segment

_WORD = rf"^(?:\p{{Han}}{{2,8}}|[a-z]{{3,12}}|{EMOTICON})$".replace(r"\u4e00-\u9fff", r"\p{Han}")
"""Numbers, which may identify someone, and whole `#tags#` are no keywords."""
_FURNITURE = pa.array(["微博", "用户", "视频", "网页", "链接", "转发", "图片", "评论", "配图", "全文"])
"""What Weibo itself writes into texts."""
_GRAMMAR = re.compile("[cdfmpqrtuy]")
"""The parts of speech that say nothing alone: conjunctions, adverbs, pronouns, numerals and the like."""


class Words:
    """Which of some texts hold which words."""

    def __init__(self, texts: Sequence[str]) -> None:
        tokens = pa.array(segment([clean(text) for text in texts]), pa.list_(pa.string()))
        words, holders = tokens.flatten(), pc.list_parent_indices(tokens).to_numpy()
        wanted = mask(pc.match_substring_regex(words, _WORD)) & ~mask(pc.is_in(words, _FURNITURE))
        encoded, holders = words.filter(wanted).dictionary_encode(), holders[wanted]
        once = first_of(codes(holders, encoded.indices))
        self.words: list[str] = encoded.dictionary.to_pylist()
        idf, unknown = _idf()
        self._idf = np.array([idf.get(word, unknown) for word in self.words])
        self._word, self._text = encoded.indices.to_numpy()[once], holders[once]

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each word, the sum of a value over the texts that hold it."""
        return np.bincount(self._word, values[self._text], len(self.words))

    def keywords(self, weights: np.ndarray, top: int) -> list[int]:
        """The words whose positive weight, times their IDF, is greatest."""
        from rjieba import tag

        merit = weights * self._idf
        ranked = np.argsort(-merit, kind="stable")[: min(10 * top, np.count_nonzero(merit > 0))].tolist()
        return [at for at in ranked if not _GRAMMAR.match(tag(self.words[at])[0][1])][:top]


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
