"""Rebuild the induced parts of `lexicons/`: python -m recipes.rule_lexicon [--hold-back]

It starts from the `written` columns of `words.tsv` and `thresholds.tsv`, so the result does not depend on
earlier runs. With `--hold-back` it writes nothing, and measures on what it left out: a third of the topics
of `wide_train`, and a tenth of the rows of each other training file.
"""

import argparse
import re
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.data import reference
from sentiment.filter import Filter
from sentiment.rules.engine import Engine
from sentiment.rules.learn import STEPS, Example, Learned, learn, learnable, macro_f1
from sentiment.rules.lexicon import END_IN_PAIR, THRESHOLD_FACTOR, Lexicon, load_lexicon
from sentiment.rules.rows import write_rows
from sentiment.rules.vocabulary import name_in_pair
from weibo_pulse.core import lexicons
from weibo_pulse.core.progress import progress
from weibo_pulse.core.text import clean, segment

SOURCES = {"wide": 1.6, "comments": 0.9, "other": 1.3, "ewect_virus": 1.6, "ewect_usual": 0.7}
"""How much a text from each training file counts. Only `wide` names its texts' topics."""
USUAL_TOPIC_SIZE = 500
"""The texts of a larger topic count for less, so that a few large topics do not decide."""
MIN_TOPICS = 6
"""A word or pair is induced only if it is spread as widely as one that this many topics share evenly."""
MIN_PAIR_COUNT = 8
KEPT_SHARE = 0.25
"""An opinion word keeps its sign and at least this share of its written value."""
MEASURED_TOPIC_SIZE = 150
"""`--hold-back` measures on at most this many texts of each topic."""


def training_rows() -> pd.DataFrame:
    """The labelled texts, with their source, topic, tokens and weight. None occurs twice, or in an eval file."""
    eval_files = reference("labelled").glob("*_eval.parquet")
    eval_texts = {clean(text) for path in eval_files for text in pd.read_parquet(path)["text"]}
    tables = [
        pd.read_parquet(reference(f"labelled/{name}_train.parquet")).assign(source=name) for name in SOURCES
    ]
    rows = pd.concat(tables, ignore_index=True).dropna(subset="label")
    rows[["skipped", "cleaned"]] = list(map(Filter(), rows["text"]))
    rows = rows[rows["skipped"].isna() & ~rows["cleaned"].isin(eval_texts)].drop_duplicates("cleaned")
    topic_size = rows.groupby("topic")["topic"].transform("size")
    share = (USUAL_TOPIC_SIZE / topic_size).fillna(1).clip(upper=1)
    return rows.assign(
        tokens=segment(rows["cleaned"].tolist()), weight=rows["source"].map(SOURCES) * np.sqrt(share)
    )


def examples(rows: pd.DataFrame) -> list[Example]:
    return list(map(Example, rows["tokens"], rows["label"].astype(int), rows["weight"]))


def written_lexicon() -> Lexicon:
    """The shipped lexicon without anything that was learned."""

    def written_rows(name: str) -> list[tuple[str, str, float]]:
        return [(row[0], row[2], float(row[4])) for row in lexicons.rows(name) if any(row[4:])]

    return replace(
        load_lexicon(),
        words={word: (value, kind) for word, kind, value in written_rows("words.tsv")},
        threshold_factors={word: value for word, _, value in written_rows("thresholds.tsv")},
        pairs={},
        patterns={},
    )


def widespread(found: pd.DataFrame, rows: pd.DataFrame) -> set[str]:
    """The `name`s, found in each `row`, that belong to no few topics. This keeps out what a topic is about."""
    found = found.drop_duplicates()
    counts = found.groupby(["name", rows["topic"].to_numpy()[found["row"]]]).size()
    counts = counts.mul((USUAL_TOPIC_SIZE / rows.groupby("topic").size()).clip(upper=1), level=1)
    effective_topics = counts.groupby("name").sum() ** 2 / (counts**2).groupby("name").sum()
    return set(effective_topics.index[effective_topics >= MIN_TOPICS])


def candidates(written: Lexicon, rows: pd.DataFrame) -> tuple[set[str], set[str]]:
    """The words that may be induced, and the pairs of such words."""
    entries = Engine(written).read(rows["tokens"].tolist()).entries
    found = pd.DataFrame({"name": map(name_in_pair, entries.spelled()), "row": entries.text})
    words = learnable(written, widespread(found, rows))
    words = {word for word in words if not re.fullmatch("[a-z]+", word)}  # These are often a name's initials.

    # What stands beside an opinion word is left to the rules of negation and degree.
    members = words | {word for word, (value, kind) in written.words.items() if value and kind == "cue"}
    following = found["name"].shift(-1)
    is_pair = found["name"].isin(members) & following.isin(members | {END_IN_PAIR})
    pairs = found[is_pair].assign(name=found["name"][is_pair] + " " + following[is_pair])
    pairs = pairs[pairs.groupby("name")["row"].transform("size") >= MIN_PAIR_COUNT]
    return words, widespread(pairs, rows)


def learn_from(written: Lexicon, rows: pd.DataFrame) -> Learned:
    words, pairs = candidates(written, rows.dropna(subset="topic"))
    with progress("Learning", STEPS) as advance:
        return learn(written, examples(rows), advance, words, pairs, KEPT_SHARE)


def measure_on_held_back_rows(written: Lexicon, rows: pd.DataFrame) -> None:
    topics = sorted(rows["topic"].dropna().unique())
    is_held_back = rows["topic"].isin(topics[::3]) | (rows["topic"].isna() & (rows.index % 10 == 0))
    lexicon = learn_from(written, rows[~is_held_back]).lexicon
    for source, part in rows[is_held_back].groupby("source"):
        if source == "wide":
            part = part.sample(frac=1, random_state=0).groupby("topic").head(MEASURED_TOPIC_SIZE)
        print(f"{source}: macro-F1 {macro_f1(lexicon, examples(part)):.3f}")


def write(written: Lexicon, learned: Learned) -> None:
    def row(word: str, value: float, kind: str, written_value: float | None) -> tuple[object, ...]:
        if written_value is None:
            return word, value, kind, "induced"
        origin = "model-written" if value == written_value else "model-written, fitted"
        return word, value, kind, origin, written_value

    written_values = {word: value for word, (value, _) in written.words.items()}
    words = [row(word, *item, written_values.get(word)) for word, item in learned.lexicon.words.items()]
    write_rows(lexicons.FOLDER / "words.tsv", words, ("written",))
    pairs = [(name, value, "pair", "induced") for name, value in learned.lexicon.pairs.items()]
    write_rows(lexicons.FOLDER / "pairs.tsv", pairs)
    factors = [
        row(word, factor, THRESHOLD_FACTOR, written.threshold_factors.get(word))
        for word, factor in learned.lexicon.threshold_factors.items()
    ]
    write_rows(lexicons.FOLDER / "thresholds.tsv", factors, ("written",))
    weights = [(name, value, "weight", "model-written") for name, value in written.weights.items()]
    profile = [*learned.pattern_rows(), *weights]
    write_rows(lexicons.FOLDER / "profiles/default.tsv", profile, ("positive", "negative"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hold-back", action="store_true")
    hold_back = parser.parse_args().hold_back
    written, rows = written_lexicon(), training_rows()
    if hold_back:
        measure_on_held_back_rows(written, rows)
    else:
        write(written, learn_from(written, rows))


if __name__ == "__main__":
    main()
