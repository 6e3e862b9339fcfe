"""Whether comments without a known thread behave like independent ones.

A few stretches of time usually stand for their threads. Measured between so few, the coding's error would have three
degrees of freedom, although hundreds of rows tell its size. That price need not be paid where the mood does not drift.
"""

import numpy as np
from scipy.special import fdtrc

from weibo_pulse.analysis.inference import Sums

STRETCHES = 20
"""Many enough to show hidden threads, and long enough to show a slow drift. They serve only the test for a drift:
the stretches that stand for threads in an estimate are fewer, and `inference` cuts them for both groups at once."""
SIGNIFICANT = 0.01


def apart_unless_drifting(sums: Sums) -> np.ndarray:
    """The sums' threads, in which each unknown one is a thread of its own if the values show no drift."""
    unknown = sums.thread < 0
    if not unknown.any() or _drifts(sums.take(unknown)):
        return sums.thread
    return np.where(unknown, np.arange(len(unknown)), sums.thread)


def _drifts(sums: Sums) -> bool:
    """By an analysis of variance between stretches of equally many comments. True if there are too few to tell."""
    size = sums.n.sum()
    _, moment = np.unique(sums.thread, return_inverse=True)
    counts = np.bincount(moment, sums.n)
    comments_ahead = counts.cumsum() - counts
    _, stretch_of_moment = np.unique(comments_ahead * STRETCHES // size, return_inverse=True)
    stretch = stretch_of_moment[moment]
    n, total = np.bincount(stretch, sums.n), np.bincount(stretch, sums.total)
    between = np.sum(total**2 / n) - total.sum() ** 2 / size
    within = sums.squares.sum() - np.sum(total**2 / n)
    if len(n) < STRETCHES / 2 or size <= len(n) or within <= 0:
        return True
    ratio = (between / (len(n) - 1)) / (within / (size - len(n)))
    return bool(fdtrc(len(n) - 1, size - len(n), ratio) < SIGNIFICANT)
