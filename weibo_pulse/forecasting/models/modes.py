"""Empirical mode decompositions. They are seeded, and their components sum to the series."""

import numpy as np
from PyEMD import CEEMDAN, EEMD

COMPONENTS = 5
TRIALS = 30
NOISE = 0.2
"""The added white noise, in standard deviations of the changes from bin to bin.
The series' own deviation would grow with any slow rise or fall, until the noise drowned the small values."""


def eemd(series: np.ndarray) -> np.ndarray:
    """Up to four modes, the fastest first, and the rest."""
    standard = (series - series.mean()) / series.std()
    share_of_range = NOISE * np.diff(standard).std() / np.ptp(standard)
    ensemble = EEMD(TRIALS, share_of_range, parallel=False, separate_trends=True, std_thr=0.2)
    ensemble.noise_seed(0)
    modes = ensemble.eemd(standard, max_imf=COMPONENTS - 1)[:-1] * series.std()
    return np.vstack([modes, series - modes.sum(axis=0)])


def ceemdan(series: np.ndarray) -> np.ndarray:
    """The fastest mode, which is taken for noise, and the rest."""
    share_of_deviation = NOISE * np.diff(series).std() / series.std()
    ensemble = CEEMDAN(TRIALS, share_of_deviation, parallel=False)
    ensemble.noise_seed(0)
    turns = np.count_nonzero(np.diff(np.sign(np.diff(series))))
    noise = ensemble.ceemdan(series, max_imf=1)[0] if turns > 2 else np.zeros(len(series))
    return np.vstack([noise, series - noise])
