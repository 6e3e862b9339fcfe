"""Step 1: gather the cleaned training texts, without any text of an eval file."""

import re
import zlib
from pathlib import Path

import pandas as pd

from sentiment.training.vectors import skipgram
from weibo_pulse.core.text import EMOTICON, TOPIC_TAG, clean, segment

SOURCES = ["comments", "other", "ewect_virus"]
"""Whose labels are learned."""
POSTS = ["ewect_usual", "weibo2018"]
"""Labelled by other rules, and mostly there for their words."""
DEV_PERCENT = {"comments": 30, "other": 16, "ewect_virus": 12}
"""The share of each source's randomly drawn rows that no model learns from. Settings are chosen on them."""
_PART = re.compile(rf".{{1,10}}[^,。!?;~ ]*(?:[,。!?;~ ]|{EMOTICON})*")


def read(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    return table.assign(text=table["text"].fillna("").map(clean)).query("text != ''")


def gather(data: Path, work: Path) -> None:
    """Write `labelled.parquet`, `unlabelled.parquet` and `fasttext.bin`."""
    banned = {text for path in data.glob("labelled/*_eval.parquet") for text in read(path)["text"]}
    labelled = pd.concat(
        read(data / f"labelled/{name}_train.parquet").assign(source=name) for name in SOURCES + POSTS
    )
    labelled = labelled.dropna(subset="label").drop_duplicates("text").fillna({"sampling": "random"})
    labelled = labelled[~labelled["text"].isin(banned)].astype({"label": "int8"})
    lot = labelled["text"].map(lambda text: zlib.crc32(text.encode()) % 100)
    labelled["dev"] = (labelled["sampling"] == "random") & (lot < labelled["source"].map(DEV_PERCENT))
    labelled[["text", "label", "source", "sampling", "dev"]].to_parquet(
        work / "labelled.parquet", index=False
    )

    streams = [read(path).assign(source=path.stem) for path in sorted(data.glob("streams/*.parquet"))]
    whole = pd.concat([labelled[~labelled["dev"]], *streams])[["text", "source"]]
    whole = whole[~whole["text"].isin(banned | set(labelled["text"][labelled["dev"]]))].drop_duplicates(
        "text"
    )
    skipgram(segment(whole["text"].sample(frac=1, random_state=0).tolist())).save_model(
        str(work / "fasttext.bin")
    )

    # Texts on other topics are scarce, so their parts are examples too.
    scarce = whole[~whole["source"].isin(["comments", "covid_comments"])]
    parts = scarce.assign(text=scarce["text"].map(_parts), source="part").explode("text").dropna()
    unlabelled = pd.concat([whole, parts]).drop_duplicates("text")
    unlabelled = unlabelled[
        ~unlabelled["text"].isin(banned | set(labelled.query("source in @SOURCES")["text"]))
    ]
    unlabelled.to_parquet(work / "unlabelled.parquet", index=False)


def _parts(text: str) -> list[str]:
    """The text in pieces of a comment's length, cut between clauses."""
    return [part.strip(" ,") for part in _PART.findall(re.sub(TOPIC_TAG, "", text)) if 5 <= len(part) <= 50]
