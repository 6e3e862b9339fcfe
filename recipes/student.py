"""Step 5: the shipped network learns the teacher's answers, corrected by the labels."""

from dataclasses import replace
from pathlib import Path

import fasttext
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax

from recipes.corpus import allowed_emotions
from sentiment.classifier.features import Vocabulary, feature_keys
from sentiment.classifier.outputs import EMOTION_OUTPUTS, labels_of
from sentiment.training.network import Network, Schedule
from sentiment.training.vectors import first_vectors, skipgram, with_features
from sentiment.training.weights import Weights
from weibo_pulse.core.progress import progress
from weibo_pulse.core.text import segment

DIMENSIONS, LSTM_SIZE = 64, 48
SCHEDULE = Schedule(epochs=6, words_per_batch=2048, rate=4e-3, vector_rate=0.06, feature_dropout=0.1)
LABEL_WEIGHT = {"wide": 0.5, "comments": 0.3, "other": 0.3, "ewect_virus": 0.6, "ewect_usual": 0.4}
"""The share of a labelled text's target that comes from its label."""
REPEATS = {"wide": 3, "wide_unlabelled": 2, "other": 2, "ewect_virus": 4, "synthetic": 2}


def learn_vectors(work: Path) -> None:
    """Write `fasttext.bin`, from the real texts."""
    labelled, unlabelled = (pd.read_parquet(work / f"{name}.parquet") for name in ("labelled", "unlabelled"))
    texts = pd.concat([labelled.query("not dev")["text"], unlabelled["text"]]).sample(frac=1, random_state=0)
    skipgram(segment(texts.tolist()), DIMENSIONS).save_model(str(work / "fasttext.bin"))


def examples(work: Path) -> pd.DataFrame:
    """Every text to learn from, with its target probabilities."""
    table = pd.read_parquet(work / "questions.parquet").set_index("text")
    table = table.join(pd.read_parquet(work / "answers"), how="inner")
    labelled = pd.read_parquet(work / "labelled.parquet").set_index("text")
    table = table.drop(labelled.index[labelled["dev"]]).join(labelled[["label", "emotion"]])
    votes = pd.read_parquet(work / "synthetic.parquet").set_index("text").reindex(table.index).fillna(0)

    logits = table[[f"guide.{name}" for name in EMOTION_OUTPUTS]].to_numpy(np.float32)
    logits = logits + votes[["strength"]].to_numpy() * (
        votes[["label"]].to_numpy() == labels_of(EMOTION_OUTPUTS)
    )
    targets = softmax(logits, axis=1)
    given = table["label"].notna().to_numpy()
    by_label = softmax(np.where(allowed_emotions(table[given]), logits[given], -np.inf), axis=1)
    weights = table["source"][given].map(LABEL_WEIGHT).to_numpy()[:, None]
    targets[given] = weights * by_label + (1 - weights) * targets[given]
    repeats = table["source"].map(REPEATS).fillna(1).to_numpy(int)
    return pd.DataFrame(targets, table.index, EMOTION_OUTPUTS).iloc[np.repeat(np.arange(len(table)), repeats)]


def distil(work: Path) -> Weights:
    """Train the network, then set its temperature and class biases on the held-back topics."""
    learn = examples(work)
    dev = pd.read_parquet(work / "labelled.parquet").query("dev and source == 'wide'")
    vocabulary = with_features(
        Vocabulary.empty(), feature_keys(segment(learn.index.unique().tolist())), 3, 12
    )
    vectors = first_vectors(vocabulary, fasttext.load_model(str(work / "fasttext.bin")))
    texts = vocabulary.rows(feature_keys(segment([*learn.index, *dev["text"]])))
    targets = np.concatenate([learn.to_numpy(), allowed_emotions(dev)], dtype=np.float32)
    rows, check = np.split(np.arange(len(targets)), [len(learn)])
    start = Weights("extended", vocabulary, vectors, {}, outputs=EMOTION_OUTPUTS)
    with progress("Student", SCHEDULE.epochs * len(rows)) as advance:
        weights = Network(start, seed=0, lstm_size=LSTM_SIZE).fit(
            texts, targets, rows, check, SCHEDULE, advance
        )
    scale, shift = _calibration(
        Network(weights, seed=0).logits(texts, check).astype(float), allowed_emotions(dev)
    )
    kernel, bias = weights.layers["classes"]
    calibrated = [np.float32(kernel * scale), np.float32(bias * scale + shift)]
    return replace(weights, layers=weights.layers | {"classes": calibrated})


def _calibration(logits: np.ndarray, allowed: np.ndarray) -> tuple[float, np.ndarray]:
    """The factor on the logits, and the shift of each, with the least log loss."""

    def loss(values: np.ndarray) -> float:
        log_probabilities = log_softmax(logits * values[0] + values[1:], axis=1)
        return float(-logsumexp(log_probabilities, b=allowed, axis=1).mean())

    scale, *shift = minimize(loss, np.eye(1 + logits.shape[1])[0]).x
    return scale, np.array(shift)
