"""Reading a topic's files of comments, a bounded part at a time."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Self

import pyarrow as pa

from weibo_pulse.core.arrays import with_column
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.schema import COMMENTS, TEXT
from weibo_pulse.selection.columns import Columns
from weibo_pulse.selection.words import hashtags_in, words_in
from weibo_pulse.store import Store
from weibo_pulse.store.catalog import Built
from weibo_pulse.store.disk import read_parquet, schema_of
from weibo_pulse.store.folder import between

ROWS_A_PART = 400_000
"""Small days are handled together, since a query costs more by the call than by the row."""
ENCODED = ("source", "scorer_version", "post_id")
"""These columns come as dictionaries, unless they are asked for as `plain`."""
FOUND_IN_TEXT = {"hashtag": hashtags_in, "word": words_in}
"""Columns of lists, which can be read like the stored ones."""


class StoredComments:
    """A topic's comments. A build passes `staged`, the files that are about to take some days' places."""

    def __init__(
        self, store: Store, topic: str, built: Built, staged: Mapping[date, Path] | None = None
    ) -> None:
        self.store, self.topic, self.built = store, topic, built
        self.columns = Columns(built)
        self._staged = staged or {}
        self._found: dict[tuple[str, date], pa.ListArray] = {}

    @classmethod
    def of(cls, store: Store, topic: str | None) -> Self:
        topic = store.topic(topic)
        return cls(store, topic, store.record(topic).built)

    def parts(
        self,
        names: Sequence[str],
        since: datetime | None,
        until: datetime | None,
        plain: Collection[str] = ENCODED,
    ) -> Iterator[pa.Table]:
        """The comments of `[since, until)`, oldest first, with `created_at`. There is at least one part."""
        names = list(dict.fromkeys(["created_at", *names]))
        first = since.astimezone(UTC).date() if since else date.min
        last = (until - timedelta(microseconds=1)).astimezone(UTC).date() if until else date.max
        sizes = {day: size for day, size in sorted(self.built.days.items()) if first <= day <= last}
        if not sizes:
            no_rows = schema_of(COMMENTS, tuple(COMMENTS.schema.names), ENCODED).empty_table()
            yield _decoded(self._unpacked(no_rows, names, date.min), plain)
            return
        with (
            progress(f"Reading {self.topic}", sum(sizes.values())) as advance,
            ThreadPoolExecutor(min(pa.cpu_count(), 4)) as threads,
        ):
            stored = self.columns.stored("text" if name in FOUND_IN_TEXT else name for name in names)
            read = partial(self._read, names=names, stored=stored)
            parts = list(_gathered(sizes))
            reading = threads.map(read, parts[0])
            for days, next_days in zip(parts, [*parts[1:], []], strict=True):
                tables = list(reading)
                reading = threads.map(read, next_days)  # while the caller works on this part
                tables[0] = between(tables[0], "created_at", since if days[0] == first else None, None)
                tables[-1] = between(tables[-1], "created_at", None, until if days[-1] == last else None)
                yield _decoded(pa.concat_tables(tables), plain)
                advance(sum(sizes[day] for day in days))

    def _read(self, day: date, names: list[str], stored: list[str]) -> pa.Table:
        path = self._staged.get(day) or self.store.path(COMMENTS, self.topic, day)
        try:
            return self._unpacked(read_parquet(path, COMMENTS, stored, ENCODED), names, day)
        except FileNotFoundError:
            if day in self.store.record(self.topic).built.days:
                self.store.require(self.topic, [day])
            raise PulseError(
                f"A build changed {self.topic!r} while it was being read.", "Try again."
            ) from None

    def _unpacked(self, rows: pa.Table, names: list[str], day: date) -> pa.Table:
        table = self.columns.unpacked(rows, [name for name in names if name not in FOUND_IN_TEXT])
        for name in FOUND_IN_TEXT.keys() & names:
            # Cutting texts into words is slow, and `by` reads twice. A build may have added rows meanwhile.
            if (name, day) not in self._found or len(self._found[name, day]) != len(rows):
                self._found[name, day] = FOUND_IN_TEXT[name](rows["text"])
            table = table.append_column(name, self._found[name, day])
        return table


def _decoded(rows: pa.Table, plain: Collection[str]) -> pa.Table:
    for name in set(plain) & set(ENCODED) & set(rows.column_names):
        rows = with_column(rows, name, rows[name].cast(TEXT))
    return rows


def _gathered(sizes: Mapping[date, int]) -> Iterator[list[date]]:
    """The days of each part, which has up to `ROWS_A_PART` comments or else a single day."""
    days: list[date] = []
    rows = 0
    for day, size in sizes.items():
        if days and rows + size > ROWS_A_PART:
            yield days
            days, rows = [], 0
        days.append(day)
        rows += size
    yield days
