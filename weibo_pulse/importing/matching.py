"""Telling which rows of a file a topic already holds, where ids and authors do not show it."""

from enum import Enum, auto

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import SECOND, Values, micros, rank_in
from weibo_pulse.core.text_arrays import readable_texts
from weibo_pulse.store.merge import MINUTE, named_threads, weibo_numbers

IDENTIFYING = ("weibo_id", "author")
"""Where two rows both have one of these, the merge matches them by itself."""
TRAITS = (*IDENTIFYING, "weibo_thread", "own_thread")
"""Rows differ if both have one of these, and it is not the same. 0 is unknown."""
FINGERPRINT = np.dtype(
    [
        *((name, np.int64) for name in ("time", "text", "minute_and_text", *TRAITS)),
        ("is_short", bool),
        ("is_erased", bool),
        ("id", "S20"),
        ("known_as", "S20"),
    ]
)
"""A row as it is compared, with hashes for texts. `known_as` is the id that it is linked to, or its own."""
COLUMNS = ["comment_id", "post_id", "source_post_id", "kind", "created_at", "text", "author_key"]

SHORT_TEXT = 6
"""Characters. Many people write 加油 or 平安归来！"""
CHANCE_OF_SHORT, CHANCE_OF_LONG = (0.1, 0.7), (0.01, 0.25)
"""How likely another person is taken to write a text that the files do not repeat, and any person in a minute."""
FALSE_RUNS = 0.05
"""A run counts if chance would give a file fewer such runs than this."""
NEARLY_ALL = 0.9

_MIX = np.int64(-7046029254386353131)  # an odd number, by which hashes are combined


class Change(Enum):
    """How a file differs from one that was imported from the same path."""

    GROWN = auto()
    """It holds every earlier row."""
    FOLLOWS = auto()
    """It holds later or other comments."""
    MAY_CORRECT = auto()


def fingerprints(rows: pa.Table) -> np.ndarray:
    prints, texts = np.zeros(len(rows), FINGERPRINT), readable_texts(rows["text"]).fill_null("")
    prints["time"], prints["text"] = micros(rows["created_at"]), _hashes(texts)
    prints["minute_and_text"] = prints["time"] // MINUTE * _MIX + prints["text"]
    prints["author"], prints["weibo_id"] = _hashes(rows["author_key"]), weibo_numbers(rows["comment_id"])
    prints["weibo_thread"], own_threads = named_threads(rows)
    prints["own_thread"] = _hashes(own_threads)
    prints["is_short"] = pc.utf8_length(texts).to_numpy() <= SHORT_TEXT
    prints["is_erased"] = rows["text"].is_null().to_numpy()
    prints["id"] = prints["known_as"] = rows["comment_id"].to_numpy()
    return prints


def joined(parts: list[np.ndarray]) -> np.ndarray:
    as_bytes = [part.view(np.uint8) for part in parts]  # NumPy copies records one field at a time
    return np.concatenate([np.zeros(0, np.uint8), *as_bytes]).view(FINGERPRINT)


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


def pairs_in_runs(new: np.ndarray, old: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that stand next to each other in the new file, in runs too long to have come by chance.

    If the file has nearly all of the old rows of its period, they are one run, however they are spread.
    """
    mine, theirs = pairs(new, old)
    in_period = (old["time"] >= new["time"].min()) & (old["time"] <= new["time"].max())
    if len(mine) >= NEARLY_ALL * in_period.sum():
        run = np.zeros(len(mine), int)
    else:
        run = np.cumsum(np.diff(mine, prepend=-2) > 1)

    is_unlikely = np.bincount(run, np.log(_chance(new[mine], new, old))) < np.log(FALSE_RUNS / len(new))
    counts = (is_unlikely & (np.bincount(run) > 1))[run]
    return mine[counts], theirs[counts]


def merge_needs_link(new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """For pairs of rows, whether neither their Weibo ids nor their authors show that they are one."""
    return ~np.any([(new[name] != 0) & (old[name] != 0) for name in IDENTIFYING], axis=0)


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


def _chance(rows: np.ndarray, new: np.ndarray, old: np.ndarray) -> np.ndarray:
    """For some of the new rows, how likely the old ones hold the same text in the same minute by chance."""
    in_minute = _uses(old["time"] // MINUTE, rows["time"] // MINUTE)
    share = np.maximum(*((_uses(file["text"], rows["text"]) - 1) / len(file) for file in (new, old)))
    of_one, of_any = np.where(rows["is_short"][:, None], CHANCE_OF_SHORT, CHANCE_OF_LONG).T
    return np.maximum(1 - np.exp(-share * in_minute), np.minimum(of_one * in_minute, of_any))


def _hashes(texts: Values) -> np.ndarray:
    """Python's own hash, which holds within this process, and is 0 for a missing text."""
    if texts.null_count == len(texts):
        return np.zeros(len(texts), np.int64)
    return np.fromiter(map(hash, texts.fill_null("").to_numpy(zero_copy_only=False)), np.int64, len(texts))


def _paired_in_order(new: np.ndarray, old: np.ndarray, traits: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Of rows that agree in minute, text and these traits, the earliest are paired, then the next."""

    def keys(rows: np.ndarray) -> np.ndarray:
        key, in_time = rows["minute_and_text"], np.argsort(rows["time"], kind="stable")
        for name in traits:
            key = key * _MIX + rows[name]
        ranks = np.empty(len(rows), np.int64)
        ranks[in_time] = rank_in(key[in_time])
        return key * _MIX + ranks

    _, mine, theirs = np.intersect1d(keys(new), keys(old), return_indices=True)
    return mine, theirs


def _uses(values: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """How often each wanted value occurs."""
    values = np.sort(values)
    return values.searchsorted(wanted, "right") - values.searchsorted(wanted, "left")


def _used_once(values: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(values, return_counts=True)
    return distinct[counts == 1]
