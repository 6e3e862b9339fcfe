"""Lexicon files: lines of entry, value and kind, as an editor or a spreadsheet saves them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from weibo_pulse.core.atomic import write_text
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import TOPIC_TAG, fold

Row = tuple[str, float | str, str]
_Lines = list[tuple[int, list[str]]]

MAX_BYTES = 20_000_000
DELIMITERS = {".tsv": "\t", ".txt": "\t", ".csv": ","}
_HEADINGS = (
    {"entry", "word", "words", "term", "词", "词语", "词条", "词汇", "情感词"},
    {"value", "score", "weight", "值", "分值", "分数", "得分", "权重", "情感值", "情感分"},
    {"kind", "pos", "类型", "词性"},
)
_PARTS_OF_SPEECH = {
    **dict.fromkeys(("a", "adj", "形容词"), "adjective"),
    **dict.fromkeys(("n", "名词"), "noun"),
    **dict.fromkeys(("v", "动词"), "verb"),
    **dict.fromkeys(("idiom", "成语", "短语"), "phrase"),
}
_COMMENT = re.compile(rf"(?!{TOPIC_TAG}(?:[\s,;]|$))#|sep=.?$")
_TYPED_SEPARATOR = re.compile(
    r"\t|(?<=.)[,;|，；]|(?<=[\u4e00-\u9fff\]])[:：=](?= *[^\u4e00-\u9fff,;|，；]{1,40}$)"
)


def read_entries(path: Path) -> Iterator[tuple[int, str, str, str]]:
    """Line number, entry, value and kind. A header is optional; what stands above one is a title."""
    from weibo_pulse.files import read_rows

    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise PulseError(f"{path} is over {MAX_BYTES // 10**6} MB.", "Check that it is a word list.")
    rows = [(line, _split(cells)) for line, cells in read_rows(path) if not _COMMENT.match(cells[0])]
    places, rows = _below_header(rows)
    for line, cells in rows:
        entry, value, kind = [cells[n] if n is not None and n < len(cells) else "" for n in places]
        yield line, entry, fold(value), _PARTS_OF_SPEECH.get(fold(kind), fold(kind))


def _below_header(rows: _Lines) -> tuple[Sequence[int | None], _Lines]:
    """The places of entry, value and kind, and the rows below the header, without its repetitions."""
    for index, (_, cells) in enumerate(rows[:10]):
        entry, value, kind = (_place_of(names, cells) for names in _HEADINGS)
        if entry is not None and value is not None:
            return (entry, value, kind), [(line, other) for line, other in rows[index:] if other != cells]
    return (0, 1, 2), rows


def _place_of(names: set[str], cells: list[str]) -> int | None:
    return next((place for place, cell in enumerate(cells) if fold(cell) in names), None)


def _split(cells: list[str]) -> list[str]:
    """A line that was typed with another separator than the file's is still one cell."""
    if any(cells[1:]):
        return cells
    separator = _TYPED_SEPARATOR.search(cells[0])
    return [cell.strip(' "') for cell in cells[0].split(separator[0] if separator else None)]


def check_output(path: Path) -> None:
    """Refuse, before any work, a name under which a lexicon cannot be written."""
    if path.suffix.lower() not in DELIMITERS:
        raise PulseError(
            f"A lexicon is plain text, and {path} is not.", "End its name in .tsv, .csv or .txt."
        )


def write_rows(path: Path, rows: Iterable[Sequence[object]], more_columns: Sequence[str] = ()) -> None:
    """Write rows of entry, value, kind and origin as a sorted lexicon file."""
    cells = sorted([f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)
    text, delimiter = io.StringIO(), DELIMITERS[path.suffix.lower()]
    header = ["entry", "value", "kind", "origin", *more_columns]
    csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows([header, *cells])
    write_text(path, ("\ufeff" if delimiter == "," else "") + text.getvalue())  # by which Excel knows UTF-8
