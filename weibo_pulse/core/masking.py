"""What in a text could point to a person: @names, phone numbers and ID numbers."""

import re

MASKED_NAME = "@用户"
MASKED_NUMBER = "********"

_NAME = re.compile(r"[@＠][\w\-·]+")

# Python's \d takes full-width digits too. A fixed digit is written in both widths.
_SPACES = "[ \u00a0\u3000]{0,2}+"
_GAP = rf"{_SPACES}[\-－–—._~～]?{_SPACES}"
_AFTER_THREE = rf"{_GAP}(?:\d{{4}}{_GAP}\d{{4}}|\d{{3}}{_GAP}\d{{5}})"
_AFTER_FOUR = rf"{_GAP}(?:\d{{3}}{_GAP}\d{{4}}|\d{{4}}{_GAP}\d{{3}})"
_MOBILE = rf"(?:[+＋]?(?:00)?86{_GAP})?[1１][3-9３-９]\d(?:{_AFTER_THREE}|\d{_AFTER_FOUR})"
_AREA_CODE = r"[0０](?:[1１][0０]|[2２]\d|[3-9３-９]\d\d)"
_LANDLINE = rf"(?:{_AREA_CODE}|[(（]{_AREA_CODE}[)）]){_GAP}[2-9２-９]\d{{2,3}}{_GAP}\d{{4}}"
_MONTH_AND_DAY = r"(?:[0０][1-9１-９]|[1１][0-2０-２])(?:[0０][1-9１-９]|[1-3１-３]\d)"
_ID_CARD = rf"[1-9１-９]\d{{5}}{_GAP}(?:19|20|１９|２０)\d\d{_GAP}{_MONTH_AND_DAY}{_GAP}\d{{3}}[\dXxＸｘ]"
_OLD_ID_CARD = rf"[1-8１-８]\d{{7}}{_MONTH_AND_DAY}\d{{3}}"
_NUMBER = re.compile(rf"(?<!\d)(?:{_ID_CARD}|{_OLD_ID_CARD}|(?:{_MOBILE}){{1,2}}|{_LANDLINE})(?!\d)")

_INTRODUCED_NUMBER = re.compile(
    r"((?:电话|手机|座机|联系方式|身份证|tel)(?:号码?)?[是为:： \u3000】\]]{0,3})"
    r"(?:\d{7,18}[Xx]?|[2-9]\d{3}-(?!20)\d{4})(?!\d)",
    re.I,
)
"""A number of any shape, where the words before it say what it is."""


def mask(text: str) -> str:
    """Replace every @name, phone number and ID number by a stand-in."""
    text = _NUMBER.sub(MASKED_NUMBER, _NAME.sub(MASKED_NAME, text))
    return _INTRODUCED_NUMBER.sub(rf"\1{MASKED_NUMBER}", text)
