"""Applying Python functions to Arrow arrays of texts, to as few of the texts as possible."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.text import MAY_NEED_TIDYING, readable

_TEXT = pa.string()
UNTIDY = rf"{MAY_NEED_TIDYING}|^[\pZ\p{{Cc}}]|[\pZ\p{{Cc}}]$"
"""What `readable` may change."""
_FEW = 200
"""For so few texts, compiling a pattern takes Arrow longer than the function takes."""


def mapped(function: Callable[[str], object], texts: pa.Array, kind: pa.DataType = _TEXT) -> pa.Array:
    """Apply a function once to each distinct text."""
    distinct = pc.dictionary_encode(texts)
    results = list(map(function, distinct.dictionary.to_numpy(zero_copy_only=False)))
    return pa.array(results, kind).take(distinct.indices)


def changed_where(texts: pa.Array, pattern: str, change: Callable[[str], str]) -> pa.Array:
    """Apply a function that changes only the texts in which the pattern finds something."""
    if len(texts) <= _FEW:
        return pa.array([None if text is None else change(text) for text in texts.to_pylist()], _TEXT)
    found = pc.match_substring_regex(texts, pattern).fill_null(False)
    if not found.true_count:
        return texts
    return pc.replace_with_mask(texts, found, mapped(change, texts.filter(found)))


def readable_texts(texts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """The texts as they are stored today. Those of an earlier release can then be compared with them."""
    return changed_where(
        texts.combine_chunks() if isinstance(texts, pa.ChunkedArray) else texts, UNTIDY, readable
    )
