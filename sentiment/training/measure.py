"""Learning a user's own classes.

The classifier's network is kept as it is, and a logistic regression learns from its reading of each text and
from the text's characters. On a few thousand rows, this beats fine-tuning the network, and takes seconds.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize, sparse, special
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

from sentiment.classifier.card import Card, check_new_folder, read_card, write_model
from sentiment.classifier.serving import ServedNetwork
from sentiment.filter import Filter
from sentiment.grams import Grams
from sentiment.labelled import Labelled, training_data
from sentiment.measure import HEAD, Head
from sentiment.metrics import agreement
from sentiment.training.weights import TOKENIZER, Weights
from weibo_pulse.coding.codebook import check_classes
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.core.text import segment
from weibo_pulse.selection.columns import check_measure_names

FOLDS = 5
"""Each row is measured by a regression on the other folds. A class needs a text in each."""
FLEXIBILITY = 4.0
"""The inverse strength of the regression's penalty."""
NETWORK_LENGTH = 0.25
"""The usual length of a text's reading as a vector, beside the length 1 of its grams."""


def train_measure(
    files: Sequence[Labelled], name: str, output: Path, start: Path | None = None, seed: int = 0
) -> Card:
    """Learn the files' classes on the network of `start`, write the measure to `output`, and return its card."""
    check_new_folder(output)
    rows = _examples(files, seed)
    classes = list(rows["class"].cat.categories)
    check_measure_names({name: classes})
    earlier, encoder = read_card(start), Weights.load(start).encoder_files()
    tokens = segment(rows["text"].tolist())
    readings = ServedNetwork(encoder).outputs(tokens)
    given = rows["class"].cat.codes.to_numpy(int)
    shares, weights = rows["share"].to_numpy(), rows["weight"].to_numpy()

    def fit(chosen: np.ndarray) -> Head:
        return _regression([tokens[row] for row in chosen], readings[chosen], given[chosen], shares[chosen])

    held_out = np.zeros((len(rows), len(classes)))
    # More threads are slower on so small a problem, and round differently from machine to machine.
    with progress("Training", FOLDS + 1) as advance, threadpool_limits(1):
        for fold in range(FOLDS):
            test, learn = np.flatnonzero(rows["fold"] == fold), np.flatnonzero(rows["fold"] != fold)
            held_out[test] = fit(learn).logits([tokens[row] for row in test], readings[test])
            advance(1)
        head = fit(np.arange(len(rows)))
    sharpness, shifts = _calibration(held_out, given, weights)
    head = head._replace(
        gram_weights=(head.gram_weights * sharpness).astype(np.float32),
        network_weights=head.network_weights * sharpness,
        intercepts=head.intercepts * sharpness + shifts,
    )
    own = training_data(files, len(rows))
    description = {
        "measure": name,
        "outputs": classes,
        "class_weights": np.exp(shifts.max() - shifts).round(3).tolist(),
        "labelled_by": own["labelled_by"],
        "tokenizer": TOKENIZER,
        "network_from": earlier["version"],
        "seed": seed,
        "terms": earlier.get("terms"),
        "training_data": [*earlier.get("training_data", []), own],
        "figures": {
            "rows": {"learn": len(rows), "left_out": sum(len(each.rows) for each in files) - len(rows)},
            "cross_validated": agreement(given, held_out.argmax(axis=1), classes, weights),
        },
    }
    write_model(output, encoder | {HEAD: head.to_bytes()}, description)
    return read_card(output)


def _examples(files: Sequence[Labelled], seed: int) -> pd.DataFrame:
    """The scorable rows, cleaned, each with its `fold`. Equal texts share one."""
    columns = ({"text": f.texts, "class": f.classes, "share": f.shares, "weight": f.weights} for f in files)
    rows = pd.concat(map(pd.DataFrame, columns), ignore_index=True)
    skipped, cleaned = zip(*map(Filter(), rows["text"]), strict=True)
    rows = rows.assign(text=cleaned).astype({"class": "category"})[[reason is None for reason in skipped]]
    check_classes(list(rows["class"].cat.categories), "these files")
    distinct = rows.sample(frac=1, random_state=seed).drop_duplicates("text").set_index("text")["class"]
    for name, count in distinct.value_counts().items():
        if count < FOLDS:
            raise PulseError(
                f"There are only {count} different texts of the class {name!r} to learn from.",
                f"Check its spelling, merge it with another class, or code at least {FOLDS}. "
                "A hundred of each class are a fair start.",
            )
    return rows.assign(fold=rows["text"].map(distinct.groupby(distinct).cumcount() % FOLDS))


def _regression(tokens: list[list[str]], readings: np.ndarray, given: np.ndarray, shares: np.ndarray) -> Head:
    """All classes weigh the same in it, so that it learns the rare ones too."""
    grams, centre = Grams.among(tokens), readings.mean(axis=0)
    scale = NETWORK_LENGTH / np.sqrt(readings.shape[1]) / np.maximum(readings.std(axis=0), 0.01)
    features = sparse.hstack([grams.matrix(tokens), sparse.csr_array((readings - centre) * scale)], "csr")
    model = LogisticRegression(C=FLEXIBILITY, class_weight="balanced", max_iter=1000).fit(
        features, given, shares
    )
    weights, intercepts = model.coef_.T, model.intercept_
    if len(intercepts) == 1:  # Of two classes, only the second gets a logit.
        weights, intercepts = weights * [-0.5, 0.5], intercepts * [-0.5, 0.5]
    network_weights = weights[len(grams.keys) :] * scale[:, None]
    return Head(*grams, weights[: len(grams.keys)], network_weights, intercepts - centre @ network_weights)


def _calibration(logits: np.ndarray, given: np.ndarray, weights: np.ndarray) -> tuple[float, np.ndarray]:
    """The factor and the shifts that make the logits fit, so that a class's mean probability is its share."""

    def loss(parameters: np.ndarray) -> float:
        log_probabilities = special.log_softmax(logits * np.exp(parameters[0]) + parameters[1:], axis=1)
        prior = parameters[0] ** 2 + 0.01 * parameters[1:] @ parameters[1:]
        return prior - weights @ log_probabilities[np.arange(len(given)), given]

    found = optimize.minimize(loss, np.zeros(1 + logits.shape[1])).x
    return float(np.exp(found[0])), found[1:]
