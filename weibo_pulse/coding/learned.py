"""How a model remembers which comments it was trained on, since its errors on these are no guide to the rest."""

from collections.abc import Sequence

import numpy as np

Ids = Sequence[str] | np.ndarray


def remembered(ids: Ids) -> str:
    """A 32-bit checksum of each id, as a model's card holds them."""
    return " ".join(f"{checksum:08x}" for checksum in np.unique(_checksums(ids)))


def is_learned(ids: Ids, checksums: str) -> np.ndarray:
    """Which of the ids are among those that were `remembered`."""
    return np.isin(_checksums(ids), np.array([int(each, 16) for each in checksums.split()], np.uint64))


def _checksums(ids: Ids) -> np.ndarray:
    from pandas.util import hash_array

    return hash_array(np.asarray(ids, object), categorize=False) >> 32
