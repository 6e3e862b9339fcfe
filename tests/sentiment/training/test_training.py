import json
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

pytest.importorskip("tensorflow")

import sentiment
from flows.cli.train import app
from sentiment.classifier import Classifier, read_card
from sentiment.classifier.features import Vocabulary, feature_keys
from sentiment.training.network import Network
from sentiment.training.train import Options, split, train
from sentiment.training.vectors import DIMENSIONS, first_vectors, skipgram, with_features
from sentiment.training.weights import Weights
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import segment

MODEL_1 = Path(__file__).parents[2] / "stored" / "model-1"
JARGON = {"飘红": 1, "翻红": 1, "飘绿": -1, "翻绿": -1, "横盘": 0, "平开": 0}
"""On Chinese stock exchanges red is a rise, which the shipped model was never taught."""
EXAMPLES = pd.DataFrame(
    [
        (f"{when}{what}{word}了", label)
        for when, what, (word, label) in product(
            ["今天", "早上", "下午", "昨天", "周一", "刚才", "尾盘", "本周"],
            ["大盘", "银行股", "指数", "基金", "账户", "板块", "期货", "创业板"],
            JARGON.items(),
        )
    ],
    columns=["text", "label"],
)
TOKENS = segment(["大盘飘红了", "好", "今天的指数先飘红,然后横盘,最后还是翻绿了", "账户翻绿了"])


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.mark.parametrize("architecture", ["extended", "paper", "rnn", "lstm"])
def test_the_exported_graph_computes_what_tensorflow_does_and_loads_back(tmp_path, architecture):
    keys = feature_keys(TOKENS)
    vocabulary = with_features(Vocabulary.empty(), keys, 1, 1)
    random = np.random.default_rng(0)
    vectors = random.normal(0, 0.2, (len(vocabulary.keys), DIMENSIONS)).astype(np.float32)
    weights = Network(Weights(architecture, vocabulary, vectors, {}), seed=0).weights()
    layers = {
        name: [np.float32(array + random.normal(0, 0.05, array.shape)) for array in arrays]
        for name, arrays in weights.layers.items()
    }
    replace(weights, layers=layers).save(tmp_path, {})

    loaded = Weights.load(tmp_path)
    assert np.abs(loaded.vectors - vectors).max() < 0.005
    assert all(
        np.array_equal(a, b)
        for name in layers
        for a, b in zip(layers[name], loaded.layers[name], strict=True)
    )
    expected = np.exp(Network(loaded, seed=0).logits(vocabulary.rows(keys), np.arange(len(TOKENS))))
    served = Classifier.load(tmp_path).probabilities(TOKENS)
    assert served == pytest.approx(expected / expected.sum(axis=1, keepdims=True), abs=1e-5)


def test_a_word_starts_with_its_fasttext_vector():
    tokens = segment(EXAMPLES["text"].tolist())
    vocabulary, model = with_features(Vocabulary.empty(), feature_keys(tokens), 1, None), skipgram(tokens)
    rows = vocabulary.rows(feature_keys([["创业板"]])).features[0]
    assert first_vectors(vocabulary, model)[rows].sum(axis=0) == pytest.approx(model["创业板"], abs=1e-5)


def test_no_held_back_text_is_learned_in_another_spelling():
    again = EXAMPLES.assign(text="回复@某人:" + EXAMPLES["text"], label=-EXAMPLES["label"])
    rows = split(pd.concat([EXAMPLES, again, EXAMPLES], ignore_index=True), seed=1)
    assert rows.groupby("cleaned")["part"].nunique().max() == 1
    assert rows["part"].value_counts(normalize=True)["test"] == pytest.approx(0.2, abs=0.03)


def test_the_order_of_a_texts_copies_does_not_decide_its_emotion():
    negative = EXAMPLES.query("label == -1")
    copies = [EXAMPLES, negative.assign(emotion="anger"), negative.assign(emotion="fear")]
    rows = split(pd.concat(copies), seed=1)
    shares = rows.query("label == -1")["emotion"].value_counts(normalize=True, dropna=False)
    assert len(rows) == len(EXAMPLES)
    assert shares.to_dict() == pytest.approx({"anger": 0.5, "fear": 0.5}, abs=0.15)


def test_texts_that_differ_only_in_a_tag_or_a_place_share_a_part():
    frames = ["湖北{}", "广东省{}", "#股市#湖北{}", "湖北{} #今日行情#"]
    copies = [
        EXAMPLES.assign(text=EXAMPLES["text"].map(each.format), core=EXAMPLES["text"]) for each in frames
    ]
    rows = split(pd.concat(copies, ignore_index=True), seed=1)
    assert rows.groupby("core")["part"].nunique().max() == 1


