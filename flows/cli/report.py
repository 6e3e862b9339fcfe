"""`report`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from flows.cli.common import (
    DEFAULT_DATA,
    By,
    Data,
    Json,
    Mentions,
    OncePerCampaign,
    Quotes,
    Since,
    Top,
    Topics,
    Until,
    Where,
    mentioned,
    print_json,
)

app = typer.Typer()

DEFAULT_OUTPUT = Path("report.html")


@app.command()
def report(
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="FILE", help="The page.")
    ] = DEFAULT_OUTPUT,
    topics: Topics = None,
    data: Data = DEFAULT_DATA,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    mentions: Mentions = None,
    by: By = None,
    top: Top = None,
    once_per_campaign: OncePerCampaign = False,
    events: Annotated[
        list[str] | None,
        typer.Option("--event", metavar="TIME=LABEL", help="Mark an event of your own. Repeat it for more."),
    ] = None,
    language: Annotated[
        Literal["en", "zh"], typer.Option(case_sensitive=False, help="The page's language.")
    ] = "en",
    quotes: Quotes = False,
    as_json: Json = False,
) -> None:
    """Write one HTML page that opens offline: the mood now, when it moved most and why, and the map."""
    from weibo_pulse.report import write_report

    path = write_report(
        output,
        topics,
        data,
        since=since,
        until=until,
        where=where,
        mentions=mentioned(mentions),
        by=by,
        top=top,
        once_per_campaign=once_per_campaign,
        events=events or (),
        language=language,
        quotes=quotes,
    )
    if as_json:
        print_json({"output": path})
    else:
        print(path)
