"""Reading files aside, and then putting them in a topic's inbox together."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa

from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.files import read_blocks
from weibo_pulse.files.cells import Block
from weibo_pulse.files.names import column_called
from weibo_pulse.files.reading import about
from weibo_pulse.files.spool import Spool
from weibo_pulse.importing import kept
from weibo_pulse.importing.changes import Change, change
from weibo_pulse.importing.comments import FileReader
from weibo_pulse.importing.fingerprints import fingerprints, identified_by, joined
from weibo_pulse.importing.holdings import Arrival, Holdings
from weibo_pulse.importing.options import Options
from weibo_pulse.importing.sources import Sources
from weibo_pulse.importing.summary import FileSummary
from weibo_pulse.schema import COMMENTS, COVERAGE, TEXT
from weibo_pulse.store import Imported, NewBatch, Store
from weibo_pulse.store.catalog import Built

GATHERED_ROWS = 20_000
"""The rows of small files go into the inbox together, since that costs more by the call than by the row."""

Advance = Callable[[float], None]
ReadBlocks = Callable[[Path, FileSummary], Iterable[Block]]


class FileRefused(PulseError):
    """A file cannot be imported, though others may."""


class Importer:
    """Nothing is stored before `deliver`, so a refused file or a dry run leaves no trace."""

    def __init__(self, store: Store, topic: str, options: Options, advance: Advance = lambda _: None) -> None:
        """`advance` is told how many more bytes have been read."""
        self._store, self._topic, self._advance = store, topic, advance
        self._sources, self._hasher = Sources(store, topic), Hasher()
        record = store.catalog().topics.get(topic)
        kept.check_names([*options.keep, *options.constants], record.built if record else Built())
        self._kept_types = {
            name: kind for file in self._sources.known.values() for name, kind in file.kept.items()
        }
        self.options = replace(
            options, keep=self._spelled(options.keep), constants=self._spelled(options.constants)
        )
        self._changes: dict[str, Imported | None] = {}
        self._parts: dict[str, list[int]] = {}
        self._covered: dict[str, dict[str, object]] = {}

    def __enter__(self) -> Self:
        root = self._store.root
        nearby = next(folder for folder in (root, *root.parents) if folder.is_dir())  # its disk has the room
        self._spool = Spool(nearby if os.access(nearby, os.W_OK) else None)
        self._holdings = Holdings(self._store, self._topic, self._sources.known)
        return self

    def __exit__(self, *_: object) -> None:
        self._spool.close()
        # The build that follows needs this memory, and a refusal's traceback keeps the importer alive.
        del self._holdings

    def read(
        self, path: Path, options: Options | None = None, blocks: ReadBlocks | None = None
    ) -> FileSummary:
        """Read a whole file. `blocks` gives the rows of a file that is no table."""
        options, file = options or self.options, self._sources.describe(path)
        same, from_here = self._sources.with_content(file.sha256), self._sources.from_path(file.path)
        versions = [source for source in from_here if source not in same]
        was_added_before = len(versions) < len(from_here)
        earlier = list(same)
        if options.if_changed == "replace" or not (options.if_changed or was_added_before):
            earlier += self._superseded(path, versions, options, blocks, is_new=not same)

        source = earlier[0] if earlier else self._sources.unused_name(path)
        if earlier and options.if_changed != "replace":
            options = self._with_columns_of(source, options)
        reader = FileReader(path, source, options, self._hasher)
        parts = list(map(self._spool.put, _rows(reader, blocks, self._advance)))

        before = None
        if source in same and options.if_changed != "replace":
            _check_nothing_is_lost(reader.summary, self._sources.known[source])
            before = self._holdings.of(source, self._sources.known[source].days)
        for old in earlier:
            self._remove(old)
        summary = reader.summary
        summary.replaced, summary.follows = bool(earlier), bool(versions) and not earlier
        self._accept(file, reader, parts)
        self._match(reader, versions, before)
        return summary

    def deliver(self) -> None:
        self._store.admit(self._topic)
        with NewBatch(self._store, self._topic, files=self._changes) as batch:
            for rows in self._gathered():
                batch.add(COMMENTS, rows)
            batch.add(COVERAGE, list(self._covered.values()))

    def _superseded(
        self, path: Path, versions: list[str], options: Options, blocks: ReadBlocks | None, is_new: bool
    ) -> list[str]:
        """Of the files that came from this path before, those whose place the new one takes.

        Content that was imported from another path too always stays. `is_new` is false for content that
        the topic has already: then `--replace` concerns that import, and not an unrelated one.
        """
        versions = [source for source in versions if not self._sources.known[source].copies]
        if not versions:
            return []
        reader = FileReader(path, versions[-1], options, self._hasher)
        new, changes = _fingerprints(_rows(reader, blocks, None)), {}
        for source in versions:
            old = self._sources.known[source]
            changes[source] = change(new, self._holdings.comparable(source, old.days, new, reader.authors_by))
            lacks_a_kept_column = not all(column_called(name, reader.names) for name in old.keep.values())
            if changes[source] is Change.GROWN and lacks_a_kept_column:
                changes[source] = Change.MAY_CORRECT
        related = [source for source in versions if changes[source] is not Change.FOLLOWS]
        if options.if_changed == "replace":
            return versions[-1:] if is_new and not related else related
        if Change.MAY_CORRECT in changes.values():
            raise FileRefused(
                f"{path}: A file of this name was imported before, and this one may be a correction of it: "
                "it lacks some of that file's rows or kept columns, or has changed them. Nothing was changed.",
                "Give --replace to put it in the earlier file's place, or --add to keep the rows of both.",
            )
        return related

    def _with_columns_of(self, source: str, options: Options) -> Options:
        """A file that is imported again goes on carrying the columns that were kept or set before."""
        old = self._sources.known[source]
        keep, constants = dict(options.keep), dict(options.constants)
        for name in [name for name in old.kept if name not in keep and name not in constants]:
            if name in old.keep:
                keep[name] = old.keep[name]
            elif old.days and (value := self._holdings.kept_value(source, old.days[-1], name)):
                constants[name] = value
        return replace(options, keep=keep, constants=constants)

    def _remove(self, source: str) -> None:
        self._sources.remove(source)
        self._holdings.drop(source)
        self._changes[source] = None
        self._parts.pop(source, None)
        self._covered.pop(source, None)

    def _accept(self, file: Imported, reader: FileReader, parts: list[int]) -> None:
        source, summary, options = reader.source, reader.summary, reader.options
        assert summary.first and summary.last
        self._kept_types |= summary.kept
        summary.kept = {
            name: self._kept_types.get(name, "text") for name in [*options.keep, *options.constants]
        }
        file.header, file.kept, file.keep = reader.header, summary.kept, options.keep
        file.rows, file.days = summary.rows, sorted(reader.days)
        file.authors_by = reader.authors_by
        self._sources.put(source, file)
        self._changes[source], self._parts[source] = file, parts
        if options.continuous:
            self._covered[source] = {
                "source": source,
                "start": summary.first,
                "end": summary.last + timedelta(microseconds=1),
                "status": "imported",
                "live": False,
            }

    def _match(self, reader: FileReader, versions: list[str], before: np.ndarray | None) -> None:
        """Add to the file's parts the links from its rows to the same comments in other sources."""
        parts = self._parts[reader.source]
        file = Arrival(
            reader.source,
            sorted(reader.days),
            reader.authors_by,
            identified_by(reader.all_have_weibo_ids, reader.authors_by if reader.all_have_authors else None),
            lambda: _fingerprints(map(self._spool.get, parts)),
        )
        if len(links := self._holdings.add(file, versions, before)):
            parts.append(self._spool.put(links))

    def _gathered(self) -> Iterator[pa.Table]:
        waiting, size = [], 0
        for source, positions in self._parts.items():
            for rows in map(self._spool.get, positions):
                waiting.append(rows.append_column("source", pa.repeat(pa.scalar(source, TEXT), len(rows))))
                size += len(rows)
                if size >= GATHERED_ROWS:
                    yield pa.concat_tables(waiting, promote_options="default").combine_chunks()
                    waiting, size = [], 0
        if waiting:
            yield pa.concat_tables(waiting, promote_options="default").combine_chunks()

    def _spelled(self, columns: dict[str, str]) -> dict[str, str]:
        """SQL ignores letter case, so a name that the topic has is spelled as it is there."""
        known = {name.lower(): name for name in self._kept_types}
        return {known.get(name.lower(), name): value for name, value in columns.items()}


