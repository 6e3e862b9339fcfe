"""Comment text in its three forms: as stored, as cleaned for scoring, and as tokens."""

import html
import re
import sys
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

CLEANING_VERSION = 1
"""Part of every scorer version. Raise it whenever `clean` or `segment` gives another result."""

MAX_TEXT_LENGTH = 20_000
"""Longer texts are refused. Weibo's longest posts have 5,000 characters."""

MASKED_NAME = "@用户"
EMOTICON = r"\[[0-9A-Za-z\u4e00-\u9fff]{1,8}\]"
TOPIC_TAG = r"#[^#\n]{1,50}#"

_MARKUP_OR_NAME = re.compile("[<&@＠{]")
_IMAGE = re.compile(r"""<img\b[^<>]{0,2000}?\balt=["']?(\[[^\]<>]{1,20}\])[^<>]{0,2000}>""", re.I)
_LINE_BREAK = re.compile(r"<br ?/?>", re.I)
_ELEMENT = re.compile(r"</?(?:a|b|div|em|font|i|img|p|span|strong)(?:\s[^<>]{0,4000})?/?>|\{%|%\}", re.I)
_ENTITY = re.compile(r"&#?\w{2,8};")
_NAME = re.compile(r"[@＠][\w\-·]+")

_NOT_OWN_WORDS = re.compile(
    rf"^(?: *// ?{MASKED_NAME} ?:?)+"  # one who passes on a text without a word of their own adopts it
    r"|// ?@.*|//+ ?$"  # the quoted chain; some crawlers keep only its slashes
    r"|https?://[!-.0-~]*(?:/(?!/ ?@)[!-.0-~]*)*"
    rf"|(?:回复 ?)?{MASKED_NAME}(?: ?:)?"
)
_WHOLE_TOKEN = re.compile(f"({EMOTICON}|{TOPIC_TAG})")

_UNSEEN = "\0"
_FOLDED = [_UNSEEN] * (sys.maxunicode + 1)
"""Each character is worked out when it first occurs. `str.translate` reads a list faster than a dict."""


def readable(text: str) -> str:
    """The text as it is stored: emoticons as `[泪]`, no markup, @names masked."""
    if _MARKUP_OR_NAME.search(text):
        text = _ELEMENT.sub("", _LINE_BREAK.sub("\n", _IMAGE.sub(r"\1", text)))
        text = _NAME.sub(MASKED_NAME, _ENTITY.sub(lambda entity: html.unescape(entity[0]), text))
    return text.replace("\u200b", "").strip()


def clean(text: str) -> str:
    """The writer's own words on one line: half-width, lower-case, simplified, emoticons and emoji kept.

    The quoted chain after `//@` is dropped. Where it is all there is, its first text stands for the writer.
    """
    text = fold(readable(text))
    if "/" in text or "@" in text:
        text = _NOT_OWN_WORDS.sub(" ", text)
    return " ".join(text.split())


def fold(text: str) -> str:
    """Fold width, letter case and traditional characters, and drop invisible ones."""
    if _UNSEEN in (folded := text.translate(_FOLDED)):
        for character in set(text):
            if _FOLDED[ord(character)] == _UNSEEN:
                _FOLDED[ord(character)] = _fold_character(character)
        return text.translate(_FOLDED)
    return folded


def segment(cleaned: Sequence[str]) -> list[list[str]]:
    """Cut cleaned texts into jieba's words. An emoticon or a `#topic tag#` stays one token."""
    from rjieba import cut

    # One call for many texts is twice as fast, and jieba never joins across a line break.
    tokens: list[str] = []
    for index, part in enumerate(_WHOLE_TOKEN.split("\n".join([*cleaned, ""]))):
        tokens += [part] if index % 2 else cut(part)
    texts, start = [], 0
    for _ in cleaned:
        end = tokens.index("\n", start)
        texts.append(tokens[start:end])
        start = end + 1
    return texts


@cache
def _simplifier() -> Any:
    from opencc import OpenCC

    return OpenCC("t2s")


def _fold_character(character: str) -> str:
    if character.isspace():
        return " "
    if unicodedata.category(character) in ("Cc", "Cf", "Co", "Cs") or "\ufe00" <= character <= "\ufe0f":
        return ""
    return str(_simplifier().convert(unicodedata.normalize("NFKC", character).lower()))
