"""The two standard errors of a mean score.

A score is taken to be the period's mood, plus its thread's lean, plus the commenter's own deviation.
With `n` comments, of which each thread has some share:

    stderr² = within-thread variance ÷ n + between-thread variance × the sum of the squared shares
    noise²  = the variance of the period's scores ÷ n

One bin is too small to show these variances, so they come from a trailing window.
"""

import numpy as np

from weibo_pulse.series.moments import Moments, Pooled

TYPICAL_VARIANCE = 0.5
"""Of real comments' scores, which lie between -1 and 1."""
TYPICAL_LEAN = 0.25
"""The share of that variance that lies between threads."""
PRIOR_WEIGHT = 2
"""A value that an estimate is drawn towards counts as so many comments, or threads."""
WINDOW_WEIGHT = 8
"""Beside a period's own comments, the window's variance counts as so many."""


def standard_errors(own: Moments, window: Moments, by_period: Pooled) -> tuple[np.ndarray, np.ndarray]:
    """`stderr` and `noise` for each period, with a row for each scorer. They are NaN below two comments.

    The variances are estimated in three steps, and each is drawn towards the one before as far as it
    rests on little: typical values, the `window` as a whole, and the window `by_period`. Only the last
    keeps a move of the mood apart from the threads' leans, but it needs threads that run side by side.
    """
    total = _drawn_towards(TYPICAL_VARIANCE, PRIOR_WEIGHT, window.total, window.n - 1)
    as_a_whole = Pooled.of(window)
    within = _within_threads(as_a_whole, prior=(1 - TYPICAL_LEAN) * total)
    between = _between_threads(as_a_whole, within, prior=within * TYPICAL_LEAN / (1 - TYPICAL_LEAN))

    # The same two threads in a hundred periods are still two threads.
    further_threads = np.minimum(by_period.further_threads, as_a_whole.further_threads)
    within = _within_threads(by_period, prior=within)
    between = _between_threads(by_period._replace(further_threads=further_threads), within, prior=between)
    between *= 1 + 2 * window.concentration  # few threads widen it, as Student's t widens an interval

    n = np.where(own.n >= 2, own.n, np.nan)
    noise = _drawn_towards(total, WINDOW_WEIGHT, own.total, n - 1) / n
    own_within = _drawn_towards(within, WINDOW_WEIGHT, own.within, n - own.threads)
    variance = own_within / n + between * own.concentration
    return np.sqrt(np.maximum(variance, noise)), np.sqrt(noise)


def _within_threads(pooled: Pooled, prior: np.ndarray) -> np.ndarray:
    return _drawn_towards(prior, PRIOR_WEIGHT, pooled.within, pooled.within_freedom)


def _between_threads(pooled: Pooled, within: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The analysis of variance's estimate for threads of unequal size."""
    excess = np.maximum(pooled.between - pooled.between_freedom * within, 0)
    estimate = excess / np.maximum(pooled.between_weight, 1e-9)
    return _drawn_towards(prior, PRIOR_WEIGHT, estimate * pooled.further_threads, pooled.further_threads)


def _drawn_towards(
    prior: np.ndarray | float, weight: int, squares: np.ndarray, freedom: np.ndarray
) -> np.ndarray:
    """The variance `squares / freedom`, averaged with a prior one that has `weight` degrees of freedom."""
    return (squares + weight * prior) / (freedom + weight)
