"""A phase space's delay and dimension by the C-C method (Kim, Eykholt and Salas 1999)."""

from typing import NamedTuple

import numpy as np

DIMENSIONS = np.arange(2, 6)
RADII = np.array([0.5, 1, 1.5, 2])
"""In standard deviations."""
LONGEST_DELAY = 200
SHORTEST_SUBSERIES = 20


class Embedding(NamedTuple):
    delay: int
    window: int

    @property
    def dimension(self) -> int:
        return max(2, round(self.window / self.delay) + 1)


def cc_method(series: np.ndarray) -> Embedding:
    """The delay is the first local minimum of ΔS(t), and the window the minimum of ΔS(t) + |S(t)|."""
    delays = range(1, min(LONGEST_DELAY, len(series) // SHORTEST_SUBSERIES) + 1)
    if len(delays) < 2:
        return Embedding(1, 1)
    series = series / series.std()
    statistic = np.array(
        [np.mean([_dependence(series[start::delay]) for start in range(delay)], axis=0) for delay in delays]
    )
    spread = np.ptp(statistic, axis=2).mean(axis=1)
    rises = np.append(np.diff(spread) > 0, True)
    return Embedding(int(rises.argmax()) + 1, int(np.argmin(spread + abs(statistic.mean(axis=(1, 2))))) + 1)


def _dependence(series: np.ndarray) -> np.ndarray:
    """C(m, r) - C(1, r)^m for each dimension and radius, where C is the share of pairs within r."""
    near = np.abs(series[:, None] - series) <= RADII[:, None, None]
    integrals = []
    for _ in range(DIMENSIONS.max()):
        points = near.shape[1]
        integrals.append([(np.count_nonzero(pairs) - points) / (points * (points - 1)) for pairs in near])
        near = near[:, :-1, :-1] & near[:, 1:, 1:]  # states that stay near for one more value
    return np.array(integrals[1:]) - np.power(integrals[0], DIMENSIONS[:, None])
