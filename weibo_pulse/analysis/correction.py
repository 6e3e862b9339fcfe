"""Estimates that a coded random sample corrects for the scorer's errors.

In each group, the codes are regressed on the scorer's value with the sheet's weights. Every comment then
counts as its fitted value, and a coded one also as its residual times its weight. The mean of these is the
regression estimator of survey sampling, and the tuned form of prediction-powered inference. It is right on
average however bad the scorer is, and its jackknife error holds both the threads' and the sample's chance.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from weibo_pulse.analysis import inference
from weibo_pulse.analysis.drift import apart_unless_drifting
from weibo_pulse.analysis.inference import Estimate, Sums

LEAST_CODED = 5
"""A group with fewer coded rows gets no estimate."""
UNSEEN_ERRORS = 3.5
"""A sample that shows no error may have missed so many. So a share of 0 in n reaches up to about 3.7 / n."""
FADING = 15
"""The allowance for them halves once the sample shows so many errors."""
CHANCE_SHORTFALL = 0.5
"""In standard deviations: so much of what a group's weights fall short of its size is put down to chance."""
THINNER = 3
"""A stratum is thinly sampled, beside a group's own, if its weight is so many times theirs."""
LEAST_EXPLAINED = 0.25
"""A scorer would show a drift of the mood if it explains this share of the variance of the codes."""
MOST_LEVERAGE = 0.9
"""A row that alone decides the line has no residual, and would get an endless allowance for that."""


class Correction(NamedTuple):
    """One group's corrected values. The arrays have an entry for each of its sums."""

    sums: Sums
    weights: np.ndarray
    """Those of the coded rows, adjusted to the group's size and mean score; 0 elsewhere."""
    residuals: np.ndarray
    leverages: np.ndarray
    could_fall: np.ndarray
    """By how much the group's total would fall, if the comments that no code stands for had the lowest."""
    could_rise: np.ndarray


@dataclass(frozen=True)
class Corrected:
    estimate: Estimate
    coding_stderr: float = np.nan
    """The part of the error that comes from coding only a sample."""
    codes_to_halve: int | None = None
    """How many more coded rows would halve the interval. None if even coding every comment would not."""


def correct(
    sums: Sums,
    weights: np.ndarray,
    codes: np.ndarray,
    lowest: int,
    uses_scores: bool = True,
    heaviest: float = 0,
) -> Correction | None:
    """Correct a group in which each row of the sheet has a sum of its own.

    `weights` are 0 for the other sums. `codes` lie between `lowest` and 1, and are NaN where there is none.
    Unless it `uses_scores`, the line is flat, and the estimate is the sample's own.
    `heaviest` is the greatest weight in the whole sheet.
    """
    is_coded = (weights > 0) & ~np.isnan(codes)
    if is_coded.sum() < LEAST_CODED:
        return None
    size, scores = sums.n.sum(), sums.total
    coded_weights, codes = np.where(is_coded, weights, 0), np.where(is_coded, codes, 0)
    shares = coded_weights / coded_weights.sum()
    centred = scores - shares @ scores
    spread = shares @ centred**2
    standardised = centred / spread if uses_scores and spread > 1e-12 else np.zeros(len(scores))
    slope = shares @ (standardised * codes)
    intercept = shares @ codes - slope * (shares @ scores)

    fitted = intercept * sums.n + slope * scores
    fitted_squares = intercept**2 * sums.n + 2 * intercept * slope * scores + slope**2 * sums.squares
    residuals = np.where(is_coded, codes - fitted, 0)
    adjusted = shares * (size + (scores.sum() - size * (shares @ scores)) * standardised)
    total = fitted + adjusted * residuals
    corrected = sums._replace(total=total, squares=np.where(is_coded, total**2, fitted_squares))
    if slope**2 * spread > LEAST_EXPLAINED * (shares @ (codes - shares @ codes) ** 2):
        corrected = corrected._replace(thread=apart_unless_drifting(sums))

    unknown = _without_a_code(sums.n, weights, is_coded, heaviest)
    expected = (fitted / sums.n).clip(lowest, 1)
    return Correction(
        corrected,
        adjusted,
        residuals,
        leverages=(shares * (1 + centred * standardised)).clip(max=MOST_LEVERAGE),
        could_fall=unknown * (expected - lowest),
        could_rise=unknown * (1 - expected),
    )


