"""How far the coders of a sheet agree with each other."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from weibo_pulse.coding.codes import Codes

OTHERS = "the others"


@dataclass(frozen=True)
class Agreement:
    """Over the rows that both have coded, with the sheet's weights."""

    coder: str
    against: str
    rows: int
    agreement: float
    """The share of equal codes."""
    kappa: float
    """Cohen's, with its 95% interval from `low` to `high`. NaN where both give one and the same class throughout."""
    low: float
    high: float


def coder_agreement(codes: Codes, class_of: Mapping[str, str], weights: np.ndarray) -> list[Agreement]:
    """Each pair of coders and, if there are more than two, each coder against all the others."""
    classes = np.array(sorted(set(class_of.values())), object)
    given = {
        coder: np.array([class_of.get(code or "") for code in own], object)[:, None] == classes
        for coder, own in codes.by_coder.items()
    }
    pairs = [(coder, other, given[other]) for coder, other in combinations(given, 2)]
    if len(given) > 2:
        pairs += [
            (coder, OTHERS, _pooled([given[each] for each in given if each != coder])) for coder in given
        ]
    found = (_between(coder, against, given[coder], theirs, weights) for coder, against, theirs in pairs)
    return [each for each in found if each]


def effective_weights(weights: np.ndarray) -> np.ndarray:
    """Scaled so that they add up to the number of equally weighted rows that would be as precise (Kish's)."""
    return weights * weights.sum() / (weights @ weights)


def _pooled(coders: Sequence[np.ndarray]) -> np.ndarray:
    """Row × class: the share of these coders that gave it."""
    counts = np.sum(coders, axis=0)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)


def _between(
    coder: str, against: str, own: np.ndarray, theirs: np.ndarray, weights: np.ndarray
) -> Agreement | None:
    from statsmodels.stats.inter_rater import cohens_kappa

    both = own.any(axis=1) & theirs.any(axis=1)
    if not both.any():
        return None
    table = (own[both].T * effective_weights(weights[both])) @ theirs[both]
    with np.errstate(divide="ignore", invalid="ignore"):
        kappa = float(cohens_kappa(table, return_results=False))
        # Without one disagreement and one agreement added, full agreement would have no error.
        is_used = (table + table.T).any(axis=0)
        equal = np.eye(len(table)) * is_used
        unequal = np.outer(is_used, is_used) - equal
        interval = cohens_kappa(table + equal / equal.sum() + unequal / max(unequal.sum(), 1))
    low, high = np.clip([min(interval.kappa_low, kappa), max(interval.kappa_upp, kappa)], -1, 1).tolist()
    return Agreement(coder, against, int(both.sum()), float(table.trace() / table.sum()), kappa, low, high)
