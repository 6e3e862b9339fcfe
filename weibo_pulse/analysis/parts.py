"""Splitting the change between two stretches into what new posts, attention and tone each made of it.

Each comment is given a share of the change, such that the shares add up to it. What a part, post or word
contributes is the sum over its comments.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, Self, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import codes, mask
from weibo_pulse.core.grid import FINEST

Kind: TypeAlias = Literal["mood", "heat"]
Part: TypeAlias = Literal["new_posts", "attention", "tone", "unknown"]

ESTABLISHED = 10
"""A thread is new unless the baseline holds this many of its comments, or as many as the period does."""
WARM_UP_BINS = 2
"""Comments this shortly before the period do not count towards that: a post needs time to draw a crowd."""


class Comments(NamedTuple):
    """What the analysis needs of some comments, as arrays of equal length."""

    bins: np.ndarray
    threads: np.ndarray
    """A number for each thread. Where the thread is unknown, the comments of one bin are taken to share it."""
    in_thread: np.ndarray
    """False where the thread is unknown, and for a post itself."""
    scores: np.ndarray
    """NaN for a comment without a score."""

    @classmethod
    def of(cls, rows: pa.Table) -> Self:
        bins, threads = FINEST.bins(rows["created_at"]), codes(rows["post_id"])
        known = mask(rows["post_id"].is_valid())
        if not known.all():
            threads = codes(threads, np.where(known, 0, bins))
        is_post = mask(pc.equal(rows["kind"], "post"))
        return cls(bins, threads, known & ~is_post, rows["score"].cast(pa.float64()).to_numpy())

    def take(self, rows: np.ndarray | slice) -> "Comments":
        return Comments(*(column[rows] for column in self))

    def between(self, start: int, stop: int) -> "Comments":
        """Those of these bins. The comments must be in order of time."""
        return self.take(slice(*np.searchsorted(self.bins, [start, stop])))

    def scored(self) -> "Comments":
        return self.take(~np.isnan(self.scores))


@dataclass(frozen=True)
class Change:
    """The comments of a baseline and of a period. For mood, all of them have a score."""

    kind: Kind
    comments: Comments
    baseline: range
    period: range
    known_bins: tuple[int, int] = (1, 1)
    """For heat, how many bins of each are not missing."""

    @cached_property
    def in_period(self) -> np.ndarray:
        return (self.comments.bins >= self.period.start) & (self.comments.bins < self.period.stop)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each comment's share of the change."""
        if self.kind == "heat":
            return self._weights
        scores = self.comments.scores
        return self._weights * (scores - scores[~self.in_period].mean())

    def parts(self) -> dict[Part, float]:
        in_thread, established = self.comments.in_thread, self._in_established_thread()
        tone = self._tone(established) if self.kind == "mood" else 0.0
        return {
            "new_posts": float(self.shares[in_thread & ~established].sum()),
            "attention": float(self.shares[established].sum()) - tone,
            "tone": tone,
            "unknown": float(self.shares[~in_thread].sum()),
        }

    def main_part(self) -> Part:
        """The part that pushes furthest in the direction of the change."""
        parts, direction = self.parts(), np.sign(self.shares.sum())
        return max(parts, key=lambda name: parts[name] * direction)

    @cached_property
    def _weights(self) -> np.ndarray:
        """The weight of each comment in the period's value, or minus that in the baseline's."""
        before, after = np.bincount(self.in_period, minlength=2) if self.kind == "mood" else self.known_bins
        return np.where(self.in_period, 1 / max(after, 1), -1 / max(before, 1))

    def _in_established_thread(self) -> np.ndarray:
        bins, threads = self.comments.bins, self.comments.threads
        warm_up = min(WARM_UP_BINS, len(self.baseline) // 4)
        is_warming_up = (bins >= self.period.start - warm_up) & (bins < self.period.start)
        n_before = np.bincount(threads, ~self.in_period & ~is_warming_up)
        n_after = np.bincount(threads, self.in_period)
        return self.comments.in_thread & (n_before >= np.minimum(n_after, ESTABLISHED))[threads]

    def _tone(self, established: np.ndarray) -> float:
        """How far the period's comments in established threads lie from those threads' earlier mood."""
        threads, scores, in_baseline = self.comments.threads, self.comments.scores, ~self.in_period
        n_before = np.bincount(threads, in_baseline)
        earlier_mood = np.bincount(threads, scores * in_baseline) / np.maximum(n_before, 1)
        deviations = self._weights * (scores - earlier_mood[threads])
        return float(deviations[established & self.in_period].sum())
