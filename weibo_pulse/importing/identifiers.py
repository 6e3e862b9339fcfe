"""What a column of ids is worth after crawlers and spreadsheets have had it."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import ids
from weibo_pulse.core.arrays import SECOND, Values, mask
from weibo_pulse.core.values import PLACEHOLDERS
from weibo_pulse.files.cells import as_text, changed_where
from weibo_pulse.store.merge import weibo_numbers

_NOBODY = pa.array(PLACEHOLDERS | {"0", "-1", "匿名", "匿名用户"}, pa.string())
_DRESSED = re.compile(r"""(?:'|="|C_|M_)?([0-9]+)(?:\.0+|")?""")
_SCIENTIFIC = r"^[0-9](?:[.,][0-9]*)?[eE]\+[0-9]+$"
_SCIENTIFIC_IN_FULL = re.compile(r"([3-9])\.([0-9]{15})[eE]\+15")
_CODE = re.compile("[a-zA-Z][0-9a-zA-Z]{8}")
_MAY_HIDE_AN_ID = r"[^0-9a-zA-Z]|^[a-zA-Z].{8}"


class Ids(NamedTuple):
    texts: pa.Array
    """Empty where absent or rounded."""
    numbers: np.ndarray
    """The Weibo id that each stands for by its shape, else 0."""
    rounded: np.ndarray

    @property
    def times(self) -> np.ndarray:
        return ids.id_seconds(self.numbers) * SECOND

    def take(self, rows: np.ndarray) -> "Ids":
        return Ids(self.texts.take(rows), self.numbers[rows], self.rounded[rows])

    def without(self, rounded: np.ndarray) -> "Ids":
        if not rounded.any():
            return self
        return Ids(pc.if_else(rounded, "", self.texts), self.numbers * ~rounded, self.rounded | rounded)


def labels(column: Values) -> pa.Array:
    """Names or ids as text, without padding. Placeholders become empty."""
    texts = pc.utf8_trim_whitespace(as_text(column))
    absent = pc.is_in(pc.ascii_lower(texts), _NOBODY)
    return pc.if_else(absent, "", texts) if absent.true_count else texts


def read_ids(column: Values) -> Ids:
    """The ids in a column. A post's link or nine-character code stands for its id."""
    texts, rounded = labels(column), np.zeros(len(column), bool)
    if pc.ascii_is_decimal(texts).true_count < np.count_nonzero(pc.binary_length(texts)):
        texts = changed_where(texts, _MAY_HIDE_AN_ID, _bare_id)
        rounded = mask(pc.match_substring_regex(texts, _SCIENTIFIC))
    numbers = weibo_numbers(texts)
    return Ids(texts, numbers, np.zeros(len(texts), bool)).without(rounded | _zeroed(numbers))


def _bare_id(text: str) -> str:
    if found := _DRESSED.fullmatch(text) or _SCIENTIFIC_IN_FULL.fullmatch(text):
        return "".join(found.groups())
    if "//" in text or "weibo.c" in text:
        return ids.post_id_in(text) or ""
    if _CODE.fullmatch(text):
        number = ids.bid_to_id(text)
        if ids.id_to_bid(number) == text and re.fullmatch(ids.WEIBO_ID, number):
            return number
    return text


def _zeroed(numbers: np.ndarray) -> np.ndarray:
    """A spreadsheet keeps 15 digits, or only those that it showed. By chance, one id in ten ends in 0."""
    distinct = np.unique(numbers[numbers > 0])
    ending_in_0 = np.count_nonzero(distinct % 10 == 0)
    all_of_a_few = len(distinct) >= 3 and ending_in_0 == len(distinct)
    most_of_many = len(distinct) >= 20 and ending_in_0 > len(distinct) / 2
    return (numbers > 0) & (numbers % (10 if all_of_a_few or most_of_many else 10**7) == 0)
