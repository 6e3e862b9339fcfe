"""A series as a regression, plus AR(1) components that decay at several rates, plus noise that differs by bin.

The components of all bins have a banded precision matrix. One Cholesky factorisation therefore gives the
likelihood and all that a Kalman filter would, with no loop over bins.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from weibo_pulse.forecasting.models.hindcast import Hindcast


class _Transitions(NamedTuple):
    """For each bin and component."""

    coefficient: np.ndarray
    """The share of its value in the bin before that it keeps."""
    innovation_variance: np.ndarray
    precision_from_next: np.ndarray
    """What the transition to the next bin adds to this bin's precision."""


class _Solution(NamedTuple):
    negative_log_likelihood: float
    weights: np.ndarray
    """The regressors' most probable weights."""
    cholesky: np.ndarray
    """The lower factor of the components' precision matrix, in LAPACK's banded form."""
    whitened: np.ndarray
    """The values and the regressors, weighted by their precision and solved against that factor."""


@dataclass(frozen=True)
class StateSpace:
    """`regressors` and `decay_rates` run on into the bins to be forecast."""

    values: np.ndarray
    noise_variances: np.ndarray
    """Each value's variance around the level."""
    regressors: np.ndarray
    weight_variances: np.ndarray
    """The prior variance of each regressor's weight."""
    component_variances: np.ndarray
    decay_rates: np.ndarray
    """On the way into a bin, each component shrinks by `exp(-rate)`."""

    @property
    def negative_log_likelihood(self) -> float:
        """Up to a constant."""
        return self._solution.negative_log_likelihood

    def hindcast(self, past: Hindcast) -> tuple[np.ndarray, np.ndarray]:
        """The mean and variance of the level, as seen from each origin."""
        _, weights, cholesky, whitened = self._solution
        size, origins = len(self.component_variances), past.origins[:, 0]
        blocks = np.zeros((len(origins), size, size))
        for row, column in zip(*np.tril_indices(size), strict=True):
            blocks[:, row, column] = cholesky[row - column, origins * size + column]
        # A diagonal block holds what is known up to its bin, and the step to the next, which is taken out.
        from_next = self._transitions.precision_from_next[origins, :, None] * np.eye(size)
        covariance = np.linalg.inv(blocks @ blocks.mT - from_next)
        residuals = (whitened[:, 0] - whitened[:, 1:] @ weights).reshape(-1, size, 1)[origins]
        components = covariance @ blocks @ residuals

        decay = np.cumsum(self.decay_rates, axis=0)
        kept = np.exp(decay[past.origins] - decay[past.targets])
        mean = (kept @ components)[..., 0] + (self.regressors @ weights)[past.targets]
        variance = kept @ covariance * kept + (1 - kept**2) * self.component_variances
        return mean, variance.sum(axis=2)

    @cached_property
    def _transitions(self) -> _Transitions:
        coefficient = np.exp(-self.decay_rates[: len(self.values)])
        coefficient[0] = 0
        innovation_variance = self.component_variances * (1 - coefficient**2)
        from_next = np.zeros_like(coefficient)
        from_next[:-1] = coefficient[1:] ** 2 / innovation_variance[1:]
        return _Transitions(coefficient, innovation_variance, from_next)

    @cached_property
    def _solution(self) -> _Solution:
        coefficient, innovation_variance, precision_from_next = self._transitions
        length, size = coefficient.shape
        seen = ~np.isnan(self.values)
        precision = np.where(seen, 1 / self.noise_variances, 0)[:, None]
        band = np.zeros((length, size, size + 1))
        band[:, :, 0] = 1 / innovation_variance + precision_from_next
        band[:-1, :, size] = -coefficient[1:] / innovation_variance[1:]
        for offset in range(size):
            band[:, : size - offset, offset] += precision
        cholesky, _ = lapack.dpbtrf(band.reshape(-1, size + 1).T, lower=True)

        data = np.column_stack([np.where(seen, self.values, 0), self.regressors[:length]])
        weighted = data * precision
        whitened, _ = lapack.dtbtrs(cholesky, np.repeat(weighted, size, axis=0), uplo="L")
        gram = data.T @ weighted - whitened.T @ whitened
        weight_precision = gram[1:, 1:] + np.diag(1 / self.weight_variances)
        weights = np.linalg.solve(weight_precision, gram[1:, 0])

        squares = gram[0, 0] - weights @ gram[1:, 0]
        factors = (cholesky[0] ** 2, innovation_variance, self.noise_variances[seen], self.weight_variances)
        log_determinant = sum(np.log(part).sum() for part in factors) + np.linalg.slogdet(weight_precision)[1]
        return _Solution((squares + log_determinant) / 2, weights, cholesky, whitened)
