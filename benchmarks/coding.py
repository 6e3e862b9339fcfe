"""How often corrected intervals hold the truth, how wide they are, and how well a measure learns stance."""

import argparse
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy import stats
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.pipeline import make_pipeline

import sentiment
from benchmarks.data import reference
from benchmarks.timing import command, scratch_folder
from flows.cli.common import print_table
from flows.imports import import_files
from weibo_pulse import compare, load_comments, sample
from weibo_pulse.analysis import correction
from weibo_pulse.analysis.inference import Sums
from weibo_pulse.analysis.randomness import values_differ
from weibo_pulse.coding.sampling import draw, lots
from weibo_pulse.core.arrays import with_column
from weibo_pulse.core.ids import make_id

FILES = ("wide_eval", "ewect_virus_eval")
SHEET_ROWS = 300
TRAINING_ROWS = 2000
START = datetime(2024, 3, 4, tzinfo=UTC)
CHECKED_DRAWS = 3
"""So many draws of each kind also go through the files and the public functions, which must give the same."""


class Draw(NamedTuple):
    mean: tuple[float, float]
    share: tuple[float, float]
    width_alone: float
    refused: bool


def store_labelled(name: str) -> pd.Series:
    """Import a labelled file, each text as a thread of its own, and give the labels of those that are scored."""
    rows = pd.read_parquet(reference(f"labelled/{name}.parquet")).dropna(subset="label")
    times = [START + timedelta(seconds=10 * number) for number in range(len(rows))]
    ids = [make_id(moment, 1 + number % 9) for number, moment in enumerate(times)]
    posts = [make_id(START - timedelta(days=1), 1 + number) for number in range(len(rows))]
    comments = {"comment_id": ids, "post_id": posts, "created_at": times, "text": rows["text"].tolist()}
    pd.DataFrame(comments).to_parquet("comments.parquet")
    import_files("comments.parquet", name)
    scored = load_comments(columns=["comment_id", "score"]).dropna()["comment_id"]
    return pd.Series(rows["label"].to_numpy(int), ids)[scored]


def spoil_scores() -> None:
    """Store the scores of a bad scorer: random, and far too positive."""
    random = np.random.default_rng(0)
    for path in Path("data/comments").rglob("*.parquet"):
        rows = pq.read_table(path)
        negative, skipped = random.beta(1, 6, len(rows)), rows["score"].is_null().to_numpy()
        for name, values in {"score": 1 - 2 * negative, "p_negative": negative}.items():
            rows = with_column(rows, name, pa.array(values, pa.float32(), mask=skipped))
        pq.write_table(rows, path)


def corrected(comments: pd.DataFrame, labels: np.ndarray, by: str | None, seed: int) -> Draw:
    """What `sample` and `compare --codes` compute, without the files between them."""
    strata = pd.factorize(comments[by])[0] if by else np.zeros(len(comments), int)
    drawn, drawn_weights = draw(lots(pa.array(comments["comment_id"]), seed), strata, SHEET_ROWS)
    weights = np.bincount(drawn, drawn_weights, len(comments))
    found = []
    for column, codes, lowest in (("score", labels, -1), ("p_negative", labels == -1, 0)):
        values, ones = comments[column].to_numpy(float), np.ones(len(comments))
        sums = Sums(np.arange(len(comments)), ones, ones, values, values**2)
        estimate = correction.mean(correction.correct(sums, weights, codes.astype(float), lowest)).estimate
        found.append(estimate.interval)
    traits = (comments[name].to_numpy(float) for name in ("score", "p_negative", "place"))
    refused = any(values_differ(each[drawn], drawn_weights, each, drawn_weights.max()) for each in traits)
    alone = 2 * stats.t.ppf(0.975, SHEET_ROWS - 1) * stats.sem(labels[drawn])
    return Draw(found[0], found[1], alone, refused)


def through_the_commands(labels: pd.Series, by: str | None, seed: int) -> list[float]:
    sheet = sample(size=SHEET_ROWS, seed=seed, by=by)
    sheet.assign(code=labels[sheet["comment_id"]].to_numpy()).to_csv("sheet.csv")
    results = (compare(target=name, codes="sheet.csv") for name in ("score_mean", "negative_share"))
    return [result.groups[end][0] for result in results for end in ("lower", "upper")]


def coverage(labels: pd.Series, by: str | None, count: int) -> list[object]:
    """Coverage of the mean and of the negative share, the mean's width against the sample's alone, and refusals."""
    comments = load_comments().dropna(subset="score").assign(place=lambda rows: rows.index)
    truth = labels[comments["comment_id"]].to_numpy()
    draws = [corrected(comments, truth, by, seed) for seed in range(count)]
    for seed, each in enumerate(draws[:CHECKED_DRAWS]):
        np.testing.assert_allclose(
            [*each.mean, *each.share], through_the_commands(labels, by, seed), atol=1e-4
        )
    covers_mean = np.mean([each.mean[0] <= truth.mean() <= each.mean[1] for each in draws])
    covers_share = np.mean([each.share[0] <= np.mean(truth == -1) <= each.share[1] for each in draws])
    width = np.mean([each.mean[1] - each.mean[0] for each in draws])
    ratio = None if by else width / np.mean([each.width_alone for each in draws])
    return [covers_mean, covers_share, width, ratio, sum(each.refused for each in draws)]


def intervals(draws: int) -> Iterator[list[object]]:
    for name in FILES:
        with scratch_folder():
            labels = store_labelled(name)
            for scorer in ("shipped", "bad"):
                if scorer == "bad":
                    spoil_scores()
                for by in (None, "label"):
                    yield [name, scorer, by, *coverage(labels, by, draws)]


def stance(seed: int) -> Iterator[list[object]]:
    """For each target, macro-F1 on other threads of a measure, of character n-grams, and of polarity."""
    for target, rows in pd.read_parquet(reference("labelled/stance.parquet")).groupby("target"):
        learn, test = rows[rows["use"] == "train"], rows[rows["use"] == "eval"]
        learn = learn.sample(min(TRAINING_ROWS, len(learn)), random_state=seed)
        with scratch_folder():
            learn[["text", "stance"]].to_parquet("coded.parquet")
            cost = command("train", "coded.parquet", "--measure", "stance", "--output", "stance")
            scores = sentiment.score(test["text"], model="stance")
        grams = make_pipeline(
            TfidfVectorizer(analyzer="char", ngram_range=(1, 3), sublinear_tf=True),
            LogisticRegression(C=4, class_weight="balanced", max_iter=1000),
        ).fit(learn["text"], learn["stance"])
        answers = (
            scores["stance"].fillna("none"),
            grams.predict(test["text"]),
            scores["label"].map({1: "favor", -1: "against"}).fillna("none"),
        )
        figures = [f1_score(test["stance"], each, average="macro") for each in answers]
        yield [target, len(learn), cost.seconds, cost.cpu_seconds, *figures]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.coding", description=__doc__)
    parser.add_argument("--only", choices=["intervals", "measure"])
    parser.add_argument("--draws", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=0, help="chooses the rows that a measure learns from")
    options = parser.parse_args()
    if options.only != "intervals":
        rows = list(stance(options.seed))
        rows.append(["mean", None, *np.mean([row[2:] for row in rows], axis=0)])
        print_table(
            ["target", "rows", "seconds", "CPU seconds", "measure", "character n-grams", "polarity"], rows
        )
    if options.only != "measure":
        header = [
            "file",
            "scorer",
            "strata",
            "covers mean",
            "covers share",
            "width",
            "of sample alone",
            "refused",
        ]
        print_table(header, intervals(options.draws))


if __name__ == "__main__":
    main()
