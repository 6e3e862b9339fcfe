"""Which comments say nothing about the event, and so get no scores."""

import re
from collections.abc import Sequence

from weibo_pulse.core import lexicons
from weibo_pulse.core.text import MAX_TEXT_LENGTH, clean, fold

_MARKS = "[ ,.。、:;~/]*"


class Filter:
    """The patterns of `lexicons/filter.tsv`, and a topic's own words to leave out."""

    def __init__(self, exclude: Sequence[str] = ()) -> None:
        rows = lexicons.rows("filter.tsv")
        words = sorted({" ".join(fold(word).split()) for word in exclude} - {""})
        whole = "|".join(f"(?P<{row[0]}_{n}>{row[2]})" for n, row in enumerate(rows) if row[1] == "whole")
        self._whole = re.compile(f"{_MARKS}(?:{whole}){_MARKS}")
        self._parts = [(row[0], re.compile(row[2])) for row in rows if row[1] == "part"]
        if words:
            self._parts.append(("excluded", re.compile("|".join(map(re.escape, words)))))
        self._any_part = re.compile("|".join(part.pattern for _, part in self._parts))
        self.content = (self._whole.pattern, [(reason, part.pattern) for reason, part in self._parts])

    def __call__(self, text: str | None) -> tuple[str | None, str]:
        """Why a text is skipped (None if it is not), and the text as cleaned."""
        if text is None:
            return "empty", ""
        if len(text) > MAX_TEXT_LENGTH:
            return "oversized", ""
        cleaned = clean(text)
        if not cleaned:
            return "repost" if text.lstrip().startswith("//") else "empty", ""
        if whole := self._whole.fullmatch(cleaned):
            return str(whole.lastgroup).rpartition("_")[0], cleaned
        if self._any_part.search(cleaned):
            return next(reason for reason, part in self._parts if part.search(cleaned)), cleaned
        return None, cleaned
