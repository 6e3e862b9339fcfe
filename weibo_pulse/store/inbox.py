"""Batches: what a crawl or an import has delivered and no build has merged yet."""

import shutil
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path
from types import TracebackType
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock, Timeout
from pydantic import BaseModel, model_validator

from weibo_pulse.core import arrays, atomic, ids
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import plausible_span
from weibo_pulse.schema import COMMENTS, COVERAGE, CRAWL, TIME, Rows, Table
from weibo_pulse.store import disk
from weibo_pulse.store.catalog import Imported, slug
from weibo_pulse.store.folder import Store, between
from weibo_pulse.store.merge import latest, split_links, weibo_numbers

BUFFER_BYTES = 100_000_000
MANIFEST = "batch.json"
CLOSE = 600 * arrays.SECOND
"""An id and a stated time that are no further apart agree."""


class Part(BaseModel):
    table: str
    day: date | None
    rows: int


class Manifest(BaseModel):
    files: dict[str, Imported | None] = {}
    """By source. The batch replaces all that came from each before, and None undoes its import."""
    parts: list[Part] = []

    @model_validator(mode="before")
    @classmethod
    def _of_format_1(cls, content: dict[str, Any]) -> dict[str, Any]:
        """In store format 1, a batch holds one source."""
        if content.get("source", CRAWL) != CRAWL:
            content["files"] = {content["source"]: content.get("imported")}
        return content


@dataclass(frozen=True)
class Batch:
    folder: Path
    manifest: Manifest

    def files(self, table: Table) -> list[tuple[Path, Part]]:
        parts = enumerate(self.manifest.parts)
        return [(self.folder / f"{number}.part", part) for number, part in parts if part.table == table.name]

    def read(self, table: Table) -> list[pa.Table]:
        return [disk.read_parquet(path, table) for path, _ in self.files(table)]


class NewBatch:
    """A batch being written. It enters the inbox whole when the `with` block ends without an error."""

    def __init__(
        self,
        store: Store,
        topic: str,
        source: str = CRAWL,
        imported: Imported | None = None,
        *,
        files: dict[str, Imported | None] | None = None,
    ) -> None:
        """For the crawl, for one file, or for several `files`, whose rows name their source themselves."""
        self._store, self._topic = store, store.topic(topic)
        self._constants = {"topic": self._topic} | ({} if files else {"source": source})
        self._manifest = Manifest(files=files or ({} if source == CRAWL else {source: imported}))
        self._counts: dict[str, Counter[date]] = defaultdict(Counter)
        self._folder = atomic.unused_name(store.root / "inbox")
        self._writing = FileLock(self._folder.with_suffix(".lock"))
        self._buffers: dict[Table, list[pa.Table]] = defaultdict(list)
        self._buffered = 0

    def __enter__(self) -> Self:
        self._writing.acquire()
        self._folder.mkdir()
        return self

    def add(self, table: Table, rows: Rows) -> None:
        """Add comments, coverage or a crawl's progress. `topic` and `source` are filled in."""
        rows = table.conform(rows, **self._constants)
        if not len(rows):
            return
        if table is COMMENTS:  # a column that a part lacks is read as null
            rows = _placed(rows)
            rows = rows.select([name for name in rows.column_names if rows[name].null_count < len(rows)])
        self._buffers[table].append(rows)
        self._buffered += rows.nbytes
        if self._buffered > BUFFER_BYTES:
            self._flush()

    def cover(
        self,
        start: datetime,
        end: datetime,
        status: str,
        reason: str | None = None,
        live: bool = False,
        lacking: float | None = None,
    ) -> None:
        """State the status of every bin that `[start, end)` touches. A build records what that changes.

        `lacking` is how many announced comments each of those bins is estimated to lack.
        """
        verdict = {"status": status, "reason": reason, "lacking": lacking}
        self.add(COVERAGE, [{"start": start, "end": end, "live": live, **verdict}])

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            if error is None:
                self._deliver()
        finally:
            self._writing.release()
            _discard(self._folder)

    def _flush(self) -> None:
        while self._buffers:
            table, chunks = self._buffers.popitem()
            rows = pa.concat_tables(chunks, promote_options="default")
            for day, part in arrays.by_day(rows, table.by_day) if table.by_day else [(None, rows)]:
                disk.write_parquet(self._folder / f"{len(self._manifest.parts)}.part", part)
                self._manifest.parts.append(Part(table=table.name, day=day, rows=len(part)))
                if day and table is COMMENTS:
                    self._count(day, part)
        self._buffered = 0

    def _count(self, day: date, rows: pa.Table) -> None:
        comments = split_links(rows)[0] if "kind" in rows.column_names else rows
        for found in comments["source"].value_counts().to_pylist():
            self._counts[found["values"]][day] += found["counts"]

    def _deliver(self) -> None:
        self._flush()
        manifest = self._manifest
        if not manifest.files and not manifest.parts:
            return
        for source, file in manifest.files.items():
            if file:
                file.rows, file.days = self._counts[source].total(), sorted(self._counts[source])
        atomic.write_text(self._folder / MANIFEST, manifest.model_dump_json())
        queue = _queue(self._store, self._topic)
        with self._store.editing():  # names give the order of merging, even if the clock is set back
            number = max([time.time_ns(), *(int(folder.name) + 1 for folder in queue.glob("[0-9]*"))])
            atomic.move(self._folder, queue / f"{number:020}")
        atomic.sync_folder(queue)
        atomic.sync_folder(queue.parent)


