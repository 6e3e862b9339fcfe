"""Empty cells, numbers and counts, as Weibo, crawlers and spreadsheets write them."""

import math
import re
import unicodedata

EMPTY = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "undefined", r"\n"})
"""What programs write for a missing value, in lower case."""
PLACEHOLDERS = EMPTY | {"none", "unknown", "-", "--", "—", "–", ".", "无", "暂无", "未知"}
"""What stands for a missing time, number or id. In labels and a user's own columns, only `EMPTY` is missing."""

MAX_COUNT = 10**12

_UNITS = {"": 1, "k": 1e3, "w": 1e4, "万": 1e4, "亿": 1e8}
_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)([kw万亿]?)\+?")
_DECORATION = str.maketrans("−–—。", "---.", " \t'’%")
_BUTTON = re.compile(r"点?赞|评论|转发|[\[\]\s]")
_THOUSANDS_MARK = re.compile(r"(?<=\d)[.,](?=\d{3}(?:[.,+]|$))")


def bare_number(text: str) -> str:
    """A number's text in half width and lower case, without spaces, apostrophes and percent signs."""
    return unicodedata.normalize("NFKC", text).lower().translate(_DECORATION)


def read_number(text: str) -> float | None:
    """The value of `-1.5`, `１。５`, `1.7E+03`, `1.2万` or `100w+`. None if the text is no finite number."""
    if not (found := _NUMBER.fullmatch(text) or _NUMBER.fullmatch(bare_number(text))):
        return None
    number = float(found[1]) * _UNITS[found[2]] + 0.0  # adding 0 turns -0 into 0
    return number if math.isfinite(number) else None


def read_count(value: object) -> int | None:
    """The count in `1,720`, `1.720`, `1.2万`, `评论 3` or `赞[3]`. The bare button `赞` stands for 0."""
    text = str(value)
    number = read_number(_THOUSANDS_MARK.sub("", _BUTTON.sub("", text)))
    if number is None:
        return 0 if text.strip() in ("赞", "点赞") else None
    return round(number) if 0 <= number < MAX_COUNT else None
