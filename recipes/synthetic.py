"""Examples made from the model-written lexicon, for what real comments show too seldom.

They teach emoticons, rare opinion words and negation. Targets are P(negative, neutral, positive).
"""

# ruff: noqa: SIM905

import random

import numpy as np
import pandas as pd
from scipy.special import softmax

from weibo_pulse.core import lexicons

EMOTICON_EXAMPLES = 30_000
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
CAUSED = ["让人{}", "让我{}", "让我们{}", "令人{}", "让大家{}"]


def lexicon() -> pd.DataFrame:
    """The entries with their values as written, before any fitting to labels."""
    rows = [(row[0], row[2], float(row[4])) for row in lexicons.rows("words.tsv") if any(row[4:])]
    return pd.DataFrame(rows, columns=["entry", "kind", "value"])


def phrases(draw: random.Random) -> list[tuple[str, np.ndarray]]:
    """Opinion words in short frames, plain and negated."""
    words = lexicon().query(f"kind in {list(PLAIN)} and abs(value) >= 1").values.tolist()
    words += [[word, "adjective", 2 * sign] for sign in FEELINGS for word in FEELINGS[sign]] * 20
    examples = []
    for word, kind, value in words:
        sure = min(0.35 + 0.35 * abs(value), 0.95)
        target = np.array([0.01, 0.99 - sure, sure])[:: 1 if value > 0 else -1]
        for _ in range(2):
            subject = draw.choice(SUBJECTS) if kind == "adjective" else ""
            examples.append((subject + draw.choice(PLAIN[kind]).format(word), target))
            if kind == "adjective" and len(word) <= 2 and not set(word) & set("不没无好太超很了") - {word}:
                flipped = np.array([0.85, 0.13, 0.02] if value > 0 else [0.1, 0.3, 0.6])
                examples.append((subject + draw.choice(NEGATED).format(word), flipped))
                if word in FEELINGS[np.sign(value)] and len(word) == 2 and draw.random() < 0.5:
                    caused, denial = (
                        draw.choice(CAUSED).format(word),
                        draw.choice(["没", "没有", "不会", "从不"]),
                    )
                    examples += [(subject + caused, target), (subject + denial + caused, flipped)]
    return examples


def with_emoticons(
    texts: list[str], logits: np.ndarray, corpus: str, draw: random.Random
) -> list[tuple[str, np.ndarray]]:
    """Real comments with an emoticon added, which tips the comment's logits its way, and emoticons alone.

    Tears make a comment sad or moved, whichever it leans to, and alone they are sad.
    """
    emoticons = lexicon().query("kind in ('emoticon', 'tears')").values.tolist()
    shares = [(corpus.count(entry) + 5) ** 0.5 for entry, _, _ in emoticons]
    examples = []
    for entry, kind, value in draw.choices(emoticons, shares, k=EMOTICON_EXAMPLES):
        push = np.zeros(3)
        push[0 if value < 0 else 2] = min(1.3 * value**2, 4)
        run = entry * draw.choice([1, 1, 1, 2, 3])
        if draw.random() < 0.15:
            examples.append((run, softmax(1.5 * push + [0, 0.5, 0])))
        else:
            index = draw.randrange(len(texts))
            push[2] += 2.5 * (kind == "tears")
            text = texts[index] + run if draw.random() < 0.85 else run + texts[index]
            examples.append((text, softmax(logits[index] + push)))
    return examples
