"""A user's own measure, from a coded sheet to its shares."""

import json
import shutil
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from typer.testing import CliRunner

pytest.importorskip("onnx")

import sentiment
from flows.build import build
from flows.cli.app import app
from flows.imports import import_files
from sentiment.grams import Grams
from sentiment.labelled import read_measured
from tests.stores import at, comment, contents, deliver, fill
from weibo_pulse import PulseError, compare, export_table, forecast, load_comments, load_series, sample
from weibo_pulse.core.settings import Settings

STANCES = {
    "骂他的人都有病": "favor",
    "别再黑他了": "favor",
    "赶紧封杀他": "反对",
    "夸他的都瞎了": "反对",
    "几点开播": "none",
}
ROWS = pd.DataFrame(
    [
        (f"{start}{words}{end}", stance)
        for start, (words, stance), end in product(
            ["", "说真的", "我看", "唉"], STANCES.items(), ["", "吧", "！", "啊"]
        )
    ],
    columns=["text", "code"],
)
SHARES = ["stance_favor_share", "stance_none_share", "stance_反对_share"]
DAY = 1440


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def train(rows, output, name="stance"):
    rows.to_csv(sheet := Path(output).with_suffix(".csv"), index=False)
    return run("train", sheet, "--measure", name, "--output", output)


@pytest.fixture(scope="module")
def stance(tmp_path_factory):
    folder = tmp_path_factory.mktemp("measure") / "stance"
    assert "model-labelled" in train(ROWS.assign(code_by="model-labelled by tiny"), folder)
    return folder


def comments(start=0, count=200):
    return [
        comment(start + 7 * number, number, text=ROWS["text"][number % 80], post_id=str(number % 23))
        for number in range(count)
    ]


def build_with(*folders, **options):
    topic = {"measures": folders, "retention_days": options.pop("retention_days", None)}
    return build("data", settings=Settings.model_validate({"topics": {"t": topic}}), **options)


def test_grams_are_weighted_as_scikit_learn_does():
    texts = ["哈哈哈哈好", "好😀", "一", "不好不好啊", "没见过"]
    tokens = [list(text) for text in texts]
    ours = Grams.among(tokens[:4]).matrix(tokens).toarray()
    theirs = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), sublinear_tf=True).fit(texts[:4])
    assert np.sort(ours) == pytest.approx(np.sort(theirs.transform(texts).toarray()), abs=1e-6)


def test_score_adds_the_measure_beside_the_usual_scores(stance):
    texts = ["今天骂他的人都有病", "赶紧封杀他呀", "转发微博"]
    scores, usual = sentiment.score(texts, model=stance), sentiment.score(texts)
    assert scores["stance"].fillna("").tolist() == ["favor", "反对", ""] and scores[list(usual)].equals(usual)
    assert scores.filter(like="p_stance_").sum(axis=1)[:2].tolist() == pytest.approx([1, 1])
    assert json.loads(run("score", texts[0], "--model", stance, "--json"))[0]["stance"] == "favor"
    ROWS.to_csv("coded.csv")
    assert (
        json.loads(run("evaluate", "coded.csv", "--model", stance, "--json"))["measure"]["accuracy"]["value"]
        == 1
    )


def test_a_class_is_one_however_it_is_typed():
    ROWS[:6].assign(code=["café", "café", "cafe\u0301", "Café.", "反对", "反对。"]).to_csv("typed.csv")
    assert read_measured(Path("typed.csv"), "stance").classes == ["café"] * 4 + ["反对"] * 2


def test_two_classes_are_learned_as_they_are_typed():
    rows = ROWS.query("code != 'none'").rename(columns={"code": "side"})
    train(rows.assign(side=rows["side"].map({"favor": "1.0", "反对": "2"})), "side", "side")
    assert sentiment.score(["别再黑他了", "赶紧封杀他"], model="side")["side"].tolist() == ["1", "2"]


@pytest.mark.parametrize(
    ("rows", "name", "message"),
    [
        (ROWS, "Label", "another name"),
        (ROWS, "my stance", "cannot name"),
        (ROWS.assign(code="favor"), "stance", "2 to 12"),
        (ROWS.assign(code=ROWS.index % 13), "stance", "2 to 12"),
        (
            ROWS.assign(code=["favr", *ROWS["code"][1:]]),
            "stance",
            "only 1 different texts of the class 'favr'",
        ),
        (ROWS.rename(columns={"code": "x"}), "stance", "--label-column"),
    ],
)
def test_what_cannot_be_a_measure_is_refused(rows, name, message):
    with pytest.raises(PulseError, match=message):
        train(rows, "m", name)
    assert not Path("m").exists()


