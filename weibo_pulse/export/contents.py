"""The figures about one topic's exported comments that a data sheet gives."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

import pandas as pd
import pyarrow.compute as pc

from weibo_pulse.core import times
from weibo_pulse.selection import Selected, Selection, StoredComments
from weibo_pulse.series.coverage import gaps
from weibo_pulse.series.status import seen_share_between
from weibo_pulse.store import TopicRecord

MOST_REASONS = 5


@dataclass(frozen=True)
class Contents:
    topic: str
    record: TopicRecord
    selection: Selection
    span: tuple[datetime, datetime] | None
    """The starts of the first and the last bin."""
    bins: dict[str, int]
    """By status."""
    reasons: list[tuple[str, int]]
    """The commonest reasons for gaps."""
    n: int
    n_scored: int
    n_imported: int
    n_curated: int
    n_threads: int
    seen_share: float | None
    scorers: list[str]

    @classmethod
    def of(
        cls, comments: StoredComments, selection: Selection, series: pd.DataFrame, view: Mapping[str, Any]
    ) -> Self:
        """`series` is that of the selected comments, loaded with the options `view`."""
        store, topic, starts = comments.store, comments.topic, series["bin_start"]
        span = (starts.min().to_pydatetime(), starts.max().to_pydatetime()) if len(series) else None
        reasons, n_threads, seen_share = Counter[str](), 0, None
        if span:
            start, end = span[0], span[1] + times.duration(view.get("freq", times.BIN))
            as_of = times.moment(view["as_of"]) if "as_of" in view else None
            n_threads = _count_threads(Selected(comments, selection, start, end, as_of=as_of))
            if "as_of" not in view and "lag" not in view:  # gaps and `seen_share` are known for today only
                within = (gap for gap in gaps(store, topic) if gap.end > start and gap.start < end)
                reasons.update(gap.reason for gap in within if gap.reason)
                seen_share = seen_share_between(store, topic, start, end)
        versions = {
            name for joined in series["scorer_version"].dropna().unique() for name in joined.split("+")
        }
        return cls(
            topic=topic,
            record=store.record(topic),
            selection=selection,
            span=span,
            bins=series["status"].value_counts().to_dict(),
            reasons=reasons.most_common(MOST_REASONS),
            n=int(series["n"].sum()),
            n_scored=int(series["n_scored"].sum()),
            n_imported=int(series["n_imported"].sum()),
            n_curated=int(series["n_curated"].sum()),
            n_threads=n_threads,
            seen_share=seen_share,
            scorers=sorted(versions),
        )


def _count_threads(selected: Selected) -> int:
    threads = set[str]()
    for part in selected.scan(["post_id"]):
        threads.update(pc.unique(part.rows["post_id"].filter(part.chosen)).drop_null().to_pylist())
    return len(threads)
