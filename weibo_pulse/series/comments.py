"""`load_comments`."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from weibo_pulse.core import times
from weibo_pulse.core.arrays import micros
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import Moment
from weibo_pulse.schema import COVERAGE
from weibo_pulse.selection import Mentions, Selected, Selection, StoredComments
from weibo_pulse.series.coverage import Statements
from weibo_pulse.series.frames import as_frame, joined, warn_of_scorer_changes
from weibo_pulse.series.history import View
from weibo_pulse.store import Store


def load_comments(
    topic: str | Sequence[str] | None = None,
    data: str | Path | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    region: str | None = None,
    as_of: Moment | None = None,
    columns: Sequence[str] | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    by: str | None = None,
    top: int | None = None,
    once_per_campaign: bool = False,
) -> pd.DataFrame:
    """A topic's scored comments written in `[since, until)`, oldest first. See `load_series`.

    Kept columns and measures follow ours. With `by="hashtag"` or `"word"`, a comment has a row for each
    that it holds. `once_per_campaign` keeps a campaign's first copy in each 12-minute bin.
    """
    store, selection = Store(data), Selection.of(where, mentions, region, once_per_campaign)
    period, moment = times.period(since, until), None if as_of is None else times.moment(as_of)
    frames = []
    for name in store.chosen_topics(topic):
        selected = Selected(StoredComments.of(store, name), selection, *period, by, top, moment)
        names = comment_columns(selected, columns)
        rows = pa.concat_tables(comment_parts(selected, [*names, "created_at", "scorer_version"]))
        warn_of_scorer_changes(rows, "created_at")
        frames.append(as_frame(rows.select(names)))
    return joined(frames)


def comment_columns(selected: Selected, columns: Sequence[str] | None = None) -> list[str]:
    """The columns that a user named, or all, and that of `by`."""
    known = selected.comments.columns
    if isinstance(columns, str):
        columns = [columns]
    names = [name if name == selected.by else known.named(name) for name in columns or known.declared]
    if selected.by:
        names.append(selected.by)
    return list(dict.fromkeys(names))


def comment_parts(selected: Selected, names: Sequence[str]) -> Iterator[pa.Table]:
    """The selected comments, a part at a time."""
    comments, view = selected.comments, View(as_of=selected.as_of)
    log = Statements(comments.store.read_file(COVERAGE, comments.topic)) if view else None
    repeats = selected.repeats()
    for part in selected.scan(names):
        bins = FINEST.bins(part.rows["created_at"])
        if log:
            view.refuse_hindsight(log, bins[~view.sees(bins, micros(part.rows["first_seen_at"]))])
        rows = part.chosen_rows()
        if repeats:
            rows = rows.filter(~repeats.among(rows, bins[part.chosen]))
        yield (selected.grouped(rows) if selected.by else rows).select(list(dict.fromkeys(names)))
    selected.warn_of_undecided_days()
