"""Step 5: the shipped network learns the teacher's answers, corrected by the labels."""

from dataclasses import replace
from pathlib import Path

import fasttext
import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax

from recipes.corpus import allowed_emotions
from sentiment.classifier.features import Texts, Vocabulary, feature_keys
from sentiment.classifier.outputs import EMOTION_OUTPUTS, labels_of
from sentiment.training.network import Network, Schedule
from sentiment.training.vectors import first_vectors, skipgram, with_features
from sentiment.training.weights import Weights
from weibo_pulse.core.progress import progress
from weibo_pulse.core.text import segment

DIMENSIONS, LSTM_SIZE = 64, 48
SCHEDULE = Schedule(
    epochs=8, words_per_batch=2048, rate=4e-3, vector_rate=0.06, feature_dropout=0.05, patience=8
)
LEAST_WORDS, LEAST_PAIRS = 3, 12
"""A word, or a pair of words, gets a vector if it is seen so many times."""
LABEL_WEIGHT = {"wide": 0.5, "comments": 0.3, "other": 0.3, "ewect_virus": 0.6, "ewect_usual": 0.4}
"""The share of a labelled text's target that comes from its label."""
REPEATS = {"wide": 3, "wide_unlabelled": 2, "other": 2, "ewect_virus": 4, "synthetic": 2}
SECOND_MANNER = {
    "early": ["comments", "other", "covid_comments", "covid_2020_debunk_comments"],
    "ewect": ["ewect_virus", "ewect_usual", "ewect_virus_train", "ewect_usual_train"],
}
"""The teacher answers in the manner of each set of labels. For these sources, two of its answers are averaged."""


def learn_vectors(work: Path) -> None:
    """Write `fasttext.bin`, from the real texts."""
    labelled, unlabelled = (pd.read_parquet(work / f"{name}.parquet") for name in ("labelled", "unlabelled"))
    texts = pd.concat([labelled.query("not dev")["text"], unlabelled["text"]]).sample(frac=1, random_state=0)
    skipgram(segment(texts.tolist()), DIMENSIONS).save_model(str(work / "fasttext.bin"))


def distil(work: Path) -> Weights:
    """Train the network, then set its temperature and class biases on the rows that were held back."""
    table = _examples(work)
    targets, is_dev = _targets(table), table["dev"].eq(True).to_numpy()
    repeats = table["source"].map(REPEATS).fillna(1).to_numpy(int)
    learn, check = np.repeat(np.flatnonzero(~is_dev), repeats[~is_dev]), np.flatnonzero(is_dev)

    keys = feature_keys(segment(table.index.tolist()))
    seen = Texts(keys.features[np.repeat(~is_dev, keys.lengths)], keys.lengths[~is_dev])
    vocabulary = with_features(Vocabulary.empty(), seen, LEAST_WORDS, LEAST_PAIRS)
    vectors = first_vectors(vocabulary, fasttext.load_model(str(work / "fasttext.bin")))
    start = Weights("extended", vocabulary, vectors, {}, outputs=EMOTION_OUTPUTS)
    texts = vocabulary.rows(keys)
    with progress("Student", SCHEDULE.epochs * len(learn)) as advance:
        network = Network(start, seed=0, lstm_size=LSTM_SIZE)
        weights = network.fit(texts, targets, learn, check, SCHEDULE, advance)

    logits = Network(weights, seed=0).logits(texts, check).astype(float)
    scale, shift = _calibration(logits, allowed_emotions(table[is_dev]))
    kernel, bias = weights.layers["classes"]
    calibrated = [np.float32(kernel * scale), np.float32(bias * scale + shift)]
    return replace(weights, layers=weights.layers | {"classes": calibrated})


def _examples(work: Path) -> pd.DataFrame:
    """Every text that the teacher answered, with its label or its model-written vote if it has one."""
    labelled = pd.read_parquet(work / "labelled.parquet").set_index("text")[["label", "emotion", "dev"]]
    votes = pd.read_parquet(work / "synthetic.parquet").set_index("text").rename(columns={"label": "vote"})
    questions = pd.read_parquet(work / "questions.parquet").set_index("text")
    table = questions.join(pd.read_parquet(work / "answers"), how="inner").join(labelled).join(votes)
    return table.fillna({"vote": 0, "strength": 0})


def _targets(table: pd.DataFrame) -> np.ndarray:
    """Text × emotion: the probabilities to learn."""

    def answers(manner: str) -> np.ndarray:
        return table[[f"{manner}.{name}" for name in EMOTION_OUTPUTS]].to_numpy(np.float32, copy=True)

    logits = answers("guide")
    for manner, sources in SECOND_MANNER.items():
        rows = table["source"].isin(sources).to_numpy()
        logits[rows] = (logits[rows] + answers(manner)[rows]) / 2
    logits += table[["strength"]].to_numpy() * (table[["vote"]].to_numpy() == labels_of(EMOTION_OUTPUTS))
    targets = softmax(logits, axis=1)

    given = table["label"].notna().to_numpy()
    by_label = softmax(np.where(allowed_emotions(table[given]), logits[given], -np.inf), axis=1)
    weights = table["source"][given].map(LABEL_WEIGHT).to_numpy()[:, None]
    targets[given] = weights * by_label + (1 - weights) * targets[given]
    return targets


def _calibration(logits: np.ndarray, allowed: np.ndarray) -> tuple[float, np.ndarray]:
    """The factor on the logits, and the shift of each, with the least log loss."""

    def loss(values: np.ndarray) -> float:
        log_probabilities = log_softmax(logits * values[0] + values[1:], axis=1)
        return float(-logsumexp(log_probabilities, b=allowed, axis=1).mean())

    scale, *shift = minimize(loss, np.eye(1 + logits.shape[1])[0]).x
    return scale, np.array(shift)
