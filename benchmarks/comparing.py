"""How often `compare` finds a difference that is not there, and how many planted campaigns are found."""

import argparse
import random
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import reference
from benchmarks.timing import call, scratch_folder
from flows.cli.common import print_table
from flows.imports import import_files
from weibo_pulse import campaigns, compare, load_comments
from weibo_pulse.analysis import inference

DRAWS = 1000
TEMPLATES = 60
FOUND = 0.8
"""A planted template counts as found if one campaign holds this share of its copies."""
_NAMES = "林舟 许晚晴 顾北 沈知意 陆星河 白鹿鸣 江予安 温言".split()  # noqa: SIM905 (model-written)
_EMOTICONS = ["[心]", "[赞]", "[加油]", "[泪]", "❤", "!!", ""]


def false_differences(data: Path, threads: int | None) -> tuple[float, float]:
    """The share of draws, with threads put in two groups by lot, that give p < 0.05: ours, and a plain t-test's."""
    comments = load_comments(data=data, columns=["post_id", "score"]).dropna()
    scores = comments["score"].astype(float)
    table = (
        scores.groupby(comments["post_id"])
        .agg(["size", "sum"])
        .assign(squares=(scores**2).groupby(comments["post_id"]).sum())
    )
    every = inference.Sums(np.arange(len(table)), np.zeros(len(table), int), *table.to_numpy().T)
    lots, ours, plain = np.random.default_rng(0), [], []
    for _ in range(DRAWS):
        halves = np.array_split(lots.permutation(len(table))[:threads], 2)
        first, second = (inference.Sums(*(column[half] for column in every)) for half in halves)
        estimate = inference.difference(first, second)
        ours.append(estimate.p < 0.05)
        plain.append(
            abs(estimate.value) > 1.96 * scores.std() * np.sqrt(1 / first.n.sum() + 1 / second.n.sum())
        )
    return float(np.mean(ours)), float(np.mean(plain))


def planted_campaigns() -> float:
    """Plant variants of real sentences among a month of the stream, and give the share that is found."""
    stream = pd.read_parquet(reference("streams/covid_comments.parquet"))
    month = stream[stream["created_at"].dt.month == 3]
    others = pd.read_parquet(reference("labelled/wide_unlabelled.parquet"))["text"]
    draw = random.Random(0)
    sentences = others[others.str.fullmatch("[\u4e00-\u9fff，。]{16,50}")].sample(TEMPLATES, random_state=0)
    planted = []
    for number, sentence in enumerate(sentences):
        first, second = sorted(draw.sample(range(len(sentence)), 2))
        for copy in range(draw.randint(15, 200)):
            name, count = draw.choice(_NAMES), draw.randint(1, 999)
            text = f"{sentence[:first]}{name}{sentence[first:second]}{count}{sentence[second:]}"
            planted.append(
                {"text": text + draw.choice(_EMOTICONS), "author_id": f"{number}-{copy}", "template": number}
            )
    rows = month.sample(len(planted), random_state=0)[["created_at", "post_id"]].reset_index(drop=True)
    rows = rows.join(pd.DataFrame(planted))
    with scratch_folder():
        both = pd.concat([month.astype({"author_id": str}).drop(columns="comment_id"), rows])
        both.drop(columns="template").to_parquet("planted.parquet")
        import_files("planted.parquet", "planted")
        listed = campaigns()
    sizes = listed.merge(rows.drop_duplicates("text"), on="text").groupby("template")["n"].max()
    return float((sizes / rows["template"].value_counts() >= FOUND).mean())


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.comparing", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a store with one topic")
    data = parser.parse_args().data.resolve()
    rows = [(threads or "all", *false_differences(data, threads)) for threads in (None, 20)]
    print_table(["threads", "false differences", "those of a plain t-test"], rows)
    print(f"compare: {call(lambda: compare(data=data, by='label', target='rule_mean')).seconds:.2f} s")
    print(f"Planted campaigns found: {planted_campaigns():.0%}")


if __name__ == "__main__":
    main()
