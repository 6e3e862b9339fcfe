"""`export`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.common import DEFAULT_DATA, Data, Json, Since, Topic, Until, print_json

app = typer.Typer()


@app.command()
def export(
    output: Annotated[
        Path,
        typer.Option("--output", "-o", metavar="FILE", help=".parquet, .csv, .tsv, .xlsx, .json or .jsonl."),
    ],
    topic: Topic = None,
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
    region: Annotated[str | None, typer.Option(metavar="NAME", help="Only this region's comments.")] = None,
    as_of: Annotated[str | None, typer.Option(metavar="TIME", help="As it was known at this moment.")] = None,
    lag: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="Each bin as it was known this long after its end.")
    ] = None,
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

    view = {"as_of": as_of, "lag": lag, "region": region, "fill": fill, "long": long, "target": target}
    result = export_table(output, topic, data, table, freq=freq, since=since, until=until, **view)
    if as_json:
        print_json(asdict(result))
    else:
        print(f"{result.output}: {result.rows:,} rows\n{result.data_sheet}: their data sheet")
