"""The classifier's accuracy on the eval files, and its speed beside SnowNLP.

python -m benchmarks.classifier [MODEL_FOLDER]
"""

import re
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.data import EVAL_FILES, labelled, reference
from flows.cli.common import print_table
from sentiment.classifier import Classifier
from sentiment.evaluation import evaluate
from sentiment.scorer import Scorer, load_scorer
from weibo_pulse.coding.labels import MEANING_OF
from weibo_pulse.core.text import EMOTICON, clean, segment

POLARITY_FIGURES = ("calibration_error", "mean_bias", "mean_of_50_rmse")


def accuracy(scorer: Scorer) -> dict[str, Any]:
    """Figures for each eval file, and for those of their texts that have an emoticon."""
    tables = {name: labelled(name) for name in EVAL_FILES}
    every = pd.concat(tables.values())
    marked = every[[bool(re.search(EMOTICON, clean(text))) for text in every["text"]]].assign(emotion=None)
    tables["with_emoticons"] = marked
    tables["emoticons_stripped"] = marked.assign(text=[re.sub(EMOTICON, "", text) for text in marked["text"]])
    return {name: _figures(scorer, table) for name, table in tables.items()}


def _figures(scorer: Scorer, table: pd.DataFrame) -> dict[str, Any]:
    emotions = [MEANING_OF.get(emotion) for emotion in table["emotion"]]
    result = evaluate(scorer, table["text"].tolist(), table["label"].to_numpy(), emotions)["classifier"]
    figures = {"rows": len(table), "macro_f1": result["macro_f1"], "accuracy": result["accuracy"]["value"]}
    figures |= {name: result[name] for name in POLARITY_FIGURES}
    if "emotions" in result:
        figures["emotion_macro_f1"] = result["emotions"]["macro_f1"]
        figures["emotions"] = {
            name: {"rows": row["rows"]} | {rate: row[rate]["value"] for rate in ("precision", "recall", "f1")}
            for name, row in result["emotions"]["classes"].items()
        }
    return figures


def pull_to_zero(scorer: Scorer) -> tuple[float, float]:
    """Over the unseen topics: the slope of the mean score on the mean label, and the two means' usual distance."""
    table = labelled("wide_eval")
    table["score"] = scorer.score(table["text"].tolist())["score"].fill_null(0).to_numpy()
    means = table.groupby("topic")[["label", "score"]].mean()
    slope, _ = np.polyfit(means["label"], means["score"], 1)
    return slope, np.sqrt(np.mean((means["score"] - means["label"]) ** 2))


def speed(classifier: Classifier, rounds: int = 5) -> tuple[float, float]:
    """Distinct real comments a CPU second, from raw text: the classifier's rate and SnowNLP's, taking turns."""
    from snownlp import SnowNLP

    texts = pd.read_parquet(reference("streams/covid_comments.parquet"))["text"].drop_duplicates()
    texts = texts[texts.str.strip() != ""].sample(20_000 * rounds, random_state=0).tolist()
    classifier.probabilities(segment([clean("预热")]))
    ours = theirs = 0.0
    for part in (texts[start::rounds] for start in range(rounds)):
        start = time.process_time()
        classifier.probabilities(segment([clean(text) for text in part]))
        middle = time.process_time()
        for text in part[:600]:
            _ = SnowNLP(text).sentiments
        ours, theirs = ours + middle - start, theirs + time.process_time() - middle
    return len(texts) / ours, 600 * rounds / theirs


def print_accuracy(figures: dict[str, Any]) -> None:
    print_table(
        ["texts", "rows", "macro F1", "low", "high", "calibration error", "bias", "error of a mean of 50"],
        (
            [name, row["rows"], *row["macro_f1"].values(), *(row[figure] for figure in POLARITY_FIGURES)]
            for name, row in figures.items()
        ),
    )
    for name, row in figures.items():
        if "emotions" in row:
            print_table(
                ["emotion", "rows", "precision", "recall", "F1"],
                ([emotion, *rates.values()] for emotion, rates in row["emotions"].items()),
                "\n{}: macro F1 {value:.3f} ({low:.3f} to {high:.3f})".format(
                    name, **row["emotion_macro_f1"]
                ),
            )


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else None
    start = time.process_time()
    classifier = Classifier.load(folder)
    print(f"Model {classifier.version} loads in {time.process_time() - start:.2f} s.")
    scorer = load_scorer(folder)
    print_accuracy(accuracy(scorer))
    slope, distance = pull_to_zero(scorer)
    print(
        f"\nAn unseen topic's mean score is {slope:.2f} times its mean label, and off by {distance:.3f} (RMS)."
    )
    ours, theirs = speed(classifier)
    print(f"{ours:,.0f} comments a CPU second; SnowNLP {theirs:,.0f}; {ours / theirs:.0f} times.")


if __name__ == "__main__":
    main()
