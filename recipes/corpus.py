"""Step 1: gather the cleaned training texts, without any text of an eval file."""

import re
import zlib
from pathlib import Path

import numpy as np
import pandas as pd

from sentiment.classifier.outputs import EMOTION_OUTPUTS, allowed_outputs
from weibo_pulse.core.text import TOPIC_TAG, clean

SOURCES = ["wide", "comments", "other", "ewect_virus", "ewect_usual"]
"""The training files whose labels are learned. Those of weibo2018 have no neutral class."""
EWECT_EMOTIONS = {"angry": "anger", "sad": "sadness", "fear": "fear", "neutral": "neutral"}
"""EWECT's `happy` is joy or support, so it counts as a polarity alone."""

DEV_PERCENT = {"comments": 15, "other": 8, "ewect_virus": 12, "ewect_usual": 4}
"""The share of a source's randomly drawn rows that no model learns from. Settings are chosen on them."""
DEV_TOPICS = 18
LARGEST_DEV_TOPIC = 500
"""Of `wide`, whole topics are held back, since users bring topics that the model has not seen."""


def read(path: Path) -> pd.DataFrame:
    """A reference file, with its texts cleaned."""
    table = pd.read_parquet(path)
    return table.assign(text=table["text"].fillna("").map(clean)).query("text != ''")


def without_tags(texts: pd.Series) -> pd.Series:
    """Texts as the classifier reads them."""
    return texts.map(lambda text: " ".join(re.sub(TOPIC_TAG, " ", text).split()))


def allowed_emotions(table: pd.DataFrame) -> np.ndarray:
    """Text × emotion: what each row's label allows."""
    emotions = table["emotion"].to_numpy(object, na_value=None)
    return allowed_outputs(EMOTION_OUTPUTS, table["label"].to_numpy(), emotions)


def eval_texts(data: Path) -> set[str]:
    """Every text of an eval file, with and without its topic tags."""
    texts = pd.concat(read(path)["text"] for path in data.glob("labelled/*_eval.parquet"))
    return {*texts, *without_tags(texts)}


def gather(data: Path, work: Path) -> None:
    """Write `labelled.parquet` and `unlabelled.parquet`."""
    banned = eval_texts(data) | {""}
    labelled = _labelled(data)
    labelled = labelled[~labelled["text"].isin(banned)]
    labelled.to_parquet(work / "labelled.parquet", index=False)

    paths = [data / f"labelled/{name}.parquet" for name in ("wide_unlabelled", "weibo2018_train")]
    paths += [data / f"labelled/{name}_train.parquet" for name in ("ewect_usual", "ewect_virus")]
    paths += sorted(data.glob("streams/*.parquet"))
    unlabelled = pd.concat(read(path).assign(source=path.stem) for path in paths)
    unlabelled = unlabelled[~unlabelled["topic"].isin(labelled.query("dev")["topic"].dropna())]
    unlabelled = unlabelled.assign(text=without_tags(unlabelled["text"])).drop_duplicates("text")
    unlabelled = unlabelled[~unlabelled["text"].isin(banned | set(labelled["text"]))]
    unlabelled[["text", "source"]].to_parquet(work / "unlabelled.parquet", index=False)


def _labelled(data: Path) -> pd.DataFrame:
    """One row a text. Its `emotion` is null where only the polarity is known."""
    table = pd.concat(
        (read(data / f"labelled/{name}_train.parquet").assign(source=name) for name in SOURCES),
        ignore_index=True,
    )
    by_people = table["source"].str.startswith("ewect")
    table["emotion"] = table["emotion"].mask(by_people, table["emotion"].map(EWECT_EMOTIONS))
    table["text"] = without_tags(table["text"])
    table = table.dropna(subset="label").drop_duplicates("text").fillna({"sampling": "random"})

    sizes = table["topic"].value_counts()
    dev_topics = sorted(sizes.index[sizes <= LARGEST_DEV_TOPIC], key=_lot)[:DEV_TOPICS]
    drawn = table["text"].map(_lot) % 100 < table["source"].map(DEV_PERCENT)
    table["dev"] = table["topic"].isin(dev_topics) | (drawn & (table["sampling"] == "random"))
    return table[["text", "label", "emotion", "source", "topic", "dev"]].astype({"label": "int8"})


def _lot(text: str) -> int:
    return zlib.crc32(text.encode())
