"""Signs that a weighted sample is no random one, whatever its strata were."""

import numpy as np
from scipy.special import betainc

BEYOND_CHANCE = 1e-7
"""For one test. A random sample fails any of those that a sheet gets less than once in 10,000 times."""
_FLOAT_ERROR = 1e-12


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


def rows_are_lacking(weights: np.ndarray) -> bool:
    """Whether rows were deleted, since the rows of a stratum stand for a whole number of comments.

    This shows even where only a part of the sample is compared, unless the weights are round or were rounded.
    """

    def is_whole(total: float, error: float) -> bool:
        return abs(total - round(total)) <= error + total * _FLOAT_ERROR

    if is_whole(weights.sum(), 0):
        return False
    strata = zip(*np.unique(weights, return_counts=True), strict=True)
    return not all(is_whole(weight * rows, _rounding_error(weight) * rows) for weight, rows in strata)


def _rounding_error(number: float) -> float:
    """The most by which it can be off, if its last digit was lost in saving."""
    decimals = len(str(number).partition(".")[2])
    return 10.0 ** (1 - decimals)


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
