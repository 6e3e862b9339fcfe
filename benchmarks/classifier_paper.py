"""The comparison of Ren et al.: an SVM, an RNN, an LSTM and their RNN-LSTM, on FastText vectors.

python -m benchmarks.classifier_paper

Like theirs it has two classes and 36,435 comments, of which a fifth are held back. Nothing is pre-trained.
"""

import numpy as np
import pandas as pd
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.data import reference
from flows.cli.common import print_table
from sentiment.classifier import Classifier
from sentiment.metrics import polarity_agreement
from sentiment.training.train import Options, fit, split
from sentiment.training.vectors import skipgram
from weibo_pulse.core.text import segment

COMMENTS = 36_435
NETWORKS = {"RNN": "rnn", "LSTM": "lstm", "RNN-LSTM (paper)": "paper", "RNN-LSTM (extended)": "extended"}


def svm(rows: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    """An RBF SVM on the mean of a text's word vectors."""
    learn = rows[rows["part"] == "learn"]
    model = skipgram(segment(learn["cleaned"].tolist()))
    known, new = (
        [model.get_sentence_vector(" ".join(words)) for words in segment(part["cleaned"].tolist())]
        for part in (learn, test)
    )
    scaler = StandardScaler().fit(known)
    return SVC().fit(scaler.transform(known), learn["label"]).decision_function(scaler.transform(new))


def main() -> None:
    # With the file's emotions, the networks would learn those and not the two classes.
    table = pd.read_parquet(reference("labelled/comments_train.parquet"), columns=["text", "label"])
    rows = split(table.query("label != 0").head(COMMENTS), seed=0)
    test = rows[rows["part"] == "test"]
    scores = {"SVM": svm(rows, test)}
    for name, architecture in NETWORKS.items():
        classifier = Classifier({"version": name}, fit(rows, [], Options(architecture=architecture)).files())
        scores[name] = classifier.score(segment(test["cleaned"].tolist()))["score"]
    keys = ["accuracy", "macro_recall", "macro_f1", "roc_auc"]
    results = {
        name: polarity_agreement(test["label"].to_numpy(), np.sign(score), score)
        for name, score in scores.items()
    }
    print_table(
        ["model", *keys],
        ([name, *(result[key]["value"] for key in keys)] for name, result in results.items()),
        f"{len(rows):,} comments, {len(test):,} held back",
    )


if __name__ == "__main__":
    main()
