"""Whether the largest moves of mood are found, how many false alarms are raised, and at what cost.

python -m benchmarks.turning_points --data DIR    (a store that holds streams/covid_comments.parquet)
"""

import argparse
import shutil
import tempfile
import time
from datetime import date
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from weibo_pulse import load_series, load_turning_points
from weibo_pulse.analysis.crowd import Crowd
from weibo_pulse.analysis.ranking import ranked
from weibo_pulse.analysis.turning import detect, update_turning_points
from weibo_pulse.analysis.window import BINS_AN_HOUR, COMMENT_COLUMNS, SERIES_COLUMNS, Windows, running_sum
from weibo_pulse.core import arrays
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import BINS_A_DAY, day_start
from weibo_pulse.schema import COMMENTS, SERIES
from weibo_pulse.selection import StoredComments
from weibo_pulse.store import Store

THREE_HOURS = 3 * BINS_AN_HOUR
LARGEST_MOVES, MOVE_COMMENTS, BUSY_DAY = 20, 300, 300
PLANTED_SHIFT, FULL_BIN, FOUND_WITHIN = 0.4, 30, 3


class Alarms(NamedTuple):
    """Turning points of mood."""

    detected_in: np.ndarray
    """The place in the series of the bin that made each certain."""
    direction: np.ndarray
    strict: np.ndarray


class Stream:
    """A topic's comments, with their real times and threads, whose scores can be exchanged."""

    def __init__(self, store: Store, topic: str) -> None:
        self.series = store.read_file(SERIES, topic, columns=SERIES_COLUMNS)
        rows = store.read(COMMENTS, topic, columns=COMMENT_COLUMNS)
        self.rows, self.imports = rows.filter(rows["score"].is_valid()), store.record(topic).built.imports
        self.first = FINEST.bins(self.series["bin_start"])[0]
        self.bins = FINEST.bins(self.rows["created_at"]) - self.first
        self.counts = np.bincount(self.bins, minlength=len(self.series))
        self.scores = self.rows["score"].to_numpy().astype(float)
        self.threads = arrays.codes(self.rows["post_id"])
        self.weeks = np.count_nonzero(self.counts) / (7 * BINS_A_DAY)

    def alarms(self, scores: np.ndarray) -> Alarms:
        days = dict(arrays.by_day(arrays.with_column(self.rows, "score", pa.array(scores)), "created_at"))
        nothing = next(iter(days.values()))[:0]
        sums = pa.array(np.bincount(self.bins, scores, len(self.series)))
        series = arrays.with_column(self.series, "score_sum", sums)
        found = detect(Windows(series, lambda day: days.get(day, nothing), self.imports), days)
        rows = [(p.detected_at - self.first - 1, p.direction, p.strict) for p in found if p.kind == "mood"]
        return Alarms(*np.array(rows, int).reshape(-1, 3).T)

    def largest_moves(self) -> list[tuple[int, float]]:
        """The first bin and the size of the largest three-hour changes that are six hours or more apart."""
        n, sums = running_sum(self.counts), running_sum(np.bincount(self.bins, self.scores, len(self.counts)))
        onsets = np.arange(THREE_HOURS, len(self.counts) - THREE_HOURS + 1)
        bounds = [onsets - THREE_HOURS, onsets, onsets + THREE_HOURS]
        sizes = np.diff(n[bounds], axis=0)
        before, after = np.diff(sums[bounds], axis=0) / np.maximum(sizes, 1)
        changes = (after - before) * (sizes.min(axis=0) >= MOVE_COMMENTS)
        moves: list[tuple[int, float]] = []
        for place in np.argsort(-np.abs(changes)):
            start = int(self.first + onsets[place])
            if changes[place] and all(abs(start - other) >= 2 * THREE_HOURS for other, _ in moves):
                moves.append((start, float(changes[place])))
            if len(moves) == LARGEST_MOVES:
                break
        return moves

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
        is_full = np.convolve(self.counts >= FULL_BIN, np.ones(FOUND_WITHIN), "valid") == FOUND_WITHIN
        starts: list[int] = []
        for start in random.permutation(np.flatnonzero(is_full)):
            if all(abs(start - other) >= 2 * BINS_A_DAY for other in starts):
                starts.append(start)
        signs, offsets = random.choice([-1, 1], len(starts)), np.zeros(len(self.series))
        for start, sign in zip(starts, signs, strict=True):
            offsets[start : start + THREE_HOURS] = sign * PLANTED_SHIFT
        detected_in, direction, _ = self.alarms(scores + offsets[self.bins])
        return [
            bool(np.any((detected_in >= start) & (detected_in < start + FOUND_WITHIN) & (direction == sign)))
            for start, sign in zip(starts, signs, strict=True)
        ]


