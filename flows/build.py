"""The build: from a topic's inbox to its comments and series, in one transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

import pyarrow as pa

from flows.day import DayJob, DayResult, scorer_for
from flows.workers import run_locally
from weibo_pulse.analysis import update_turning_points
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.core.settings import Settings, TopicSettings, load_settings
from weibo_pulse.schema import COMMENTS, COVERAGE, CRAWL, PROGRESS, SERIES
from weibo_pulse.series import coverage
from weibo_pulse.series.update import first_change, updated_series
from weibo_pulse.store import Batch, Store, Transaction, locked, pending
from weibo_pulse.store.catalog import Built
from weibo_pulse.store.inbox import imports_after
from weibo_pulse.store.retention import erase_before, stage_progress

RunDays = Callable[[list[DayJob]], Iterable[DayResult]]
"""Applies `flows.day.build_day` to each job, in any order."""


@dataclass(frozen=True)
class BuildResult:
    topic: str
    batches: int
    added: int
    """The change in the number of stored comments."""
    scored: int
    comments: int
    scorer_version: str | None


def build(
    data: str | Path | None = None,
    topic: str | None = None,
    *,
    settings: Settings | None = None,
    rescore: bool = False,
    rebuild: bool = False,
    workers: int | None = 1,
    run_days: RunDays | None = None,
    now: datetime | None = None,
) -> list[BuildResult]:
    """Merge the inbox, score, aggregate and apply retention, for one topic or for all.

    Args:
        rescore: accept a changed scorer, and apply it to every stored text.
        rebuild: derive the series from all comments again, and mark vanished days as lost.
        workers: processes to score in; None is one a core. They are spawned, so a script that asks
            for several needs the `if __name__ == "__main__"` guard.
        run_days: takes the place of the local workers.
        now: a simulated time, to record as the moment at which the new rows became known.
    """
    store, settings = Store(data), settings or load_settings()
    run_days = run_days or partial(run_locally, workers=workers)
    results, errors = [], []
    for name in store.topics(topic):
        try:
            with locked(store):
                results.append(_Build(store, name, settings.topic(name), now).run(rescore, rebuild, run_days))
        except PulseError as error:  # one topic's fault does not hold up the others
            errors.append(error)
    if errors:
        raise PulseError.joined(errors)
    return results


class _Build:
    def __init__(self, store: Store, topic: str, settings: TopicSettings, now: datetime | None) -> None:
        self.store, self.topic, self.settings, self.now = store, topic, settings, now
        self.before = store.record(topic).built
        self.batches = pending(store, topic)
        self.current = _without_superseded(self.batches)
        self.replaced = sorted({batch.manifest.source for batch in self.batches} - {CRAWL})
        self.erase_before = erase_before(settings.retention_days, now or times.now())

    def run(self, rescore: bool, rebuild: bool, run_days: RunDays) -> BuildResult:
        store, topic, before = self.store, self.topic, self.before
        version = self._scorer_version(rescore)
        rescoring = version != before.scorer_version
        lost = sorted(set(before.days) - set(store.days(COMMENTS, topic))) if rebuild else []
        afresh = rebuild or not store.path(SERIES, topic).exists()
        jobs = self._jobs(version, every_day=afresh or rescoring)
        store.require(topic, [job.day for job in jobs if job.day in before.days and job.day not in lost])
        old_series = store.read_file(SERIES, topic)
        old_coverage = store.read_file(COVERAGE, topic)

        transaction, results = Transaction(store, topic), []
        sizes = {job.day: job.rows for job in jobs}
        with progress(f"Scoring {topic}", sum(sizes.values())) as advance:
            for result in run_days(jobs) if jobs else []:
                transaction.absorb(result.changes)
                results.append(result)
                advance(sizes[result.day])

        stated = [rows for batch in self.current for rows in batch.read(COVERAGE)]
        stated = pa.concat_tables([*stated, _lost_days(topic, lost)])
        log = coverage.record(old_coverage, stated, self.replaced, self.now or times.now())
        series = updated_series(topic, old_series, {result.day: result.totals for result in results}, log)
        for table, old, new in ((COVERAGE, old_coverage, log), (SERIES, old_series, series)):
            if not new.equals(old):
                transaction.put(table, new)
        for table in PROGRESS:
            arrived = [rows for batch in self.current for rows in batch.read(table)]
            stage_progress(transaction, table, arrived, before.erased_before, self.erase_before)
        for batch in self.batches:
            transaction.retire(batch)

        days = before.days | {result.day: result.comments for result in results}
        after = transaction.changes.built = Built(
            scorer_version=version,
            days={day: days[day] for day in sorted(days) if days[day]},
            erased_before=self.erase_before,
            unexamined_from=_earliest(
                before.unexamined_from, first_change(None if rebuild else old_series, series)
            ),
            imports=imports_after(before.imports, self.batches),
        )
        transaction.commit()
        if after.unexamined_from:
            update_turning_points(store, topic, after.unexamined_from)
            with store.editing() as catalog:
                catalog.topics[topic].built.unexamined_from = None
        total = sum(after.days.values())
        scored = sum(result.scored for result in results)
        return BuildResult(
            topic, len(self.batches), total - sum(before.days.values()), scored, total, version
        )

    def _scorer_version(self, rescore: bool) -> str:
        version, recorded = scorer_for(self.settings).version, self.before.scorer_version
        if version != recorded and self.before.days and not rescore:
            raise PulseError(
                f"Topic {self.topic!r} was scored by version {recorded}, but the scorer at hand is {version}: "
                "the release, the model, the lexicon or the topic's settings differ. New rows wait in the inbox.",
                "Run `weibo-pulse build --rescore` to apply the new scorer to what is stored, or go back to the old.",
            )
        return version

    def _jobs(self, version: str, every_day: bool) -> list[DayJob]:
        """A job for each day that something has changed for."""
        before, limit = self.before, self.erase_before or date.min
        days = {day for day in before.days if every_day or (before.erased_before or date.min) <= day < limit}
        for source in self.replaced:
            days.update(before.imports[source].days if source in before.imports else [])
        parts: dict[date, list[Path]] = defaultdict(list)
        rows = defaultdict(int, before.days if every_day else {})
        for batch in self.current:
            for path, part in batch.files(COMMENTS):
                assert part.day
                parts[part.day].append(path)
                rows[part.day] += part.rows
        job = partial(DayJob, self.store.root, self.topic, settings=self.settings, scorer_version=version)
        return [
            job(
                day, now=self.now, erase=day < limit, replaced=self.replaced, parts=parts[day], rows=rows[day]
            )
            for day in sorted(days | set(parts))
        ]


def _without_superseded(batches: list[Batch]) -> list[Batch]:
    """All of the crawl's batches, and the last of each file's."""
    last = {batch.manifest.source: batch for batch in batches}
    return [
        batch for batch in batches if batch.manifest.source == CRAWL or last[batch.manifest.source] is batch
    ]


def _earliest(*moments: datetime | None) -> datetime | None:
    return min(filter(None, moments), default=None)


def _lost_days(topic: str, days: list[date]) -> pa.Table:
    starts = [times.day_start(day) for day in days]
    rows = [{"start": start, "end": start + timedelta(days=1)} for start in starts]
    return COVERAGE.conform(rows, topic=topic, status="missing", reason="the day's file was lost", live=False)
