"""Means of comments, and their differences, with errors that allow for threads.

The error is the jackknife's: how much the estimate moves when one thread at a time is left out. Where one
thread holds most of a group, that rests on a single residual, which can be small by chance and is worth one
degree of freedom. So the variance is also estimated with the residuals of each group's largest threads pooled.
The larger of the two counts, with the pooled one's degrees of freedom. Among many threads the two agree.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
from scipy.special import stdtr, stdtrit

from weibo_pulse.core.arrays import codes, first_of
from weibo_pulse.series.errors import TYPICAL_LEAN

LEVEL = 0.95
POOLED_THREADS = 5
"""So many of a group's largest threads have an equal say in the pooled variance. More would draw in
threads too small to tell how the large ones scatter."""
OWN_LEAN = 0.1
"""Where a thread has comments of both groups, the share of its lean's variance that they do not have in common."""
STRETCHES_A_GROUP = 4
"""Comments without a known thread are cut into so many stretches of time, which stand for threads.
With the threads of real comments hidden, shorter stretches give intervals that are too narrow."""
_NEARLY_ZERO = 1e-9


class Sums(NamedTuple):
    """One group's values, summed for each thread and stratum."""

    thread: np.ndarray
    """A negative number stands for comments whose thread is unknown. The later they are, the lower it is."""
    stratum: np.ndarray
    """The value of the control, as a number."""
    n: np.ndarray
    total: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, cells: pa.Table, stratum: np.ndarray) -> Self:
        """The sums of the first value in a table from `thread_cells`."""
        thread, n, total, squares = (
            cells[name].to_numpy() for name in ("thread", "n_0", "sum_0", "squares_0")
        )
        return cls(thread, stratum, n, total, squares)

    def take(self, rows: np.ndarray) -> "Sums":
        return Sums(*(column[rows] for column in self))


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


class _Threads(NamedTuple):
    """The part that each thread has in an estimate."""

    without: np.ndarray
    """The estimate with this thread left out."""
    influence: np.ndarray
    """The sum of its comments' residuals, each times the comment's weight in the estimate."""
    weight: np.ndarray
    """Group × thread: the sum of those weights."""
    squared_weight: np.ndarray
    """Group × thread: the sum of their squares."""


class _Cells(NamedTuple):
    """Two groups' values, summed for each pair of a thread and a stratum."""

    thread: np.ndarray
    stratum: np.ndarray
    n: np.ndarray
    """Group × cell, like `total` and `squares`."""
    total: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, group: Sums, against: Sums) -> Self:
        thread = _numbered_threads(group, against)
        stratum = codes(np.concatenate([group.stratum, against.stratum]))
        cell = codes(thread, stratum)
        first = first_of(cell)
        own, other = np.split(cell, [len(group.n)])
        n, total, squares = np.stack(
            [
                _summed(own, [group.n, group.total, group.squares], len(first)),
                _summed(other, [against.n, against.total, against.squares], len(first)),
            ],
            axis=1,
        )
        return cls(thread[first], stratum[first], n, total, squares)


def mean(sums: Sums, unseen: float = 0) -> Estimate:
    """`unseen` is a variance to add, which the sums do not show."""
    thread = _numbered_threads(sums)
    n, total = np.bincount(thread, sums.n), np.bincount(thread, sums.total)
    size = n.sum()
    n, total = n[n > 0], total[n > 0]
    if not size:
        return Estimate(np.nan)
    value = total.sum() / size
    if len(n) == 1:
        return Estimate(float(value))
    threads = _Threads(
        without=(total.sum() - total) / (size - n),
        influence=(total - n * value) / size,
        weight=np.array([n / size]),
        squared_weight=np.array([n / size**2]),
    )
    independent = (sums.squares.sum() - size * value**2) / (size - 1) / size
    return _estimate(value, threads, independent, unseen)


def difference(group: Sums, against: Sums, unseen: float = 0) -> Estimate:
    """The difference of the means within strata, averaged as a regression with the strata's fixed effects does."""
    if not len(group.n) or not len(against.n):
        return Estimate(np.nan)
    cells = _Cells.of(group, against)
    # Each of these is group × stratum.
    n, total, squares = (_summed(cells.stratum, values) for values in (cells.n, cells.total, cells.squares))
    weights, weighted = _weighted_differences(n, total)
    if not weights.sum():
        return Estimate(np.nan)
    value = weighted.sum() / weights.sum()

    deviations = (squares - total**2 / np.maximum(n, 1)).sum(axis=1)
    variances = deviations / np.maximum(np.maximum(n - 1, 0).sum(axis=1), 1)
    independent = variances @ (_per_comment(n) ** 2 * n).sum(axis=1)
    return _estimate(value, _threads_of_difference(cells, n, total, value), independent, unseen)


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


