"""`sample` and `code`: drawing a sheet of comments, and having a language model code it."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.common import (
    DEFAULT_DATA,
    Data,
    Json,
    Mentions,
    OncePerCampaign,
    Since,
    TextColumn,
    Top,
    Topics,
    Until,
    Where,
    mentioned,
    note,
    print_json,
)

if TYPE_CHECKING:
    from weibo_pulse.coding.by_model import Coded

app = typer.Typer()

Codebook = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Your own question and classes, in TOML. Default: emotions."),
]
Output = Annotated[
    Path,
    typer.Option(
        "--output", "-o", metavar="FILE", help="The sheet. As .xlsx it has a drop-down and a guide."
    ),
]


@app.command()
def sample(
    output: Output,
    size: Annotated[int, typer.Option(metavar="N", help="The number of rows.")] = 300,
    seed: Annotated[int, typer.Option(metavar="N", help="The same seed draws the same comments.")] = 0,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Draw equally many from each value of this column.")
    ] = None,
    top: Top = None,
    coders: Annotated[int, typer.Option(metavar="N", help="The number of columns for codes.")] = 1,
    codes: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An earlier sheet, whose codes are carried over.")
    ] = None,
    codebook: Codebook = None,
    measure: Annotated[
        str | None, typer.Option(metavar="NAME", help="Offer the classes of this measure of the topic.")
    ] = None,
    topic: Topics = None,
    data: Data = DEFAULT_DATA,
    since: Since = None,
    until: Until = None,
    where: Where = None,
    mentions: Mentions = None,
    once_per_campaign: OncePerCampaign = False,
    as_json: Json = False,
) -> None:
    """Draw a random sheet of comments to code, by which to check and correct the scores."""
    from weibo_pulse.coding import sampling

    sheet = sampling.sample(
        topic,
        data,
        size=size,
        seed=seed,
        output=output,
        by=by,
        top=top,
        coders=coders,
        codes=codes,
        codebook=codebook,
        measure=measure,
        since=since,
        until=until,
        where=where,
        mentions=mentioned(mentions),
        once_per_campaign=once_per_campaign,
    )
    if erased := sheet.attrs["erased"]:
        note(f"The texts of {erased:,} selected comments are erased, so the sheet does not stand for them.")
    if as_json:
        print_json({"output": output, "rows": len(sheet), "seed": seed} | sheet.attrs)
        return
    strata = f", in {sheet.attrs['strata']:,} strata" if by else ""
    print(
        f"Wrote {len(sheet):,} of {sheet.attrs['comments']:,} scored comments{strata} to {output} (seed {seed})."
    )
    if codes:
        print(
            f"{sheet.attrs['carried_over']:,} rows keep their codes from {codes}. The same --seed keeps the most."
        )
    print("Fill the column `code` in every row. Then give the sheet to `evaluate`, or to `compare --codes`.")


@app.command()
def code(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A sheet from `sample`, or any table of texts.")
    ],
    endpoint: Annotated[
        str,
        typer.Option(
            metavar="URL",
            help="An OpenAI-compatible address. Its key, if any, is read from WEIBO_PULSE_LLM_KEY.",
        ),
    ],
    llm: Annotated[str, typer.Option(metavar="NAME", help="The model's name at that address.")],
    output: Output,
    codebook: Codebook = None,
    column: Annotated[
        str, typer.Option(metavar="NAME", help="The column whose blank cells to fill.")
    ] = "code",
    text_column: TextColumn = None,
    batch_size: Annotated[int, typer.Option(metavar="N", help="The most texts in a request.")] = 10,
    timeout: Annotated[float, typer.Option(metavar="SECONDS", help="How long to wait for an answer.")] = 120,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Send nothing. Show the first request, and estimate the tokens.")
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help="Send the texts off this machine without asking.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Have a language model fill a sheet's codes. The sheet records that they are model-labelled."""
    from weibo_pulse.coding import by_model

    result = by_model.code(
        file,
        endpoint=endpoint,
        llm=llm,
        output=output,
        codebook=codebook,
        column=column,
        text_column=text_column,
        batch_size=batch_size,
        timeout=timeout,
        dry_run=dry_run,
        yes=yes or _user_agrees,
    )
    if as_json:
        print_json(asdict(result))
    elif dry_run:
        print(f"{result.first_request or 'No row lacks a code.'}\n")
        print(f"Nothing was sent. To code {result.texts:,} texts would take about {_usage(result)}.")
    else:
        _print_result(result)


def _user_agrees(question: str) -> bool:
    try:
        return typer.confirm(question, err=True)
    except typer.Abort:  # as where no one can answer
        return False


def _print_result(result: "Coded") -> None:
    from weibo_pulse.files.cells import list_lines

    print(f"{result.output}: {result.coded:,} of {result.rows:,} rows have a code in `{result.column}`.")
    if result.texts:
        print(f"The new ones are {result.labelled_by}. This run took {_usage(result)}.")
    else:
        print("Nothing was sent. To code the rows again, give another --column.")
    if lines := result.disputed_lines:
        print(
            f"{len(lines):,} rows got different codes beside different comments, and so were coded alone: "
            f"{list_lines(lines, len(lines))}. The model is unsure of them, or a comment tried to instruct it."
        )
    if result.blank:
        causes = ", ".join(f"{count:,} {cause}" for cause, count in result.blank.items())
        print(f"Left blank: {causes}. Code these rows yourself, or run the command again to retry them.")


def _usage(result: "Coded") -> str:
    usage = result.usage
    return f"{usage.requests:,} requests, with {usage.prompt_tokens:,} tokens in and {usage.completion_tokens:,} out"
