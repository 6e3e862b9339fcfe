"""Step 4: the shipped network learns from the labels, the teacher, the panel and the made-up examples."""

import random
from dataclasses import replace
from pathlib import Path

import fasttext
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from recipes import synthetic
from recipes.corpus import SOURCES
from recipes.panel import NETWORK, NGRAMS
from sentiment.classifier.features import Vocabulary, feature_keys
from sentiment.training.network import Network, Schedule
from sentiment.training.vectors import first_vectors, with_features
from sentiment.training.weights import Weights
from weibo_pulse.core.progress import progress
from weibo_pulse.core.text import segment

GUIDE, EWECT, TARGET = ["0", "1", "2"], ["3", "4", "5"], ["negative", "neutral", "positive"]
SCHEDULE = Schedule(epochs=6, words_per_batch=2048, rate=4e-3, vector_rate=0.06, feature_dropout=0.15)
SCARCE = ["ewect_usual", "hot_topics_2023_ip_posts", "weibo2018", "part"]  # other topics: learned twice
REPEATS = {"comments": 1, "other": 2, "ewect_virus": 5}


def blend(logits: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A weight for each model (logits are text × class × model) and a bias for each class, by least log loss."""

    def loss(values: np.ndarray) -> float:
        return -log_softmax(logits @ values[3:] + values[:3], axis=1)[
            np.arange(len(labels)), labels + 1
        ].mean()

    values = minimize(loss, np.zeros(3 + logits.shape[2])).x
    return values[3:], values[:3]


def examples(work: Path) -> pd.DataFrame:
    """Every text to learn from, with its target probabilities."""
    labelled = pd.read_parquet(work / "labelled.parquet").set_index("text")
    table = pd.read_parquet(work / "panel.parquet").set_index("text")
    answers = pd.read_parquet(work / "answers")
    table = table.join(answers).join(labelled[["label", "dev"]])
    dev, asked = table["dev"].eq(True).to_numpy(), table[GUIDE[0]].notna().to_numpy()
    tune = dev & (table["source"] != "ewect_virus").to_numpy()
    logits = np.zeros((len(table), 3))
    for rows, models in ((~asked, [NGRAMS, NETWORK]), (asked, [NGRAMS, NETWORK, GUIDE])):
        votes = np.stack([table[columns].to_numpy() for columns in models], axis=2)
        weights, bias = blend(votes[tune], table["label"][tune].to_numpy(int))
        logits[rows] = votes[rows] @ weights + bias
    hinted = np.flatnonzero(table["label"].notna())  # a label given by other rules is one more vote
    logits[hinted, table["label"].iloc[hinted].to_numpy(int) + 1] += 1
    easy = (softmax(logits, axis=1).max(axis=1) > 0.9) & (np.arange(len(table)) % 5 == 0)  # a fifth will do
    kept = ~dev & (asked | easy)
    distilled = pd.DataFrame(softmax(logits[kept], axis=1), table.index[kept], TARGET)
    scarce = (asked & table["source"].isin(SCARCE))[kept].to_numpy()

    own = labelled.query(f"source in {SOURCES} and not dev").join(answers)
    opinion = np.where((own["source"] == "ewect_virus").to_numpy()[:, None], own[EWECT], own[GUIDE])
    given = pd.DataFrame(
        0.6 * np.eye(3)[own["label"] + 1] + 0.4 * softmax(opinion, axis=1), own.index, TARGET
    )
    given = given.loc[own.index.repeat(own["source"].map(REPEATS))]

    draw, plain = (
        random.Random(0),
        kept & (table.index.str.len() < 40) & ~table.index.str.contains("[", regex=False),
    )
    made = synthetic.phrases(draw)
    made += synthetic.with_emoticons(
        table.index[plain].tolist(), logits[plain], "".join(table.index[~dev]), draw
    )
    texts, targets = zip(*made, strict=True)
    return pd.concat(
        [distilled, distilled[scarce], given, pd.DataFrame(np.array(targets), list(texts), TARGET)]
    )


def distil(work: Path) -> Weights:
    """Train the network, then set its temperature and class biases on the dev rows."""
    learn = examples(work)
    dev = pd.read_parquet(work / "labelled.parquet").query("dev")
    vocabulary = with_features(Vocabulary.empty(), feature_keys(segment(learn.index.unique().tolist())), 3, 8)
    vectors = first_vectors(vocabulary, fasttext.load_model(str(work / "fasttext.bin")))
    texts = vocabulary.rows(feature_keys(segment([*learn.index, *dev["text"]])))
    targets = np.concatenate([learn.to_numpy(), np.eye(3)[dev["label"] + 1]], dtype=np.float32)
    rows, check = np.split(np.arange(len(targets)), [len(learn)])
    with progress("Student", SCHEDULE.epochs * len(rows)) as advance:
        weights = Network(Weights("extended", vocabulary, vectors, {}), seed=0).fit(
            texts, targets, rows, check, SCHEDULE, advance
        )
    guided = (dev["source"] != "ewect_virus").to_numpy()
    logits = Network(weights, seed=0).logits(texts, check[guided])
    (scale,), shift = blend(logits[:, :, None].astype(float), dev["label"][guided].to_numpy())
    kernel, bias = weights.layers["classes"]
    calibrated = [np.float32(kernel * scale), np.float32(bias * scale + shift)]
    return replace(weights, layers=weights.layers | {"classes": calibrated})
