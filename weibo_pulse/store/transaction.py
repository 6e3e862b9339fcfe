"""Changing several files as one.

New files are first written aside. Writing the journal that lists them is the moment of commit:
whoever holds the lock next carries out a journal that a crash left behind, and deletes all else.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import pyarrow as pa
from filelock import FileLock, Timeout
from pydantic import BaseModel

from weibo_pulse.core import arrays, atomic
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.locks import wait_for
from weibo_pulse.schema import Rows, Table
from weibo_pulse.store import disk
from weibo_pulse.store.catalog import Built
from weibo_pulse.store.folder import Store
from weibo_pulse.store.inbox import Batch, sweep
from weibo_pulse.store.merge import latest

STAGING = ".staging"
JOURNAL = "journal.json"
WAIT_SECONDS = 3600.0


class Changes(BaseModel):
    """The journal. Paths are relative to the store, which may be moved after a crash."""

    topic: str
    staged: dict[str, str] = {}
    """For each file to be replaced, its successor."""
    removed: list[str] = []
    built: Built | None = None


class Transaction:
    """Changes to one topic. Any process may stage files; the one that holds the lock commits them."""

    def __init__(self, store: Store, topic: str) -> None:
        self.store, self.topic = store, topic
        self.changes = Changes(topic=topic)

    def put(self, table: Table, rows: pa.Table, day: date | None = None) -> Path | None:
        """Make these the rows of one file, and return where they lie until then. No rows means no file."""
        target = self.store.path(table, self.topic, day)
        if len(rows):
            staged = self.set_aside(rows)
            self.changes.staged[self._relative(target)] = self._relative(staged)
            return staged
        if target.exists():
            self.changes.removed.append(self._relative(target))
        return None

    def set_aside(self, rows: pa.Table) -> Path:
        """Write a file that is deleted when the lock is released, unless it was put somewhere."""
        path = atomic.unused_name(self.store.root / STAGING)
        disk.write_parquet(path, rows)
        return path

    def upsert(self, table: Table, rows: Rows) -> None:
        """Add rows to a table that is kept by day, in place of those with the same key."""
        assert table.by_day
        for day, new in arrays.by_day(table.conform(rows, topic=self.topic), table.by_day):
            self.put(table, latest(table, [self.store.read_file(table, self.topic, day), new]), day)

    def absorb(self, changes: Changes) -> None:
        """Take over what a worker staged."""
        self.changes.staged |= changes.staged
        self.changes.removed += changes.removed

    def retire(self, batch: Batch) -> None:
        self.changes.removed.append(self._relative(batch.folder))

    def commit(self) -> None:
        self.write_journal()
        finish_commit(self.store)

    def write_journal(self) -> None:
        """After this the changes are certain, whoever finishes them."""
        atomic.write_text(self.store.root / STAGING / JOURNAL, self.changes.model_dump_json())

    def _relative(self, path: Path) -> str:
        return path.relative_to(self.store.root).as_posix()


@contextmanager
def locked(store: Store) -> Iterator[None]:
    """Be the store's only writer of tables, waiting for another if need be."""
    store.catalog()  # refuse a newer format before touching anything
    lock = FileLock(store.root / ".build.lock", is_singleton=True)
    if lock.is_locked:  # by a caller in this thread
        yield
        return
    try:
        held = wait_for(lock, f"another build of {store.root}", WAIT_SECONDS)
    except Timeout:
        raise PulseError(
            f"Another build has held {store.root} for an hour.",
            "Run `weibo-pulse build` when it has finished. New rows wait in the inbox.",
        ) from None
    with held:
        try:
            finish_commit(store)
            _clear_staging(store)
            sweep(store)
            yield
        finally:
            _clear_staging(store)


def finish_commit(store: Store) -> None:
    """Apply the journal. Every step can be repeated."""
    journal = store.root / STAGING / JOURNAL
    if not journal.exists():
        return
    changes = Changes.model_validate_json(journal.read_bytes())
    for target, staged in changes.staged.items():
        if (store.root / staged).exists():
            atomic.move(store.root / staged, store.root / target)
    for folder in {parent for target in changes.staged for parent in Path(target).parents}:
        atomic.sync_folder(store.root / folder)
    if changes.built:
        with store.editing() as catalog:
            catalog.topics[changes.topic].built = changes.built
    for removed in changes.removed:
        if (store.root / removed).exists():
            atomic.move(store.root / removed, atomic.unused_name(journal.parent))
    for folder in {Path(removed).parent for removed in changes.removed}:
        atomic.sync_folder(store.root / folder)
    journal.unlink()


def _clear_staging(store: Store) -> None:
    staging = store.root / STAGING
    if not (staging / JOURNAL).exists():
        shutil.rmtree(staging, ignore_errors=True)
        staging.mkdir(exist_ok=True)
