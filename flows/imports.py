"""Importing files into a topic, and building it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from flows.build import BuildResult, build
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.core.settings import load_settings
from weibo_pulse.core.times import Moment
from weibo_pulse.importing import FileSummary, Options, Sources, files_in
from weibo_pulse.importing.comments import Empty
from weibo_pulse.store import Store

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
    continuous: bool = False,
    dry_run: bool = False,
    workers: int | None = 1,
    on_file: Callable[[FileSummary], None] | None = None,
) -> ImportResult:
    """Read files and folders into a topic, then score and aggregate. The options are those of `import`.

    `workers` is as for `build`. `on_file` is told of each file once it has been read.
    """
    store, settings = Store(data), load_settings()
    options = Options.of(text_column, time_column, year, timezone, date_order, crawled_at)
    files = files_in(_listed(paths), store)
    if topic is None and not store.catalog().topics and not dry_run:
        raise PulseError("The topic has no name yet.", "Give it one with --topic.")
    if topic is None:
        topic = store.topic() if not dry_run or len(store.catalog().topics) == 1 else ""
    sources, summaries, refusals = Sources(store, topic), [], []
    with progress("Reading kB", sum(file.stat().st_size for file in files) / 1000) as advance:
        for file in files:
            try:
                summaries.append(
                    sources.add(file, options, lambda size: advance(size / 1000), continuous, dry_run)
                )
            except PulseError as error:
                if not error.cause.startswith(f"{file}: "):  # the store's fault, so that of every file
                    raise
                refusals.append(error)
            else:
                if on_file:
                    on_file(summaries[-1])
    built = build(data, topic, settings=settings, workers=workers)[0] if summaries and not dry_run else None
    result = ImportResult(summaries, built)
    if refusals := [error for error in refusals if not (summaries and isinstance(error, Empty))]:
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
    if dry_run:
        return ImportResult(summaries, None)
    for source in found:
        sources.remove(source)
    return ImportResult(summaries, build(data, sources.topic, workers=workers)[0])


def _listed(paths: Paths) -> list[str | Path]:
    return [paths] if isinstance(paths, str | Path) else list(paths)


def _refused(refusals: list[PulseError], result: ImportResult) -> FilesRefused:
    if len(refusals) == 1 and not result.files:
        error = FilesRefused(refusals[0].cause, refusals[0].next_step)
    else:
        error = FilesRefused(
            f"{len(refusals)} of {len(refusals) + len(result.files)} files were refused.\n"
            + "\n".join(map(str, refusals)),
            "Import each again with what it needs." + " The other files are stored." * bool(result.build),
        )
    error.result = result
    return error
