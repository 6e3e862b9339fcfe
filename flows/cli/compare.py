"""`compare` and `campaigns`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.common import (
    DEFAULT_DATA,
    By,
    Data,
    Json,
    LabelColumn,
    Labels,
    Mentions,
    OncePerCampaign,
    Since,
    Top,
    Topic,
    Topics,
    Until,
    Where,
    mentioned,
    note,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()

SHOWN = 30
"""Rows of a long table. `--json` and `--output` give all."""
SHOWN_CHARACTERS = 40
ONLY_IN_JSON = [
    "p_unadjusted",
    "coding_stderr",
    "uncorrected_stderr",
    "uncorrected_lower",
    "uncorrected_upper",
]


@app.command()
def compare(
    topic: Topics = None,
    data: Data = DEFAULT_DATA,
    target: Annotated[
        str, typer.Option(metavar="COLUMN", help="score_mean, rule_mean, or a share such as anger_share.")
    ] = "score_mean",
    by: By = None,
    top: Top = None,
    group: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=WORD,WORD", help="The comments that mention these words. Repeat it for each group."
        ),
    ] = None,
    event: Annotated[
        str | None, typer.Option(metavar="TIME", help="Compare after this moment with before.")
    ] = None,
    window: Annotated[
        str | None, typer.Option(metavar="LENGTH", help="The time on either side of the event. Default: 3d.")
    ] = None,
    control: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Compare only within each value of this column.")
    ] = None,
    codes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Correct the scorer's errors by this coded sheet from `sample`."),
    ] = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    mentions: Mentions = None,
    once_per_campaign: OncePerCampaign = False,
    as_json: Json = False,
) -> None:
    """Estimate the mood or a share, for all comments or for groups, with intervals that allow for threads."""
    from weibo_pulse.analysis.comparing import compare as compare_groups

    result = compare_groups(
        topic,
        data,
        target=target,
        by=by,
        top=top,
        group=group,
        event=event,
        window=window,
        control=control,
        codes=codes,
        label_column=label_column,
        labels=labels,
        since=since,
        until=until,
        where=where,
        mentions=mentioned(mentions),
        once_per_campaign=once_per_campaign,
    )
    if as_json:
        print_json(result.as_dict())
        return
    _print(result.groups, title=result.target)
    if len(result.differences):
        clearest_first = result.differences.sort_values("p_unadjusted", kind="stable")
        print()
        _print(clearest_first.assign(p=["<0.001" if p < 0.001 else p for p in clearest_first["p"]]), SHOWN)
    print("", *(f"Note: {line}" for line in result.notes), result.sentence, sep="\n")


@app.command()
def campaigns(
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Write all of them to this table.")
    ] = None,
    topic: Topic = None,
    data: Data = DEFAULT_DATA,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    mentions: Mentions = None,
    by: By = None,
    top: Top = None,
    as_json: Json = False,
) -> None:
    """List the texts that many accounts repeat with small changes, and their effect on the mood."""
    from weibo_pulse.analysis.campaigns import campaigns as find_campaigns

    table = find_campaigns(
        topic,
        data,
        since=since,
        until=until,
        where=where,
        mentions=mentioned(mentions),
        by=by,
        top=top,
        output=output,
    )
    if as_json:
        print_json(table.to_dict("records"))
    elif output:
        print(f"{output}: {len(table):,} rows")
    elif table.empty:
        print("No text is repeated by ten or more accounts.")
    else:
        shown = table.drop(columns=["text", "first_at", "last_at"])
        _print(shown.assign(text=table["text"].str[:SHOWN_CHARACTERS]), SHOWN)


def _print(table: "pd.DataFrame", most: int | None = None, title: str | None = None) -> None:
    table = table.drop(columns=ONLY_IN_JSON, errors="ignore")
    print_table(list(table.columns), table[:most].itertuples(index=False), title)
    if most and len(table) > most:
        note(f"These are the first {most} of {len(table):,} rows. --json gives all.")
