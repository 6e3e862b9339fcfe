import math
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentiment.rules import entries
from sentiment.rules.engine import Engine
from sentiment.rules.explain import explain
from sentiment.rules.learn import macro_f1, prepare
from sentiment.rules.lexicon import OPINIONS, load_lexicon
from weibo_pulse.core import lexicons
from weibo_pulse.core.text import clean, segment

ENGINES = {profile: Engine(load_lexicon(profile=profile)) for profile in ("default", "paper")}


def tokens(text):
    return segment([clean(text)])[0]


def score(text, profile="default"):
    return ENGINES[profile].scores([tokens(text)]).item()


def explained(text, profile="default"):
    return explain(ENGINES[profile], [tokens(text)])[0]


def terms(text, profile="default"):
    return [term for clause in explained(text, profile).clauses for term in clause.terms]


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("风景美丽", 1.204),
        ("态度恶劣", -0.66),
        ("人民英雄", 0.34),
        ("社会败类", -0.204),
        ("他是善良的", 0.740),
        ("他是自私的", -1.04),
        ("支持医生", 0.570),
        ("欺骗顾客", -1),
    ],
)
def test_the_papers_patterns_have_the_papers_values(text, value):
    assert score(text, "paper") == pytest.approx(value)


@pytest.mark.parametrize(
    ("texts", "factor"),
    [
        (["风景美丽。"], 1),
        (["风景美丽！"], 1.5),
        (["风景美丽？", "风景美丽吗"], -1.5),
        ([f"风景{word}美丽" for word in ("极其", "极度", "最", "十分", "完全")], 1.5),
        ([f"风景{word}美丽" for word in ("非常", "大", "真", "特别", "尤其", "很")], 1.4),
        ([f"风景{word}美丽" for word in ("较", "还", "越发", "愈")], 1.3),
    ],
)
def test_the_papers_weights(texts, factor):
    assert [score(text, "paper") for text in texts] == pytest.approx([1.204 * factor] * len(texts))


@pytest.mark.parametrize(
    ("text", "second"),
    [
        ("风景美丽，态度恶劣", 1),
        ("风景美丽并且态度恶劣", 1),
        ("不但风景美丽，而且态度恶劣", 1.5),
        ("风景美丽，况且态度恶劣", 1.5),
        ("虽然风景美丽，但是态度恶劣", -1.5),
        ("风景美丽。然而态度恶劣", -1.5),
    ],
)
def test_the_papers_compound_sentences(text, second):
    assert score(text, "paper") == pytest.approx(1.204 + second * -0.66)


def test_a_word_outside_a_pattern_takes_its_own_value():
    assert score("美丽", "paper") == ENGINES["paper"].lexicon.words["美丽"][0] == -score("不美丽", "paper")


@pytest.mark.parametrize(
    ("text", "pattern"),
    [
        ("我非常喜欢", "target + adverb + commending verb"),
        ("很讨厌的人都欺骗顾客", "target + adverb + derogatory verb"),
        ("非常感谢医生", "adverb + commending verb + target"),
        ("房间不太干净", "target + negation + adverb + commending adjective"),
        ("我不太担心", "target + negation + adverb + derogatory verb"),
    ],
)
def test_the_longest_pattern_is_found(text, pattern):
    assert pattern in [term.entry for term in terms(text)]


POSITIVE = """
    不是不喜欢 没有人不喜欢 不是不好 不得不佩服 不错 无比开心 不禁感动 难道不好吗 怎能不感动 这不是很棒吗？
    怎么这么可爱 希望大家快点好起来 希望灾难早点结束 虽然很累，但是很开心 不但便宜而且好用 众志成城 yyds 奥利给
    很棒 加油加油 [心] 👍🏻 [小黄人坏笑] 谢谢你们[泪] 開心 #太失望了#太棒了
    谁不喜欢呢 从来没有这么开心过 从未如此幸福 再好不过了 好暖心 66666666
"""
NEGATIVE = """
    不开心 不太满意 不是很好 一点也不喜欢 没人喜欢 开心不起来 无比难过 好可怕 怎么这么坏？ 难道这就是公平？
    凭什么不支持 这也叫专业？ 虽然很开心，但是很累 东西不错但是太贵了
    风景非常美丽，但是门票太贵了！ 雪上加霜 呵呵 一路走好 [泪] [蜡烛] 😡
    #武汉加油#太失望了 太失望了//@某人:太棒了，加油
    不负责任 毫不负责 太过分 谁不害怕 从没这么失望过
"""
NEUTRAL = "今天星期三 什么时候开学 你开心吗？ 好不好 #武汉加油# 非洲的大学 加油站在哪 新增确诊5例 不害怕 66 666666123"


@pytest.mark.parametrize(
    ("text", "sign"),
    [(text, sign) for sign, texts in ((1, POSITIVE), (-1, NEGATIVE), (0, NEUTRAL)) for text in texts.split()],
)
def test_the_language_of_comments(text, sign):
    assert (score(text) > 0) - (score(text) < 0) == sign


def test_a_strong_opinion_word_has_a_score_on_its_own():
    rows = [row for row in lexicons.rows("words.tsv") if row[2] in OPINIONS and any(row[4:])]
    strong = {row[0]: float(row[4]) for row in rows if abs(float(row[4])) >= 1.5}
    scores = ENGINES["default"].scores(segment(list(strong)))
    assert [word for word, score in zip(strong, scores, strict=True) if score * strong[word] <= 0] == []


