"""Learn from a user's labels, and measure the result on rows that were held back."""

import warnings
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sentiment.classifier.card import Card, check_new_folder, read_card, write_card
from sentiment.classifier.features import Vocabulary, feature_keys, lines
from sentiment.classifier.outputs import EMOTION_OUTPUTS, POLARITY_OUTPUTS, allowed_outputs
from sentiment.evaluation import evaluate
from sentiment.filter import Filter
from sentiment.labelled import Labelled, training_data
from sentiment.scorer import load_scorer
from sentiment.training.network import Network, Schedule
from sentiment.training.vectors import first_vectors, place_new_words, skipgram, with_features
from sentiment.training.weights import Weights
from weibo_pulse.core.classes import POLAR_EMOTIONS, POLARITIES
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.core.text import segment

TEST_SHARE, CHECK_SHARE = 0.2, 0.1
LEAST_PER_CLASS = 10
FINE_TUNING = Schedule(epochs=8, words_per_batch=512, rate=1e-3, vector_rate=0.02)
AFRESH = Schedule(epochs=10, words_per_batch=1024, rate=4e-3, vector_rate=0.05, feature_dropout=0.3)
PAPER = Schedule(epochs=100, words_per_batch=1024, rate=1e-3, vector_rate=0.03)  # about 64 comments a batch


@dataclass(frozen=True)
class Options:
    start: Path | None = None  # the model to fine-tune and to compare with; None is the shipped one
    architecture: str | None = None  # of a new network; None fine-tunes `start`
    epochs: int | None = None
    seed: int = 0


def train(
    examples: pd.DataFrame,
    unlabelled: Sequence[str | None],
    output: Path,
    options: Options,
    sources: Sequence[Labelled] = (),
) -> Card:
    """Train on the `text` and `label` of `examples`, write a model to `output`, and return its card.

    With no neutral label, the model has two classes. Rows may also have an `emotion`.
    The card names the `sources`.
    """
    output = output.resolve()
    check_new_folder(output)
    start = read_card(options.start)
    rows = split(examples, options.seed, start.get("learned", "").split())
    test = rows[rows["part"] == "test"]
    before = _figures(options.start, test)
    output.mkdir(parents=True, exist_ok=True)

    held_back = set(rows["mark"][rows["part"] != "learn"])
    weights = fit(rows, _unlabelled_tokens(unlabelled, held_back), options)
    earlier = {} if options.architecture else start
    weights.save(output, _description(rows[rows["part"] == "learn"], sources, earlier, options.seed))

    counts = {part: int((rows["part"] == part).sum()) for part in ("learn", "check", "test")}
    counts["left_out"] = len(examples) - len(rows)
    figures = {"rows": counts, "before": before, "after": _figures(output, test)}
    card = read_card(output) | {"figures": figures}
    write_card(output, card)
    return card


def _figures(model: Path | None, test: pd.DataFrame) -> dict[str, Any]:
    texts, labels, emotions = test["text"].tolist(), test["label"].to_numpy(), test["emotion"].tolist()
    return evaluate(load_scorer(model), texts, labels, emotions)["classifier"]


def _unlabelled_tokens(texts: Sequence[str | None], held_back: set[str]) -> list[list[str]]:
    """The distinct scorable texts, without those whose mark is `held_back`."""
    tokens = segment(list(dict.fromkeys(text for skipped, text in map(Filter(), texts) if not skipped)))
    return [words for words, mark in zip(tokens, _marks(tokens), strict=True) if mark not in held_back]


def _description(learned: pd.DataFrame, sources: Sequence[Labelled], earlier: Card, seed: int) -> Card:
    """What a model's card says of its training. `earlier` is the card of the model that was fine-tuned."""
    marks = {*earlier.get("learned", "").split(), *learned["mark"]}
    return {
        "labels": {label: f"{name}, as in the user's files" for name, label in POLARITIES.items()},
        "fine_tuned_from": earlier.get("version"),
        "seed": seed,
        "terms": earlier.get("terms", "Those of the user's files."),
        "training_data": [*earlier.get("training_data", []), training_data(sources, len(learned))],
        "learned": " ".join(sorted(marks)),
    }


def split(examples: pd.DataFrame, seed: int, learned: Collection[str] = ()) -> pd.DataFrame:
    """The distinct scorable rows, each in the `part` learn, check or test, class by class.

    Texts that the network reads alike share a `mark` and a part, so that no test text is learned.
    Nor is a text tested whose mark is among those that an earlier model has `learned`.
    """
    rows = _distinct_rows(examples, seed)
    rows["mark"] = _marks(segment(rows["cleaned"].tolist()))
    label_of_mark = rows.drop_duplicates("mark").set_index("mark")["label"]
    counts = label_of_mark.value_counts()
    _check_enough_texts(counts)
    new = label_of_mark[~label_of_mark.index.isin(learned)]
    rank = new.groupby(new).cumcount() / new.map(counts)
    parts = pd.cut(
        rank, [0, TEST_SHARE, TEST_SHARE + CHECK_SHARE, 1], right=False, labels=["test", "check", "learn"]
    )
    if used_up := set(label_of_mark) - set(new[parts == "check"]):
        polarity = POLARITY_OUTPUTS[min(used_up) + 1]
        raise PulseError(
            f"The --model has learned so many of the {polarity} texts that too few can be held back.",
            "Add newly labelled texts, or leave --model out.",
        )
    return rows.assign(part=rows["mark"].map(parts).fillna("learn"))


