"""Which comments say nothing that the scorers can read about the event, and so get no scores."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from weibo_pulse.core import lexicons
from weibo_pulse.core.text import EMOTICON, MAX_TEXT_LENGTH, TOPIC_TAG, clean, fold

FILTER_VERSION = 1
"""Part of every scorer version. Raise it whenever the same patterns would skip other texts."""

_PUNCTUATION = "[ ,.。、:;~/]*+"

_LATIN = "a-zß-öø-ɏ\u1e00-\u1eff"
_OTHER_ALPHABETS = "\u0370-\u1cff"  # Greek, Cyrillic, Hebrew, Arabic, the scripts of India, Thai and more
_KANA = "ぁ-ゖァ-ヺ"
_HANGUL = "가-힣"
_FOREIGN_LETTER = re.compile(f"[{_LATIN}{_OTHER_ALPHABETS}{_KANA}{_HANGUL}]")
_CHINESE = re.compile("[\u3400-\u9fff]+")
_EMOTICON = re.compile(EMOTICON)
_EMOTICON_OR_TAG = re.compile(f"{EMOTICON}|{TOPIC_TAG}")
# Kaomoji borrow single letters from every script, so only a run of letters is a word.
_WORD = re.compile(f"[{_LATIN}]{{2,}}|[{_OTHER_ALPHABETS}]{{3,}}|[{_HANGUL}]{{2,}}|[{_KANA}]{{3,}}")
_PINYIN_INITIALS = re.compile("[b-df-hj-np-tv-z]+")  # yyds, xswl, hhh
_KANA_LETTER = re.compile(f"[{_KANA}]")
# Japanese has whole words in kana, or endings after Chinese characters. Chinese writers borrow の.
_JAPANESE_WORD = re.compile(f"[{_KANA}]{{3}}|[\u3400-\u9fff](?!の)[ぁ-ゖ]")

FOREIGN_WORDS_PER_CHARACTER = 2
"""A text is foreign if it has more foreign words than this for each Chinese character."""
LEAST_KANA_PER_CHARACTER = 0.5
"""Japanese has at least this many kana for each Chinese character."""


class Rule(NamedTuple):
    """A row of `lexicons/filter.tsv`."""

    reason: str
    scope: str
    pattern: str


class Filter:
    """The rules of `lexicons/filter.tsv`, a test of the language, and a topic's own words to leave out.

    `own_words` are the entries of a user's lexicon. Like the shipped entries, they are never foreign.
    """

    def __init__(self, exclude: Sequence[str] = (), own_words: Iterable[str] = ()) -> None:
        self.rules = [Rule(*row[:3]) for row in lexicons.rows("filter.tsv")]
        for word in sorted({" ".join(fold(word).split()) for word in exclude} - {""}):
            self.rules.append(Rule("excluded", "part", re.escape(word)))
        self.content = (FILTER_VERSION, self.rules)
        self._own_words = set(own_words)
        self._any_whole = re.compile(_whole(self._either("whole")))
        self._any_part = re.compile(self._either("part"))
        self._slang = re.compile(self._either("except"))

    def __call__(self, text: str | None) -> tuple[str | None, str]:
        """Why a text is skipped (None if it is not), and the text as cleaned."""
        if text is None:
            return "empty", ""
        if len(text) > MAX_TEXT_LENGTH:
            return "oversized", ""
        cleaned = clean(text)
        if not cleaned:
            return "repost" if text.lstrip().startswith("//") else "empty", ""
        if self._any_part.search(cleaned) or self._any_whole.fullmatch(cleaned):
            return next(rule.reason for rule in self.rules if _matches(rule, cleaned)), cleaned
        if _FOREIGN_LETTER.search(cleaned) and self._is_foreign(cleaned):
            return "foreign", cleaned
        return None, cleaned

    def _either(self, scope: str) -> str:
        return "|".join(rule.pattern for rule in self.rules if rule.scope == scope)

    def _is_foreign(self, cleaned: str) -> bool:
        """Whether the writer's words, apart from emoticons and tags, are mostly in another language."""
        text = _EMOTICON_OR_TAG.sub(" ", cleaned)
        characters = len(text) - len(_CHINESE.sub("", text))
        if _is_japanese(text, characters):
            return True
        allowed = FOREIGN_WORDS_PER_CHARACTER * characters
        words = _WORD.findall(text)
        if len(words) == 1 and _EMOTICON.search(cleaned):  # The word is mostly a name: lisa[心].
            return False
        return len(words) > allowed and sum(not self._is_readable(word) for word in words) > allowed

    def _is_readable(self, word: str) -> bool:
        """Whether a word that is not in Chinese characters belongs to the language of Weibo."""
        if word in self._known_words or _is_face(word):
            return True
        return bool(_PINYIN_INITIALS.fullmatch(word) or self._slang.fullmatch(word))

    @cached_property
    def _known_words(self) -> set[str]:
        return self._own_words | {row[0] for row in lexicons.rows("words.tsv") if row[0].isascii()}


def _whole(pattern: str) -> str:
    return f"{_PUNCTUATION}(?:{pattern}){_PUNCTUATION}"


def _matches(rule: Rule, cleaned: str) -> bool:
    if rule.scope == "whole":
        return bool(re.fullmatch(_whole(rule.pattern), cleaned))
    return rule.scope == "part" and bool(re.search(rule.pattern, cleaned))


def _is_japanese(text: str, chinese_characters: int) -> bool:
    kana = len(_KANA_LETTER.findall(text))
    if kana < max(2, LEAST_KANA_PER_CHARACTER * chinese_characters):
        return False
    return any(not _is_face(word) for word in _JAPANESE_WORD.findall(text))


def _is_face(word: str) -> bool:
    """A face has two equal eyes around its mouth: qaq, ovo, фωф."""
    return len(word) == 3 and word[0] == word[2]
