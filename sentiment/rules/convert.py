"""A user's own copy of the DUTIR, HowNet or NTUSD word lists, as lexicon rows."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from sentiment.rules.lexicon import MAX_ENTRY_LENGTH, Lexicon
from sentiment.rules.rows import Row
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import fold
from weibo_pulse.files import read_rows
from weibo_pulse.files.text import ENCODINGS

_DUTIR_COLUMNS = ("词语", "词性种类", "情感分类", "强度", "极性")
_DUTIR_KINDS = {"adj": "adjective", "noun": "noun", "verb": "verb"}
_HOWNET_DEGREES = {"1": "extreme", "2": "high", "3": "moderate", "4": "slight", "5": "slight", "6": "extreme"}
_SIDES = {
    1.0: re.compile("正面|正向|积极|褒|(?<![a-z])pos"),
    -1.0: re.compile("负面|负向|消极|贬|(?<![a-z])neg"),
}
_WORD = re.compile(r"[\u3400-\u9fff][\w,]*")


def convert(paths: Sequence[Path], shipped: Lexicon, override: bool) -> tuple[list[tuple[object, ...]], int]:
    """The lists' rows with their origin, and how many words were left out.

    Left out are a word that the lists give both signs, a word of the shipped grammar, and unless
    `override` is set any other word that is shipped.
    """
    found: dict[str, list[tuple[Row, str]]] = {}
    for path in paths:
        rows = [row for row in _read(path) if _WORD.fullmatch(row[0]) and len(row[0]) <= MAX_ENTRY_LENGTH]
        if not rows:
            raise PulseError(f"{path} holds no Chinese words.", "Name a file of DUTIR, HowNet or NTUSD.")
        for row in rows:
            found.setdefault(row[0], []).append((row, f"converted from {path.name}"))
    kept: list[tuple[object, ...]] = []
    for word, senses in found.items():
        signs = {isinstance(value, float) and value > 0 for (_, value, _), _ in senses}
        if len(signs) == 1 and word not in shipped.roles and (override or word not in shipped.words):
            row, origin = senses[0]
            kept.append((*row, origin))
    return kept, len(found) - len(kept)


def _read(path: Path) -> Iterator[Row]:
    rows = read_rows(path, (*ENCODINGS, "cp950"))  # NTUSD comes in Big5
    table = [(line, list(map(fold, cells))) for line, cells in rows]
    for index, (_, cells) in enumerate(table[:10]):
        if set(cells).issuperset(_DUTIR_COLUMNS):
            return _dutir(path, cells, table[index + 1 :])
    words = [cells[0] for _, cells in table if cells[0]]
    title = fold(path.stem) + " " + "".join(word for word in words[:1] if word.endswith("词语"))
    if "程度" in title:
        return _degrees(words)
    values = [value for value, name in _SIDES.items() if name.search(title)]
    if len(values) != 1:
        raise PulseError(
            f"{path} is not the DUTIR table, and its name does not say whether its words are positive or negative.",
            "Put one of positive, negative, 正面 or 负面 in the file's name.",
        )
    return ((word, values[0], "phrase") for word in words if not word.startswith(("中文正面", "中文负面")))


def _dutir(path: Path, header: list[str], table: list[tuple[int, list[str]]]) -> Iterator[Row]:
    """The words of DUTIR's table that take a side."""
    places = [header.index(name) for name in _DUTIR_COLUMNS]
    for number, written in table:
        cells = _with_saying_joined(written, places[0])
        try:
            word, part, emotion, strength, polarity = (cells[place] for place in places)
            sign = _dutir_sign(int(float(polarity or 0)), emotion)
            value = round(sign * (0.5 + 0.15 * min(float(strength), 9)), 2)
        except (ValueError, IndexError, OverflowError):
            raise PulseError(
                f"{path}, line {number}: 强度 or 极性 is no number.", "Mend or delete the line."
            ) from None
        if sign:
            yield word, value, _DUTIR_KINDS.get(part, "phrase")


def _with_saying_joined(cells: list[str], start: int) -> list[str]:
    """A few entries are sayings with a comma, which pushes the cells of a CSV file to the right."""
    stop = start + 1 + sum(bool(_WORD.fullmatch(cell)) for cell in cells[start + 1 : start + 4])
    return [*cells[:start], ",".join(cells[start:stop]), *cells[stop:]]


def _dutir_sign(polarity: int, emotion: str) -> int:
    """Polarity 1 commends and 2 derogates. With 0, the class of emotion decides; surprise (PC) has no side."""
    if polarity == 0 and emotion != "pc":
        return {"p": 1, "n": -1}.get(emotion[:1], 0)
    return {1: 1, 2: -1}.get(polarity, 0)


def _degrees(lines: list[str]) -> Iterator[Row]:
    """HowNet's degree words, under headings that are numbered from 1 to 6."""
    role = None
    for line in lines:
        if line[0] in _HOWNET_DEGREES:
            role = _HOWNET_DEGREES[line[0]]
        elif role:
            yield line, "", role
