"""How often `compare` finds a difference that is not there, and how many planted campaigns are found."""

import argparse
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.data import reference
from benchmarks.timing import call, scratch_folder
from flows.cli.common import print_table
from flows.imports import import_files
from weibo_pulse import campaigns, load_comments
from weibo_pulse.analysis import inference

DRAWS = 1000
SHIFT = 0.6
TEMPLATES = 60
FOUND = 0.8
"""A planted template counts as found if one campaign holds this share of its copies."""
_NAMES = "林舟 许晚晴 顾北 沈知意 陆星河 白鹿鸣 江予安 温言".split()  # noqa: SIM905 (model-written)
_EMOTICONS = ["[心]", "[赞]", "[加油]", "[泪]", "❤", "!!", ""]


def sums_by(comments: pd.DataFrame, keys: list[str]) -> tuple[np.ndarray, inference.Sums]:
    """The real thread of each sum, and the sums, in which the last of the `keys` passes for the thread."""
    table = comments.groupby(keys)[["n", "score", "square"]].sum()
    real, stated = (table.index.get_level_values(key).to_numpy() for key in (keys[0], keys[-1]))
    return real, inference.Sums(stated, np.zeros(len(table), int), *table.to_numpy().T)


def by_lot(comments: pd.DataFrame, threads: int | None, hidden: bool) -> tuple[float, float, float]:
    """Put threads in two groups by lot, and give the share of draws with p < 0.05.

    The shares are ours, a plain t-test's, and ours once one group is moved by `SHIFT`.
    """
    real, every = sums_by(comments, ["thread", "unknown_thread"] if hidden else ["thread"])
    lots = np.random.default_rng(0)
    spread = comments["score"].std()
    found = []
    for _ in range(DRAWS):
        halves = np.array_split(lots.permutation(real.max() + 1)[:threads], 2)
        first, second = (every.take(np.isin(real, half)) for half in halves)
        estimate = inference.difference(first, second)
        plain_stderr = spread * np.sqrt(1 / first.n.sum() + 1 / second.n.sum())
        moved = replace(estimate, value=estimate.value + SHIFT)
        found.append((estimate.p < 0.05, abs(estimate.value) > 1.96 * plain_stderr, moved.p < 0.05))
    return tuple(np.mean(found, axis=0))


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
    scored = load_comments(data=data, columns=["created_at", "post_id", "score"]).dropna()
    comments = pd.DataFrame(
        {"thread": pd.factorize(scored["post_id"])[0], "score": scored["score"].astype(float)}
    )
    days = (scored["created_at"] - scored["created_at"].min()).dt.days
    comments = comments.assign(n=1, square=comments["score"] ** 2, unknown_thread=-1 - days)
    cases = {"all": (None, False), "20": (20, False), "6": (6, False), "all, ids hidden": (None, True)}
    print_table(
        ["threads", "false differences", "those of a plain t-test", f"a shift of {SHIFT} is found"],
        [(name, *by_lot(comments, *case)) for name, case in cases.items()],
    )
    print(f"campaigns: {call(lambda: campaigns(data=data)).seconds:.1f} s")
    print(f"Planted campaigns found: {planted_campaigns():.0%}")


if __name__ == "__main__":
    main()
