"""Whether a weighted sample differs from its population by more than chance, whatever its strata were."""

import numpy as np
from scipy.special import betainc

BEYOND_CHANCE = 1e-7
"""For one test. A random sample fails any of those that a sheet gets less than once in 10,000 times."""


def share_differs(
    part: np.ndarray | float, total: float, expected: np.ndarray | float, greatest_weight: float
) -> bool:
    """Whether a `part` of the sample's `total` weight lies too far from the population's `expected` share.

    The chance is the binomial tail for rows that all have the greatest weight, whose shares vary the most.
    """
    inside, outside = part / greatest_weight, np.maximum(total - part, 0) / greatest_weight
    so_many = np.where(inside > 0, betainc(inside, outside + 1, expected), 1)
    so_few = np.where(outside > 0, betainc(outside, inside + 1, 1 - expected), 1)
    return bool(np.any(np.minimum(so_many, so_few) < BEYOND_CHANCE))


def values_differ(drawn: np.ndarray, weights: np.ndarray, every: np.ndarray, greatest_weight: float) -> bool:
    """Whether the share below any of the `drawn` values differs from that among `every` value."""
    order, every = np.argsort(drawn), np.sort(every)
    weight_below = np.append(0, weights[order].cumsum())
    return any(
        share_differs(
            weight_below[drawn[order].searchsorted(drawn, side)],
            weight_below[-1],
            every.searchsorted(drawn, side) / len(every),
            greatest_weight,
        )
        for side in ("left", "right")
    )
