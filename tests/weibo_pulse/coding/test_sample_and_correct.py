"""`sample` and `compare --codes`, on a crowd whose true codes are known."""

import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from typer.testing import CliRunner

from flows.cli.app import app
from tests.crowds import DAY, at, crowd, keep
from weibo_pulse import PulseError, compare, sample
from weibo_pulse.analysis import correction
from weibo_pulse.analysis.inference import Sums
from weibo_pulse.analysis.randomness import rows_are_lacking, values_differ
from weibo_pulse.coding.sampling import draw

FIRST_ID = 4633787992387001
EMOTIONS = {-1: "anger", 0: "neutral", 1: "joy"}


@pytest.fixture
def truth():
    """Stores 4,800 comments whose scorer flatters the replies, and gives them with their true `code`."""
    random = np.random.default_rng(0)
    rows = crowd(np.full(2 * DAY, 20))
    rows.index += FIRST_ID
    is_reply = random.random(len(rows)) < 0.15
    code = random.integers(-1, 2, len(rows))
    score = (0.5 * code + random.normal(0, 0.2, len(rows)) + 0.4 * is_reply).clip(-1, 1)
    rows = rows.assign(
        code=code,
        score=score,
        p_negative=(1 - score) / 2,
        p_anger=(1 - score) / 4,
        kind=np.where(is_reply, "reply", "comment"),
        likes=random.integers(0, 4, len(rows)),
        post_id=random.integers(400, size=len(rows)).astype(str),
        text=[f"=第{number}条" for number in range(len(rows))],
    )
    keep(rows)
    return rows.set_axis(rows.index.astype(str))


def coded(truth, **options):
    sheet = sample(**options)
    return sheet.assign(code=truth["code"][sheet["comment_id"]].map(EMOTIONS).to_numpy())


def corrected(sheet, **options):
    sheet.to_csv("sheet.csv", index=False)
    return compare(codes="sheet.csv", **options)


def test_a_sheet_is_blind_seeded_and_holds_the_smaller_ones(truth):
    sheet = sample(size=200, seed=3)
    assert list(sheet) == ["comment_id", "text", "weight", "code"] and sheet["code"].isna().all()
    assert sheet["weight"].sum() == pytest.approx(4800) and not sheet["comment_id"].is_monotonic_increasing
    assert sheet["text"].tolist() == truth["text"][sheet["comment_id"]].tolist()
    assert sample(size=50, seed=3)["comment_id"].tolist() == sheet["comment_id"][:50].tolist()
    assert len(set(sheet["comment_id"]) & set(sample(size=200, seed=4)["comment_id"])) < 30
    assert set(sample(size=9999, where="likes = 1")["weight"]) == {1}


