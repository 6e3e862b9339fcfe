"""Keyword series for `ceemdan-xgb`: from a dated table, or counted in a topic's comments."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from weibo_pulse.core import lexicons
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.text import clean, fold, segment
from weibo_pulse.files import as_text, read_rows, read_tables
from weibo_pulse.forecasting.cells import FIRST_ROWS, is_date
from weibo_pulse.forecasting.tabular import read_dated

Keywords: TypeAlias = str | Path | pd.DataFrame | Sequence[str] | None
"""A dated table or its file; or words to count, as a list or a file without dates."""

COMMON_WORDS = 100
MOST_WORDS = 2_000


def read_keywords(keywords: Keywords) -> pd.DataFrame | list[str] | None:
    if keywords is None:
        return None
    if isinstance(keywords, pd.DataFrame):
        return read_dated(keywords).table
    if isinstance(keywords, str | Path):
        first_rows = next(read_tables(keywords)).slice(0, FIRST_ROWS)
        if any(is_date(cell) for column in first_rows.columns for cell in as_text(column).to_pylist()):
            return read_dated(Path(keywords)).table
        keywords = [
            word for _, cells in islice(read_rows(keywords), MOST_WORDS + 1) for word in cells if word
        ]
    if not 0 < len(keywords) <= MOST_WORDS:
        raise PulseError(f"{len(keywords):,} keywords were given.", f"Give 1 to {MOST_WORDS:,}.")
    return list(keywords)


def count_words(
    comments: pd.DataFrame, starts: pd.DatetimeIndex, words: Sequence[str] | None, topic: str
) -> pd.DataFrame:
    """The comments in each bin that hold each word; by default the topic's keywords and commonest words.

    Where retention has erased a text, the bin's counts are unknown.
    """
    erased = comments["text"].isna().to_numpy()
    which, distinct = pd.factorize(comments["text"].fillna(""))
    texts = pd.Series([clean(text) for text in distinct], dtype="str")
    if words is None:
        uses = Counter(
            word for cut in segment(texts.tolist()) for word in dict.fromkeys(cut) if len(word) > 1
        )
        listed = [word for group in lexicons.keyword_groups(topic).values() for word in group]
        words = listed + [word for word, _ in uses.most_common(COMMON_WORDS)]
    bins = starts.searchsorted(comments["created_at"], "right") - 1
    counts = {
        word: np.bincount(bins, texts.str.contains(fold(word), regex=False).to_numpy()[which], len(starts))
        for word in words
    }
    table = pd.DataFrame(counts, starts, dtype=float)
    table.iloc[np.unique(bins[erased])] = np.nan
    return table
