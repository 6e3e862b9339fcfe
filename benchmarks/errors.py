"""Whether the standard errors and the smoothed mood are as good as they say, on a store of real comments."""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from flows.cli.common import print_table
from weibo_pulse import load_comments, load_series
from weibo_pulse.core.arrays import with_column

Z = 1.96
LARGE_BIN = 150
"""A bin of so many scored comments stands for its own true mood."""
IDS_A_CONDITION = 3000
"""A condition has a limit on its length."""


def halves_agree(data: Path, freq: str, seeds: range, thread: str) -> list[float]:
    """How often two random halves of the threads agree within their 95% limits: by each scorer, of so many bins."""
    first, second = (
        pd.concat(
            load_series(data=data, freq=freq, where=f"hash({thread} || '/{seed}') % 2 = {half}")
            for seed in seeds
        ).reset_index()
        for half in (0, 1)
    )
    shares = []
    for prefix in ("score", "rule"):
        distance = (first[f"{prefix}_mean"] - second[f"{prefix}_mean"]).abs()
        limit = Z * np.hypot(first[f"{prefix}_stderr"], second[f"{prefix}_stderr"])
        shares.append((distance <= limit)[limit.notna()].mean())
    return [*shares, int(limit.count())]


def without_threads(data: Path, copy: Path) -> Path:
    """A copy of the store that knows no thread. Each is kept in `source_post_id`, which no figure reads."""
    shutil.copytree(data, copy)
    for path in copy.glob("comments/*/*.parquet"):
        rows = pq.read_table(path)
        rows = with_column(rows, "source_post_id", rows["post_id"])
        pq.write_table(with_column(rows, "post_id", pa.nulls(len(rows), pa.string())), path)
    return copy


def noise_covers(data: Path, size: int, seeds: range) -> tuple[float, int]:
    """How often the mean of so many comments, drawn from a large bin, lies within 1.96 `score_noise` of the bin's."""
    comments = load_comments(data=data, columns=["comment_id", "created_at", "score"]).dropna()
    bins = comments["created_at"].dt.floor("12min")
    large = comments[bins.map(bins.value_counts()) >= LARGE_BIN]
    truth, covered = large.groupby(bins)["score"].mean(), []
    for seed in seeds:
        drawn = large.groupby(bins).sample(size, random_state=seed)["comment_id"]
        for start in range(0, len(drawn), IDS_A_CONDITION):
            part = drawn[start : start + IDS_A_CONDITION]
            listed = ", ".join(f"'{name}'" for name in part)
            series = load_series(data=data, where=f"comment_id in ({listed})").query("n_scored == @size")
            distance = (series["score_mean"] - series["bin_start"].map(truth)).abs()
            covered += list(distance <= Z * series["score_noise"])
    return float(np.mean(covered)), len(covered)


def smoothing_errors(data: Path) -> list[float]:
    """The RMSE with which half of each bin's comments predict the mean of the other half: raw, and smoothed."""
    seen = load_series(data=data, where="hash(comment_id) % 2 = 0", smoothed=True)
    unseen = load_series(data=data, where="hash(comment_id) % 2 = 1")["score_mean"]
    return [float(np.sqrt(((seen[name] - unseen) ** 2).mean())) for name in ("score_mean", "score_smoothed")]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.errors", description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a store with one topic")
    data, seeds = parser.parse_args().data, range(4)
    with tempfile.TemporaryDirectory() as folder:
        hidden = without_threads(data, Path(folder, "hidden"))
        rows = [
            (threads, freq, *halves_agree(store, freq, seeds, column))
            for threads, store, column in (("known", data, "post_id"), ("hidden", hidden, "source_post_id"))
            for freq in ("12min", "1h", "1d")
        ]
    print_table(["threads", "bin", "halves agree: score", "rule", "bins"], rows)
    print_table(
        ["comments", "noise covers", "bins"], [(n, *noise_covers(data, n, range(2))) for n in (2, 5, 30)]
    )
    print_table(["RMSE of score_mean", "RMSE of score_smoothed"], [smoothing_errors(data)])


if __name__ == "__main__":
    main()
