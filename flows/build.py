"""The build: from a topic's inbox to its comments and series, in one transaction."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import partial
from pathlib import Path

import pyarrow as pa

from flows.accuracy import accuracy_of
from flows.day import DayJob, DayResult, scorer_for
from flows.measures import MeasurePlan, plan_measures
from flows.upgrade import upgrade
from flows.workers import run_locally
from sentiment.classifier.card import learned_comments
from weibo_pulse.analysis import examine
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.core.settings import Settings, TopicSettings, load_settings
from weibo_pulse.schema import COMMENTS, COVERAGE, PROGRESS, SERIES
from weibo_pulse.schema.reasons import Reason
from weibo_pulse.selection import StoredComments
from weibo_pulse.series import coverage
from weibo_pulse.series.update import first_change, updated_series
from weibo_pulse.store import Store, Transaction, locked, pending
from weibo_pulse.store.catalog import Built
from weibo_pulse.store.inbox import imports_after, without_superseded
from weibo_pulse.store.retention import erase_before, stage_progress
from weibo_pulse.store.transaction import finish_commit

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
        rescore: accept a changed scorer or measure, and apply it and today's masks to every stored text.
        rebuild: derive the series from all comments again, and mark vanished days as lost.
        workers: processes to score in; None is one a core. They are spawned, so a script that asks
            for several needs the `if __name__ == "__main__"` guard.
        run_days: takes the place of the local workers.
        now: a simulated time, to record as the moment at which the new rows became known.
    """
    store, settings = Store(data), settings or load_settings()
    results, errors = [], []
    for name in store.topics(topic):
        try:
            with building(store, name, settings, now, rescore=rescore, rebuild=rebuild) as steps:
                steps.score(run_days or partial(run_locally, workers=workers))
                results.append(steps.aggregate())
        except PulseError as error:  # one topic's fault does not hold up the others
            errors.append(error)
    if errors:
        raise PulseError.joined(errors)
    return results


@contextmanager
def building(
    store: Store,
    topic: str,
    settings: Settings,
    now: datetime | None = None,
    *,
    rescore: bool = False,
    rebuild: bool = False,
) -> Iterator["Build"]:
    """Hold the store's lock for the steps of one topic's build. A store of an older format is upgraded first."""
    with locked(store):
        upgrade(store, now or times.now())
        yield Build(store, topic, settings.topic(topic), now, rescore, rebuild)


