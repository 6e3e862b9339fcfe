"""Step 2: two cheap models read every unlabelled text, and say which ones to ask the teacher about."""

from pathlib import Path

import fasttext
import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from recipes.corpus import SOURCES
from sentiment.classifier import Classifier
from sentiment.classifier.features import Vocabulary, feature_keys
from sentiment.training.network import Network, Schedule
from sentiment.training.vectors import first_vectors, with_features
from sentiment.training.weights import Weights
from weibo_pulse.core.text import segment

QUESTIONS = 280_000
NGRAMS, NETWORK = ([f"{model}{index}" for index in range(3)] for model in ("ngrams", "network"))


def consult(work: Path) -> None:
    """Write `panel.parquet`, with both models' log-probabilities."""
    labelled = pd.read_parquet(work / "labelled.parquet").query("source in @SOURCES").reset_index(drop=True)
    table = pd.concat([labelled[labelled["dev"]], pd.read_parquet(work / "unlabelled.parquet")])[
        ["text", "source"]
    ]
    table[NGRAMS] = _ngrams(labelled[~labelled["dev"]], table["text"])
    classifier = _network(labelled, work)
    table[NETWORK] = np.log(classifier.probabilities(segment(table["text"].tolist())) + 1e-6)
    table.to_parquet(work / "panel.parquet", index=False)


def choose(work: Path) -> None:
    """Write `questions.parquet`: the labelled texts, then those with the most doubt for their length."""
    table = pd.read_parquet(work / "panel.parquet")
    doubt = 1 - ((np.exp(table[NGRAMS].to_numpy()) + np.exp(table[NETWORK].to_numpy())) / 2).max(axis=1)
    interest = (
        table["source"].map({"covid_comments": 1, "part": 0.4} | dict.fromkeys(SOURCES, np.inf)).fillna(3)
    )
    worth = (doubt + 0.001) * interest / np.sqrt(table["text"].str.len().clip(upper=62) + 2)
    labelled = pd.read_parquet(work / "labelled.parquet").query("source in @SOURCES and not dev")
    questions = pd.concat([labelled, table.loc[worth.nlargest(QUESTIONS - len(labelled)).index]])
    questions[["text"]].to_parquet(work / "questions.parquet", index=False)


def _ngrams(labelled: pd.DataFrame, texts: pd.Series) -> np.ndarray:
    counter = TfidfVectorizer(analyzer="char", ngram_range=(1, 3), min_df=2, sublinear_tf=True)
    model = LogisticRegression(C=4, max_iter=300).fit(
        counter.fit_transform(labelled["text"]), labelled["label"]
    )
    return model.predict_log_proba(counter.transform(texts))


def _network(labelled: pd.DataFrame, work: Path) -> Classifier:
    keys = feature_keys(segment(labelled["text"].tolist()))
    vocabulary = with_features(Vocabulary.empty(), keys, words=1, pairs=6)
    vectors = first_vectors(vocabulary, fasttext.load_model(str(work / "fasttext.bin")))
    weights = Network(Weights("extended", vocabulary, vectors, {}), seed=0).fit(
        vocabulary.rows(keys),
        np.eye(3, dtype=np.float32)[labelled["label"] + 1],
        np.flatnonzero(~labelled["dev"]),
        np.flatnonzero(labelled["dev"]),
        Schedule(epochs=4, words_per_batch=1024, rate=4e-3, vector_rate=0.03, feature_dropout=0.3),
        lambda _: None,
    )
    return Classifier({"version": "panel"}, weights.files())
