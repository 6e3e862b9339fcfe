"""How many planted shifts of mood are found, how many false alarms are raised, and at what cost.

python -m benchmarks.turning_points --data DIR    (a store that holds streams/covid_comments.parquet)
"""

import argparse
import shutil
import tempfile
import time
from datetime import UTC, date, datetime

import numpy as np
import pyarrow as pa

from weibo_pulse.analysis.turning import detect, update_turning_points
from weibo_pulse.analysis.window import COMMENT_COLUMNS, SERIES_COLUMNS
from weibo_pulse.core import arrays
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import BINS_A_DAY
from weibo_pulse.schema import COMMENTS, SERIES, TURNING_POINTS
from weibo_pulse.store import Store

SHIFT, FULL, WITHIN = 0.4, 30, 3
LASTS, APART = 15, 2 * BINS_A_DAY


class Stream:
    """A topic's comments, with their real times and threads, whose scores can be exchanged."""

    def __init__(self, store: Store, topic: str) -> None:
        self.series = store.read_file(SERIES, topic, columns=SERIES_COLUMNS)
        rows = store.read(COMMENTS, topic, columns=COMMENT_COLUMNS)
        self.rows = rows.filter(rows["score"].is_valid())
        self.first = FINEST.bins(self.series["bin_start"])[0]
        self.bins = FINEST.bins(self.rows["created_at"]) - self.first
        self.counts = np.bincount(self.bins, minlength=len(self.series))
        self.scores = self.rows["score"].to_numpy().astype(float)
        self.threads = arrays.codes(self.rows["post_id"])
        self.weeks = np.count_nonzero(self.counts) / (7 * BINS_A_DAY)

    def shifts(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The bin in which each shift of mood is detected, and its direction."""
        days = dict(arrays.by_day(arrays.with_column(self.rows, "score", pa.array(scores)), "created_at"))
        nothing = next(iter(days.values()))[:0]
        sums = pa.array(np.bincount(self.bins, scores, len(self.series)))
        series = arrays.with_column(self.series, "score_sum", sums)
        found = detect(series, days, lambda day: days.get(day, nothing), {})
        found = found.filter(np.array(found["kind"]) == "mood")
        direction = np.sign(found["after"].to_numpy() - found["before"].to_numpy())
        return FINEST.bins(found["detected_at"]) - self.first - 1, direction

    def shuffled_threads(self, random: np.random.Generator) -> np.ndarray:
        """Each thread takes its scores from another of about its size, drawn in any order."""
        sizes = np.bincount(self.threads)
        donors = np.empty(len(sizes), int)
        for alike in np.array_split(np.argsort(sizes), max(len(sizes) // 20, 1)):
            donors[alike] = random.permutation(alike)
        donor, pooled = donors[self.threads], self.scores[np.argsort(self.threads, kind="stable")]
        return pooled[(sizes.cumsum() - sizes)[donor] + random.integers(sizes[donor])]

    def planted(self, scores: np.ndarray, random: np.random.Generator) -> list[bool]:
        """Whether each shift, planted where three full bins follow each other, is found within them."""
        full = np.convolve(self.counts >= FULL, np.ones(WITHIN), "valid") == WITHIN
        starts: list[int] = []
        for start in random.permutation(np.flatnonzero(full)):
            if all(abs(start - other) >= APART for other in starts):
                starts.append(start)
        signs, offsets = random.choice([-1, 1], len(starts)), np.zeros(len(self.series))
        for start, sign in zip(starts, signs, strict=True):
            offsets[start : start + LASTS] = sign * SHIFT
        at, direction = self.shifts(scores + offsets[self.bins])
        return [
            bool(np.any((at >= start) & (at < start + WITHIN) & (direction == sign)))
            for start, sign in zip(starts, signs, strict=True)
        ]


def cost(store: Store, topic: str, day: date | None) -> float:
    began = time.process_time()
    update_turning_points(store, topic, day and datetime(day.year, day.month, day.day, tzinfo=UTC))
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--topic")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--seed", type=int, default=2024)
    options = parser.parse_args()
    store, random = Store(options.data), np.random.default_rng(options.seed)
    topic = store.topic(options.topic)
    stream = Stream(store, topic)

    print(f"{len(stream.scores):,} scored comments; {stream.weeks:.1f} weeks of bins that hold one")
    shuffles = {
        "scores shuffled in time": lambda: random.permutation(stream.scores),
        "whole threads shuffled": lambda: stream.shuffled_threads(random),
    }
    for name, shuffle in shuffles.items():
        found = [hit for _ in range(options.rounds) for hit in stream.planted(shuffle(), random)]
        alarms = np.mean([len(stream.shifts(shuffle())[0]) for _ in range(options.rounds)]) / stream.weeks
        print(f"{name}: {np.mean(found):.1%} of {len(found)} found, {alarms:.2f} false alarms a week")
    found = [hit for _ in range(options.rounds) for hit in stream.planted(stream.scores, random)]
    print(f"unshuffled: {np.mean(found):.1%} of {len(found)} found")

    with tempfile.TemporaryDirectory() as folder:
        copy = Store(shutil.copytree(store.root, folder, dirs_exist_ok=True))
        whole, cycle = cost(copy, topic, None), cost(copy, topic, max(copy.record(topic).built.days))
        kinds = copy.read_file(TURNING_POINTS, topic)["kind"].to_pylist()
    print(f"unshuffled: {kinds.count('mood')} shifts of mood and {kinds.count('heat')} surges of heat")
    print(f"CPU time: {whole:.2f} s for the whole topic, {cycle * 1000:.0f} ms for its last day")


if __name__ == "__main__":
    main()