def _distinct_rows(examples: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One row for each `cleaned` text and label, shuffled. Its `emotion` is drawn from those of its copies."""
    rows = examples.assign(emotion=examples.get("emotion")).reset_index(drop=True)
    filtered = pd.DataFrame(map(Filter(), rows["text"]), columns=["skipped", "cleaned"])
    rows = rows.assign(cleaned=filtered["cleaned"])[filtered["skipped"].isna()]
    copies = rows.sample(frac=1, random_state=seed).groupby(["cleaned", "label"])
    rows = rows.assign(emotion=copies["emotion"].transform("first"))  # the first that is not null
    return rows.drop_duplicates(["cleaned", "label"]).sample(frac=1, random_state=seed).reset_index(drop=True)


def _check_enough_texts(counts: pd.Series) -> None:
    """`counts` has the number of texts with each label. There need be no neutral ones."""
    for label in sorted({-1, 1, *counts.index}):
        count = counts.get(label, 0)
        if count < LEAST_PER_CLASS:
            advice = f"Label at least {LEAST_PER_CLASS} of each class; a few hundred make a difference."
            if label == 0:
                advice += " Or leave the neutral ones out with --classes 2."
            raise PulseError(
                f"There are only {count} different {POLARITY_OUTPUTS[label + 1]} texts to learn from.", advice
            )


def _marks(tokens: list[list[str]]) -> list[str]:
    """A checksum of each text as the network reads it: without its topic tags, and with places made alike."""
    return [f"{zlib.crc32(''.join(line.split()).encode()):08x}" for line in lines(tokens).split("\n")[:-1]]


def fit(rows: pd.DataFrame, unlabelled: list[list[str]], options: Options) -> Weights:
    """Learn the rows of `split`, stopping when the loss on the `check` part no longer falls."""
    tokens = segment(rows["cleaned"].tolist())
    learn, check = (np.flatnonzero(rows["part"] == part) for part in ("learn", "check"))
    start = _start([tokens[index] for index in learn], unlabelled, options)
    schedule = {None: FINE_TUNING, "extended": AFRESH}.get(options.architecture, PAPER)
    schedule = replace(schedule, epochs=options.epochs or schedule.epochs)
    emotions = rows["emotion"]
    if options.architecture and _teach_every_emotion(emotions.iloc[learn]):
        start = replace(start, outputs=EMOTION_OUTPUTS)
    network = Network(replace(start, neutral=bool((rows["label"] == 0).any())), options.seed)
    texts = start.vocabulary.rows(feature_keys(tokens))
    targets = allowed_outputs(start.outputs, rows["label"].to_numpy(), emotions.to_numpy(object))
    with progress("Training (stops early when it no longer gains)", schedule.epochs * len(learn)) as advance:
        return network.fit(texts, targets, learn, check, schedule, advance)


def _teach_every_emotion(emotions: pd.Series) -> bool:
    """Whether a new model can have emotions. It would make up the share of one that it has no examples of."""
    counts = emotions.value_counts().reindex(POLAR_EMOTIONS, fill_value=0)
    rare = counts.index[counts < LEAST_PER_CLASS].tolist()
    if rare and counts.any():
        warnings.warn(
            f"The model will give no emotions, since it has fewer than {LEAST_PER_CLASS} texts of "
            f"{', '.join(rare)} to learn from. Label more of those, or fine-tune the shipped model.",
            stacklevel=2,
        )
    return not rare


def _start(labelled: list[list[str]], unlabelled: list[list[str]], options: Options) -> Weights:
    """The weights to begin with, with rows for the words that they lack."""
    old = None if options.architecture else Weights.load(options.start)
    architecture = old.architecture if old else str(options.architecture)
    vocabulary = old.vocabulary if old else Vocabulary.empty()
    vocabulary = with_features(
        vocabulary, feature_keys(labelled), 2, 5 if architecture == "extended" else None
    )
    if unlabelled:
        vocabulary = with_features(vocabulary, feature_keys(unlabelled), 3, None)
    if old is None:
        return Weights(
            architecture, vocabulary, first_vectors(vocabulary, skipgram(labelled + unlabelled)), {}
        )
    vectors = np.pad(old.vectors, [(0, len(vocabulary.keys) - len(old.vectors)), (0, 0)])
    if unlabelled:
        place_new_words(vocabulary, vectors, len(old.vectors), skipgram(labelled + unlabelled))
    return replace(old, vocabulary=vocabulary, vectors=vectors)
