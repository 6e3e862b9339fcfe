"""The unit of work: merging and scoring one topic's comments of one UTC day."""

from collections import defaultdict
from dataclasses import dataclass, field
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
from weibo_pulse.schema import COMMENTS, OVERLAPS
from weibo_pulse.store import Store, Transaction
from weibo_pulse.store.catalog import Accuracy
from weibo_pulse.store.disk import read_parquet
from weibo_pulse.store.merge import merge_sightings, split_overlaps, stamp
from weibo_pulse.store.retention import erased, masked
from weibo_pulse.store.transaction import Changes

ROWS_AT_ONCE = 200_000
"""A viral day is scored in slices, since a text takes much more memory in Python than in Arrow."""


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
    mask_again: bool
    replaced: list[str]
    """The sources whose stored rows are dropped."""
    parts: list[Path] = field(default_factory=list)
    """The day's inbox files, oldest first."""
    rows: int = 0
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


def accuracy_of(scorer: Scorer) -> list[Accuracy]:
    """The shipped model's card has figures for each reference file, and a user's for its held-back rows."""
    figures = scorer.classifier.card.get("figures", {})
    if held_back := figures.get("after"):
        accuracy, macro_f1 = (held_back[name]["value"] for name in ("accuracy", "macro_f1"))
        is_by_model = scorer.classifier.card["training_data"][-1].get("labelled_by") == "model"
        texts = "held_back_model_labelled" if is_by_model else "held_back"
        return [Accuracy(texts=texts, rows=figures["rows"]["test"], accuracy=accuracy, macro_f1=macro_f1)]
    return [
        Accuracy(texts=name, rows=row["rows"], accuracy=row["accuracy"], macro_f1=row["macro_f1"]["value"])
        for name, row in figures.items()
        if name.endswith("_eval")
    ]


def build_day(job: DayJob) -> DayResult:
    """Stage the day's new files. Nothing that readers see is changed."""
    store, now = Store(job.root), job.now or times.now()
    files = [partial(store.read_file, table, job.topic, job.day) for table in (COMMENTS, OVERLAPS)]
    files += [partial(read_parquet, part, COMMENTS) for part in job.parts]
    merged, changed, scored = defaultdict(list), set(), 0
    with Periods(files, store.root) as periods:
        for comments, overlaps, *arrived in periods:
            rows, count = _merged(pa.concat_tables([comments, overlaps]), arrived, job)
            scored += count
            split = split_overlaps(stamp(rows, now), seal=job.erase)
            for table, old, new in zip((COMMENTS, OVERLAPS), (comments, overlaps), split, strict=True):
                merged[table].append(periods.put_aside(new))
                if not old.equals(erased(table, new) if job.erase else new):
                    changed.add(table)

        transaction, file = Transaction(store, job.topic), None
        for table in (OVERLAPS, COMMENTS):
            del rows  # one table at a time is in memory
            rows = pa.concat_tables(get() for get in merged[table])
            if table in changed:
                staged = transaction.put(table, erased(table, rows) if job.erase else rows, job.day)
                file = staged if table is COMMENTS else None
    if job.erase and len(rows):  # the series counts authors and repeated texts before they go
        file = transaction.set_aside(rows)
    return DayResult(job.day, len(rows), scored, file, transaction.changes)


def _merged(stored: pa.Table, arrived: list[pa.Table], job: DayJob) -> tuple[pa.Table, int]:
    """One scored row for each source and comment, and how many were scored now."""
    rows = merge_sightings(stored, pa.concat_tables([stored[:0], *arrived]), job.replaced)
    rows, scored = _scored(masked(rows) if job.mask_again else rows, job)
    if measures := measures_for(job.settings):
        rows, also = measured(rows, scored, job.measures, measures, scorer_for(job.settings).filter)
        scored |= also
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