@pytest.mark.parametrize("size", [200, 2000])
def test_strata_give_equally_many_as_far_as_they_can(truth, size):
    sheet, sizes = sample(size=size, by="kind"), truth["kind"].value_counts()
    strata = sheet["weight"].groupby(truth["kind"][sheet["comment_id"]].to_numpy())
    assert strata.size()["reply"] == min(size // 2, sizes["reply"]) and len(sheet) == size
    assert strata.sum().to_dict() == pytest.approx(sizes.to_dict())


def test_a_comment_with_several_hashtags_or_in_several_topics_stands_once(truth):
    tags = np.array(["#甲# 好", "#甲# #乙# 好", "#乙# 好", "#甲# 好"])[np.arange(len(truth)) % 4]
    keep(truth.assign(text=tags), topic="tagged")
    for sheet in (sample("tagged", by="hashtag"), sample(["t", "tagged"], by="topic")):
        assert sheet["comment_id"].is_unique and sheet["weight"].sum() == pytest.approx(4800)
    groups = corrected(coded(truth, topic=["t", "tagged"]), topic=["t", "tagged"]).groups
    assert groups["mean"][0] == pytest.approx(groups["mean"][1])


def test_a_sheet_is_never_written_among_the_stores_tables(truth):
    with pytest.raises(PulseError, match="outside the store"):
        sample(output="data/comments/sheet.parquet")
    assert not Path("data/comments/sheet.parquet").exists()


def test_a_workbook_has_a_drop_down_and_a_guide_and_keeps_its_codes(truth):
    sample(size=40, coders=2, output="sheet.xlsx")
    book = openpyxl.load_workbook("sheet.xlsx")
    assert [str(each.sqref) for each in book["sheet"].data_validations.dataValidation] == ["D2:D41", "E2:E41"]
    assert "sadness" in book["sheet"].data_validations.dataValidation[0].formula1
    assert "mourning" in str(list(book["guide"].values)) and book["sheet"]["B2"].data_type == "s"
    for row in book["sheet"].iter_rows(min_row=2):
        row[3].value = EMOTIONS[truth["code"][row[0].value]]
    book.save("sheet.xlsx")
    assert compare(codes="sheet.xlsx").codes.n_coded == 40
    with pytest.raises(PulseError, match="holds codes"):
        sample(output="sheet.xlsx")
    larger = sample(size=100, codes="sheet.xlsx")
    assert larger["code"].count() == larger.attrs["carried_over"] == 40


def test_drawing_again_restores_ids_that_a_spreadsheet_rounded(truth):
    sheet = coded(truth)
    spoiled = sheet.assign(comment_id="4.63379E+15").sort_values("code").rename(columns=str.title)
    spoiled.to_csv("old.csv", index=False)
    assert sample(codes="old.csv").to_dict() == sheet.to_dict()


def test_codes_remove_a_difference_that_the_scorer_made(truth):
    for control in (None, "likes"):
        pair = corrected(coded(truth, size=600, by="kind"), by="kind", control=control).differences.iloc[0]
        assert pair["uncorrected_lower"] > 0.25 and pair["lower"] < 0 < pair["upper"] < 0.2


def test_the_estimate_is_the_regression_estimator_and_a_census_gives_the_truth(truth):
    sheet = coded(truth, by="kind")
    drawn = truth.loc[sheet["comment_id"]]
    line = np.polyfit(drawn["score"], drawn["code"], 1, w=np.sqrt(sheet["weight"]))
    assert corrected(sheet).groups["mean"][0] == pytest.approx(
        np.polyval(line, truth["score"].mean()), abs=1e-5
    )
    census = coded(truth, size=4800)
    for target in ("negative_share", "anger_share"):
        [found] = corrected(census, target=target).groups.to_dict("records")
        assert found["mean"] == pytest.approx((truth["code"] == -1).mean())
        assert found["coding_stderr"] == pytest.approx(0, abs=1e-4) and found["stderr"] > 0.005


def test_without_threads_the_interval_is_as_narrow_unless_the_mood_drifts(truth):
    drifting = truth.assign(score=truth["score"] + 0.2 * np.sin(truth["bin"] / 15))
    keep(truth.assign(post_id=None), topic="steady")
    keep(drifting.assign(post_id=None), topic="drifting")
    sheet = coded(truth, topic="t")
    width = {
        topic: corrected(sheet, topic=topic).groups.eval("upper - lower")[0]
        for topic in ("t", "steady", "drifting")
    }
    assert width["steady"] == pytest.approx(width["t"], rel=0.1) and width["drifting"] > 1.5 * width["t"]


def test_so_many_more_codes_halve_the_interval(truth):
    [before] = corrected(coded(truth, size=60)).groups.to_dict("records")
    [after] = corrected(coded(truth, size=60 + before["codes_to_halve"])).groups.to_dict("records")
    assert after["stderr"] / before["stderr"] == pytest.approx(0.5, abs=0.1)


def test_a_sheet_saved_again_gives_the_same(truth):
    sheet = coded(truth)
    expected = corrected(sheet).groups
    again = pd.read_csv("sheet.csv").sort_values("code").rename(columns={"code": "张三", "weight": "Weight"})
    again = again.assign(notes="", checked=1, label=-1, stratum=-1)
    again.to_excel("a.xlsx")
    again.astype({"comment_id": float}).to_csv("b.csv", sep=";", encoding="gb18030")
    again.to_json("c.json", orient="records")
    Path("d.csv").write_text(Path("sheet.csv").read_text("utf-8") + "Total,,4800,300\n", "utf-8")
    for name in ("a.xlsx", "b.csv", "c.json", "d.csv"):
        pd.testing.assert_frame_equal(compare(codes=name).groups, expected)


def test_a_wider_sheet_serves_a_narrower_comparison(truth):
    result = corrected(coded(truth, size=500), where="likes > 0", event=at(DAY), window="12h")
    assert 150 < result.codes.n_coded < 230 and result.differences["stderr"].notna().all()


def handpicked(rows):
    return pd.DataFrame(
        {"comment_id": rows.index, "weight": 4800 / len(rows), "code": rows["code"].to_numpy()}
    )


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda truth: coded(truth)[:-9], "rows were deleted"),
        (lambda truth: coded(truth, where="kind = 'comment'"), "narrower selection"),
        (lambda truth: coded(truth).assign(weight=1), "stand for 300"),
        (lambda truth: coded(truth).assign(weight=160), "stand for 48,000"),
        (lambda truth: coded(truth).drop(columns="weight"), "no column 'weight'"),
        (lambda truth: coded(truth).assign(weight="x"), "no positive number"),
        (lambda truth: coded(truth).iloc[[0, *range(300)]], "more than once"),
        (lambda truth: coded(truth).assign(comment_id="4.63379E+15"), "rounded"),
        (lambda truth: coded(truth).assign(comment_id=range(300)), "another store"),
        (lambda truth: handpicked(truth.nlargest(1600, "score").sample(300, random_state=0)), "scores"),
        (lambda truth: handpicked(truth[:4000].sample(300, random_state=0)), "times"),
        (lambda truth: handpicked(truth.query("likes > 0").sample(300, random_state=0)), "likes"),
        (lambda truth: sample(), "holds no codes"),
        (lambda truth: coded(truth).replace("anger", None), "Do not delete them"),
        (lambda truth: coded(truth).replace("anger", "cross"), "'cross'"),
    ],
)
def test_a_sheet_that_is_no_random_sample_is_refused(truth, spoil, message):
    with pytest.raises(PulseError, match=message):
        corrected(spoil(truth))


