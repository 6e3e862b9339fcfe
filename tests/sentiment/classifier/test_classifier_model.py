import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentiment.classifier import Classifier, read_card
from sentiment.classifier.card import CARD, KEYS, NETWORK, SHIPPED
from sentiment.classifier.features import Vocabulary, feature_keys
from sentiment.classifier.outputs import EMOTION_OUTPUTS, score_columns
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import CLEANING_VERSION, clean, segment

TEXTS = st.lists(
    st.text("武汉湖北省加油不好怕 #[]泪,!a1😭\n\t", max_size=30) | st.text(max_size=20), max_size=12
)


@pytest.fixture(scope="module")
def classifier():
    return Classifier.load()


def tokens(texts):
    return segment([clean(text) for text in texts])


@given(TEXTS)
def test_a_text_gets_the_same_bits_alone_and_in_any_batch(classifier, texts):
    together = classifier.probabilities(tokens(texts * 3))
    assert together.shape == (3 * len(texts), 3) and together.dtype == np.float32
    assert np.allclose(together.sum(axis=1), 1, atol=1e-5)
    for text, row in zip(texts * 3, together, strict=True):
        assert np.array_equal(classifier.probabilities(tokens([text]))[0], row)


def test_order_is_kept_across_many_texts(classifier):
    few = tokens(["太好了", "真让人失望透顶", "几点开门"])
    assert np.array_equal(
        classifier.probabilities(few * 3000), np.tile(classifier.probabilities(few), (3000, 1))
    )


def test_a_long_text_is_read_at_both_ends(classifier):
    middle = "会议在三楼举行," * 2000
    glad, sad, _ = classifier.probabilities(tokens([middle + "太开心了", middle + "太难过了", "a" * 20_000]))
    assert glad[2] - glad[0] > sad[2] - sad[0] + 0.3


def test_the_label_is_the_likeliest_polarity_and_the_emotion_the_likeliest_within_it():
    probabilities = np.array(
        [[0.2, 0.25, 0.1, 0.35, 0.1, 0], [0.1, 0, 0, 0.5, 0.3, 0.1], [0.4, 0, 0, 0, 0.25, 0.35]]
    )
    columns = score_columns(EMOTION_OUTPUTS, probabilities)
    assert columns["label"].tolist() == [-1, 0, 1]
    assert columns["emotion"].tolist() == ["sadness", "neutral", "support"]
    assert columns["score"] == pytest.approx([-0.45, 0.3, 0.2])
    assert columns["p_joy"] + columns["p_support"] == pytest.approx(columns["p_positive"])


def test_a_vocabulary_knows_its_keys_and_no_others():
    known, other = feature_keys([["今天", "[泪]"]]), feature_keys([["明晚"]])
    vocabulary = Vocabulary.from_bytes(Vocabulary.empty().extended(known.features.ravel()).to_bytes())
    assert np.array_equal(vocabulary.keys[vocabulary.rows(known).features], known.features)
    assert not vocabulary.rows(other).features.any()


def test_the_card_describes_the_shipped_model(classifier):
    card = read_card()
    assert card["version"] == classifier.version
    assert card["tokenizer"]["cleaning_version"] <= CLEANING_VERSION
    assert "academic research" in card["terms"] and "mourning" in card["labels"]["-1"]
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) <= 25_000_000


@pytest.mark.parametrize("name", [CARD, KEYS, NETWORK])
@pytest.mark.parametrize("content", [None, b"", b"[]", b'{"format": 1}'])
def test_a_missing_or_damaged_file_is_named(tmp_path, name, content):
    folder = shutil.copytree(SHIPPED, tmp_path / "model")
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_bytes(content)
    with pytest.raises(PulseError, match=name):
        Classifier.load(folder)


def test_another_format_is_refused(tmp_path):
    (tmp_path / CARD).write_text(json.dumps(read_card() | {"format": 99}))
    with pytest.raises(PulseError, match="format 99"):
        Classifier.load(tmp_path)


def test_serving_loads_only_what_it_needs():
    code = """
import sys
from sentiment.classifier import Classifier, read_card
read_card()
assert "onnxruntime" not in sys.modules
Classifier.load().probabilities([["a"]])
assert not {"tensorflow", "pandas", "torch", "onnx"} & set(sys.modules)
"""
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
