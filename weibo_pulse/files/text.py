"""From a file's bytes to its text."""

import codecs
import io
import re
from collections.abc import Iterator, Sequence
from typing import BinaryIO, TextIO

from weibo_pulse.core.errors import PulseError

ENCODINGS = ("utf-8", "gb18030", "utf-16")
SAMPLE_BYTES = 200_000
FIRST_PART_CHARACTERS = 100_000
"""It holds the header, and is read with more care and less speed."""
PART_CHARACTERS = 4_000_000
MAX_LINE = 20_000_000

TORN = "\ufdd0"
"""Stands for bytes that the encoding does not have. Unlike U+FFFD, it occurs in no real text."""
codecs.register_error("torn", lambda error: (TORN, error.end))

_MARK_BEFORE_A_LINE = re.compile("\ufeff(?<![^\r\n]\ufeff)\ufeff*")
_LINE_WITH_EURO = re.compile(rb"\n[^\n\x80]*\x80[^\n]*")
"""Windows writes € as 0x80, which Python's GBK lacks. Such a line would rule GBK out."""


def open_text(file: BinaryIO, encodings: Sequence[str] = ENCODINGS) -> TextIO:
    import chardet

    sample = _LINE_WITH_EURO.sub(b"", file.read(SAMPLE_BYTES))
    found = chardet.detect(sample, include_encodings=encodings, no_match_encoding="utf-8", compat_names=False)
    file.seek(0)
    return io.TextIOWrapper(file, found["encoding"] or "utf-8", errors="torn", newline="")


def text_parts(file: TextIO) -> Iterator[str]:
    """Whole lines, some megabytes at a time, without the byte-order marks that appending leaves."""
    size = min(FIRST_PART_CHARACTERS, PART_CHARACTERS)
    while text := file.read(size):
        size = PART_CHARACTERS
        rest_of_line = file.readline(MAX_LINE)
        if len(rest_of_line) == MAX_LINE:
            raise PulseError(
                f"A line has more than {MAX_LINE:,} characters.", "Give a file with one record a line."
            )
        text += rest_of_line
        yield _MARK_BEFORE_A_LINE.sub("", text) if "\ufeff" in text else text


def split_lines(text: str) -> list[str]:
    """The lines with their ends. Unlike `str.splitlines`, only CR and LF end one."""
    return io.StringIO(text, newline="").readlines()