def test_what_the_earlier_model_learned_is_not_held_back(tmp_path):
    card = train(EXAMPLES, [], tmp_path / "a", Options(epochs=1))
    first = split(EXAMPLES, seed=0).query("part == 'learn'")
    second = split(EXAMPLES, 1, card["learned"].split())
    assert set(first["text"]) <= set(second.query("part == 'learn'")["text"])
    assert (second["part"] == "test").sum() == card["figures"]["rows"]["test"]
    with pytest.raises(PulseError, match="too few can be held back"):
        train(first[["text", "label"]], [], tmp_path / "b", Options(start=tmp_path / "a"))


def test_fine_tuning_learns_a_jargon_and_keeps_the_rest(tmp_path):
    EXAMPLES.to_csv("labels.csv", index=False)
    EXAMPLES.assign(text=EXAMPLES["text"] + "科创五零etfx")[["text"]].to_csv("more.csv", index=False)
    result = json.loads(run("labels.csv", "--output", "m", "--unlabelled", "more.csv", "--json").stdout)
    assert result["before"]["macro_f1"]["value"] < 0.7 < 0.9 < result["after"]["macro_f1"]["value"]
    assert sum(result["rows"].values()) == len(EXAMPLES)
    labels = sentiment.score(["大盘飘红了", "大盘飘绿了", "谢谢你们", "太可怕了"], model="m")["label"]
    assert labels.tolist() == [1, -1, 1, -1]
    card, weights = read_card(tmp_path / "m"), Weights.load(tmp_path / "m")
    assert card["fine_tuned_from"] == read_card()["version"] and card["terms"] == read_card()["terms"]
    assert weights.vectors[weights.vocabulary.rows(feature_keys([["etfx"]])).features[0, 0]].any()


def test_the_papers_network_learns_two_classes_and_a_seed_repeats_it(tmp_path):
    EXAMPLES.to_csv("labels.csv", index=False)
    for output in "ab":
        shown = run(
            "labels.csv", "--output", output, "--architecture", "paper", "--classes", 2, "--epochs", 30
        )
    assert "before" in shown.stdout and "with 2 classes" in shown.stdout
    card = read_card(tmp_path / "a")
    assert card["version"] == read_card(tmp_path / "b")["version"]
    assert card["figures"]["after"]["accuracy"]["value"] > 0.9 and card["fine_tuned_from"] is None
    assert sentiment.score(["大盘横盘了"], model="a")["p_neutral"][0] == 0


def test_too_few_rows_are_refused_and_nothing_is_written(tmp_path):
    with pytest.raises(PulseError, match="only 0 different negative"):
        train(EXAMPLES.query("label == 1"), [], tmp_path / "m", Options())
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("spelling", [".", "absent/.."])
def test_an_existing_folder_is_left_alone(tmp_path, spelling):
    (tmp_path / "card.json").write_text("mine")
    with pytest.raises(PulseError, match="already exists"):
        train(EXAMPLES, [], tmp_path / spelling, Options())
    assert (tmp_path / "card.json").read_text() == "mine"


def test_a_model_of_format_1_is_fine_tuned_and_still_has_no_emotions(tmp_path):
    flipped = EXAMPLES.assign(text="据说" + EXAMPLES["text"], label=-EXAMPLES["label"], emotion="joy")
    card = train(flipped, [], tmp_path / "m", Options(start=MODEL_1, epochs=20))
    scores = sentiment.score(["据说今天大盘飘红了"], model="m")
    assert (card["fine_tuned_from"], scores["label"][0]) == (read_card(MODEL_1)["version"], -1)
    assert scores["emotion"].isna().all()


def test_emotions_are_learned_and_rows_with_only_a_polarity_teach_too(tmp_path):
    emotions = {"飘红": "joy", "翻红": "support", "飘绿": "fear", "横盘": "neutral"}
    falling = EXAMPLES[EXAMPLES["text"].str.contains("飘绿")]
    examples = pd.concat(
        [
            EXAMPLES.assign(emotion=EXAMPLES["text"].str[-3:-1].map(emotions)),
            falling.assign(text=falling["text"].str.replace("飘绿", "跌停"), emotion="sadness"),
            falling.assign(text=falling["text"].str.replace("飘绿", "造假"), emotion="anger"),
        ]
    )
    card = train(examples, [], tmp_path / "m", Options(architecture="extended", epochs=30))
    scores = sentiment.score(
        ["今天大盘飘红了", "今天大盘翻红了", "今天大盘飘绿了", "今天大盘翻绿了"], model="m"
    )
    assert scores["emotion"][:3].tolist() == ["joy", "support", "fear"] and scores["label"][3] == -1
    assert card["figures"]["after"]["emotions"]["macro_f1"]["value"] > 0.9


def test_a_new_model_makes_up_no_emotion_that_it_was_not_shown(tmp_path):
    examples = EXAMPLES.assign(emotion=EXAMPLES["text"].str[-3:-1].map({"飘红": "joy", "翻红": "support"}))
    with pytest.warns(UserWarning, match="anger, sadness, fear"):
        train(examples, [], tmp_path / "m", Options(architecture="extended", epochs=1))
    assert sentiment.score(["今天大盘飘绿了"], model="m")[["emotion", "p_anger"]].isna().all(axis=None)