def _check_nothing_is_lost(summary: FileSummary, earlier: Imported) -> None:
    """Without an option that it had before, such as `--year`, the same content may give fewer rows."""
    if summary.rows < earlier.rows:
        reasons = "".join(f" Left out: {group}." for group in summary.unreadable)
        raise FileRefused(
            f"{summary.path}: It gave {earlier.rows:,} rows when it was imported before, and gives "
            f"{summary.rows:,} now.{reasons} Nothing was changed.",
            "Give the options that you gave then, or --replace to store the fewer rows.",
        )


def _rows(reader: FileReader, blocks: ReadBlocks | None, advance: Advance | None) -> Iterator[pa.Table]:
    given = [reader.options.columns.get("text"), reader.options.columns.get("time")]
    try:
        with about(reader.path):
            if blocks:
                yield from reader.comments(blocks(reader.path, reader.summary))
            else:
                yield from reader.comments(read_blocks(reader.path, given, advance))
    except PulseError as error:
        raise FileRefused(error.cause, error.next_step) from error


def _fingerprints(parts: Iterable[pa.Table]) -> np.ndarray:
    """Those of a file's distinct comments, in the file's order."""
    prints = joined([fingerprints(rows) for rows in parts])
    _, first = np.unique(prints["id"], return_index=True)
    return prints if len(first) == len(prints) else prints[np.sort(first)]
