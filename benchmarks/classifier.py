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

from benchmarks.data import reference
from flows.cli.common import print_table
from sentiment.classifier import Classifier
from sentiment.evaluation import evaluate
from sentiment.scorer import Scorer, load_scorer
from weibo_pulse.core.text import EMOTICON, clean, segment

FILES = ["comments_eval", "other_eval", "ewect_virus_eval", "ewect_usual_eval"]


def accuracy(scorer: Scorer) -> dict[str, Any]:
    """Figures for each eval file, and for those of their texts that have an emoticon."""
    tables = {
        name: pd.read_parquet(reference(f"labelled/{name}.parquet")).dropna(subset="label") for name in FILES
    }
    every = pd.concat(tables.values())
    marked = every[[bool(re.search(EMOTICON, clean(text))) for text in every["text"]]]
    tables["with_emoticons"] = marked
    tables["emoticons_stripped"] = marked.assign(text=[re.sub(EMOTICON, "", text) for text in marked["text"]])
    figures = {}
    for name, table in tables.items():
        result = evaluate(scorer, table["text"].tolist(), table["label"].to_numpy(np.int8))["classifier"]
        figures[name] = {
            "rows": len(table),
            "macro_f1": result["macro_f1"],
            "accuracy": result["accuracy"]["value"],
        }
        figures[name] |= {key: result[key] for key in ("calibration_error", "mean_bias", "mean_of_50_rmse")}
    return figures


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


def main() -> None:
    folder = Path(sys.argv[1]) if sys.argv[1:] else None
    start = time.process_time()
    classifier = Classifier.load(folder)
    print(f"Model {classifier.version} loads in {time.process_time() - start:.2f} s.")
    print_table(
        [
            "texts",
            "rows",
            "macro F1",
            "low",
            "high",
            "accuracy",
            "calibration error",
            "bias",
            "error of a mean of 50",
        ],
        (
            [name, figures.pop("rows"), *figures.pop("macro_f1").values(), *figures.values()]
            for name, figures in accuracy(load_scorer(folder)).items()
        ),
    )
    ours, theirs = speed(classifier)
    print(f"{ours:,.0f} comments a CPU second; SnowNLP {theirs:,.0f}; {ours / theirs:.0f} times.")


if __name__ == "__main__":
    main()