class Build:
    """`score`, then `aggregate`. Readers see nothing of either until the end, so both can be tried again."""

    def __init__(
        self,
        store: Store,
        topic: str,
        settings: TopicSettings,
        now: datetime | None,
        rescore: bool,
        rebuild: bool,
    ) -> None:
        self._store, self._topic, self._settings, self._now = store, topic, settings, now
        self._rescore, self._rebuild = rescore, rebuild
        self._before = store.record(topic).built
        self._batches = pending(store, topic)
        self._current = without_superseded(self._batches)
        self._replaced = sorted({source for batch in self._batches for source in batch.manifest.files})
        self._erase_before = erase_before(settings.retention_days, now or times.now())
        self._lost = sorted(set(self._before.days) - set(store.days(COMMENTS, topic))) if rebuild else []
        self._results: list[DayResult] = []
        self._after: Built | None = None
        self._committed = False

    def score(self, run_days: RunDays = run_locally) -> int:
        """Merge and score each day that something has changed for, and return how many comments were scored."""
        store, topic, before = self._store, self._topic, self._before
        scorer = scorer_for(self._settings)
        version, card = scorer.version, scorer.classifier.card
        self._refuse_unasked_change(version)
        imports = imports_after(before.imports, self._batches)
        with_imports = before.model_copy(update={"imports": imports})
        measures = plan_measures(store, topic, self._settings, with_imports, self._rescore)
        afresh = self._rebuild or measures.afresh or not store.path(SERIES, topic).exists()
        jobs = self._jobs(version, measures, every_day=afresh or version != before.scorer_version)
        stored_days = [job.day for job in jobs if job.day in before.days and job.day not in self._lost]
        store.require(topic, stored_days)

        results, sizes = [], {job.day: job.rows for job in jobs}
        with progress(f"Scoring {topic}", sum(sizes.values())) as advance:
            for result in run_days(jobs):
                results.append(result)
                advance(sizes[result.day])
        days = before.days | {result.day: result.comments for result in results}
        self._results = results
        self._after = Built(
            scorer_version=version,
            accuracy=accuracy_of(card),
            learned=learned_comments(card),
            days={day: days[day] for day in sorted(days) if days[day]},
            erased_before=self._erase_before,
            unexamined_from=before.unexamined_from,
            imports=imports,
            measures=measures.records,
        )
        return sum(result.scored for result in results)

    def aggregate(self) -> BuildResult:
        """Bring the series up to date, commit everything, and find the turning points."""
        store, topic, after = self._store, self._topic, self._after
        assert after, "score() comes first"
        finish_commit(store)  # an earlier try may have stopped after it wrote the journal
        if not self._committed:
            self._commit(after)
        examine(store, topic)
        total, scored = sum(after.days.values()), sum(result.scored for result in self._results)
        added = total - sum(self._before.days.values())
        return BuildResult(topic, len(self._batches), added, scored, total, after.scorer_version)

    def _commit(self, after: Built) -> None:
        store, topic = self._store, self._topic
        transaction = Transaction(store, topic)
        for result in self._results:
            transaction.absorb(result.changes)

        old_series, old_log = store.read_file(SERIES, topic), store.read_file(COVERAGE, topic)
        stated = [rows for batch in self._current for rows in batch.read(COVERAGE)]
        stated.append(_lost_days(topic, self._lost))
        log = coverage.record(old_log, pa.concat_tables(stated), self._replaced, self._now or times.now())
        staged = {result.day: result.file for result in self._results if result.file}
        changed = [result.day for result in self._results]
        series = updated_series(StoredComments(store, topic, after, staged), changed, old_series, log)
        for table, old, new in ((COVERAGE, old_log, log), (SERIES, old_series, series)):
            if not new.equals(old):
                transaction.put(table, new)

        for table in PROGRESS:
            arrived = [rows for batch in self._current for rows in batch.read(table)]
            stage_progress(
                transaction, table, arrived, self._before.erased_before, self._erase_before, self._rescore
            )
        for batch in self._batches:
            transaction.retire(batch)
        changed_from = first_change(None if self._rebuild else old_series, series)
        after.unexamined_from = min(filter(None, [after.unexamined_from, changed_from]), default=None)
        transaction.changes.built = after
        transaction.write_journal()
        self._committed = True
        finish_commit(store)

    def _refuse_unasked_change(self, version: str) -> None:
        recorded = self._before.scorer_version
        if version != recorded and self._before.days and not self._rescore:
            raise PulseError(
                f"Topic {self._topic!r} was scored by version {recorded}, but the scorer at hand is {version}: "
                "the release, the model, the lexicon or the topic's settings differ. New rows wait in the inbox.",
                "Run `weibo-pulse build --rescore` to apply the new scorer to what is stored, or undo the change.",
            )

    def _jobs(self, version: str, measures: MeasurePlan, every_day: bool) -> list[DayJob]:
        """A job for each day that something has changed for."""
        before, limit = self._before, self._erase_before or date.min
        newly_due = {day for day in before.days if (before.erased_before or date.min) <= day < limit}
        days = set(before.days) if every_day else newly_due
        for source in self._replaced:
            days.update(before.imports[source].days if source in before.imports else [])
        parts: dict[date, list[Path]] = defaultdict(list)
        rows = defaultdict(int, before.days if every_day else {})
        for batch in self._current:
            for path, part in batch.files(COMMENTS):
                assert part.day
                parts[part.day].append(path)
                rows[part.day] += part.rows
        return [
            DayJob(
                root=self._store.root,
                topic=self._topic,
                day=day,
                settings=self._settings,
                scorer_version=version,
                measures=measures,
                now=self._now,
                erase=day < limit,
                mask_again=self._rescore,
                replaced=self._replaced,
                parts=parts[day],
                rows=rows[day],
            )
            for day in sorted(days | set(parts))
        ]


def _lost_days(topic: str, days: list[date]) -> pa.Table:
    starts = [times.day_start(day) for day in days]
    rows = [{"start": start, "end": start + timedelta(days=1)} for start in starts]
    return COVERAGE.conform(rows, topic=topic, status="missing", reason=Reason.LOST.value, live=False)