def _without_a_code(
    counts: np.ndarray, weights: np.ndarray, is_coded: np.ndarray, heaviest: float
) -> np.ndarray:
    """For each sum, the comments that no code stands for.

    They are those of the blank rows, and those of a thinly sampled stratum of which no row fell in this group.
    The second kind shows in weights that fall short of the group's size by more than chance.
    """
    size, stood_for = counts.sum(), weights.sum()
    shortfall = size - stood_for - CHANCE_SHORTFALL * np.linalg.norm(weights)
    unreached = max(shortfall, 0) if heaviest > THINNER * weights.max() else 0
    return np.where(is_coded, 0, weights) * (size - unreached) / stood_for + counts * unreached / size


def mean(group: Correction | None) -> Corrected:
    if group is None:
        return Corrected(Estimate(np.nan))
    part = _CodingError.of(group, np.full(len(group.weights), 1 / group.sums.n.sum()))
    return _with_coding_error(inference.mean(group.sums, part.unseen), [part])


def difference(group: Correction | None, against: Correction | None) -> Corrected:
    if group is None or against is None:
        return Corrected(Estimate(np.nan))
    own, other = inference.comment_weights(group.sums, against.sums)
    parts = [_CodingError.of(group, own), _CodingError.of(against, other)]
    unseen = sum(part.unseen for part in parts)
    return _with_coding_error(inference.difference(group.sums, against.sums, unseen), parts)


class _CodingError(NamedTuple):
    """What one group's sample adds to an estimate's variance."""

    variance: float
    unseen: float
    """The part of it that the residuals do not show, since the line was fitted to them and errors can be rare."""
    shrinking: float
    """The variance if the sample were a tiny part of the group. It falls as one over the number of codes."""
    freedom: float
    coded: int
    comments: float
    slack: tuple[float, float]

    @classmethod
    def of(cls, group: Correction, comment_weights: np.ndarray) -> "_CodingError":
        """`comment_weights` is the weight in the estimate of one comment of each sum."""
        reach = np.abs(comment_weights * group.weights)
        if not reach.any():  # No coded row lies in a stratum that both groups share.
            return cls(np.nan, np.nan, np.nan, np.nan, 0, 0, (0, 0))
        uncoded_share = 1 - 1 / np.maximum(np.abs(group.weights), 1)
        squares = (reach * group.residuals) ** 2
        seen = squares @ uncoded_share
        one_error = np.average(reach**2 * uncoded_share, weights=reach)
        errors_seen = seen / one_error if one_error else 0
        rows = reach.sum() ** 2 / (reach @ reach)  # as many equally weighted ones would be as precise
        missed = UNSEEN_ERRORS * (rows / (rows + UNSEEN_ERRORS)) ** 2  # as in Wilson's interval
        unseen = one_error * missed / (1 + errors_seen / FADING)
        unseen += (squares * uncoded_share) @ (group.leverages / (1 - group.leverages))

        raises, lowers = comment_weights.clip(min=0), -comment_weights.clip(max=0)
        slack = (
            float(raises @ group.could_fall + lowers @ group.could_rise),
            float(raises @ group.could_rise + lowers @ group.could_fall),
        )
        return cls(
            variance=seen + unseen,
            unseen=unseen,
            shrinking=squares.sum() + unseen,
            freedom=max(rows - 2, 1),
            coded=int(np.count_nonzero(group.weights)),
            comments=group.sums.n.sum(),
            slack=slack,
        )


def _with_coding_error(estimate: Estimate, parts: list[_CodingError]) -> Corrected:
    if np.isnan(estimate.stderr):
        return Corrected(estimate)
    variance = estimate.stderr**2
    coding = min(sum(part.variance for part in parts), variance)
    # Satterthwaite's rule, for a variance of which only the coding's part is estimated from few rows.
    inverse_freedom = sum((min(part.variance, variance) / variance) ** 2 / part.freedom for part in parts)
    freedom = estimate.freedom / max(estimate.freedom * inverse_freedom, 1)
    down, up = (sum(side) for side in zip(*(part.slack for part in parts), strict=True))
    estimate = replace(estimate, freedom=max(freedom, 1), slack=(down, up))
    return Corrected(estimate, math.sqrt(coding), _codes_to_halve(variance, parts))


def _codes_to_halve(variance: float, parts: list[_CodingError]) -> int | None:
    shrinking = min(sum(part.shrinking for part in parts), variance)
    may_remain = variance / 4 - (variance - shrinking)
    if may_remain <= 0:
        return None
    coded = sum(part.coded for part in parts)
    needed = math.ceil(coded * shrinking / may_remain)
    return needed - coded if needed <= sum(part.comments for part in parts) else None
