"""Tokens as the network reads them: six hashed features for each word, and their rows in the vector table."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

WORD, CHARACTERS, PAIRS = slice(0, 1), slice(1, 4), slice(4, 6)
"""A word's features: itself; its first, second and last character; and, with the word before it,
the pair of words and the pair of characters that meet."""
FEATURES = 6

PLACES = (  # noqa: SIM905
    "北京 天津 河北 山西 内蒙古 辽宁 吉林 黑龙江 上海 江苏 浙江 安徽 福建 江西 山东 河南 湖北 湖南 广东 广西 "
    "海南 重庆 四川 贵州 云南 西藏 陕西 甘肃 青海 宁夏 新疆 台湾 香港 澳门 武汉"
).split()
"""Read as one and the same word, so that no region starts with a better or worse name than another."""

_PLACE = re.compile(
    f"(?:{'|'.join(PLACES)})(?:省|市(?![民场长])|\t?(?:壮族|回族|维吾尔)?\t?自治区|特别行政区)?"
)
_ANY_PLACE = "\t\ue000\t"  # cleaning leaves no private-use character
_TAGS = re.compile(r"(?:[ \t]*#[^#\t]+#)+[ \t]*")
_HEAD, _TAIL = 240, 160  # of a long text, in characters and word breaks
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(_HEAD + _TAIL + 1, _MIXER))
_SLOT_BITS = 21


def reading(words: Sequence[str]) -> str:
    """The part of a text that counts, with tabs between words: no topic tags, no middle of a long text."""
    line = "\t".join(words)
    if "#" in line:
        line = _TAGS.sub("\t \t", line).strip(" \t")
    if len(line) > _HEAD + _TAIL:
        line = line[:_HEAD] + line[-_TAIL:]
    return line or " "


def lines(tokens: Sequence[Sequence[str]]) -> str:
    """The reading of each text on a line of its own, with place names made alike."""
    return _PLACE.sub(_ANY_PLACE, "\n".join([*map(reading, tokens), ""]))


@dataclass(frozen=True)
class Texts:
    """The features of many texts, laid end to end."""

    features: np.ndarray  # (words, FEATURES); 0 where there is none
    lengths: np.ndarray  # words in each text

    def batches(self, order: np.ndarray, words: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the texts in `order` as (indices, features shaped word × text × feature).

        A batch has about so many `words`, in texts of one length: nothing is ever padded.
        """
        if not len(order):
            return
        starts = np.cumsum(self.lengths) - self.lengths
        order = order[np.argsort(self.lengths[order], kind="stable")]
        for group in np.split(order, np.flatnonzero(np.diff(self.lengths[order])) + 1):
            length = self.lengths[group[0]]
            parts = min(len(group), math.ceil(len(group) * length / words))
            for indices in np.array_split(group, parts):
                yield indices, self.features.take(starts[indices] + np.arange(length)[:, None], axis=0)


def feature_keys(tokens: Sequence[Sequence[str]]) -> Texts:
    """Hash each word's features to 32 bits. A text without words reads as one space."""
    codes = np.frombuffer(lines(tokens).encode("utf-32-le", "replace"), np.uint32).astype(np.uint64)
    breaks = np.flatnonzero((codes == ord("\t")) | (codes == ord("\n")))
    sizes = np.diff(breaks, prepend=-1) - 1
    words_before = np.cumsum(sizes > 0)[codes[breaks] == ord("\n")]
    lengths = np.diff(words_before, prepend=0)
    ends, starts = breaks[sizes > 0], (breaks - sizes)[sizes > 0]

    position = np.arange(len(codes)) - np.repeat(breaks - sizes, sizes + 1)
    terms = codes * _POWERS[position]
    terms[breaks] = 0
    word = np.add.reduceat(terms, starts)

    bracket = (codes[starts] == ord("[")) & (ends - starts > 2)  # an emoticon is spelled by its name
    starts, ends = starts + bracket, ends - bracket
    first, last = codes[starts], codes[ends - 1]
    word_before, character_before = np.roll(word, 1), np.roll(last, 1)
    word_before[words_before - lengths] = character_before[words_before - lengths] = 1

    keys = np.empty((len(word), FEATURES), np.uint32)
    second = codes[starts + 1] * (ends - starts > 2)
    pairs = [word_before * _POWERS[-1] + word, (character_before << 32) + first]
    for column, values in enumerate([word, first, second, last * (ends - starts > 1), *pairs]):
        keys[:, column] = (values ^ (values >> 29)) * _MIXER >> 32
    return Texts(keys, lengths)


class Vocabulary:
    """The features that a model has vectors for. Row 0 stands for all others, and its vector is zero."""

    def __init__(self, keys: np.ndarray) -> None:
        self.keys = keys
        self._rows = np.zeros(1 << _SLOT_BITS, np.int32)
        self._rows[_slots(keys)] = np.arange(len(keys))

    @classmethod
    def empty(cls) -> "Vocabulary":
        return cls(np.zeros(1, np.uint32))

    @classmethod
    def from_bytes(cls, content: bytes) -> "Vocabulary":
        return cls(np.frombuffer(content, "<u4"))

    def to_bytes(self) -> bytes:
        return self.keys.astype("<u4").tobytes()

    def extended(self, candidates: np.ndarray) -> "Vocabulary":
        """Append new keys. Where two share a slot of the index, the earlier one keeps it."""
        keys = np.concatenate([self.keys, candidates])
        return Vocabulary(keys[np.sort(np.unique(_slots(keys), return_index=True)[1])])

    def rows(self, texts: Texts) -> Texts:
        """Replace keys by rows of the vector table."""
        rows = self._rows.take(_slots(texts.features))
        return Texts(rows * (self.keys.take(rows) == texts.features), texts.lengths)


def _slots(keys: np.ndarray) -> np.ndarray:
    return keys >> (32 - _SLOT_BITS)