@pytest.mark.parametrize(
    "text", ["神金", "癫婆", "离大谱", "我真的会谢", "啊对对对", "赢麻了", "好大的官威", "[开摆]"]
)
def test_todays_complaints_and_stock_sarcasm_are_negative(text):
    assert score(text) < 0


@pytest.mark.parametrize("text", ["狠狠爱了", "爷青回", "tql", "嗑死我了", "[赢牛奶]", "🩵"])
def test_todays_praise_is_positive(text):
    assert score(text) > 0


def test_degree_before_a_negator_strengthens_and_after_it_softens():
    assert score("太不开心") < score("不开心") < score("不太开心") < 0
    assert 0 < score("有点开心") < score("开心") < score("很开心") < score("极其开心") < score("极其开心！")


@pytest.mark.parametrize("text", ["今天 一点 也 不 开心", "我 不 喜欢 这个 方案", "服务 不 太 好"])
def test_a_text_that_is_cut_into_words_keeps_its_negation(text):
    assert score(text) == score(text.replace(" ", "")) < 0


def test_a_space_ends_a_clause_and_a_negators_reach():
    assert [clause.text for clause in explained("不 开心").clauses] == ["不", "开心"]
    assert score("不 开心") > 0


def test_no_place_changes_a_score():
    places = [
        "湖北",
        "武汉",
        "河南",
        "新疆",
        "西藏",
        "香港",
        "台湾",
        "内蒙古",
        "黑龙江",
        "中国",
        "美国",
        "日本",
        "印度",
        "意大利",
        "英国",
        "韩国",
    ]
    assert {score(place) for place in places} == {0}
    assert len({score(f"{place}加油") for place in places}) == 1


PIECES = [
    "不",
    "没有",
    "很",
    "太",
    "好",
    "开心",
    "失望",
    "但是",
    "虽然",
    "而且",
    "难道",
    "希望",
    "吗",
    "我",
    "是",
    "医生",
    "喜欢",
    "死了",
    "[泪]",
    "[心]",
    "#话题#",
    "，",
    "。",
    "！",
    "？",
]
COMMENTS = st.lists(st.sampled_from([*PIECES, " "]) | st.text(max_size=3), max_size=25).map("".join)


@given(COMMENTS, st.sampled_from(list(ENGINES)))
def test_the_explanation_adds_up_to_the_score(text, profile):
    clauses = explained(text, profile).described()
    total = sum(term["adds"] for clause in clauses for term in clause["terms"])
    assert total == pytest.approx(score(text, profile), abs=1e-9)


@given(COMMENTS)
def test_entries_spell_the_text_and_the_score_is_bounded(text):
    assert "".join(ENGINES["default"].read([tokens(text)]).entries.spelled()) == clean(text) + "\n"
    assert -1 <= score(text) <= 1


@given(st.lists(COMMENTS, max_size=6))
def test_a_text_is_scored_and_explained_the_same_in_any_company(texts):
    assert explain(ENGINES["default"], list(map(tokens, texts))) == list(map(explained, texts))


@given(COMMENTS, st.sampled_from(list(ENGINES)))
def test_learning_weighs_the_words_as_scoring_does(text, profile):
    engine = ENGINES[profile]
    reading = engine.read([tokens(text)])
    places, weights = engine.word_weights(reading)
    words = [term for term in terms(text, profile) if term.kind not in ("pattern", "pair")]
    worth = sum(term.value * math.prod(factor.value for factor in term.factors) for term in words)
    assert reading.entries.value(places) @ weights == pytest.approx(worth * reading.length_factor.item())


@given(COMMENTS)
def test_a_text_scores_0_exactly_when_its_evidence_is_within_its_threshold(text):
    threshold = explained(text).threshold
    assert (score(text) == 0) == (abs(threshold.evidence) <= threshold.value)
    factor = min(max(math.prod(threshold.factors.values()), 1 / 4), 4)
    assert threshold.value == pytest.approx(ENGINES["default"].weights["threshold"] * factor)


def test_forgetting_the_words_seen_changes_no_score(monkeypatch):
    texts = [tokens(text) for text in (POSITIVE + NEGATIVE).split()]
    expected = ENGINES["default"].scores(texts).tolist()
    monkeypatch.setattr(entries, "MAX_REMEMBERED_WORDS", 5)
    assert [ENGINES["default"].scores([text]).item() for text in texts] == expected


def test_threads_can_share_an_engine():
    batches = [[tokens(f"{text} {n}") for text in POSITIVE.split() * 20] for n in range(16)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(Engine(ENGINES["default"].lexicon).scores, batches))
    assert [scores.tolist() for scores in together] == [
        ENGINES["default"].scores(batch).tolist() for batch in batches
    ]


@pytest.mark.parametrize(
    ("name", "target"), [("wide", 0.69), ("comments", 0.74), ("other", 0.7), ("ewect_virus", 0.73)]
)
def test_accuracy_on_real_texts(shared, name, target):
    table = pd.read_parquet(shared / f"data/labelled/{name}_eval.parquet").dropna(subset="label")
    examples = prepare(table["text"].tolist(), table["label"].tolist())
    assert macro_f1(ENGINES["default"].lexicon, list(examples.values())) >= target
