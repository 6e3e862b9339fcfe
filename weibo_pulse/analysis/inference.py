"""Means of comments, and their differences, with errors that allow for threads.

The error is the jackknife's: how much the estimate moves when one thread at a time is left out. Unlike
the usual clustered error, it is not too small where threads are few or of very unequal size. Intervals
use Student's t, with as many degrees of freedom as the unequal threads are worth.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from weibo_pulse.core.arrays import codes
from weibo_pulse.series.errors import TYPICAL_LEAN

LEVEL = 0.95


class Sums(NamedTuple):
    """One group's values, summed for each thread and stratum."""

    thread: np.ndarray
    stratum: np.ndarray
    """The value of the control, as a number."""
    n: np.ndarray
    total: np.ndarray
    squares: np.ndarray


@dataclass(frozen=True)
class Estimate:
    """NaN stands for what cannot be estimated: the error needs two threads in each group."""

    value: float
    stderr: float = np.nan
    freedom: float = np.nan
    slack: tuple[float, float] = (0, 0)
    """How far down and up the value could be moved by what was left uncoded."""

    @property
    def interval(self) -> tuple[float, float]:
        reach = float(stdtrit(self.freedom, (1 + LEVEL) / 2)) * self.stderr
        return self.value - self.slack[0] - reach, self.value + self.slack[1] + reach

    @property
    def p(self) -> float:
        """Two-sided, against a true value of 0."""
        distance = max(self.value - self.slack[0], -self.value - self.slack[1], 0)
        return float(2 * stdtr(self.freedom, -distance / self.stderr))


def mean(sums: Sums, unseen: float = 0) -> Estimate:
    """`unseen` is a variance to add, which the sums do not show."""
    thread = codes(sums.thread)
    n, total = np.bincount(thread, sums.n), np.bincount(thread, sums.total)
    if not n.sum():
        return Estimate(np.nan)
    value = total.sum() / n.sum()
    with np.errstate(divide="ignore", invalid="ignore"):
        without = (total.sum() - total) / (n.sum() - n)
        independent = (sums.squares.sum() - n.sum() * value**2) / (n.sum() - 1) / n.sum()
    return _estimate(value, without, independent, n / n.sum(), n / n.sum() ** 2, unseen)


def difference(group: Sums, against: Sums, unseen: float = 0) -> Estimate:
    """The difference of the means within strata, averaged as a regression with the strata's fixed effects does."""
    thread = codes(np.concatenate([group.thread, against.thread]))
    stratum = codes(np.concatenate([group.stratum, against.stratum]))
    if not len(group.n) or not len(against.n):
        return Estimate(np.nan)
    cell = codes(thread, stratum)
    cell_thread, cell_stratum = np.zeros((2, cell.max() + 1), np.int64)
    cell_thread[cell], cell_stratum[cell] = thread, stratum

    # Each of these has a row for the group and one for the other, and a column for each cell or stratum.
    sides = np.split(cell, [len(group.n)])
    n, total, squares = (
        np.array(
            [
                np.bincount(side, getattr(sums, name), len(cell_thread))
                for side, sums in zip(sides, (group, against), strict=True)
            ]
        )
        for name in ("n", "total", "squares")
    )
    all_n, all_total, all_squares = (
        np.array([np.bincount(cell_stratum, row) for row in values]) for values in (n, total, squares)
    )
    weights, weighted = _weighted_differences(all_n, all_total)
    if not weights.sum():
        return Estimate(np.nan)
    value = weighted.sum() / weights.sum()

    weights_left, weighted_left = _weighted_differences(
        all_n[:, cell_stratum] - n, all_total[:, cell_stratum] - total
    )
    lost_weight = np.bincount(cell_thread, weights[cell_stratum] - weights_left)
    lost = np.bincount(cell_thread, weighted[cell_stratum] - weighted_left)
    remaining = weights.sum() - lost_weight
    without = (weighted.sum() - lost) / np.where(remaining > 1e-9, remaining, np.nan)

    per_comment = _per_comment(all_n)
    deviations = (all_squares - all_total**2 / np.maximum(all_n, 1)).sum(axis=1)
    variances = deviations / np.maximum(np.maximum(all_n - 1, 0).sum(axis=1), 1)
    independent = variances @ (per_comment**2 * all_n).sum(axis=1)
    own = per_comment[:, cell_stratum]
    leverage, spread = (np.bincount(cell_thread, (own**power * n).sum(axis=0)) for power in (1, 2))
    counts = spread > 0
    return _estimate(value, without[counts], independent, leverage[counts], spread[counts], unseen)


def comment_weights(group: Sums, against: Sums) -> tuple[np.ndarray, np.ndarray]:
    """For each sum of the two groups, the weight that one of its comments has in their `difference`."""
    stratum = codes(np.concatenate([group.stratum, against.stratum]))
    own, other = np.split(stratum, [len(group.n)])
    count = stratum.max() + 1
    weights = _per_comment(np.array([np.bincount(own, group.n, count), np.bincount(other, against.n, count)]))
    return weights[0, own], weights[1, other]


def holm(p: np.ndarray) -> np.ndarray:
    """Holm's adjustment for several comparisons. NaN stays NaN, and is no comparison."""
    order = np.argsort(p)[: np.count_nonzero(~np.isnan(p))]
    adjusted = np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(len(order), 0, -1)), 1)
    return adjusted


def _per_comment(n: np.ndarray) -> np.ndarray:
    """Side × stratum: the weight of one comment in the difference, given how many there are."""
    weights, _ = _weighted_differences(n, n)
    return weights / (weights.sum() or 1) / np.maximum(n, 1) * [[1], [-1]]


def _weighted_differences(n: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each stratum's weight, and its difference of means times that weight. Both are 0 if a group is absent."""
    both = np.maximum(n.sum(axis=0), 1)
    present = (n > 0).all(axis=0)
    return n[0] * n[1] / both, present * (total[0] * n[1] - total[1] * n[0]) / both


def _estimate(
    value: float,
    without: np.ndarray,
    independent: float,
    leverage: np.ndarray,
    spread: np.ndarray,
    unseen: float,
) -> Estimate:
    """The estimate, from its value `without` each thread and its variance if comments were `independent`.

    `leverage` is the sum of the weights that a thread's comments have in it, and `spread` that of their squares.
    """
    threads = len(without)
    variance = max(np.sum((without - value) ** 2) * (threads - 1) / threads, independent) + unseen
    if not np.isfinite(without).all() or not variance > 1e-18:
        return Estimate(float(value))
    contributions = TYPICAL_LEAN * leverage**2 + (1 - TYPICAL_LEAN) * spread
    equal_threads = contributions.sum() ** 2 / np.sum(contributions**2)
    return Estimate(float(value), float(np.sqrt(variance)), max(float(equal_threads) - 1, 1))
