"""A model that the first release trained on model-written texts. Never regenerate it."""

from pathlib import Path

import pytest

from sentiment import score

MODEL_1 = Path(__file__).parents[2] / "stored" / "model-1"


def test_a_model_of_format_1_scores_as_it_did():
    scores = score(["大盘飘红了", "账户翻绿了", "指数横盘了"], model=MODEL_1)
    assert scores["label"].tolist() == [1, -1, 0]
    assert scores["score"].tolist() == pytest.approx([0.999990, -0.999983, 0.000006], abs=2e-6)
    assert scores[["emotion", "p_joy", "p_anger"]].isna().all(axis=None)