def test_a_new_measure_reaches_stored_and_new_comments_and_changes_no_score(stance):
    fill([*comments(), comment(3, 999, text="转发微博")], [(0, 2 * DAY, "complete")])
    before, series = load_comments(), load_series()
    build_with(stance)
    after = load_comments()
    assert after[list(before)].equals(before) and load_series()[list(series)].equals(series)
    direct = sentiment.score(after["text"], model=stance)
    assert after["stance"].equals(direct["stance"]) and after["p_stance_none"].equals(direct["p_stance_none"])
    files = contents()
    assert build_with(stance)[0].scored == 0 and contents() == files
    deliver(comments(DAY, 50))
    assert build_with(stance)[0].scored == 50
    assert load_series(freq="1d")[SHARES].dropna().sum(axis=1).tolist() == pytest.approx([1, 1], abs=1e-4)


def test_its_shares_are_targets(stance):
    deliver(comments(count=400), [(0, 2 * DAY, "complete")])
    build_with(stance)
    assert forecast(target=SHARES[0])["forecast"].between(0, 1).all()
    export_table("long.csv", long=True, target=SHARES[0], freq="1h")
    assert pd.read_csv("long.csv")["y"].mean() == pytest.approx(0.4, abs=0.1)
    sheet = sample(size=100, measure="stance", output="sheet.xlsx")
    sheet.assign(code=np.where(sheet["text"].str.contains("骂"), "Favor", "none")).to_csv("sheet.csv")
    result = compare(target=SHARES[0], codes="sheet.csv")
    assert result.groups["lower"][0] < 0.2 < result.groups["upper"][0] < result.groups["uncorrected"][0]
    assert "learned from model-labelled codes" in " ".join(result.notes)


def test_the_sheet_that_a_measure_learned_from_does_not_vouch_for_it():
    fill(comments(count=400))
    code_of = ROWS.set_index("text")["code"]
    sheets = [
        sample(size=100, seed=seed).assign(code=lambda rows: rows["text"].map(code_of)) for seed in (0, 1)
    ]
    train(sheets[0], "learned")
    sheets[1].to_csv("fresh.csv")
    build_with("learned")
    learned, fresh = (compare(target=SHARES[0], codes=name) for name in ("learned.csv", "fresh.csv"))
    assert (learned.codes.was_learned, fresh.codes.was_learned) == (True, False)
    assert learned.groups["mean"][0] == pytest.approx((sheets[0]["code"] == "favor").mean())
    assert fresh.groups["stderr"][0] < learned.groups["stderr"][0]

    overlap = sheets[1]["comment_id"].isin(sheets[0]["comment_id"]).sum()
    figures = json.loads(run("evaluate", "fresh.csv", "--model", "learned", "--json"))
    measured = sum(each["rows"] for each in figures["measure"]["classes"].values())
    assert figures["learned"] == overlap == 100 - measured > 0
    assert (
        "not its accuracy"
        in CliRunner().invoke(app, ["evaluate", "learned.csv", "--model", "learned"]).stderr
    )


def test_a_measure_left_out_of_the_settings_keeps_its_values_and_catches_up(stance):
    deliver(comments(count=20))
    build_with(stance)
    fill(comments(DAY, 20))
    assert load_comments()["stance"].count() == 20
    build_with(stance)
    assert load_comments()["stance"].count() == 40


@pytest.mark.parametrize("later_retention", [5, None])
def test_a_changed_measure_needs_rescore_and_erased_comments_keep_the_old_values(stance, later_retention):
    deliver([*comments(count=20), *comments(9 * DAY, 20)])
    build_with(stance, now=at(10 * DAY), retention_days=5)
    options = {"now": at(10 * DAY), "retention_days": later_retention}
    build_with(stance, **options)
    old = load_comments()["stance"]
    train(ROWS.assign(code=ROWS["code"].replace({"favor": "反对", "反对": "favor"})), "flipped")
    with pytest.raises(PulseError, match="--rescore"):
        build_with("flipped", **options)
    train(ROWS.replace("none", "other"), "renamed")
    with pytest.raises(PulseError, match="another name"):
        build_with("renamed", rescore=True, **options)
    build_with("flipped", rescore=True, **options)
    assert (load_comments()["stance"] != old).tolist() == [False] * 20 + (old[20:] != "none").tolist()
    notes = " ".join(compare(target=SHARES[0]).notes)
    assert "Before 2024-03-05" in notes and "earlier model" in notes


def test_names_that_collide_are_refused(stance):
    ROWS.assign(time="2024-03-04 12:00").rename(columns={"code": "Stance"}).to_csv("mine.csv", index=False)
    import_files("mine.csv", "t", keep=["Stance"])
    with pytest.raises(PulseError, match="needs a column 'stance'"):
        build_with(stance)
    with pytest.raises(PulseError, match="two measures"):
        build_with(stance, shutil.copytree(stance, "copy"))
    with pytest.raises(PulseError, match="measures = "):
        build("data", settings=Settings.model_validate({"topics": {"t": {"model": stance}}}))