def cost(store: Store, topic: str, day: date | None) -> float:
    began = time.process_time()
    update_turning_points(store, topic, day and day_start(day))
    return time.process_time() - began


def report_largest_moves(store: Store, topic: str, moves: list[tuple[int, float]]) -> None:
    def matched(bins: np.ndarray, changes: np.ndarray) -> np.ndarray:
        """Move × point: whether they have the same sign and lie within three hours."""
        return np.array([(abs(bins - start) <= THREE_HOURS) & (changes * size > 0) for start, size in moves])

    every = load_turning_points(topic, store.root)
    points = every[every["kind"] == "mood"]
    for column in ("bin_start", "detected_at"):
        hits = matched(FINEST.bins(pa.array(points[column])), (points["after"] - points["before"]).to_numpy())
        print(
            f"largest moves with a point's {column} within 3 hours: {hits.any(axis=1).sum()} of {len(moves)}"
        )
    shown = [point for point in ranked(Crowd(StoredComments.of(store, topic))) if point.kind == "mood"][:6]
    hits = matched(np.array([FINEST.bin(p.start) for p in shown]), np.array([p.change for p in shown]))
    print(f"of M1 to M{len(shown)}, {hits.any(axis=0).sum()} are among those moves")

    busy_days = (load_series(topic, store.root, "1d")["n_scored"] >= BUSY_DAY).sum()
    print(f"{len(points)} points of mood, {len(points) / busy_days:.2f} for each of {busy_days} busy days")
    print(f"{points['strict'].sum()} are strict; by cause: {points['cause'].value_counts().to_dict()}")
    print(f"{len(every) - len(points)} surges of heat")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", required=True)
    parser.add_argument("--topic")
    parser.add_argument("--rounds", type=int, default=6)
    parser.add_argument("--seed", type=int, default=2024)
    options = parser.parse_args()
    store, random = Store(options.data), np.random.default_rng(options.seed)
    topic, rounds = store.topic(options.topic), range(options.rounds)
    stream = Stream(store, topic)
    print(f"{len(stream.scores):,} scored comments; {stream.weeks:.1f} weeks of bins that hold one")

    with tempfile.TemporaryDirectory() as folder:
        copy = Store(shutil.copytree(store.root, folder, dirs_exist_ok=True))
        whole, cycle = cost(copy, topic, None), cost(copy, topic, max(copy.record(topic).built.days))
        print(f"CPU time: {whole:.2f} s for the whole topic, {cycle * 1000:.0f} ms for its last day")
        report_largest_moves(copy, topic, stream.largest_moves())
    if not rounds:
        return

    shuffles = {
        "scores shuffled in time": lambda: random.permutation(stream.scores),
        "whole threads shuffled": lambda: stream.shuffled_threads(random),
    }
    for name, shuffle in shuffles.items():
        found = [hit for _ in rounds for hit in stream.planted(shuffle(), random)]
        strict = np.concatenate([stream.alarms(shuffle()).strict for _ in rounds])
        weeks = stream.weeks * len(rounds)
        print(
            f"{name}: {np.mean(found):.1%} of {len(found)} planted shifts found; "
            f"{len(strict) / weeks:.2f} points a week, {strict.sum() / weeks:.2f} of them strict"
        )
    found = [hit for _ in rounds for hit in stream.planted(stream.scores, random)]
    print(f"unshuffled: {np.mean(found):.1%} of {len(found)} planted shifts found")


if __name__ == "__main__":
    main()
