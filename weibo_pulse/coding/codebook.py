"""A question to code comments by, and its classes."""

import re
import tomllib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from weibo_pulse.coding.labels import plain_label
from weibo_pulse.core.classes import EMOTIONS
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.values import EMPTY

MOST_CLASSES = 12
LONGEST_NAME = 40
MOST_BYTES = 30_000

_EXAMPLE = (
    'Write it in TOML: a line question = "...", a line [classes], and a line such as '
    '"favor" = "what the class covers" for each class.'
)


@dataclass(frozen=True)
class Codebook:
    question: str
    classes: dict[str, str]
    """What each class covers."""


OWN_CODEBOOK = Codebook(
    "Which feeling does the writer of the comment express? Judge from the comment alone, and not by whether "
    "the event is good or the writer is right. Of mixed feelings take the stronger, or else the last. "
    "Sarcastic praise is anger. Emoticons such as [泪] are part of the text. "
    "Words after //@ are someone else's, and count only if the writer adds none.",
    {emotion.name: emotion.covers for emotion in EMOTIONS},
)
"""The one by which the classifier's training texts were labelled."""


def load_codebook(path: str | Path | None) -> Codebook:
    """The codebook in a TOML file, or else the classifier's own."""
    if path is None:
        return OWN_CODEBOOK
    path = Path(path).expanduser()
    if not path.is_file() or path.stat().st_size > MOST_BYTES:
        raise PulseError(f"{path} is no file, or is larger than a codebook's {MOST_BYTES:,} bytes.", _EXAMPLE)
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise PulseError(f"{path} is not UTF-8.", "Save it as UTF-8, as TOML requires.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise PulseError(f"{path} is not valid TOML: {error}.", _EXAMPLE) from None
    question, classes = content.get("question"), content.get("classes")
    if not isinstance(question, str) or not question.strip() or not isinstance(classes, dict):
        raise PulseError(f"{path} lacks its question or its classes.", _EXAMPLE)
    if not all(isinstance(covers, str) for covers in classes.values()):
        raise PulseError(f"In {path}, what a class covers is not a text.", _EXAMPLE)
    check_classes(classes, str(path))
    return Codebook(question.strip(), classes)


def check_classes(classes: Collection[str], where: str) -> None:
    """Refuse classes that a sheet's cell or a column's name could not hold or tell apart."""
    shown = ", ".join(repr(name[:20]) for name in list(classes)[: MOST_CLASSES + 3])
    if not 2 <= len(classes) <= MOST_CLASSES:
        raise PulseError(
            f"A question takes 2 to {MOST_CLASSES} classes, and {where} has {len(classes):,}: {shown}.",
            "Check the classes and their spelling.",
        )
    if len(set(map(plain_label, classes)) - EMPTY) < len(classes):
        raise PulseError(
            f"Some classes of {where} differ only in how they are typed, or read as an empty cell: {shown}.",
            "Rename them.",
        )
    for name in classes:
        if len(name) > LONGEST_NAME or not name.isprintable() or re.search('[",]', name):
            raise PulseError(
                f"{name[:LONGEST_NAME]!r} in {where} cannot name a class.",
                f"Use up to {LONGEST_NAME} visible characters, without commas and quotation marks.",
            )