def _threads_of_difference(cells: _Cells, n: np.ndarray, total: np.ndarray, value: float) -> _Threads:
    """The threads that have a part in the difference `value`. `n` and `total` are group × stratum."""
    baseline = (total.sum(axis=0) - value * n[0]) / np.maximum(n.sum(axis=0), 1)
    residuals = cells.total - cells.n * np.array([baseline + value, baseline])[:, cells.stratum]
    per_comment = _per_comment(n)[:, cells.stratum]
    threads = _Threads(
        without=_differences_without_each_thread(cells, n, total),
        influence=_summed(cells.thread, per_comment * residuals).sum(axis=0),
        weight=_summed(cells.thread, per_comment * cells.n),
        squared_weight=_summed(cells.thread, per_comment**2 * cells.n),
    )
    has_a_part = threads.squared_weight.any(axis=0)
    return _Threads(*(values[..., has_a_part] for values in threads))


def _differences_without_each_thread(cells: _Cells, n: np.ndarray, total: np.ndarray) -> np.ndarray:
    """It is NaN for a thread without which the groups share no stratum."""
    weights, weighted = _weighted_differences(n, total)
    weights_left, weighted_left = _weighted_differences(
        n[:, cells.stratum] - cells.n, total[:, cells.stratum] - cells.total
    )
    remaining = weights.sum() - np.bincount(cells.thread, weights[cells.stratum] - weights_left)
    lost = np.bincount(cells.thread, weighted[cells.stratum] - weighted_left)
    return (weighted.sum() - lost) / np.where(remaining > _NEARLY_ZERO, remaining, np.nan)


def _numbered_threads(*groups: Sums) -> np.ndarray:
    """The thread of each sum, group after group, numbered from 0.

    Stretches of time stand for the unknown ones. Each group has an equal say in where they are cut, so that
    a small window before an event gets as many as a large one after it.
    """
    thread = np.concatenate([sums.thread for sums in groups])
    if (unknown := thread < 0).any():
        counts = [sums.n[sums.thread < 0] for sums in groups]
        moment = np.unique(thread[unknown], return_inverse=True)[1]
        shares = np.bincount(moment, np.concatenate([n / max(n.sum(), 1) for n in counts]))
        stretch = np.floor((shares.cumsum() - shares / 2) * STRETCHES_A_GROUP)
        thread[unknown] = -1 - stretch[moment]
    return codes(thread)


def _summed(places: np.ndarray, rows: Iterable[np.ndarray], length: int = 0) -> np.ndarray:
    """Each row's values, added up by their `places`."""
    return np.array([np.bincount(places, row, length) for row in rows])


def _per_comment(n: np.ndarray) -> np.ndarray:
    """Group × stratum: the weight of one comment in the difference, given how many there are."""
    weights, _ = _weighted_differences(n, n)
    return weights / (weights.sum() or 1) / np.maximum(n, 1) * [[1], [-1]]


def _weighted_differences(n: np.ndarray, total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each stratum's weight, and its difference of means times that weight. Both are 0 if a group is absent."""
    both = np.maximum(n.sum(axis=0), 1)
    present = (n > 0).all(axis=0)
    return n[0] * n[1] / both, present * (total[0] * n[1] - total[1] * n[0]) / both


def _estimate(value: float, threads: _Threads, independent: float, unseen: float) -> Estimate:
    """The estimate with the largest of three variances: the jackknife's, the pooled one, and `independent`."""
    count = len(threads.without)
    if not np.isfinite(threads.without).all():
        return Estimate(float(value))
    jackknife = np.sum((threads.without - value) ** 2) * (count - 1) / count
    pooled, freedom = _pooled_variance(threads)
    variance = max(jackknife, pooled, independent) + unseen
    if not variance > _NEARLY_ZERO**2:
        return Estimate(float(value))
    return Estimate(float(value), float(np.sqrt(variance)), freedom)


def _pooled_variance(threads: _Threads) -> tuple[float, float]:
    """The variance if each group's largest threads scatter alike, and its degrees of freedom."""
    # What each thread is expected to add to the variance, up to a common factor.
    shared_lean, own_leans = threads.weight.sum(axis=0) ** 2, (threads.weight**2).sum(axis=0)
    spread = threads.squared_weight.sum(axis=0)
    lean = (1 - OWN_LEAN) * shared_lean + OWN_LEAN * own_leans
    expected = TYPICAL_LEAN * lean + (1 - TYPICAL_LEAN) * spread

    # Each thread's estimate of that factor. Residuals are taken from means in which threads count by their
    # precision, since around the plain mean they would all reflect the lean of the largest thread.
    design, influence = (threads.weight / np.sqrt(expected)).T, threads.influence / np.sqrt(expected)
    solution = np.linalg.pinv(design, rcond=_NEARLY_ZERO)
    residuals = influence - design @ (solution @ influence)
    unfitted = np.maximum(1 - (design * solution.T).sum(axis=1), _NEARLY_ZERO)
    factors = residuals**2 / unfitted

    say = np.zeros(len(expected))
    for of_group in expected * threads.squared_weight / spread:
        largest = np.sort(of_group[of_group > 0])[-POOLED_THREADS:]
        levelled = np.minimum(of_group, largest[0])
        say += levelled * of_group.sum() / levelled.sum()
    freedom = say.sum() ** 2 / np.sum(say**2 / unfitted)  # Satterthwaite's rule
    return float(say @ factors), max(float(freedom), 1)
