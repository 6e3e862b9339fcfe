"""Importing files into a topic, and building it."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from crawler.har import is_capture
from flows.build import BuildResult, build
from flows.captures import import_capture
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.locks import wait_for
from weibo_pulse.core.privacy import Hasher, home
from weibo_pulse.core.progress import progress
from weibo_pulse.core.settings import load_settings
from weibo_pulse.core.times import Moment
from weibo_pulse.importing import FileRefused, FileSummary, Importer, Options, Sources, files_in
from weibo_pulse.importing.comments import Empty
from weibo_pulse.importing.options import Pairs, columns_by_role, own_columns, time_context
from weibo_pulse.store import NewBatch, Store

Paths = str | Path | Iterable[str | Path]


@dataclass(frozen=True)
class ImportResult:
    files: list[FileSummary]
    build: BuildResult | None
    """None for a dry run."""


class FilesRefused(PulseError):
    """Some files were refused. `result` tells of the others, which were imported."""

    result: ImportResult


def import_files(
    paths: Paths,
    topic: str | None = None,
    data: str | Path | None = None,
    *,
    text_column: str | None = None,
    time_column: str | None = None,
    year: int | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    crawled_at: Moment | None = None,
    column: Pairs = None,
    keep: Pairs = None,
    set: Pairs = None,
    thread_per_file: bool = False,
    continuous: bool = False,
    replace: bool = False,
    add: bool = False,
    dry_run: bool = False,
    workers: int | None = 1,
) -> ImportResult:
    """Read files and folders into a topic, then score and aggregate. The options are those of `import`.

    Args:
        column: the file's column for each role, as `{"post_id": "帖子"}`.
        keep: columns to carry, as a list, or as `{"new name": "column"}`.
        set: constant columns, as `{"wave": 2}`.
        workers: as for `build`.
    """
    if replace and add:
        raise PulseError("--replace and --add contradict each other.", "Give one of them.")
    columns = columns_by_role(column, text_column, time_column)
    if thread_per_file and columns.setdefault("post_id", ""):
        raise PulseError("--thread-per-file and --column post_id both name the threads.", "Give one of them.")
    options = Options(
        columns,
        time_context(year, timezone, date_order, crawled_at),
        *own_columns(keep, set),
        thread_per_file=thread_per_file,
        continuous=continuous,
        if_changed="replace" if replace else "add" if add else None,
    )
    store, settings = Store(data), load_settings()
    files, topic = files_in(_listed(paths), store), _topic(store, topic, dry_run)
    with (
        _import_lock(store, topic),
        progress("Reading kB", sum(file.stat().st_size for file in files) / 1000) as advance,
        Importer(store, topic, options, lambda size: advance(size / 1000)) as importer,
    ):
        summaries, refusals = _read(importer, files)
        is_to_be_stored = bool(summaries) and not dry_run
        if is_to_be_stored:
            importer.deliver()
    built = build(data, topic, settings=settings, workers=workers)[0] if is_to_be_stored else None
    result = ImportResult(summaries, built)
    if refusals:
        raise _refused(refusals, result)
    return result


def undo_import(
    paths: Paths,
    topic: str | None = None,
    data: str | Path | None = None,
    *,
    dry_run: bool = False,
    workers: int | None = 1,
) -> ImportResult:
    """Remove the rows of imported files. A comment that another source also holds stays."""
    store = Store(data)
    sources = Sources(store, store.topic(topic))
    found = {source: sources.known[source] for path in _listed(paths) for source in sources.find(path)}
    summaries = [FileSummary(file.path, source, rows=file.rows) for source, file in found.items()]
    for summary in summaries:
        if staying := [source for source in sources.from_path(summary.path) if source not in found]:
            summary.warnings.append(f"Other imports from {summary.path} stay: {', '.join(staying)}.")
    if dry_run:
        return ImportResult(summaries, None)
    with _import_lock(store, sources.topic), NewBatch(store, sources.topic, files=dict.fromkeys(found)):
        pass  # a batch without rows replaces all that came from its files
    return ImportResult(summaries, build(data, sources.topic, workers=workers)[0])


def _import_lock(store: Store, topic: str) -> AbstractContextManager[object]:
    """Two imports at once would miss their overlap, and files of one name would take each other's place."""
    name = Hasher().digest(f"{store.root.resolve()}\n{topic}")
    return wait_for(FileLock(home() / f"import-{name}.lock"), f"another import into {topic!r}")


def _read(importer: Importer, files: list[Path]) -> tuple[list[FileSummary], dict[Path, FileRefused]]:
    """The summaries of the files that were read, and why each of the others was refused."""
    summaries, refusals = [], {}
    for file in files:
        try:
            summaries.append(import_capture(importer, file) if is_capture(file) else importer.read(file))
        except FileRefused as refusal:
            refusals[file] = refusal
    if summaries:  # an empty file among others is no fault
        refusals = {file: error for file, error in refusals.items() if not isinstance(error.__cause__, Empty)}
    return summaries, refusals


def _topic(store: Store, topic: str | None, dry_run: bool) -> str:
    """The topic named, or the only one. A dry run needs none."""
    if topic is not None:
        return topic
    known = store.catalog().topics
    if dry_run and len(known) != 1:
        return ""
    if not known:
        raise PulseError("The topic has no name yet.", "Give it one with --topic.")
    return store.topic()


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _refused(refusals: dict[Path, FileRefused], result: ImportResult) -> FilesRefused:
    """One error for all. Files that need the same remedy share a line."""
    by_remedy: dict[str, list[Path]] = {}
    for file, refusal in refusals.items():
        by_remedy.setdefault(refusal.next_step, []).append(file)
    if len(refusals) == 1 and not result.files:
        [refusal] = refusals.values()
        error = FilesRefused(refusal.cause, refusal.next_step)
    else:
        lines = [f"{len(refusals):,} of {len(refusals) + len(result.files):,} files were refused."]
        for first, *others in by_remedy.values():
            lines.append(str(refusals[first]))
            if others:
                lines.append(f"  The same is needed for: {', '.join(map(str, others))}")
        stored = " The other files are stored." if result.build else ""
        error = FilesRefused("\n".join(lines), f"Import each again with what it needs.{stored}")
    error.result = result
    return error
