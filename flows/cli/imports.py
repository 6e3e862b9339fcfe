"""`import`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.common import DEFAULT_DATA, Data, Json, Topic, Workers, print_json

if TYPE_CHECKING:
    from flows.imports import ImportResult

app = typer.Typer()


@app.command("import")
def import_(
    files: Annotated[
        list[Path],
        typer.Argument(help="CSV, TSV, JSON, JSON Lines, Excel, Parquet or HAR files, or folders."),
    ],
    topic: Topic = None,
    data: Data = DEFAULT_DATA,
    text_column: Annotated[str | None, typer.Option(metavar="NAME", help="The column with the text.")] = None,
    time_column: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The column with the time of writing, or two as DATE+TIME."),
    ] = None,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=NAME", help="Name a column's role, such as post_id=帖子. May be repeated."
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Carry these columns of yours. NEW=OLD renames one."),
    ] = None,
    constants: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Add a column with one value. May be repeated."),
    ] = None,
    thread_per_file: Annotated[
        bool, typer.Option("--thread-per-file", help="Each file holds the comments of one post.")
    ] = False,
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
    replace: Annotated[
        bool, typer.Option("--replace", help="A changed file corrects the earlier one of its name.")
    ] = False,
    add: Annotated[
        bool, typer.Option("--add", help="A changed file follows the earlier one of its name.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show what would be done.")] = False,
    undo: Annotated[bool, typer.Option("--undo", help="Remove these files' rows from the topic.")] = False,
    workers: Workers = None,
    as_json: Json = False,
) -> None:
    """Read other tools' files into a topic, then score and aggregate them."""
    from flows.imports import FilesRefused, import_files, undo_import
    from weibo_pulse.importing.summary import described, subject

    if undo:
        result = undo_import(files, topic, data, dry_run=dry_run, workers=workers)
        rows = sum(file.rows for file in result.files)
        removed = f"{subject(result.files)}: {rows:,} rows {'would be removed' if dry_run else 'removed'}"
        warnings = [warning for file in result.files for warning in file.warnings]
        _conclude(result, [removed, *warnings], as_json)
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
            column=column,
            keep=keep,
            set=constants,
            thread_per_file=thread_per_file,
            continuous=continuous,
            replace=replace,
            add=add,
            dry_run=dry_run,
            workers=workers,
        )
    except FilesRefused as refused:
        if refused.result.files:
            _conclude(refused.result, described(refused.result.files), as_json)
        raise
    _conclude(result, described(result.files), as_json)
    if result.build and not continuous and not as_json:
        print("Bins without rows are `missing`. If a file has no gaps, --continuous makes them count 0.")


def _conclude(result: "ImportResult", summary: list[str], as_json: bool) -> None:
    if as_json:
        print_json(asdict(result))
        return
    print("\n".join(summary))
    if built := result.build:
        print(f"{built.topic}: {built.comments:,} distinct comments stored ({built.added:+,})")
    else:
        print("Dry run: nothing was changed.")
