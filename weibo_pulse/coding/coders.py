"""Which columns of a sheet are its coders'. They may have any names, and stand among notes and scores."""

import re
from collections.abc import Collection

from weibo_pulse.coding.codebook import MOST_CLASSES
from weibo_pulse.coding.labels import MEANING_OF, plain_label, stated_meanings
from weibo_pulse.coding.sheet import CODE, ID, TEXT, WEIGHT, Sheet
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.values import EMPTY
from weibo_pulse.files.columns import candidates, find_column, listed, own_output
from weibo_pulse.files.names import plain
from weibo_pulse.schema import is_reserved

LEAST_KNOWN = 0.8
"""A column of any name is a coder's if this share of what is written in it are codes."""
MOST_SPELLINGS = 100
"""A column with more different cells holds something else, and is not read through."""

_CODER = "(?:coder?|编码[员者]?)"
_NUMBERED_CODER = re.compile(rf"{_CODER}\d*")
_NAMED_CODER = re.compile(rf"{_CODER}.*")
_NOT_A_CODER = re.compile("strat|group|pred|model|auto|score|classifier|rule|层|组|预测|模型|机器")
"""In the names of columns that may hold polarities without being a coder's."""
_EMOTIONS = re.compile("emotions?|情绪(?:类别|分类)?")


def sentiment_coders(sheet: Sheet, labels: str | None = None, text_column: str = TEXT) -> list[str]:
    """The columns in which coders have written polarities or emotions, or else the file's column of labels."""
    coders = _columns_with(sheet, {*MEANING_OF, *stated_meanings(labels)})
    is_a_sample = sheet.find(ID) and sheet.find(WEIGHT)
    if is_a_sample and (coders or sheet.find(CODE)):
        return coders

    head, scorers_columns = sheet.head(), own_output(list(sheet.columns))
    taken = [text_column, *scorers_columns]
    likeliest = next(iter(candidates(head, "label", taken)), [])
    if any(map(is_named_as_a_coder, coders)) and all(map(is_named_as_a_coder, likeliest)):
        return coders
    if len(likeliest) > 1 and (emotions := emotion_column(sheet)):
        taken.append(emotions)  # The other column holds their polarities.
    try:
        return [find_column(head, "label", None, taken)]
    except PulseError as error:
        why = f"{scorers_columns[0]!r} is the classifier's own output. " if scorers_columns else ""
        raise PulseError(f"{sheet.path}: {why}{error.cause}", error.next_step) from None


def measure_coders(sheet: Sheet, name: str, classes: Collection[str] | None = None) -> list[str]:
    """The column that has the measure's name, or else those in which coders have written its classes."""
    own = sheet.find(name)
    if own and _filled(sheet, own) and not _is_a_scorers(sheet, own):
        return [own]
    if classes is None:
        named = (set(_filled(sheet, column)) for column in sheet.columns if is_named_as_a_coder(column))
        classes = next((labels for labels in named if 1 < len(labels) <= MOST_CLASSES), set())
    if coders := _columns_with(sheet, set(map(plain_label, classes))):
        return coders
    raise PulseError(
        f"{sheet.path} has no codes in a column {name!r} or {CODE!r}. {listed(list(sheet.columns))}",
        "Fill one of them, or name another with --label-column.",
    )


def emotion_column(sheet: Sheet) -> str | None:
    """The user's own column of emotions, if there is one."""
    scorers_columns = own_output(list(sheet.columns))
    has_scores = sheet.find("score") or (sheet.find("label") and sheet.find(CODE))
    if sheet.find(WEIGHT) and has_scores:  # The sheet was drawn from a table of scored comments.
        scorers_columns.append("emotion")
    named = (name for name in sheet.columns if _EMOTIONS.fullmatch(plain(name)))
    return next((name for name in named if name not in scorers_columns), None)


def is_named_as_a_coder(column: str) -> bool:
    return bool(_NAMED_CODER.fullmatch(plain(column)))


def _columns_with(sheet: Sheet, codes: set[str]) -> list[str]:
    """Those in which a coder has written these `codes`."""
    return [column for column in sheet.columns if _is_a_coders(sheet, column, codes)]


def _is_a_coders(sheet: Sheet, column: str, codes: set[str]) -> bool:
    if plain(column) == WEIGHT or _is_a_scorers(sheet, column):
        return False
    is_named = is_named_as_a_coder(column)
    if not is_named and _NOT_A_CODER.search(plain(column)):
        return False
    if not is_named and len(set(sheet.columns[column])) > MOST_SPELLINGS:
        return False
    labels = _filled(sheet, column)
    may_be_a_flag = not is_named and set(labels) <= {"0", "1"}
    if not labels or may_be_a_flag:
        return False
    holds_codes = sum(label in codes for label in labels) >= LEAST_KNOWN * len(labels)
    return holds_codes or bool(_NUMBERED_CODER.fullmatch(plain(column)))


def _is_a_scorers(sheet: Sheet, column: str) -> bool:
    """Whether weibo-pulse writes a column of this name, which must never be checked against itself."""
    has_probabilities = any(other.startswith(f"p_{column}_") for other in sheet.columns)
    is_a_measures = has_probabilities and f"predicted_{column}" not in sheet.columns
    return is_reserved(column) or column.startswith(("predicted_", "p_")) or is_a_measures


def _filled(sheet: Sheet, column: str) -> list[str]:
    return [label for label in sheet.labels(column) if label not in EMPTY]
