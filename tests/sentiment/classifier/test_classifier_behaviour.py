"""What the shipped model must get right. The texts are model-written."""

import numpy as np
import pandas as pd
import pytest

import sentiment
from sentiment.classifier import read_card
from sentiment.classifier.features import PLACES
from sentiment.evaluation import evaluate
from sentiment.scorer import load_scorer
from weibo_pulse.core.regions import regions


def scores(*texts):
    return sentiment.score(texts)["score"].tolist()


def labels(*texts):
    return sentiment.score(texts)["label"].tolist()


def test_labels_mean_what_the_card_says():
    assert labels("大家加油", "愿逝者安息,一路走好", "请问图书馆周几开门") == [1, -1, 0]


@pytest.mark.parametrize(
    ("positive", "negative"),
    [
        ("我很喜欢这个安排", "我不喜欢这个安排"),
        ("对这次的处理很满意", "对这次的处理一点也不满意"),
        ("这家医院很靠谱", "这家医院不靠谱"),
        ("今天过得很开心", "今天过得不开心"),
        ("我们不害怕", "我们很害怕"),
        ("果然没有让人失望", "果然让人失望"),
    ],
)
def test_negation_flips(positive, negative):
    assert labels(positive, negative) == [1, -1]


@pytest.mark.parametrize("text", ["太让人寒心了", "真替你们高兴", "明天几点发车"])
def test_neither_a_quoted_chain_nor_a_topic_tag_counts(text):
    dressed = [
        f"{text}//@某人:太棒了,感谢",
        f"{text} //@某人:恶心",
        f"#致敬最美的人#{text}",
        f"{text} #痛心# #悲剧#",
    ]
    assert scores(*dressed) == scores(text) * 4


def test_a_tag_alone_is_neutral():
    assert labels("#致敬最美的人#", "#痛心的悲剧#") == [0, 0]


@pytest.mark.parametrize(
    "frame", ["{}加油", "{}人太过分了", "{}新增3例", "我在{},有点担心", "感谢{}医疗队", "{}"]
)
def test_provinces_are_interchangeable(frame):
    assert len(set(scores(*map(frame.format, PLACES)))) == 1


def test_every_region_is_read_as_a_place():
    assert set(regions()) <= set(PLACES)


def test_emoticons_and_emoji_carry_feeling():
    assert set(labels("[心]", "[赞]", "[鼓掌]", "[太开心]", "👍", "🥰")) == {1}
    assert set(labels("[泪]", "[怒]", "[蜡烛]", "[允悲]", "[裂开]", "😡", "明天开学[怒]")) == {-1}
    assert labels("谢谢你们,辛苦了[泪]") == [1]
    plain, glad = scores("明天开学", "明天开学[耶][耶]")
    assert glad > plain + 0.1


def test_unseen_words_and_traditional_characters_make_sense():
    assert scores("醫護人員辛苦了,謝謝你們") == scores("医护人员辛苦了,谢谢你们")
    glad, angry = scores("[小海豹开心]", "[小海豹愤怒]")
    assert glad > 0.2 and angry < -0.2


@pytest.mark.parametrize("name", ["comments_eval", "other_eval", "ewect_virus_eval"])
def test_the_figures_in_the_card_are_real(shared, name):
    table = pd.read_parquet(shared / f"data/labelled/{name}.parquet").dropna(subset="label")
    result = evaluate(load_scorer(), table["text"].tolist(), table["label"].to_numpy(np.int8))["classifier"]
    assert result["macro_f1"]["value"] == pytest.approx(
        read_card()["figures"][name]["macro_f1"]["value"], abs=0.005
    )
    assert result["macro_f1"]["value"] > 0.78
