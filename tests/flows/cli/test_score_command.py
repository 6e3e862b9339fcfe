import json
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from weibo_pulse.core.errors import PulseError


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def scored(*arguments):
    return json.loads(run("score", "--json", *arguments))


def test_texts_get_both_scores():
    rows = scored("武汉加油", "太失望了", "转发微博")
    assert [(row["label"], row["skipped"]) for row in rows] == [(1, None), (-1, None), (None, "repost")]
    assert rows[0]["rule_score"] > 0 > rows[1]["rule_score"]


def test_the_explanation_shows_clauses_patterns_and_factors_that_add_up():
    text = "虽然路很远，但是风景非常美丽！"
    (row,) = scored("--explain", text)
    assert [clause["text"] for clause in row["clauses"]] == ["虽然路很远,", "但是风景非常美丽!"]
    terms = [term for clause in row["clauses"] for term in clause["terms"]]
    assert sum(term["adds"] for term in terms) == pytest.approx(row["rule_score"])
    shown = run("score", "--explain", text)
    assert all(part in shown for part in ("target + commending adjective", "非常 high ×1.4", "adversative"))


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
def test_a_file_keeps_every_row_and_column(output):
    source = "id,评论内容,label\nc7,太棒了,a\nc8,,b\nc9,太失望了,c\nc7,太棒了,d\n"
    Path("in.csv").write_text(source, encoding="gbk")
    run("score", "--input", "in.csv", "--output", output, "--explain")
    table = pd.read_csv(output, dtype={"id": str}) if "csv" in output else pd.read_parquet(output)
    assert list(table.columns[:3]) == ["id", "评论内容", "label"]
    assert table["id"].tolist() == ["c7", "c8", "c9", "c7"]
    assert table["label"].tolist() == list("abcd")
    assert table["predicted_label"].fillna(9).tolist() == [1, 9, -1, 1]
    assert table["skipped"].fillna("").tolist() == ["", "empty", "", ""]
    assert "失望 -" in table["rule_explanation"][2]


def test_a_topic_brings_its_words_and_filters():
    Path("own.csv").write_text("蓝色窗帘,-2\n", encoding="utf-8")
    settings = '[topics.mine]\nlexicon = "own.csv"\nexclude = ["抽奖"]\n'
    Path("weibo-pulse.toml").write_text(settings, encoding="utf-8")
    own, excluded = scored("--topic", "mine", "蓝色窗帘", "抽奖啦")
    assert (own["rule_score"] < 0, excluded["skipped"]) == (True, "excluded")
    assert own["scorer_version"] != scored("蓝色窗帘")[0]["scorer_version"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("score", "nothing to score"),
        ("score 好 --input in.csv", "not both"),
        ("score --input in.csv --output in.csv", "overwritten"),
        ("score 好 --lexicon in.csv --output in.csv", "overwritten"),
        ("score 好 --topic nowhere", "no topic"),
        ("lexicon learn in.csv --output in.csv", "overwritten"),
        ("lexicon learn in.csv --output own.parquet", "plain text"),
        ("lexicon learn in.csv --output own.tsv", "too few"),
    ],
)
def test_mistakes_are_refused_and_lose_nothing(arguments, cause):
    Path("in.csv").write_text("text,label\nnice,1\n")
    with pytest.raises(PulseError, match=cause):
        run(*arguments.split())
    assert Path("in.csv").read_text() == "text,label\nnice,1\n"


def test_learned_and_converted_words_reach_the_scorer():
    Path("negative.txt").write_text("蓝色窗帘\n", encoding="utf-8")
    run("lexicon", "convert", "negative.txt", "--output", "converted.csv")
    texts = [("榴莲", 1), ("芹菜", -1), ("风景美丽", 1)]
    rows = [(f"{text} {n}", label) for n in range(20) for text, label in texts]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv("labels.csv", index=False)
    command = "lexicon learn labels.csv --lexicon converted.csv --output own.tsv --json"
    result = json.loads(run(*command.split()))
    assert result["macro_f1_before"] < result["macro_f1_after"] == 1
    assert "target + commending adjective\t" in Path("own.tsv").read_text(encoding="utf-8")
    scores = [row["rule_score"] for row in scored("--lexicon", "own.tsv", "榴莲", "芹菜", "蓝色窗帘")]
    assert scores[0] > 0 > max(scores[1:])