def test_a_sheet_of_another_selection_of_the_same_size_is_refused(truth):
    with pytest.raises(PulseError, match="no random sample of the selection"):
        corrected(coded(truth, where="likes >= 1"), where="likes <= 1")


@pytest.mark.parametrize("by", [None, "kind"])
def test_deleted_rows_show_in_a_narrower_comparison_too(truth, by):
    sheet = coded(truth, size=290, by=by)
    with pytest.raises(PulseError, match="rows were deleted"):
        corrected(sheet.drop(sheet.query("code == 'anger'").index[:40]), event=at(DAY), window="12h")


def test_rounded_weights_do_not_look_like_deleted_rows():
    random = np.random.default_rng(0)
    for _ in range(50):
        rows = random.integers(1, 400, random.integers(1, 5))
        weights = np.repeat(
            (rows + random.integers(10 ** random.integers(1, 8), size=len(rows))) / rows, rows
        )
        for digits in (2, 4, 7, 10, 15, 17):
            assert not rows_are_lacking(np.array([float(f"{weight:.{digits}g}") for weight in weights]))


@pytest.mark.parametrize("unreached", [150, 2000])
def test_the_interval_allows_for_a_stratum_of_which_no_row_fell_in_the_group(unreached):
    """A hundred rows stand for 500 of the group's comments. Its others are in a stratum of weight 1,000."""
    size = 500 + unreached
    codes = ((np.arange(size) < 500) & (np.arange(size) % 5 > 0)).astype(float)
    sums = Sums(np.arange(size), np.zeros(size), np.ones(size), np.zeros(size), np.zeros(size))
    group = correction.correct(sums, 5.0 * (np.arange(size) < 100), codes, 0, heaviest=1000)
    lower, upper = correction.mean(group).estimate.interval
    assert lower < codes.mean() < upper


def test_the_interval_holds_whatever_a_few_blank_rows_would_say(truth):
    sheet = coded(truth)
    left = sheet.index < 15
    result = corrected(sheet.assign(code=sheet["code"].mask(left)))
    assert result.codes.blank_lines == list(range(2, 17)) and "do not delete" in " ".join(result.notes)
    for code, end, sign in (("anger", "lower", 1), ("joy", "upper", -1)):
        filled = corrected(sheet.assign(code=sheet["code"].mask(left, code)))
        assert sign * (filled.groups["mean"][0] - result.groups[end][0]) > 1.5 * result.groups["stderr"][0]


def test_an_emotion_needs_emotions_and_the_majority_of_people_counts(truth):
    sheet = coded(truth)
    with pytest.raises(PulseError, match="polarity alone"):
        corrected(sheet.replace("anger", "negative"), target="anger_share")
    others = {
        "code_2": sheet["code"],
        "code_3": "fear",
        "code_llm": "joy",
        "code_llm_by": "model-labelled by x",
    }
    result = corrected(sheet.assign(**others))
    assert result.groups.equals(corrected(sheet).groups) and "model-labelled" not in result.sentence
    assert "model-labelled" in corrected(sheet.assign(**others), label_column="code_llm").sentence


def test_the_commands_print_both_figures(truth):
    def run(*arguments):
        return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout

    assert json.loads(run("sample", "-o", "blank.csv", "--json"))["comments"] == 4800
    assert Path("blank.csv").read_text("utf-8-sig").count("'=第") == 300
    coded(truth).to_csv("sheet.csv")
    printed = json.loads(run("compare", "--by", "kind", "--codes", "sheet.csv", "--json"))
    assert [group["uncorrected"] for group in printed["groups"]] == compare(by="kind").groups["mean"].tolist()
    assert "halve" in run("compare", "--codes", "sheet.csv")


@pytest.mark.parametrize(
    ("size", "rate", "skill", "strata"),
    [(300, 0.3, 3, 1), (300, 0.3, 0, 3), (15, 0.3, 2, 1), (200, 0.01, 2, 3)],
)
def test_intervals_cover_with_threads_and_random_samples_are_not_refused(size, rate, skill, strata):
    random, covered = np.random.default_rng(size + skill), []
    for _ in range(300):
        thread = random.integers(40, size=3000)
        codes = random.random(3000) < rate * random.uniform(0.4, 1.6, 40)[thread]
        scores = 1 / (
            1 + np.exp(1 - skill * codes + random.normal(0, 1, 3000) + random.normal(0, 0.5, 40)[thread])
        )
        drawn, weights = draw(random.random(3000), (scores**2 * strata).astype(int), size)
        assert not values_differ(scores[drawn], weights, scores, weights.max())
        sums = Sums(thread, np.zeros(3000), np.ones(3000), scores, scores**2)
        group = correction.correct(sums, np.bincount(drawn, weights, 3000), codes.astype(float), 0)
        lower, upper = correction.mean(group).estimate.interval
        covered.append(lower <= rate <= upper)
    assert np.mean(covered) >= 0.93
