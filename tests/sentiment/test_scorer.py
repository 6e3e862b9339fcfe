import gc
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sentiment
from sentiment import scorer as scorer_module
from sentiment.filter import Filter
from sentiment.scorer import load_scorer
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import MAX_TEXT_LENGTH

EMOTIONS = ["emotion", "p_joy", "p_support", "p_anger", "p_sadness", "p_fear"]
SCORES = ["score", "label", "p_positive", "p_neutral", "p_negative", *EMOTIONS, "rule_score"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (None, "empty"),
        (" \u200b", "empty"),
        ("图片评论 http://t.cn/abc", "empty"),
        ("回复@某人:", "empty"),
        ("轉發微博。", "repost"),
        ("Repost", "repost"),
        ("转发微博//@某人:太棒了", "repost"),
        ("在家兼职，工资日结", "spam"),
        ("加微信 abc12345", "spam"),
        ("好" * (MAX_TEXT_LENGTH + 1), "oversized"),
        ("转发微博，大家加油", None),
        ("那些做兼职的真辛苦", None),
        ("？？？", None),
        ("[泪]", None),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_the_filter(text, reason):
    assert Filter()(text)[0] == reason


def test_a_topics_own_words_leave_comments_out():
    texts = ["#抽獎#真棒", "C++真棒", "c真棒"]
    assert [Filter(["抽奖", "c++", " "])(text)[0] for text in texts] == ["excluded", "excluded", None]


def test_the_filter_spares_comments_with_an_opinion(shared):
    for name in ("comments", "other"):
        table = pd.read_parquet(shared / f"data/labelled/{name}_train.parquet").query("label != 0")
        assert sum(bool(reason) for reason, _ in map(Filter(), table["text"])) < len(table) / 100


def test_a_skipped_text_keeps_its_row_and_has_no_scores():
    table = load_scorer().score(["太棒了", None, "太失望了", "转发微博", "太棒了"])
    assert table["skipped"].to_pylist() == [None, "empty", None, "repost", None]
    assert table["label"].to_pylist() == [1, None, -1, None, 1]
    assert {table[name].null_count for name in SCORES if name not in EMOTIONS} == {2}


@pytest.mark.parametrize("texts", [[], [None], ["好"]])
def test_the_types_do_not_depend_on_the_texts(texts):
    types = {field.name: field.type for field in load_scorer().score(texts).schema}
    assert types == dict.fromkeys(SCORES, pa.float32()) | {
        "label": pa.int8(),
        "emotion": pa.string(),
        "skipped": pa.string(),
    }


@given(st.lists(st.none() | st.text(max_size=12) | st.sampled_from(["加油", "不好", "转发"]), max_size=6))
def test_a_text_scores_the_same_in_any_company(texts):
    scorer = load_scorer()
    alone = [scorer.score([text])["rule_score"][0].as_py() for text in texts]
    assert scorer.score(texts)["rule_score"].to_pylist() == alone


def test_chunks_change_nothing(monkeypatch):
    texts = [f"第{n}天{'，真开心' * (n % 5)}" for n in range(40)]
    whole = load_scorer().score(texts).to_pandas()
    monkeypatch.setattr(scorer_module, "CHUNK_CHARACTERS", 10)
    pd.testing.assert_frame_equal(load_scorer().score(texts).to_pandas(), whole)


def test_the_version_follows_content_and_not_form():
    def version(content, name="own.txt"):
        Path(name).write_bytes(content.encode())
        return load_scorer(lexicon=Path(name)).version

    assert version("炸场,1\n摆龙门阵,-1\n") == version("# mine\r\n摆龙门阵\t-1.0\r\n炸场\t1\r\n", "other.tsv")
    versions = [
        load_scorer().version,
        load_scorer(profile="paper").version,
        load_scorer(exclude=["抽奖"]).version,
        version("炸场,1\n"),
        version("炸场,2\n"),
        version("炸场,2,verb\n"),
    ]
    assert len(set(versions)) == len(versions)
    assert load_scorer(exclude=["a", "b"]).version == load_scorer(exclude=["B", "a"]).version
    assert load_scorer() is load_scorer()


def test_an_unknown_profile_is_refused():
    with pytest.raises(PulseError, match="default, paper"):
        load_scorer(profile="other")


def test_score_takes_a_column_with_gaps_and_keeps_its_index():
    scores = sentiment.score(pd.Series(["武汉加油", float("nan"), "太失望了"], index=[7, 8, 9]))
    assert list(scores.columns) == [*SCORES, "skipped"]
    assert scores["label"].to_dict() == {7: 1, 8: None, 9: -1}
    assert len(sentiment.score("武汉加油")) == 1


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, sentiment; sys.exit(bool({'numpy', 'rjieba'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_scoring_leaves_the_garbage_collector_running():
    load_scorer().score(["武汉加油"])
    assert gc.isenabled()
