"""`build`."""

from dataclasses import asdict
from typing import Annotated

import typer

from flows.cli.common import DEFAULT_DATA, Data, Json, Topic, Workers, print_json

app = typer.Typer()


@app.command()
def build(
    data: Data = DEFAULT_DATA,
    topic: Topic = None,
    rescore: Annotated[
        bool, typer.Option("--rescore", help="Apply a changed scorer to all that is stored.")
    ] = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Derive the series again, and mark vanished days as lost.")
    ] = False,
    adopt_key: Annotated[
        bool,
        typer.Option("--adopt-key", help="Go on under this machine's hashing key, the old one being lost."),
    ] = False,
    workers: Workers = None,
    dask: Annotated[
        str | None, typer.Option("--dask", metavar="ADDRESS", help="Spread the days over this Dask cluster.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Merge the inbox, score and aggregate, for every topic unless one is named."""
    from flows.build import build as build_locally
    from weibo_pulse.store import Store

    if adopt_key:
        Store(data).adopt_key()
    if dask:
        from flows.cluster import build_on_dask

        results = build_on_dask(dask, data, topic, rescore=rescore, rebuild=rebuild)
    else:
        results = build_locally(data, topic, rescore=rescore, rebuild=rebuild, workers=workers)
    if as_json:
        print_json([asdict(result) for result in results])
        return
    for result in results:
        print(
            f"{result.topic}: {result.comments:,} comments ({result.added:+,}), {result.scored:,} scored now"
        )
