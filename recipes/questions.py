"""Step 3: choose the texts that the teacher is asked about.

The teacher is slow. So a quick model reads several times as many, and the doubtful ones are preferred.
"""

import random
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import SGDClassifier

from recipes import synthetic
from recipes.corpus import eval_texts
from recipes.variations import LONGEST, Varier, pieces
from weibo_pulse.core.progress import progress
from weibo_pulse.core.text import segment

CHOSEN = {"covid_comments": 200_000, "piece": 450_000, "variation": 900_000}
"""How many are asked of the kinds that are too many. All other real texts are asked."""
CANDIDATE_VARIATIONS = 1_800_000
COVID = ["comments", "covid_comments", "covid_2020_debunk_comments", "covid_comments_posts", "ewect_virus"]
COVID_WEIGHT = 0.2
"""How often a COVID text is varied, beside one on another topic."""
RARE_WEIGHT = 3
"""Likewise a text that is labelled as sadness or fear."""
_AT_ONCE = 100_000


def choose(data: Path, work: Path) -> None:
    """Write `questions.parquet`: the dev rows, the other real texts, and then those that were made."""
    labelled, unlabelled = (pd.read_parquet(work / f"{name}.parquet") for name in ("labelled", "unlabelled"))
    real = pd.concat(
        [labelled.sort_values("dev", ascending=False, kind="stable"), unlabelled], ignore_index=True
    )
    sources = real[real["dev"].ne(True) & (real["source"] != "covid_comments")]
    made = _made(sources, random.Random(0))
    banned = eval_texts(data) | {""}
    made = made[~made["text"].isin(banned | set(real["text"]))]

    candidates = pd.concat([real[real["source"] == "covid_comments"], made], ignore_index=True)
    doubt = _doubt(labelled[~labelled["dev"]], candidates["text"])
    worth = (doubt + 0.05) / np.sqrt(candidates["text"].str.len() + 4)
    lot = np.random.default_rng(0).exponential(size=len(candidates)) / worth**2  # draws without replacement
    chosen = pd.concat(
        candidates.loc[lot[candidates["source"] == kind].nsmallest(count).index]
        for kind, count in CHOSEN.items()
    )
    short = sources.query("source == 'wide' and text.str.len() < 25")["text"].tolist()
    written = synthetic.examples(short, random.Random(0))
    written = written[~written["text"].isin(banned | set(labelled.query("dev")["text"]))]
    written.to_parquet(work / "synthetic.parquet", index=False)

    asked = [real[real["source"] != "covid_comments"], written.assign(source="synthetic")]
    questions = pd.concat([*asked, chosen.sample(frac=1, random_state=0)]).drop_duplicates("text")
    questions[["text", "source"]].to_parquet(work / "questions.parquet", index=False)


def _made(sources: pd.DataFrame, draw: random.Random) -> pd.DataFrame:
    weights = np.where(sources["source"].isin(COVID), COVID_WEIGHT, 1)
    weights *= np.where(sources["emotion"].isin(["sadness", "fear"]), RARE_WEIGHT, 1)
    cut = [
        piece
        for text, weight in zip(sources["text"], weights, strict=True)
        if draw.random() < weight
        for piece in pieces(text)
    ]

    # A long text is varied by way of one of its pieces.
    short = [
        text if len(text) <= LONGEST else draw.choice([*pieces(text), text[:LONGEST]])
        for text in sources["text"]
    ]
    varier, tokens = Varier(sources["text"].tolist(), draw), segment(short)
    varied = [varier.varied(words) for words in draw.choices(tokens, weights, k=CANDIDATE_VARIATIONS)]
    made = pd.concat(
        pd.DataFrame({"text": texts, "source": kind})
        for kind, texts in (("piece", cut), ("variation", varied))
    )
    return made.drop_duplicates("text")


def _doubt(labelled: pd.DataFrame, texts: pd.Series) -> np.ndarray:
    """One less the probability of the likeliest polarity, by a linear model of characters and their pairs."""
    hasher = HashingVectorizer(analyzer="char", ngram_range=(1, 2), alternate_sign=False)
    model = SGDClassifier(loss="log_loss", alpha=2e-6, max_iter=8, tol=None, random_state=0)
    model.fit(hasher.transform(labelled["text"]), labelled["label"])
    doubts = []
    with progress("Looking for doubtful texts", len(texts)) as advance:
        for start in range(0, len(texts), _AT_ONCE):
            doubts.append(
                1 - model.predict_proba(hasher.transform(texts[start : start + _AT_ONCE])).max(axis=1)
            )
            advance(len(doubts[-1]))
    return np.concatenate(doubts)
