"""The unit of work: merging and scoring one topic's comments of one UTC day."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from flows.measures import MeasurePlan, measured, measures_for
from flows.periods import Periods
from sentiment.scorer import Scorer, load_scorer
from weibo_pulse.core import times
from weibo_pulse.core.arrays import mask, with_column
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import TopicSettings
from weibo_pulse.schema import COMMENTS, OVERLAPS, Table
from weibo_pulse.store import Store, Transaction
from weibo_pulse.store.disk import read_parquet
from weibo_pulse.store.merge import merge_sightings, split_overlaps, stamp
from weibo_pulse.store.retention import erased, masked
from weibo_pulse.store.transaction import Changes

ROWS_AT_ONCE = 200_000
"""The most texts that are scored at a time. A text takes much more memory in Python than in Arrow."""


@dataclass
class DayJob:
    """All that a worker needs. It holds no secret and no comment, and may be run more than once."""

    root: Path
    topic: str
    day: date
    settings: TopicSettings
    scorer_version: str
    measures: MeasurePlan
    now: datetime | None
    """The time to record as `first_seen_at`, where the clock is simulated."""
    erase: bool
    """Whether the day has reached the topic's age limit."""
    mask_again: bool
    """Whether today's masks are applied to the stored texts too."""
    replaced: list[str]
    """The sources whose stored rows are dropped."""
    parts: list[Path]
    """The day's inbox files, oldest first."""
    rows: int
    """About how many comments it will score."""


@dataclass
class DayResult:
    day: date
    comments: int
    scored: int
    file: Path | None
    """The comments to aggregate, where they are not the stored ones."""
    changes: Changes


def scorer_for(settings: TopicSettings) -> Scorer:
    return load_scorer(settings.model, settings.lexicon, settings.exclude)


def build_day(job: DayJob) -> DayResult:
    """Stage the day's new files. Nothing that readers see is changed."""
    store = Store(job.root)
    files = [partial(store.read_file, table, job.topic, job.day) for table in (COMMENTS, OVERLAPS)]
    files += [partial(read_parquet, part, COMMENTS) for part in job.parts]
    comments, overlaps = _NewFile(COMMENTS, job), _NewFile(OVERLAPS, job)
    transaction, now, scored = Transaction(store, job.topic), job.now or times.now(), 0
    with Periods(files, store.root) as periods:
        for old_comments, old_overlaps, *arrived in periods:
            rows, count = _merged(pa.concat_tables([old_comments, old_overlaps]), arrived, job)
            scored += count
            new_comments, new_overlaps = split_overlaps(stamp(rows, now), seal=job.erase)
            comments.add(old_comments, new_comments, periods)
            overlaps.add(old_overlaps, new_overlaps, periods)
        overlaps.stage(transaction)
        file = comments.stage(transaction)
        if job.erase and comments.size:  # the series counts authors and repeated texts before they go
            file = transaction.set_aside(comments.rows())
    return DayResult(job.day, comments.size, scored, file, transaction.changes)


class _NewFile:
    """A table's rows of the day, which come a period at a time."""

    def __init__(self, table: Table, job: DayJob) -> None:
        self._table, self._job = table, job
        self._pieces: list[Callable[[], pa.Table]] = []
        self._has_changed = False
        self.size = 0

    def add(self, old: pa.Table, new: pa.Table, periods: Periods) -> None:
        self._pieces.append(periods.put_aside(new))
        self._has_changed |= not old.equals(self._as_stored(new))
        self.size += len(new)

    def rows(self) -> pa.Table:
        return pa.concat_tables(get() for get in self._pieces)

    def stage(self, transaction: Transaction) -> Path | None:
        """Write the file if it has changed, and return where it lies."""
        if not self._has_changed:
            return None
        return transaction.put(self._table, self._as_stored(self.rows()), self._job.day)

    def _as_stored(self, rows: pa.Table) -> pa.Table:
        return erased(self._table, rows) if self._job.erase else rows


def _merged(stored: pa.Table, arrived: list[pa.Table], job: DayJob) -> tuple[pa.Table, int]:
    """One scored row for each source and comment, and how many were scored now."""
    rows = merge_sightings(stored, pa.concat_tables([stored[:0], *arrived]), job.replaced)
    rows, scored = _scored(masked(rows) if job.mask_again else rows, job)
    if measures := measures_for(job.settings):
        rows, is_measured = measured(rows, scored, job.measures, measures, scorer_for(job.settings).filter)
        scored |= is_measured
    return rows, int(scored.sum())


def _scored(rows: pa.Table, job: DayJob) -> tuple[pa.Table, np.ndarray]:
    """Score the rows that this scorer has not scored yet, and mark them. Erased rows keep their scores."""
    due = ~mask(pc.equal(rows["scorer_version"], job.scorer_version)) & mask(rows["text"].is_valid())
    if not due.any():
        return rows, due
    scorer = scorer_for(job.settings)
    if scorer.version != job.scorer_version:
        raise PulseError(
            f"A worker has scorer {scorer.version}, but the build began with {job.scorer_version}.",
            "Give every worker the same release, model and lexicon, and build again.",
        )
    texts, starts = rows["text"].filter(due), range(0, due.sum(), ROWS_AT_ONCE)
    scores = pa.concat_tables(scorer.score(texts.slice(start, ROWS_AT_ONCE).to_pylist()) for start in starts)
    scores = scores.append_column("scorer_version", pa.repeat(scorer.version, len(scores)))
    for name in scores.column_names:
        values = pc.replace_with_mask(rows[name].combine_chunks(), due, scores[name].combine_chunks())
        rows = with_column(rows, name, values)
    return rows, due
