"""What a changed file under a known name is: a grown one, the next one, or perhaps a correction."""

from enum import Enum, auto

import numpy as np

from weibo_pulse.importing.matching import pairs


class Change(Enum):
    """How a file differs from one that was imported from the same path."""

    GROWN = auto()
    """It holds every earlier row."""
    FOLLOWS = auto()
    """It holds later or other comments."""
    MAY_CORRECT = auto()


def change(new: np.ndarray, old: np.ndarray) -> Change:
    mine, theirs = pairs(new, old)
    added, lost = np.delete(new, mine), np.delete(old, theirs)
    lost = lost[~(lost["is_erased"] & np.isin(lost["time"], added["time"]))]
    if not len(lost):
        return Change.GROWN
    texts_at_other_times = np.intersect1d(_used_once(lost["text"]), _used_once(added["text"]))
    if len(texts_at_other_times) > len(old) / 2:
        return Change.MAY_CORRECT
    goes_on_from_its_end = (
        new["time"].max() > old["time"].max()
        and added["time"].min() >= old["time"].max()
        and lost["time"].max() <= new["time"].min()
    )
    fewer, more = sorted([new, old], key=len)
    has_the_same_times = np.isin(fewer["time"], more["time"]).mean() > 0.5
    has_the_same_ids = np.intersect1d(new["weibo_id"], old["weibo_id"]).any()
    is_related = len(mine) > 0 or has_the_same_times or has_the_same_ids
    return Change.MAY_CORRECT if is_related and not goes_on_from_its_end else Change.FOLLOWS


def _used_once(values: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts == 1]
