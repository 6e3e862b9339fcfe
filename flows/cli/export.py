"""`export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.common import (
    DEFAULT_DATA,
    By,
    Data,
    Json,
    Mentions,
    OncePerCampaign,
    Since,
    Top,
    Topics,
    Until,
    Where,
    mentioned,
    print_json,
)

app = typer.Typer()


@app.command()
def export(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help=".parquet, .csv, .tsv, .xlsx, .json or .jsonl."),
    ],
    topic: Topics = None,
    data: Data = DEFAULT_DATA,
    table: Annotated[str, typer.Option(metavar="NAME", help="series, comments or regions.")] = "series",
    freq: Annotated[
        str | None,
        typer.Option(
            "--freq",
            "--period",
            metavar="LENGTH",
            help="A multiple of 12min (the default), such as 1h or 1d. For regions: day, week, month or all.",
        ),
    ] = None,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    mentions: Mentions = None,
    by: By = None,
    top: Top = None,
    once_per_campaign: OncePerCampaign = False,
    region: Annotated[str | None, typer.Option(metavar="NAME", help="Only this region's comments.")] = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="As it was known at this moment.")] = None,
    lag: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="Each bin as it was known this long after its end.")
    ] = None,
    smoothed: Annotated[bool, typer.Option("--smoothed", help="Add the column score_smoothed.")] = False,
    fill: Annotated[
        str | None, typer.Option(metavar="HOW", help="Fill gaps: ffill, interpolate or zero.")
    ] = None,
    long: Annotated[bool, typer.Option("--long", help="Write unique_id, ds and y.")] = False,
    target: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The y of --long. Default: score_mean.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Write the series, the scored comments or the table by region to a file, with a data sheet."""
    from weibo_pulse.export import export_table

    result = export_table(
        output,
        topic,
        data,
        table,
        freq=freq,
        since=since,
        until=until,
        where=where,
        mentions=mentioned(mentions),
        by=by,
        top=top,
        once_per_campaign=once_per_campaign,
        region=region,
        as_of=as_of,
        lag=lag,
        smoothed=smoothed,
        fill=fill,
        long=long,
        target=target,
    )
    if as_json:
        print_json(asdict(result))
    else:
        print(f"{result.output}: {result.rows:,} rows\n{result.data_sheet}: their data sheet")
