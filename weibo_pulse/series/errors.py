"""The two standard errors of a mean score.

A score is taken to be the period's mood, plus its thread's lean, plus the commenter's own deviation.
With `n` comments, of which each thread has some share:

    stderr² = within-thread variance ÷ n + between-thread variance × the sum of the squared shares
    noise²  = the variance of the period's scores ÷ n

One bin is too small to show these variances. They come from an analysis of variance over a trailing
window, drawn towards typical values as far as the window holds few comments or few threads.
"""

from typing import NamedTuple

import numpy as np

TYPICAL_VARIANCE = 0.5
"""Of real comments' scores, which lie between -1 and 1."""
TYPICAL_LEAN = 0.25
"""The share of that variance that lies between threads."""
TYPICAL_WEIGHT = 2
"""The typical values count as so many comments, or threads."""
WINDOW_WEIGHT = 4
"""Beside a period's own comments, the window's variance counts as so many."""
_UNIT = 2**20
"""Running sums are kept as whole numbers of this fraction, so that no result depends on where they began."""


class Cells(NamedTuple):
    """The scores of one thread in one period and group. Several cells may share all three."""

    group: np.ndarray
    thread: np.ndarray
    n: np.ndarray
    sums: np.ndarray
    """A row for each scorer, like `squares`."""
    squares: np.ndarray


class Moments(NamedTuple):
    """What an analysis of variance needs of a set of comments."""

    n: np.ndarray
    threads: np.ndarray
    concentration: np.ndarray
    """The sum of the threads' squared shares."""
    total: np.ndarray
    """The sum of squared deviations from the mean."""
    within: np.ndarray
    """The sum of squared deviations from each thread's mean."""


def standard_errors(own: Moments, window: Moments) -> tuple[np.ndarray, np.ndarray]:
    """`stderr` and `noise` for each period, with a row for each scorer. They are NaN below two comments."""
    total = _drawn_towards(TYPICAL_VARIANCE, TYPICAL_WEIGHT, window.total, window.n - 1)
    within = _drawn_towards(
        (1 - TYPICAL_LEAN) * total, TYPICAL_WEIGHT, window.within, window.n - window.threads
    )
    between = _between_threads(window, within)

    n = np.where(own.n >= 2, own.n, np.nan)
    noise = _drawn_towards(total, WINDOW_WEIGHT, own.total, n - 1) / n
    variance = (
        _drawn_towards(within, WINDOW_WEIGHT, own.within, n - own.threads) / n + between * own.concentration
    )
    return np.sqrt(np.maximum(variance, noise)), np.sqrt(noise)


def moments(
    cells: Cells, enters: np.ndarray, leaves: np.ndarray, at: tuple[np.ndarray, np.ndarray]
) -> Moments:
    """The moments at each (group, period) of `at`, if a cell counts from the period `enters` until `leaves`.

    Each cell is two events, and the moments are running sums of what the events change.
    """
    group, thread = np.tile(cells.group, 2), np.tile(cells.thread, 2)
    period = np.concatenate([enters, leaves])
    stride = max(period.max(initial=0), at[1].max(initial=0)) + 1
    order = np.lexsort((period, thread, group))
    sign = np.repeat([1, -1], len(enters))[order]
    cell = order % max(len(enters), 1)

    # The state of the event's own thread. It is back at zero where the next thread's events begin.
    added_n, added_sums = sign * cells.n[cell], sign * _whole(cells.sums)[:, cell]
    thread_n, thread_sums = added_n.cumsum(), added_sums.cumsum(axis=1) / _UNIT
    explained = _whole(thread_sums**2 / np.maximum(thread_n, 1))

    position = (group * stride + period)[order]
    in_time = np.argsort(position, kind="stable")
    reached = np.searchsorted(position[in_time], at[0] * stride + at[1], side="right") - 1

    def running(changes: np.ndarray) -> np.ndarray:
        return changes[..., in_time].cumsum(axis=-1)[..., reached]

    def running_over_threads(states: np.ndarray) -> np.ndarray:
        return running(np.diff(states.astype(np.int64), prepend=0))

    n = np.maximum(running(added_n), 1)
    sums, squares = running(added_sums) / _UNIT, running(sign * _whole(cells.squares)[:, cell]) / _UNIT
    return Moments(
        n=running(added_n),
        threads=running_over_threads(thread_n > 0),
        concentration=running_over_threads(thread_n**2) / n**2,
        total=np.maximum(squares - sums**2 / n, 0),
        within=np.maximum(squares - running_over_threads(explained) / _UNIT, 0),
    )


def _between_threads(window: Moments, within: np.ndarray) -> np.ndarray:
    """The analysis of variance's estimate for threads of unequal size.

    Few threads hardly inform it. It is then widened, as Student's t widens an interval.
    """
    excess = window.total - window.within - (window.threads - 1) * within
    estimate = np.maximum(excess, 0) / np.maximum(window.n * (1 - window.concentration), 1e-9)
    further_threads = np.maximum(1 / np.maximum(window.concentration, 1e-12) - 1, 0)
    typical = within * TYPICAL_LEAN / (1 - TYPICAL_LEAN)
    between = _drawn_towards(typical, TYPICAL_WEIGHT, estimate * further_threads, further_threads)
    return between * (1 + 2 * window.concentration)


def _drawn_towards(
    prior: np.ndarray | float, weight: int, squares: np.ndarray, freedom: np.ndarray
) -> np.ndarray:
    """The variance `squares / freedom`, averaged with a prior one that has `weight` degrees of freedom."""
    return (squares + weight * prior) / (freedom + weight)


def _whole(values: np.ndarray) -> np.ndarray:
    return np.round(values * _UNIT).astype(np.int64)
