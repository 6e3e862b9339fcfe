from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentiment.classifier.outputs import EMOTION_OUTPUTS
from sentiment.evaluation import evaluate
from sentiment.labelled import read_labelled
from sentiment.metrics import calibration, polarity_agreement
from sentiment.scorer import load_scorer
from weibo_pulse.core.errors import PulseError


def test_measures_equal_a_count_by_hand():
    labels, predicted = np.array([1, 1, 1, 0, -1, -1]), np.array([1, 1, 0, 0, 1, -1])
    result = polarity_agreement(labels, predicted, np.array([0.9, 0.5, 0.1, 0, 0.5, -0.8]))
    assert result["accuracy"]["value"] == pytest.approx(4 / 6)
    assert result["macro_recall"]["value"] == pytest.approx((2 / 3 + 1 + 1 / 2) / 3)
    assert result["macro_f1"]["value"] == pytest.approx(2 / 3)
    assert result["roc_auc"]["value"] == pytest.approx(4.5 / 6)
    assert result["classes"]["neutral"]["precision"]["value"] == 0.5
    assert result["confusion"]["negative"] == {"negative": 1, "neutral": 0, "positive": 1}


@given(st.lists(st.tuples(st.integers(-1, 1), st.integers(-1, 1)), min_size=1, max_size=30))
def test_an_interval_holds_its_value_and_never_claims_certainty(pairs):
    labels, predicted = np.array(pairs).T
    result = polarity_agreement(labels, predicted, predicted)
    assert (result["roc_auc"] is None) == (not {-1, 1} <= set(labels))
    for estimate in filter(
        None, (result[key] for key in ("accuracy", "macro_recall", "macro_f1", "roc_auc"))
    ):
        assert 0 <= estimate["low"] <= estimate["value"] <= estimate["high"] <= 1
        assert estimate["low"] < estimate["high"]


def test_intervals_cover_the_truth_about_95_times_in_100():
    random, labels, covered = np.random.default_rng(0), np.repeat([-1, 1], 60), []
    for _ in range(200):
        scores = labels + random.normal(size=120)
        result = polarity_agreement(labels, np.sign(scores), scores)
        truths = {"accuracy": 0.8413, "macro_f1": 0.8413, "roc_auc": 0.9214}
        covered.append([result[key]["low"] <= truth <= result[key]["high"] for key, truth in truths.items()])
    assert np.mean(covered, axis=0) == pytest.approx(0.95, abs=0.04)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    result = calibration(np.array([1, 1, 1, -1]), np.tile([0.05, 0, 0.95], (4, 1)))
    assert result["calibration_error"] == pytest.approx(0.2)
    assert result["mean_bias"] == pytest.approx(0.4)
    assert result["mean_of_50_rmse"] == pytest.approx((0.4**2 + 0.75 / 50) ** 0.5)


def test_a_skipped_text_counts_as_neutral():
    result = evaluate(load_scorer(), ["太棒了", "转发微博", None], np.array([1, 0, -1]))
    assert result["skipped"] == 2
    for scorer in ("classifier", "rules"):
        assert result[scorer]["accuracy"]["value"] == pytest.approx(2 / 3)
        assert result[scorer]["confusion"]["negative"]["neutral"] == 1


def test_with_two_classes_the_sign_of_the_score_answers():
    result = evaluate(load_scorer(), ["请问图书馆周几开门", "太棒了"], np.array([-1, 1]))
    assert result["classifier"]["confusion"]["negative"]["neutral"] == 0


def read(tmp_path, values, stated=None):
    path = tmp_path / "labels.csv"
    path.write_text("text,label\n" + "".join(f"文本,{value}\n" for value in values), encoding="utf-8")
    return read_labelled(path, labels=stated)


@pytest.mark.parametrize(
    ("values", "stated", "expected"),
    [
        (["1", "0", "-1"], None, [1, 0, -1]),
        (["1", "0"], None, [1, -1]),
        (["1", "-1"], None, [1, -1]),
        (["+1.0E+00", "-0.0", "−１", "", "NA"], None, [1, 0, -1]),
        (["Positive", " NEUTRAL ", "neg"], None, [1, 0, -1]),
        (["積極", "中性", "负面情绪"], None, [1, 0, -1]),
        (["2", "1", "0"], "0=negative，1=中性, 2=Positive", [1, 0, -1]),
        (["1", "0"], "0=neutral", [1, 0]),
        (["happy", "sad"], "happy=1,sad=-1", [1, -1]),
    ],
)
def test_labels_are_read_as_people_write_them(tmp_path, values, stated, expected):
    labelled = read(tmp_path, values, stated)
    assert labelled.labels.tolist() == expected
    assert labelled.unlabelled == len(values) - len(expected)


def test_a_row_of_totals_is_no_text(tmp_path):
    (tmp_path / "sum.csv").write_text("id,text,label\n1,好,1\n2,差,-1\nTotal,,0\n", encoding="utf-8")
    assert read_labelled(tmp_path / "sum.csv").labels.tolist() == [1, -1]


