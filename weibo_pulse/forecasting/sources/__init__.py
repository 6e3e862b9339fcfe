"""Where series come from: a topic's comments, or a user's table."""

from pathlib import Path
from typing import TypeAlias

import pandas as pd

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import Duration
from weibo_pulse.forecasting.keywords import Keywords, read_keywords
from weibo_pulse.forecasting.sources.base import Source
from weibo_pulse.forecasting.sources.table import TableSource
from weibo_pulse.forecasting.sources.topic import TopicSource
from weibo_pulse.selection import Selection, StoredComments
from weibo_pulse.selection.choice import EVERYTHING
from weibo_pulse.store import Store

__all__ = ["Source", "Subject", "open_source"]

Subject: TypeAlias = str | Path | pd.DataFrame | pd.Series | None
"""A topic's name, a file, or a table."""


def open_source(
    subject: Subject,
    data: str | Path | None,
    target: str | None,
    *,
    freq: Duration | None = None,
    selection: Selection = EVERYTHING,
    by: str | None = None,
    top: int | None = None,
    keywords: Keywords = None,
) -> Source:
    """A text is a topic's name, unless no topic has it and it names a file."""
    store, words = Store(data), read_keywords(keywords)
    if isinstance(subject, str) and subject not in store.catalog().topics and Path(subject).is_file():
        subject = Path(subject)
    if subject is None or isinstance(subject, str):
        comments = StoredComments.of(store, subject)
        return TopicSource(comments, target, freq or times.BIN, selection, by, top, words)
    if freq or selection:
        raise PulseError(
            "--freq, --region, --where, --mentions and --once-per-campaign work on a topic's comments, "
            "which a table does not hold.",
            "Leave them out, or give them to the `export` that writes the table.",
        )
    if isinstance(words, list):
        raise PulseError(
            "A list of words is counted in a topic's comments, which a table does not hold.",
            "With a table, give --keywords a dated table of each keyword's values.",
        )
    return TableSource(subject, target, by, top, words)
