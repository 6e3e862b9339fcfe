"""The columns that each scorer gives a comment, and the statistics that a series makes of them."""

from typing import NamedTuple

import pyarrow as pa

from weibo_pulse.core.classes import POLAR_EMOTIONS
from weibo_pulse.schema.table import NUMBER, SCORE, TEXT, Column

CLASSIFIER_COLUMNS = (
    Column("score", SCORE, "The classifier's `p_positive - p_negative`, from -1 to 1."),
    Column("label", pa.int8(), "The classifier's class: -1, 0 or 1."),
    Column("p_positive", SCORE, "The probability that it is positive."),
    Column("p_neutral", SCORE, "The probability that it is neutral."),
    Column("p_negative", SCORE, "The probability that it is negative."),
    Column("emotion", TEXT, "The likeliest emotion within `label`. Null from a model without emotions."),
    *(Column(f"p_{name}", SCORE, f"The probability that it expresses {name}.") for name in POLAR_EMOTIONS),
)
RULE_COLUMNS = (Column("rule_score", SCORE, "The phrase-pattern scorer's value. Its sign is its label."),)


class Mean(NamedTuple):
    """A score whose mean a series gives with its errors, in columns that start with `prefix`."""

    prefix: str
    score: str

    @property
    def columns(self) -> tuple[Column, ...]:
        meanings = {
            "mean": f"The mean `{self.score}`. Null without a scored comment.",
            "stderr": "Its standard error: how far it would move had other threads and commenters been drawn. "
            "Null with fewer than two scored comments.",
            "noise": "How far it would move had other commenters been drawn in the same threads. Null likewise.",
            "sum": f"The sum of `{self.score}`.",
            "sumsq": "The sum of its squares.",
        }
        return tuple(Column(f"{self.prefix}_{name}", NUMBER, meaning) for name, meaning in meanings.items())


MEANS = (Mean("score", "score"), Mean("rule", "rule_score"))

SHARES = {f"{name}_share": f"p_{name}" for name in ("positive", "negative", *POLAR_EMOTIONS)}
"""Each share of a series, and the probability whose mean it is."""
