"""What a column of ids is worth after crawlers and spreadsheets have had it."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import ids, masking
from weibo_pulse.core.arrays import SECOND, Values, codes, first_of, mask
from weibo_pulse.core.text_arrays import changed_where
from weibo_pulse.core.values import PLACEHOLDERS
from weibo_pulse.files.cells import as_text, is_given, null_unless
from weibo_pulse.store.merge import weibo_numbers

_NOBODY = pa.array(PLACEHOLDERS | {"0", "-1", "匿名", "匿名用户"}, pa.string())
_DRESSED = re.compile(r"""(?:'|="|C_|M_)?([0-9]+)(?:\.0+|")?""")
_PREFIXED = re.compile(rf"[A-Za-z]{{1,12}}[-_:]?({ids.WEIBO_ID})")
_SCIENTIFIC = r"^[0-9](?:[.,][0-9]*)?[eE]\+[0-9]+$"
_SCIENTIFIC_IN_FULL = re.compile(r"([3-9])\.([0-9]{15})[eE]\+15")
_CODE = re.compile("(?:[A-Za-z]{1,12}_)?([a-zA-Z][0-9a-zA-Z]{8})")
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
    if column.null_count == len(column):
        return as_text(column)
    texts = pc.utf8_trim_whitespace(as_text(column))
    absent = pc.is_in(pc.ascii_lower(texts), _NOBODY)
    return pc.if_else(absent, "", texts) if absent.true_count else texts


def read_ids(column: Values) -> Ids:
    """The ids in a column. A post's link or nine-character code stands for its id."""
    texts, rounded = labels(column), np.zeros(len(column), bool)
    if not is_given(texts).any():
        return Ids(texts, np.zeros(len(texts), np.int64), rounded)
    if not _are_digits(texts):
        texts = changed_where(texts, _MAY_HIDE_AN_ID, _bare_id)
        rounded = mask(pc.match_substring_regex(texts, _SCIENTIFIC))
    numbers = weibo_numbers(texts)
    return Ids(texts, numbers, np.zeros(len(texts), bool)).without(rounded | _zeroed(numbers))


def as_written(column: Values) -> pa.Array:
    """Ids by which the user can join rows back to her file. Of a link, only the post's id is left."""
    texts = pc.utf8_trim_whitespace(as_text(column))
    if not _are_digits(texts):
        texts = changed_where(texts, r"[^0-9A-Za-z.+-]", _without_persons)
    return null_unless(is_given(texts), texts)


def without_collisions(own: Ids, texts: pa.Array) -> Ids:
    """An id that ends in 0 and stands on different texts was rounded too."""
    suspects = np.flatnonzero((own.numbers > 0) & (own.numbers % 10 == 0))
    if len(suspects) < 2:
        return own
    pairs = suspects[first_of(codes(own.numbers[suspects], texts.take(suspects)))]
    numbers, counts = np.unique(own.numbers[pairs], return_counts=True)
    return own.without(np.isin(own.numbers, numbers[counts > 1]))


def _are_digits(texts: pa.Array) -> bool:
    return bool(pc.ascii_is_decimal(texts).true_count == is_given(texts).sum())


def _is_link(text: str) -> bool:
    return "//" in text or "weibo.c" in text or ids.post_id_in(text) is not None


def _without_persons(text: str) -> str:
    """A thread may be named by its post's link or its post's words."""
    if _is_link(text):
        return ids.post_id_in(text) or ""
    return text if re.fullmatch(r"[\w.+-]*", text, re.A) else masking.mask(text)


def _bare_id(text: str) -> str:
    if found := _DRESSED.fullmatch(text) or _PREFIXED.fullmatch(text) or _SCIENTIFIC_IN_FULL.fullmatch(text):
        return "".join(found.groups())
    if _is_link(text):
        return ids.post_id_in(text) or ""
    if code := _CODE.fullmatch(text):
        number = ids.bid_to_id(code[1])
        if ids.id_to_bid(number) == code[1] and re.fullmatch(ids.WEIBO_ID, number):
            return number
    return text


def _zeroed(numbers: np.ndarray) -> np.ndarray:
    """A spreadsheet keeps 15 digits, or only those that it showed. By chance, one id in ten ends in 0."""
    if not numbers.any():
        return np.zeros(len(numbers), bool)
    distinct = np.unique(numbers[numbers > 0])
    ending_in_0 = np.count_nonzero(distinct % 10 == 0)
    all_of_a_few = len(distinct) >= 3 and ending_in_0 == len(distinct)
    most_of_many = len(distinct) >= 20 and ending_in_0 > len(distinct) / 2
    return (numbers > 0) & (numbers % (10 if all_of_a_few or most_of_many else 10**7) == 0)
