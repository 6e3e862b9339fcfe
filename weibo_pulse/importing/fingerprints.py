"""Rows in the small form in which they are compared."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import Values, micros
from weibo_pulse.core.text_arrays import readable_texts
from weibo_pulse.store.merge import MINUTE, named_threads, weibo_numbers

TRAITS = ("weibo_id", "author", "weibo_thread", "own_thread")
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

_SLICE = 100_000
MIX = np.int64(-7046029254386353131)  # an odd number, by which hashes are combined


def fingerprints(rows: pa.Table) -> np.ndarray:
    prints = np.zeros(len(rows), FINGERPRINT)
    for start in range(0, len(rows), _SLICE):  # the texts pass through Python, which takes memory
        _fill(prints[start : start + _SLICE], rows.slice(start, _SLICE))
    return prints


def _fill(prints: np.ndarray, rows: pa.Table) -> None:
    texts = readable_texts(rows["text"]).fill_null("")
    prints["time"], prints["text"] = micros(rows["created_at"]), _hashes(texts)
    prints["minute_and_text"] = erased_keys(prints) + prints["text"]
    prints["author"], prints["weibo_id"] = _hashes(rows["author_key"]), weibo_numbers(rows["comment_id"])
    prints["weibo_thread"], own_threads = named_threads(rows)
    prints["own_thread"] = _hashes(own_threads)
    prints["is_short"] = pc.utf8_length(texts).to_numpy() <= SHORT_TEXT
    prints["is_erased"] = rows["text"].is_null().to_numpy()
    prints["id"] = prints["known_as"] = rows["comment_id"].to_numpy()


def identified_by(weibo_ids: bool, authors_by: str | None) -> set[str]:
    """What every row of a source has. The merge matches two sources that share one of these by itself."""
    return set(filter(None, ["weibo_id" if weibo_ids else None, authors_by]))


def erased_keys(rows: np.ndarray) -> np.ndarray:
    """The `minute_and_text` that the rows have once retention has erased their texts."""
    return rows["time"] // MINUTE * MIX


def joined(parts: list[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0]
    as_bytes = [part.view(np.uint8) for part in parts]  # NumPy copies records one field at a time
    return np.concatenate([np.zeros(0, np.uint8), *as_bytes]).view(FINGERPRINT)


def _hashes(texts: Values) -> np.ndarray:
    """Python's own hash, which holds within this process, and is 0 for a missing text."""
    if texts.null_count == len(texts):
        return np.zeros(len(texts), np.int64)
    return np.fromiter(map(hash, texts.fill_null("").to_numpy(zero_copy_only=False)), np.int64, len(texts))
