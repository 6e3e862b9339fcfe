"""Model-written examples of what real comments show too seldom: rare opinion words, negation, emoticons, greetings.

The teacher says which emotion each has. Its `label` is one more vote on the polarity, of some `strength`.
"""

# ruff: noqa: SIM905

import random
from collections.abc import Iterator, Sequence
from itertools import product

import pandas as pd

from weibo_pulse.core import lexicons

Example = tuple[str, int, float]
"""A text, a polarity, and the logits to add to it."""

SUBJECTS = ["", "", "", *"我 我觉得 感觉 今天 这个 这样 他们 这次 真的 说实话 结果 果然 这件事".split()]
PLAIN = {
    "adjective": ["{}", "{}", "很{}", "太{}了", "真{}", "好{}啊", "非常{}", "挺{}的"],
    "verb": ["{}", "{}!", "{}了"],
    "noun": ["{}", "真是{}", "就是{}啊"],
    "phrase": ["{}", "{}!", "{}啊"],
}
NEGATED = (
    "不{} 不{} 不太{} 并不{} 一点也不{} 一点都不{} 不是很{} 不怎么{} 不{}了 没那么{} 不觉得{} 不算{}".split()
)
FEELINGS = {
    1: "喜欢 支持 满意 相信 信任 认可 赞同 期待 欣赏 看好 开心 高兴 放心 感动 安心 爱 好".split(),
    -1: "讨厌 害怕 担心 后悔 生气 难过 失望 怕 慌 焦虑 伤心 紧张 寒心 差 错".split(),
}
FEELING_REPEATS = 30
CAUSED = ["让人{}", "让我{}", "让我们{}", "令人{}", "让大家{}"]
DENIALS = ["没", "没有", "不会", "从不"]
GREETINGS = (
    "早 早安 早上好 上午好 中午好 午安 下午好 晚上好 晚安 你好 大家好 周末好 周一好 打卡 签到 路过 来了 围观 吃瓜 "
    "感谢分享 谢谢分享 多谢分享 感谢科普 收到 了解 学习了 看看 前排 沙发 马克"
).split()
GREETING_FRAMES = [
    "{}",
    "{}呀",
    "{}啊",
    "{}~",
    "{}!",
    "{}。",
    "{}哦",
    "博主{}",
    "朋友{}",
    "{}[围观]",
    "{}[吃瓜]",
]
FILLER_EMOTICONS = ["[围观]", "[吃瓜]"]
EMOTICON_CARRIERS = 25
"""Each emoticon is added to so many real comments."""


def examples(comments: Sequence[str], draw: random.Random) -> pd.DataFrame:
    """`comments` are short real ones, to carry the emoticons."""
    written = [(row[0], row[2], float(row[4])) for row in lexicons.rows("words.tsv") if any(row[4:])]
    words = [(word, kind, value) for word, kind, value in written if kind in PLAIN and abs(value) >= 1]
    words += [
        (word, "adjective", 2.0 * sign) for sign in FEELINGS for word in FEELINGS[sign]
    ] * FEELING_REPEATS
    made = [example for word in words * 2 for example in _in_frames(*word, draw)]
    for entry, kind, value in written:
        if kind in ("emoticon", "tears") and value:
            sign, strength = (1 if value > 0 else -1), min(value**2, 3)
            made += [(entry * times, sign, 1.5 * strength) for times in (1, 2, 3)]
            if kind == "emoticon":  # beside thanks, tears mean that the writer is moved
                made += [
                    (text + entry, sign, strength / 2) for text in draw.sample(comments, EMOTICON_CARRIERS)
                ]
    made += [(frame.format(greeting), 0, 5) for greeting, frame in product(GREETINGS, GREETING_FRAMES)]
    made += [(emoticon * times, 0, 5) for emoticon in FILLER_EMOTICONS for times in (1, 2, 3)]
    return pd.DataFrame(made, columns=["text", "label", "strength"]).drop_duplicates("text", keep="last")


def _in_frames(word: str, kind: str, value: float, draw: random.Random) -> Iterator[Example]:
    sign = 1 if value > 0 else -1
    subject = draw.choice(SUBJECTS) if kind == "adjective" else ""
    yield subject + draw.choice(PLAIN[kind]).format(word), sign, abs(value)
    has_negator_or_degree = set(word) & set("不没无好太超很了") - {word}
    if kind == "adjective" and len(word) <= 2 and not has_negator_or_degree:
        yield subject + draw.choice(NEGATED).format(word), -sign, 2
        if word in FEELINGS[sign] and len(word) == 2 and draw.random() < 0.5:
            caused = draw.choice(CAUSED).format(word)
            yield subject + caused, sign, 2
            yield subject + draw.choice(DENIALS) + caused, -sign, 2
