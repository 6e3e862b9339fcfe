"""Telling which rows of a file a topic already holds, where ids and authors do not show it."""

import numpy as np

from weibo_pulse.core.arrays import SECOND, rank_in
from weibo_pulse.importing.fingerprints import MIX, TRAITS, erased_keys
from weibo_pulse.store.merge import MINUTE

CHANCE_OF_SHORT, CHANCE_OF_LONG = 0.1, 0.01
"""How likely one other comment is taken to have the same text, even if the files repeat it nowhere."""
MOST_FOR_SHORT, MOST_FOR_LONG = 0.7, 0.25
"""The most that these chances add up to within a minute."""
FALSE_RUNS = 0.05
"""A run counts if chance would give a file fewer such runs than this."""
LONGEST_GAP = 3
"""Rows. Two crawls of one thread each miss some comments."""
NEARLY_ALL = 0.9
ENOUGH_TIMES = 10
"""So many distinct times do not agree by chance, with the number of rows at each."""


def pairs(new: np.ndarray, old: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of rows that agree in minute and text, and differ in no trait. A row has one partner."""
    shared = [name for name in TRAITS if new[name].any() and old[name].any()]
    if (new["time"] % MINUTE).any() and (old["time"] % MINUTE).any():
        shared.append("time")
    mine, theirs = _paired_in_order(new, old, shared)  # first those that agree in everything

    my_rest, their_rest = np.delete(np.arange(len(new)), mine), np.delete(np.arange(len(old)), theirs)
    more_mine, more_theirs = _paired_in_order(new[my_rest], old[their_rest], [])
    one, other = new[my_rest[more_mine]], old[their_rest[more_theirs]]
    have_seconds = (one["time"] % MINUTE > 0) & (other["time"] % MINUTE > 0)
    differ = have_seconds & (abs(one["time"] - other["time"]) > SECOND)
    for name in TRAITS:
        differ |= (one[name] != 0) & (other[name] != 0) & (one[name] != other[name])
    mine = np.append(mine, my_rest[more_mine][~differ])
    theirs = np.append(theirs, their_rest[more_theirs][~differ])
    return np.sort(mine), theirs[np.argsort(mine)]


def pairs_by_time(new: np.ndarray, old: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs with old rows whose texts are erased.

    Only their times are left. Those count if both have exactly the same ones in the period that both cover.
    """
    mine = np.flatnonzero(~np.isin(new["id"], old["known_as"]))  # equal ids need no pairing
    theirs = np.flatnonzero(old["is_erased"] & ~np.isin(old["known_as"], new["id"]))
    one, other = new[mine], old[theirs]
    if not (len(one) and len(other) and _have_the_same_times(one["time"], other["time"])):
        return mine[:0], theirs[:0]
    one["minute_and_text"] = erased_keys(one)
    in_one, in_other = pairs(one, other)
    return mine[in_one], theirs[in_other]


class Runs:
    """A new file, indexed so that comparing it with a source takes time by the size of that source."""

    def __init__(self, new: np.ndarray) -> None:
        self._new = new
        self._by_key = np.argsort(new["minute_and_text"])
        self._keys, self._texts = new["minute_and_text"][self._by_key], np.sort(new["text"])
        self._first, self._last = new["time"].min(), new["time"].max()

    def pairs(self, old: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The pairs that stand next to each other in the new file, in runs too long to have come by chance.

        A run goes on past a few rows that the old ones lack, but a lone pair is no part of it. If the file
        has nearly all of the old rows of its period, they are one run, however they are spread.
        """
        alike = self._look_alikes(old)
        mine, theirs = pairs(self._new[alike], old)
        mine = alike[mine]
        in_period = (old["time"] >= self._first) & (old["time"] <= self._last)
        if len(mine) >= NEARLY_ALL * in_period.sum():
            run = np.zeros(len(mine), int)
        else:
            has_neighbour = np.isin(mine - 1, mine) | np.isin(mine + 1, mine)
            mine, theirs = mine[has_neighbour], theirs[has_neighbour]
            run = np.cumsum(np.diff(mine, prepend=mine[:1]) > LONGEST_GAP + 1)

        log_chance = np.bincount(run, np.log(self._chance(mine, old)))
        is_unlikely = log_chance < np.log(FALSE_RUNS / len(self._new))
        counts = (is_unlikely & (np.bincount(run) > 1))[run]
        return mine[counts], theirs[counts]

    def _look_alikes(self, old: np.ndarray) -> np.ndarray:
        """The positions of the new rows that have an old row's minute and text."""
        keys = np.unique(old["minute_and_text"])
        sizes = _uses(self._keys, keys)
        starts = np.repeat(self._keys.searchsorted(keys), sizes)
        return np.sort(self._by_key[starts + rank_in(starts)])

    def _chance(self, positions: np.ndarray, old: np.ndarray) -> np.ndarray:
        """For these new rows, how likely the old ones hold the same text in the same minute by chance."""
        times, texts, is_short = (self._new[name][positions] for name in ("time", "text", "is_short"))
        in_minute = _uses(np.sort(old["time"] // MINUTE), times // MINUTE)
        shares = [(_uses(file, texts) - 1) / len(file) for file in (self._texts, np.sort(old["text"]))]
        seen = 1 - np.exp(-np.maximum(*shares) * in_minute)
        assumed = np.where(
            is_short,
            np.minimum(CHANCE_OF_SHORT * in_minute, MOST_FOR_SHORT),
            np.minimum(CHANCE_OF_LONG * in_minute, MOST_FOR_LONG),
        )
        return np.maximum(seen, assumed)


def _have_the_same_times(one: np.ndarray, other: np.ndarray) -> bool:
    """The two ends of the common period do not count, since an export may stop in the middle of a minute."""
    start, end = max(one.min(), other.min()), min(one.max(), other.max())
    one, other = (np.sort(times[(times > start) & (times < end)]) for times in (one, other))
    return len(np.unique(one)) >= ENOUGH_TIMES and np.array_equal(one, other)


def _paired_in_order(new: np.ndarray, old: np.ndarray, traits: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Of rows that agree in minute, text and these traits, the earliest are paired, then the next."""

    def keys(rows: np.ndarray) -> np.ndarray:
        key, in_time = rows["minute_and_text"], np.argsort(rows["time"], kind="stable")
        for name in traits:
            key = key * MIX + rows[name]
        ranks = np.empty(len(rows), np.int64)
        ranks[in_time] = rank_in(key[in_time])
        return key * MIX + ranks

    _, mine, theirs = np.intersect1d(keys(new), keys(old), return_indices=True)
    return mine, theirs


def _uses(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """How often each wanted value occurs among the sorted values."""
    return values.searchsorted(wanted, "right") - values.searchsorted(wanted, "left")
