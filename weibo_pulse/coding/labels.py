"""What a user's labels mean: a polarity, or an emotion that lies in one."""

import re
import unicodedata
from collections.abc import Collection

from weibo_pulse.core.classes import EMOTIONS, POLARITIES
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import fold
from weibo_pulse.core.values import EMPTY, read_number

HAPPY = "happy"
"""Joy or support, from coders who do not tell the two apart, as in SMP2020-EWECT."""
SKIP = "skip"
"""The meaning of a label whose rows are to be left out."""

_WORDS = {
    "negative": "-1 negative neg bad 负 负面 负向 负类 负性 消极 贬义 差评",
    "neutral": "0 neutral neu neural 中 中性 中立 中评 客观 无情绪",  # EWECT's files spell it `neural`
    "positive": "1 positive pos good 正 正面 正向 正类 正性 积极 褒义 好评",
    "anger": "anger angry disgust 愤怒 生气 气愤 怒 厌恶",
    "sadness": "sadness sad grief 悲伤 伤心 难过 悲哀 哀伤 悲 哀",
    "fear": "fear fearful afraid worry 恐惧 害怕 担忧 担心 焦虑 惧",
    "joy": "joy joyful 喜悦 愉快 愉悦 喜 乐",
    "support": "support supportive 支持 鼓励 赞扬 感谢 祝福",
    HAPPY: "happy happiness 开心 高兴 快乐",
}
MEANING_OF = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}

_ENDING = re.compile("(?<=..)(情感|情绪|的)?[.。]?$")
_SKIP_WORDS = ("", "-", SKIP, "ignore", "omit", "drop", "exclude", "跳过", "忽略", "排除")

_POLARITY_NAMES = {label: name for name, label in POLARITIES.items()}
POLARITY_OF = (
    {name: name for name in POLARITIES}
    | {emotion.name: _POLARITY_NAMES[emotion.label] for emotion in EMOTIONS}
    | {HAPPY: "positive"}
)

_HOW_TO_SAY = (
    "Say what each label means, as in --labels 0=negative,1=neutral,2=positive. "
    f"To leave a label's rows out, give it the meaning `{SKIP}`."
)


def plain_label(cell: str) -> str:
    """A label without the differences of typing: `+1.0` is 1, and `負面情緒。` is 负面."""
    value = fold(unicodedata.normalize("NFC", cell)).strip().removeprefix("'").removeprefix("__label__")
    number = read_number(value.replace(",", "."))
    return _ENDING.sub("", value) if number is None else f"{number:g}"


def stated_meanings(labels: str | None) -> dict[str, str]:
    """The meanings in the text of `--labels`, such as `0=negative,2=joy,surprise=skip`."""
    stated = {}
    for pair in filter(str.strip, re.split("[,;、]", fold(labels or ""))):
        value, equals, word = pair.rpartition("=")
        meaning = SKIP if word.strip() in _SKIP_WORDS else MEANING_OF.get(plain_label(word))
        if not equals or meaning is None:
            raise PulseError(f"--labels has {pair!r}, which gives no value a class.", _HOW_TO_SAY)
        stated[plain_label(value)] = meaning
    return stated


def meanings_of(labels: Collection[str], stated: dict[str, str], where: str) -> dict[str, str]:
    """The polarity or emotion of each of the plain `labels`. Empty and skipped ones have none.

    `where` names the file and its column in messages.
    """
    found = sorted(label for label in labels if label in stated or label not in EMPTY)
    is_binary = found == ["0", "1"]
    usual = {"0": "negative", "1": "positive"} if is_binary else MEANING_OF
    has_own_scale = stated.get("1", "positive") not in ("positive", SKIP) or stated.get("0") == "positive"
    if has_own_scale:
        usual = {word: meaning for word, meaning in usual.items() if word not in ("-1", "0", "1")}
    if unknown := [label for label in found if label not in usual and label not in stated]:
        shown = ", ".join(repr(label[:20]) for label in unknown[:8])
        raise PulseError(f"The meaning of some labels in {where} is not clear: {shown}.", _HOW_TO_SAY)
    if "0" in found and "0" not in stated and "-1" not in found and not is_binary:
        raise PulseError(f"In {where}, the label 0 could be negative or neutral.", _HOW_TO_SAY)
    return {label: stated.get(label) or usual[label] for label in found if stated.get(label) != SKIP}