def pending(store: Store, topic: str) -> list[Batch]:
    """The topic's batches, oldest first."""
    batches = []
    for folder in sorted(_queue(store, topic).glob("[0-9]*")):
        try:
            batches.append(Batch(folder, Manifest.model_validate_json((folder / MANIFEST).read_bytes())))
        except (ValueError, FileNotFoundError):
            if folder.exists():  # otherwise a build has just merged it
                raise PulseError(
                    f"{folder / MANIFEST} is damaged.",
                    "Move its folder out of the inbox, then repeat that import or crawl.",
                ) from None
    return batches


def imports(store: Store, topic: str) -> dict[str, Imported]:
    """The topic's imported files by `source`, as they will be once the inbox is merged."""
    batches = pending(store, topic)
    record = store.catalog().topics.get(topic)
    return imports_after(record.built.imports if record else {}, batches)


def imports_after(known: dict[str, Imported], batches: list[Batch]) -> dict[str, Imported]:
    files = known | {source: file for batch in batches for source, file in batch.manifest.files.items()}
    return {source: file for source, file in files.items() if file}


def without_superseded(batches: list[Batch]) -> list[Batch]:
    """The batches whose rows count: all of the crawl's, and for each file its last.

    Where a later batch replaces only some files of a batch, their rows are deleted from it. The caller
    holds the build's lock.
    """
    current, later = [], set[str]()
    for batch in reversed(batches):
        superseded = later & batch.manifest.files.keys()
        if not superseded:
            current.append(batch)
        elif len(superseded) < len(batch.manifest.files):
            for table in (COMMENTS, COVERAGE):
                for path, _ in batch.files(table):
                    rows, temporary = disk.read_parquet(path, table), atomic.unused_name(batch.folder)
                    disk.write_parquet(temporary, rows.filter(~pc.field("source").isin(superseded)))
                    atomic.move(temporary, path)
            current.append(batch)
        later.update(batch.manifest.files)
    return current[::-1]


def saved_progress(
    store: Store, table: Table, topic: str, since: datetime | None = None, until: datetime | None = None
) -> pa.Table:
    """A crawl's progress in `[since, until)`, whether it has been merged or still lies in the inbox."""
    assert table.by_day
    while True:
        batches = pending(store, topic)
        try:
            waiting = [between(rows, table.by_day, since, until) for b in batches for rows in b.read(table)]
        except FileNotFoundError:
            if all(batch.folder.exists() for batch in batches):
                raise
            continue  # a build has merged them meanwhile
        return latest(table, [store.read(table, topic, since, until), *waiting])


def is_plausible(times: np.ndarray) -> np.ndarray:
    """Whether a comment can have been written at these times, given in microseconds."""
    earliest, too_late = (time.timestamp() * arrays.SECOND for time in plausible_span())
    return (times >= earliest) & (times < too_late)


def placed_times(stated: np.ndarray, weibo_ids: np.ndarray) -> np.ndarray:
    """The times at which comments are stored, so that each Weibo id falls in one day.

    Sources differ by seconds or minutes about a comment's time. Days are merged apart, so at
    midnight that would store it twice: there the time in the id decides.
    """
    own = ids.id_seconds(weibo_ids) * arrays.SECOND
    astride = (own // arrays.DAY != stated // arrays.DAY) & (abs(own - stated) < CLOSE)
    return np.where(astride, own, stated)


def sweep(store: Store) -> None:
    """Delete the unfinished batches of writers that have died."""
    for folder in (store.root / "inbox").glob(".*.tmp"):
        try:
            with FileLock(folder.with_suffix(".lock"), blocking=False):
                pass
        except Timeout:
            continue
        _discard(folder)


def _queue(store: Store, topic: str) -> Path:
    return store.root / "inbox" / slug(topic)


def _discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.with_suffix(".lock").unlink(missing_ok=True)


def _placed(comments: pa.Table) -> pa.Table:
    if comments["created_at"].null_count or comments["comment_id"].null_count:
        raise ValueError("A comment needs an id and a time")
    stated = arrays.micros(comments["created_at"])
    if not is_plausible(stated).all():
        raise ValueError("A comment's time is implausible")
    times = placed_times(stated, weibo_numbers(comments["comment_id"]))
    return arrays.with_column(comments, "created_at", pa.array(times, TIME))
