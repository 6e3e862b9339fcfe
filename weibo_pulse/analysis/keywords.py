"""Which texts hold which words or hashtags, and which of those tell a text from the others."""

from collections.abc import Sequence
from functools import cache
from importlib.metadata import distribution

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from weibo_pulse.core.arrays import Values

QUOTED_CHARACTERS = 80
_EVERYDAY_WORDS = """
    没有 知道 时候 觉得 大家 不能 看到 就是 不是 可以 应该 还有 现在 今天 什么 怎么 这么 那么 一个 一下 一样 一点
    一定 一直 不要 不会 不到 出来 起来 还是 只是 只有 其实 所有 可能 感觉 东西 事情 问题 真的 真是 有点 有人 开始
    需要 看看 好像 不用 不过 就算 是不是 有没有 能不能 哈哈 哈哈哈 直到
"""
"""A model-written list of words that are among the commonest of any topic, and so name nothing."""
_EVERYDAY = frozenset(_EVERYDAY_WORDS.split())


class Terms:
    """The words, hashtags or other values that each of some rows holds."""

    def __init__(self, held: Values) -> None:
        """`held` has a list of distinct terms for each row, or a single value. Null is no term."""
        held = held.combine_chunks() if isinstance(held, pa.ChunkedArray) else held
        if pa.types.is_list(held.type):
            rows, values = pc.list_parent_indices(held), held.flatten()
        else:
            rows, values = pc.indices_nonzero(held.is_valid()), held.drop_null()
        encoded = values.cast(pa.string()).dictionary_encode()
        self.names: list[str] = encoded.dictionary.to_pylist()
        self._terms, self._rows = encoded.indices.to_numpy(), rows.to_numpy().astype(np.int64)

    def total(self, values: np.ndarray) -> np.ndarray:
        """For each term, the sum of a value over the rows that hold it."""
        return np.bincount(self._terms, values[self._rows], len(self.names))

    def keywords(self, weights: np.ndarray, top: int) -> list[int]:
        """The terms whose positive weight, times their rarity in ordinary Chinese, is greatest.

        This is jieba's keyword extraction, with any weight in place of a word's count, and without the words
        that name no subject.
        """
        idf, unknown = _inverse_document_frequencies()
        candidates = np.array(
            [term for term in np.flatnonzero(weights > 0) if is_subject(self.names[term])], int
        )
        merit = weights[candidates] * np.array([idf.get(self.names[term], unknown) for term in candidates])
        return candidates[np.argsort(-merit, kind="stable")[:top]].tolist()

    def named(self, terms: Sequence[int]) -> tuple[str, ...]:
        return tuple(self.names[term] for term in terms)


def is_subject(word: str) -> bool:
    """False for an everyday word, and for an emoticon such as `[泪]`: it shows a mood, but not what that is about."""
    return word not in _EVERYDAY and not word.startswith("[")


def quotation(text: str) -> str | None:
    """The text on one line, cut to a length. None if it is empty."""
    line = " ".join(text.split())
    if len(line) > QUOTED_CHARACTERS:
        return f"{line[: QUOTED_CHARACTERS - 1]}…"
    return line or None


@cache
def _inverse_document_frequencies() -> tuple[dict[str, float], float]:
    """jieba's table, and a low value for the words that it lacks, since many of those are wrongly cut.

    Importing jieba for it would take a second more.
    """
    table = csv.read_csv(
        str(distribution("jieba").locate_file("jieba/analyse/idf.txt")),
        csv.ReadOptions(column_names=["word", "idf"]),
        csv.ParseOptions(delimiter=" ", quote_char=False),
    )
    values = table["idf"].to_numpy()
    by_word = dict(zip(table["word"].to_pylist(), values.tolist(), strict=True))
    return by_word, float(np.quantile(values, 0.02))