def test_it_says_how_it_read_the_labels(tmp_path):
    assert "0 as negative (2), 1 as positive (1). Left out 1 row" in read(tmp_path, [0, 0, 1, ""]).summary()


@pytest.mark.parametrize(
    ("values", "stated", "cause"),
    [
        (["0", "1", "2"], None, "not clear: '2'"),
        (["0", "1", "2"], "2=positive", "0 could be negative or neutral"),
        (["0", "positive"], None, "0 could be negative or neutral"),
        (["0", "1"], "1=negative", "not clear: '0'"),
        (["0", "1"], "0=positive", "not clear: '1'"),
        (["0.5", "1"], None, "not clear: '0.5'"),
        (["", ""], None, "No row"),
        (["1"], "1:good", "gives no value a class"),
    ],
)
def test_unclear_labels_are_refused(tmp_path, values, stated, cause):
    with pytest.raises(PulseError, match=cause):
        read(tmp_path, values, stated)


@pytest.mark.parametrize(
    ("columns", "emotions"),
    [
        ({"label": ["Joy", "支持", "愤怒", "negative", "0"]}, ["joy", "support", "anger", None, "neutral"]),
        (
            {"emotion": ["happy", "happy", "angry", "sad", "neural"]},
            ["happy", "happy", "anger", "sadness", "neutral"],
        ),
        (
            {"情绪": ["积极", "积极", "恐惧", "悲伤", "无情绪"]},
            ["happy", "happy", "fear", "sadness", "neutral"],
        ),
        (
            {"polarity": [1, 1, -1, -1, 0], "emotion": ["support", "surprise", "joy", "fear", None]},
            ["support", None, None, "fear", "neutral"],
        ),
        (
            {
                "label": [1, 1, -1, -1, 0],
                "emotion": "joy",
                "p_positive": 1,
                "p_negative": 0,
                "predicted_label": 1,
            },
            [None, None, None, None, "neutral"],
        ),
    ],
)
def test_emotions_are_read_alone_or_beside_polarities(columns, emotions):
    pd.DataFrame({"text": list("甲乙丙丁戊")} | columns).to_csv("labels.csv", index=False)
    labelled = read_labelled(
        Path("labels.csv"), labels="0=neutral" if "0" in columns.get("label", []) else None
    )
    assert (labelled.labels.tolist(), labelled.emotions) == ([1, 1, -1, -1, 0], emotions)


def test_it_says_where_the_emotions_are_from_and_which_it_ignored():
    rows = {"text": list("甲乙丙丁"), "label": [1, 1, -1, -1], "emotion": ["joy", "surprise", "joy", None]}
    pd.DataFrame(rows).to_csv("labels.csv", index=False)
    summary = read_labelled(Path("labels.csv")).summary()
    assert "Their emotions are from 'emotion'. Ignored the emotion of 2 rows" in summary
    assert summary.endswith(": 'surprise', 'joy'.") and "other columns" not in summary


def answering(monkeypatch, *answers):
    """A scorer whose network gives these emotions, or these probabilities of them, to the texts in turn."""
    scorer = load_scorer()
    answers = [{answer: 1.0} if isinstance(answer, str) else answer for answer in answers]
    probabilities = np.array([[answer.get(name, 0.0) for name in EMOTION_OUTPUTS] for answer in answers])
    monkeypatch.setattr(scorer.classifier, "outputs", EMOTION_OUTPUTS)
    monkeypatch.setattr(scorer.classifier, "probabilities", lambda tokens: probabilities)
    return scorer


def test_without_a_neutral_label_the_emotion_takes_the_side_of_the_score(monkeypatch):
    scorer = answering(monkeypatch, {"neutral": 0.6, "fear": 0.3, "anger": 0.1}, {"neutral": 0.9, "joy": 0.1})
    result = evaluate(scorer, list("甲乙"), np.array([-1, 1]), ["fear", "joy"])["classifier"]
    assert result["accuracy"]["value"] == result["emotions"]["accuracy"]["value"] == 1


def test_precision_is_the_same_when_only_some_rows_have_their_emotion(monkeypatch):
    scorer = answering(monkeypatch, *["anger"] * 5, "neutral")
    labels = np.array([-1, -1, -1, -1, 0, 0])
    for emotions in (["anger"] * 4, ["anger", None, None, None]):
        result = evaluate(scorer, list("甲乙丙丁戊己"), labels, [*emotions, "neutral", "neutral"])
        assert result["classifier"]["emotions"]["classes"]["anger"]["precision"]["value"] == 4 / 5


def test_happy_covers_joy_and_support(monkeypatch):
    scorer = answering(monkeypatch, "joy", "support", "anger", "fear")
    result = evaluate(scorer, list("甲乙丙丁"), np.array([1, 1, -1, -1]), ["happy", "happy", "fear", None])
    assert result["classifier"]["emotions"]["confusion"] == {
        "fear": {"anger": 1, "sadness": 0, "fear": 0, "neutral": 0, "happy": 0},
        "happy": {"anger": 0, "sadness": 0, "fear": 0, "neutral": 0, "happy": 2},
    }
