"""Lexicon files: lines of entry, value and kind, as an editor or a spreadsheet saves them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from charset_normalizer import from_bytes

from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import TOPIC_TAG, fold

Row = tuple[str, float | str, str]

ENCODINGS = ("utf_8", "gb18030", "utf_16")
MAX_BYTES = 20_000_000
MAX_LINE_LENGTH = 10_000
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
_COMMENT = re.compile(rf" *(?!{TOPIC_TAG}[\s,;])#|sep=.$")
_SEPARATOR = re.compile(r"(?<=.)[,;|，；]|(?<=[\u4e00-\u9fff\]])[:：=](?= *[^\u4e00-\u9fff,;|，；]+$)")


def read_lines(path: Path, encodings: Sequence[str] = ENCODINGS) -> list[str]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PulseError(f"Cannot read the word list {path}: {error.strerror}.", "Check its path.") from None
    if len(content) > MAX_BYTES:
        raise PulseError(f"{path} is over {MAX_BYTES // 10**6} MB.", "Check that it is a word list.")
    readings = from_bytes(content, cp_isolation=list(encodings), threshold=100, enable_fallback=False)
    # A short list of emoji looks more like language when it is misread as GBK.
    text = next((text for text in readings if "utf_8" in text.could_be_from_charset), readings.best())
    if text is None or "\0" in str(text):
        raise PulseError(f"{path} is not a text file.", "Save it as CSV or tab-separated text, in UTF-8.")
    return re.split("\r\n?|\n", str(text).lstrip("\ufeff"))


def read_rows(path: Path) -> Iterator[tuple[int, str, str, str]]:
    """Line number, entry, value and kind. A header is optional; what stands above one is a title."""
    rows = [
        (number, cells)
        for number, line in enumerate(read_lines(path), 1)
        if not _COMMENT.match(line) and any(cells := _cells(line[:MAX_LINE_LENGTH]))
    ]
    places: Sequence[int | None] = (0, 1, 2)
    for index, (_, cells) in enumerate(rows[:10]):
        found = [
            next((n for n, cell in enumerate(cells) if fold(cell) in names), None) for names in _HEADINGS
        ]
        if None not in found[:2]:
            places, rows = found, [row for row in rows[index:] if row[1] != cells]
            break
    for number, cells in rows:
        entry, value, kind = [cells[n] if n is not None and n < len(cells) else "" for n in places]
        yield number, entry, fold(value), _PARTS_OF_SPEECH.get(kind := fold(kind), kind)


def _cells(line: str) -> list[str]:
    separator = "\t" if "\t" in line else found[0] if (found := _SEPARATOR.search(line)) else None
    cells = (
        next(csv.reader([line], delimiter=separator or " ", skipinitialspace=True))
        if '"' in line
        else line.split(separator)
    )
    return [cell.strip() for cell in cells]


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
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_name(f".{path.name}.tmp")
    unfinished.write_bytes(text.getvalue().encode("utf-8-sig" if delimiter == "," else "utf-8"))
    unfinished.replace(path)
