from pathlib import Path

import pandas as pd
import pytest

from sentiment.filter import Filter
from sentiment.scorer import load_scorer
from weibo_pulse.core import lexicons

FILTER = Filter()


@pytest.mark.parametrize(
    "text",
    [
        "This is horrible, I hate it",
        "not good",
        "I love it",
        "Horrible!",
        "This is horrible 😂[doge]",
        "#新片上映# what a waste of time",
        "That film was the worst thing I have ever had to sit through in 北京",
        "C'est très décevant",
        "Tôi rất thất vọng",
        "これはひどい",
        "今日は最悪だ",
        "本当に残念です",
        "サイテー",
        "정말 싫어요",
        "최악",
        "Это ужасно",
        "هذا سيء جدا",
        "แย่มาก",
        "बहुत बुरा",
    ],
)
def test_another_language_is_skipped(text):
    assert FILTER(text)[0] == "foreign"


@pytest.mark.parametrize(
    "text",
    [
        *["yyds", "XSWL!!", "hhh", "hhhhhhhha", "hahahahaha", "666", "ok", "OKK", "nb", "awsl", "u1s1"],
        *["emmmmm", "QAQ", "orz", "T_T", "up up", "nice", "[doge]", "[good][笑cry]", "#NBA Finals#"],
        *["(ノ°Д°)ノ", "ヽ(・ω・)ノ", "(つд⊂)", "٩(๑❛ᴗ❛๑)۶", "(ФωФ)", "ಠ_ಠ", "ㅠㅠㅠ", "눈_눈", "(ノへノ)"],
        *[
            "这个iPhone真不错",
            "so 无语",
            "very very 好",
            "Happy birthday to you 宝贝",
            "奈雪の茶の味道",
            "Momo[心]",
        ],
        *["好可爱ヾ(≧▽≦*)oノシ", "欧巴生日快乐 사랑해", "太好看了 すごい 真的绝了"],
    ],
)
def test_the_language_of_weibo_is_scored(text):
    assert FILTER(text)[0] is None


def test_no_entry_of_the_shipped_lexicon_is_foreign():
    assert [row[0] for row in lexicons.rows("words.tsv") if FILTER(row[0])[0] == "foreign"] == []


def test_a_users_own_entry_is_not_foreign():
    Path("own.csv").write_text("horrible,-2\n", encoding="utf-8")
    (record,) = load_scorer(lexicon=Path("own.csv")).score(["Horrible!"]).to_pylist()
    assert record["skipped"] is None
    assert record["rule_score"] < 0


def test_hardly_any_comment_with_an_opinion_is_foreign(shared):
    table = pd.read_parquet(shared / "data/labelled/wide_train.parquet").query("label != 0")
    assert sum(reason == "foreign" for reason, _ in map(FILTER, table["text"])) < len(table) / 500
