"""Where the third-party data sets lie that benchmarks measure on. They are not part of this project."""

import os
from pathlib import Path

import pandas as pd

ROOT = Path(
    os.environ.get("WEIBO_PULSE_REFERENCE") or Path(__file__).resolve().parents[2] / "shared" / "data"
)
EVAL_FILES = ("wide_eval", "comments_eval", "other_eval", "ewect_virus_eval", "ewect_usual_eval")


def reference(name: str) -> Path:
    """A file such as `streams/covid_comments.parquet`."""
    if not (path := ROOT / name).exists():
        raise SystemExit(f"{path} is missing. Set WEIBO_PULSE_REFERENCE; docs/benchmarks.md lists the data.")
    return path


def labelled(name: str) -> pd.DataFrame:
    """The rows of an eval file, such as `wide_eval`, that can be measured on.

    EWECT's `surprise` has no polarity. Its label for a repost often follows the quoted chain, whereas
    the scorers read the writer's own words. Both kinds of row are left out.
    """
    table = pd.read_parquet(reference(f"labelled/{name}.parquet")).dropna(subset="label")
    if name.startswith("ewect"):
        table = table[~table["text"].str.contains("//@")]
    return table.astype({"label": "int8"})
