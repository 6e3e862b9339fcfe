import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score
from typer.testing import CliRunner

from flows.cli.evaluate import app

ROWS = "我的标注\n\n评论内容;情感\n太棒了,谢谢;正面\n太让人失望了;负面\n真替你们高兴;负面\n还没标;\n"


def run(*options):
    Path("mine.csv").write_text(ROWS, encoding="gb18030")
    return CliRunner().invoke(app, ["mine.csv", *options], catch_exceptions=False).stdout


def test_it_shows_how_it_read_the_file_and_both_scorers():
    shown = run()
    assert "负面 as negative (2), 正面 as positive (1)" in shown
    assert [line.count("0.667") for line in shown.splitlines() if line.startswith("accuracy")] == [2]


def test_json_holds_the_same():
    result = json.loads(run("--json"))
    assert (result["rows"], result["unlabelled"]) == (3, 1)
    assert result["labels"] == {"正面": "positive", "负面": "negative"}
    assert result["classifier"]["confusion"]["negative"] == {"negative": 1, "neutral": 0, "positive": 1}


def sheet():
    random = np.random.default_rng(0)
    texts = random.choice(["太棒了,谢谢", "太让人失望了", "几点开门", "好害怕", "真替你们高兴"], 90)
    first = random.choice(["joy", "anger", "fear", "neutral"], 90)
    second = np.where(random.random(90) < 0.7, first, "anger")
    columns = {"text": texts, "weight": random.integers(1, 5, 90), "code": first, "李四": second}
    return pd.DataFrame(columns).rename_axis("comment_id")


def evaluated(rows, *options):
    rows.to_csv("sheet.csv")
    return json.loads(
        CliRunner().invoke(app, ["sheet.csv", "--json", *options], catch_exceptions=False).stdout
    )


def test_coders_are_compared_by_weighted_kappa():
    rows = sheet()
    coders = evaluated(rows)["coders"]
    for question, merged in (("emotion", rows), ("polarity", rows.replace("fear", "anger"))):
        [pair] = coders[question]
        expected = cohen_kappa_score(merged["code"], merged["李四"], sample_weight=rows["weight"])
        assert pair["low"] < pair["kappa"] == pytest.approx(expected)
    own = evaluated(rows.replace({"joy": "for", "anger": "against"}), "--measure", "stance")["coders"]
    assert own["stance"][0]["kappa"] == pytest.approx(coders["emotion"][0]["kappa"])
    third = evaluated(rows.assign(code_3=rows["code"][:40]))["coders"]["emotion"]
    assert [(pair["against"], pair["rows"]) for pair in third[2:4]] == [("code_3", 40), ("the others", 90)]
    assert third[1]["low"] < third[1]["kappa"] == pytest.approx(1)


def test_a_weight_counts_like_copies_in_the_figure_but_not_in_its_interval():
    rows = sheet().drop(columns="李四")
    weighted = evaluated(rows)["classifier"]
    copied = evaluated(rows.loc[rows.index.repeat(rows["weight"])].drop(columns="weight"))["classifier"]
    for figure in ("accuracy", "macro_f1", "roc_auc"):
        assert weighted[figure]["value"] == pytest.approx(copied[figure]["value"])
        assert weighted[figure]["low"] < copied[figure]["low"]
    assert weighted["mean_bias"] == pytest.approx(copied["mean_bias"])


def test_a_class_in_a_thinly_sampled_stratum_is_as_uncertain_as_its_few_rows_make_it():
    heavy = pd.DataFrame({"text": "太让人失望了", "code": ["negative"] * 14 + ["neutral"] * 6, "weight": 100})
    light = pd.DataFrame({"text": "太棒了,谢谢", "code": ["positive"] * 200, "weight": 10})
    mixed, alone = (
        evaluated(rows)["classifier"]["classes"]["negative"]["precision"]
        for rows in (pd.concat([heavy, light]), heavy)
    )
    assert mixed == pytest.approx(alone, abs=0.02)


def test_a_tie_is_shared_and_a_models_codes_are_called_so():
    rows = sheet()
    both, *each = (
        evaluated(rows, *options) for options in ([], ["--label-column", "code"], ["--label-column", "李四"])
    )
    accuracies = [result["rules"]["accuracy"]["value"] for result in each]
    assert both["rows"] == 90 and both["rules"]["accuracy"]["value"] == pytest.approx(np.mean(accuracies))
    assert evaluated(rows.assign(code_by="model-labelled by x"), "--label-column", "code")["models"]
    shown = CliRunner().invoke(app, ["sheet.csv"], catch_exceptions=False).stdout
    assert "Cohen's kappa" in shown and "weighted" in shown
