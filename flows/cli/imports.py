"""`import`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.common import DEFAULT_DATA, Data, Json, Topic, Workers, print_json
from weibo_pulse.core.times import show

if TYPE_CHECKING:
    from flows.imports import ImportResult
    from weibo_pulse.importing import FileSummary

app = typer.Typer()


@app.command("import")
def import_(
    files: Annotated[
        list[Path], typer.Argument(help="CSV, TSV, JSON, JSON Lines, Excel or Parquet files, or folders.")
    ],
    topic: Topic = None,
    data: Data = DEFAULT_DATA,
    text_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column with the text.")] = None,
    time_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The column with the time of writing, or two as DATE+TIME."),
    ] = None,
    year: Annotated[
        int | None, typer.Option(metavar="YYYY", help="The year of times that have none.")
    ] = None,
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="The zone of times without an offset. Default: Beijing."),
    ] = None,
    date_order: Annotated[
        str | None, typer.Option(metavar="ORDER", help="How to read 01/02/2020: dmy, mdy or ymd.")
    ] = None,
    crawled_at: Annotated[
        str | None, typer.Option(metavar="TIME", help="What 5分钟前 and 今天 09:12 count from.")
    ] = None,
    continuous: Annotated[
        bool, typer.Option("--continuous", help="Each file has no gaps, so its empty bins count 0.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be done.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Remove these files' rows from the topic.")] = False,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Read other tools' files into a topic, then score and aggregate them."""
    from flows.imports import FilesRefused, import_files, undo_import

    if undo:
        result = undo_import(files, topic, data, dry_run=dry_run, workers=workers)
        for file in [] if as_json else result.files:
            print(f"{file.path}: {file.rows:,} rows {'would be ' * dry_run}removed")
        _conclude(result, as_json)
        return
    try:
        result = import_files(
            files,
            topic,
            data,
            text_column=text_column,
            time_column=time_column,
            year=year,
            timezone=timezone,
            date_order=date_order,
            crawled_at=crawled_at,
            continuous=continuous,
            dry_run=dry_run,
            workers=workers,
            on_file=None if as_json else _describe,
        )
    except FilesRefused as refused:
        if refused.result.files:
            _conclude(refused.result, as_json)
        raise
    _conclude(result, as_json)
    if result.build and not continuous and not as_json:
        print("Bins without rows are `missing`. If a file has no gaps, --continuous makes them count 0.")


def _describe(file: "FileSummary") -> None:
    assert file.first and file.last
    again = ", in place of its earlier import" * file.replaced
    print(
        f"{file.path}: {file.rows:,} rows read, {show(file.first)} to {show(file.last)} Beijing time{again}"
    )
    for columns in file.columns[:5]:
        print("  columns: " + ", ".join(f"{role} = {name!r}" for role, name in columns.items()))
    for what, count in file.notes.items():
        print(f"  {count:,} rows {what}")
    for group in file.unreadable:
        print(f"  unreadable, left out: {group}. {group.next_step}")


def _conclude(result: "ImportResult", as_json: bool) -> None:
    if as_json:
        print_json(asdict(result))
    elif built := result.build:
        print(f"{built.topic}: {built.comments:,} distinct comments stored ({built.added:+,})")
    else:
        print("Dry run: nothing was changed.")
