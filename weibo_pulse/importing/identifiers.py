"""What a column of ids is worth after crawlers and spreadsheets have had it."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import ids
from weibo_pulse.core.arrays import SECOND, Values, mask
from weibo_pulse.files import as_text

_ABSENT = pa.array(
    ["0", "-", "--", "-1", "无", "未知", "匿名", "匿名用户", "nan", "NaN", "None", "none", "null", "NULL",
     "undefined", "unknown", "N/A", "#N/A", "NA", "<NA>", r"\N"]
)  # fmt: skip
_DRESSED = r"""^(?:'|="|C_|M_)?([0-9]+)(?:\.0+|")?$"""
_SCIENTIFIC = r"^[0-9](?:[.,][0-9]*)?[eE]\+[0-9]+$"


class Ids(NamedTuple):
    texts: pa.Array
    """Empty where absent or rounded."""
    numbers: np.ndarray
    """The Weibo id that each stands for by its shape, else 0."""
    rounded: np.ndarray

    @property
    def times(self) -> np.ndarray:
        return ((self.numbers >> ids.SEQUENCE_BITS) + ids.EPOCH) * SECOND

    def without(self, rounded: np.ndarray) -> "Ids":
        return Ids(pc.if_else(rounded, "", self.texts), self.numbers * ~rounded, self.rounded | rounded)


def labels(column: Values) -> pa.Array:
    """Names or ids as text, without padding. Placeholders become empty."""
    texts = pc.utf8_trim_whitespace(as_text(column))
    return pc.if_else(pc.is_in(texts, _ABSENT), "", texts)


def read_ids(column: Values, of_posts: bool = False) -> Ids:
    """With `of_posts`, links and nine-character codes stand for ids too."""
    texts, rounded = labels(column), np.zeros(len(column), bool)
    if not pc.all(pc.or_(pc.ascii_is_decimal(texts), pc.equal(texts, ""))).as_py():
        texts = pc.replace_substring_regex(texts, _DRESSED, r"\1")
        texts = pc.replace_substring_regex(texts, r"^([3-9])\.([0-9]{15})[eE]\+15$", r"\1\2")
        rounded = mask(pc.match_substring_regex(texts, _SCIENTIFIC))
        if of_posts:
            distinct = pc.dictionary_encode(texts)
            texts = pa.array(map(_post_id, distinct.dictionary.to_pylist()), pa.string()).take(
                distinct.indices
            )
    numbers = np.zeros(len(texts), np.int64)
    long = np.flatnonzero(mask(pc.equal(pc.binary_length(texts), 16)))
    shaped = long[mask(pc.match_substring_regex(texts.take(long), ids.WEIBO_ID))]
    numbers[shaped] = texts.take(shaped).cast(pa.int64()).to_numpy()
    return Ids(texts, numbers, rounded).without(rounded | _zeroed(numbers))


def _post_id(text: str) -> str:
    if "/" in text:
        return ids.post_id_in(text) or ""
    if re.fullmatch("[a-zA-Z][0-9a-zA-Z]{8}", text) and ids.id_to_bid(number := ids.bid_to_id(text)) == text:
        return number if re.fullmatch(ids.WEIBO_ID, number) else text
    return text


def _zeroed(numbers: np.ndarray) -> np.ndarray:
    """A spreadsheet keeps 15 digits, or only those that it showed. By chance, one id in ten ends in 0."""
    distinct = np.unique(numbers[numbers > 0])
    zeros = np.count_nonzero(distinct % 10 == 0)
    suspect = zeros == len(distinct) >= 3 or zeros > len(distinct) / 2 >= 10
    return (numbers > 0) & (numbers % (10 if suspect else 10**7) == 0)
