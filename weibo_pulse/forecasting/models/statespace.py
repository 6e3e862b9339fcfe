"""A series as a rhythm, plus swings that fade at several rates, plus noise that differs by bin.

The swings of all bins have a banded precision matrix. One Cholesky factorisation therefore gives the
likelihood and all that a Kalman filter would, with no loop over bins.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from weibo_pulse.forecasting.models.hindcast import Hindcast


class _Solved(NamedTuple):
    misfit: float
    weights: np.ndarray
    factor: np.ndarray
    whitened: np.ndarray


@dataclass(frozen=True)
class StateSpace:
    """`regressors` and `rates` run on into the bins to be forecast."""

    values: np.ndarray
    noise: np.ndarray
    """Each value's variance around the level."""
    regressors: np.ndarray
    priors: np.ndarray
    """The variance of each regressor's weight."""
    swings: np.ndarray
    """Each swing's variance."""
    rates: np.ndarray
    """On the way into a bin, each swing shrinks by `exp(-rate)`."""

    @property
    def misfit(self) -> float:
        """The negative log likelihood, up to a constant."""
        return self._solved.misfit

    def hindcast(self, past: Hindcast) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the level, as seen from each origin."""
        _, weights, factor, whitened = self._solved
        size, origins = len(self.swings), past.origins[:, 0]
        blocks = np.zeros((len(origins), size, size))
        for row, column in zip(*np.tril_indices(size), strict=True):
            blocks[:, row, column] = factor[row - column, origins * size + column]
        # A diagonal block holds what is known up to its bin, and the step to the next, which is taken out.
        onward = self._steps[2][origins, :, None] * np.eye(size)
        covariance = np.linalg.inv(blocks @ blocks.mT - onward)
        evidence = (whitened[:, 0] - whitened[:, 1:] @ weights).reshape(-1, size, 1)[origins]
        faded = np.cumsum(self.rates, axis=0)
        left = np.exp(faded[past.origins] - faded[past.targets])
        mean = (left @ (covariance @ blocks @ evidence))[..., 0] + (self.regressors @ weights)[past.targets]
        return mean, np.sum(left @ covariance * left + (1 - left**2) * self.swings, axis=2)

    @cached_property
    def _steps(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each bin: the share of a swing that it keeps, its new variance, and its pull on the next."""
        kept = np.exp(-self.rates[: len(self.values)])
        kept[0] = 0
        fresh = self.swings * (1 - kept**2)
        return kept, fresh, np.roll(kept**2 / fresh, -1, axis=0)

    @cached_property
    def _solved(self) -> _Solved:
        kept, fresh, onward = self._steps
        length, size = kept.shape
        seen = ~np.isnan(self.values)
        precision = np.where(seen, 1 / self.noise, 0)[:, None]
        band = np.zeros((length, size, size + 1))
        band[:, :, 0] = 1 / fresh + onward
        band[:-1, :, size] = -kept[1:] / fresh[1:]
        for offset in range(size):
            band[:, : size - offset, offset] += precision
        factor, _ = lapack.dpbtrf(band.reshape(-1, size + 1).T, lower=True)

        data = np.column_stack([np.where(seen, self.values, 0), self.regressors[:length]])
        whitened, _ = lapack.dtbtrs(factor, np.repeat(data * precision, size, axis=0), uplo="L")
        gram = data.T @ (data * precision) - whitened.T @ whitened
        normal = gram[1:, 1:] + np.diag(1 / self.priors)
        weights = np.linalg.solve(normal, gram[1:, 0])
        variances = (factor[0] ** 2, fresh, self.noise[seen], self.priors)
        volume = sum(np.log(part).sum() for part in variances) + np.linalg.slogdet(normal)[1]
        return _Solved((gram[0, 0] - weights @ gram[1:, 0] + volume) / 2, weights, factor, whitened)
