"""Comment text in its three forms: as stored, as cleaned for scoring, and as tokens."""

import html
import re
import sys
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Any

from weibo_pulse.core.masking import MASKED_NAME, MASKED_NUMBER, mask

CLEANING_VERSION = 2
"""Part of every scorer version. Raise it whenever `clean` or `segment` gives another result."""

MAX_TEXT_LENGTH = 20_000
"""Longer texts are refused. Weibo's longest posts have 5,000 characters."""

EMOTICON = r"\[[0-9A-Za-z\u4e00-\u9fff]{1,8}\]"
TOPIC_TAG = r"#[^#\n]{1,50}#"

_IMAGE = re.compile(r"""<img\b[^<>]{0,2000}?\balt=["']?(\[[^\]<>]{1,20}\])[^<>]{0,2000}>""", re.I)
_LINE_BREAK = re.compile(r"<br ?/?>", re.I)
_ELEMENT = re.compile(r"</?(?:a|b|div|em|font|i|img|p|span|strong)(?:\s[^<>]{0,4000})?/?>|\{%|%\}", re.I)
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{2,8};)")  # a page that was escaped twice has `&amp;lt;`

# Some crawlers put a repost's own words, the quoted post and its author's name into one cell.
_REPOST_REASON = re.compile(r"转发理由[:：]")
_QUOTED_POST = re.compile(r"(?:原始用户|转发内容)[:：]")

_PAGE_BUTTON = re.compile(
    r"(?:(?:\.{3}|…+)\s?(?:展开全文c?|全文|展开c)"
    r"|(?:展开(?:全文)?c|收起(?:全文)?d)"
    r"|\[组图共\d{1,2}张\](?:\s{0,4}原图)?"
    r"|\s(?:原图|显示地图|展开全文|收起全文|评论配图|查看图片|查看动图))\Z"
)
_LONGEST_BUTTON = 24

MAY_NEED_TIDYING = "[<&@＠{\u200b]|[0-9０-９]{4}|转发理由|全文|展开|收起|组图|原图|地图|配图|查看"
"""`readable` only trims a text in which this finds nothing. Python and Arrow read the pattern alike."""
_MAY_NEED_TIDYING = re.compile(MAY_NEED_TIDYING)

_CHAIN_MARK = re.compile(rf"// ?(?:{MASKED_NAME}|[@＠]) ?[:：]?|(?<!:)//[:：]|//+\s*\Z")
"""What starts a quoted text. Some crawlers keep only its slashes."""
_NOT_WORDS = re.compile(
    r"https?://[!-~]*"
    rf"|(?:回复 ?)?{MASKED_NAME}(?: ?:)?"
    rf"|{re.escape(MASKED_NUMBER)}"
)
_SAYS_NOTHING = re.compile(rf"(?:[ ,.。、:;~/]|{TOPIC_TAG}|o?网页链接)*+")
_BARE_REPOST = ("转发微博", "轉發微博", "Repost")
_LOST_EMOJI = "?"  # a file saved in GBK has one for each half of an emoji; a typed one is full-width

_CHINESE_RUN = re.compile(r"[\u4e00-\u9fff]+")
_GAP_IN_CHINESE = re.compile(r"(?<=[\u4e00-\u9fff]) (?=[\u4e00-\u9fff])")
_GAP_OUTSIDE_LATIN = re.compile(r"(?<![a-z0-9]) | (?![a-z0-9])")
_LONGEST_MEAN_WORD = 2.5  # Chinese words average 1.6 characters, and clauses more than 5

_WHOLE_TOKEN = re.compile(f"({EMOTICON}|{TOPIC_TAG})")

_UNSEEN = "\0"
_FOLDED = [_UNSEEN] * (sys.maxunicode + 1)
"""Each character is worked out when it first occurs. `str.translate` reads a list faster than a dict."""


def readable(text: str) -> str:
    """The text as it is stored.

    Emoticons are written as `[泪]`. Markup, the page's buttons and a quoted post are left out.
    @names, phone numbers and ID numbers are masked.
    """
    if not _MAY_NEED_TIDYING.search(text):
        return text.strip()
    text = _ELEMENT.sub("", _LINE_BREAK.sub("\n", _IMAGE.sub(r"\1", text)))
    text = _ENTITY.sub(lambda entity: html.unescape(f"&{entity[1]}"), text).replace("\u200b", "")
    return _without_page_buttons(mask(_without_quoted_post(text)).strip())


def clean(text: str) -> str:
    """The writer's own words on one line: half-width, lower-case, simplified, emoticons and emoji kept.

    The quoted chain after `//@` is dropped. One who passes on a chain without a word of their own
    adopts it, so then its first text with something to say stands for the writer.
    """
    text = readable(text)
    if "//" not in text:
        return _words(text)
    own, *quoted = _CHAIN_MARK.split(text)
    links = [own, *(link for link in quoted if link.strip() not in _BARE_REPOST)]
    for link in links:
        if not _SAYS_NOTHING.fullmatch(_words(link.replace(_LOST_EMOJI, ""))):
            return _words(link)
    return next(filter(None, map(_words, links)), "")


def _without_quoted_post(text: str) -> str:
    """Keep the words after `转发理由:`, whether the quoted post stands before or after them."""
    parts = _REPOST_REASON.split(text)
    if len(parts) == 1:
        return text
    reason_stands_first = not parts[0].strip()
    return _QUOTED_POST.split(parts[1] if reason_stands_first else parts[-1])[0]


def _without_page_buttons(text: str) -> str:
    while button := _PAGE_BUTTON.search(text, max(0, len(text) - _LONGEST_BUTTON)):
        text = text[: button.start()].rstrip()
    return text


def _words(text: str) -> str:
    """One writer's text, folded, without links and mentions."""
    text = fold(text)
    if "/" in text or "@" in text or "*" in text:
        text = _NOT_WORDS.sub(" ", text)
    if " " not in text:
        return text
    text = " ".join(text.split())
    return _GAP_OUTSIDE_LATIN.sub("", text) if _is_cut_into_words(text) else text


def _is_cut_into_words(text: str) -> bool:
    """Whether spaces stand between words, as a segmenter leaves them, and not between clauses."""
    if len(_GAP_IN_CHINESE.findall(text)) < 2:
        return False
    lengths = [len(run) for run in _CHINESE_RUN.findall(text)]
    return sum(lengths) / len(lengths) <= _LONGEST_MEAN_WORD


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
