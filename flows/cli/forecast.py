"""`forecast` and `backtest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.common import (
    DEFAULT_DATA,
    Data,
    Json,
    Since,
    Topic,
    Until,
    keep_inputs,
    note,
    print_json,
    print_table,
)
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import show

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer()

MODELS = "auto; rvm, lssvm, eemd-transformer, ceemdan-xgb; or a baseline: last, mean, seasonal, smoothing."

Input = Annotated[
    Path | None,
    typer.Option(
        "--input",
        metavar="FILE",
        help="In place of a topic: an exported series, a table of dates and values, or a search index.",
    ),
]
Target = Annotated[
    str | None,
    typer.Option(
        metavar="COLUMN", help="Such as n or rule_mean. Default: score_mean, else a file's first numbers."
    ),
]
History = Annotated[
    int, typer.Option(metavar="BINS", help="How many of the latest bins a model learns from.")
]
Freq = Annotated[
    str | None, typer.Option(metavar="LENGTH", help="A topic's bins, such as 1h or 1d. Default: 12min.")
]
Region = Annotated[str | None, typer.Option(metavar="NAME", help="Count only this region's comments.")]
Keywords = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", help="For ceemdan-xgb: dated values of keywords, or words to count in the comments."
    ),
]
Output = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write every forecast here. The ending chooses the format."),
]


@app.command()
def forecast(
    data: Data = DEFAULT_DATA,
    topic: Topic = None,
    input: Input = None,
    model: Annotated[str, typer.Option(metavar="NAME", help=MODELS)] = "auto",
    target: Target = None,
    horizon: Annotated[int, typer.Option(metavar="BINS", help="How many bins to forecast.")] = 20,
    history: History = 1200,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Forecast from this time, ignoring all later bins.")
    ] = None,
    freq: Freq = None,
    region: Region = None,
    keywords: Keywords = None,
    output: Output = None,
    json: Json = False,
) -> None:
    """Forecast mood, heat or any dated series, with 90% intervals."""
    from weibo_pulse import forecasting

    _check_output(output, input, keywords)
    rows = forecasting.forecast(
        _subject(data, topic, input),
        data,
        model=model,
        target=target,
        horizon=horizon,
        history=history,
        until=until,
        freq=freq,
        region=region,
        keywords=keywords,
    )
    if details := rows.attrs["details"]:
        note(f"{rows['model'].iloc[0]}: {details}")
    _write(output, rows)
    if json:
        print_json(rows.to_dict("records"))
    elif not output:
        first = rows.iloc[0]
        print_table(
            ["bin_start (Beijing)", "forecast", "lower", "upper"],
            [(show(row.bin_start), row.forecast, row.lower, row.upper) for row in rows.itertuples()],
            f"{first.topic}: {first.target} by {first.model}, with 90% intervals",
        )


@app.command()
def backtest(
    data: Data = DEFAULT_DATA,
    topic: Topic = None,
    input: Input = None,
    model: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"May be repeated. Default: {MODELS}")
    ] = None,
    target: Target = None,
    horizon: Annotated[
        int | None, typer.Option(metavar="BINS", help="Default: 20, or a fifth of a short series.")
    ] = None,
    history: History = 1200,
    step: Annotated[
        int | None, typer.Option(metavar="BINS", help="Between origins. Default: spread over the period.")
    ] = None,
    since: Since = None,
    until: Until = None,
    freq: Freq = None,
    region: Region = None,
    keywords: Keywords = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Score the forecasts that scheduled runs stored instead.")
    ] = False,
    output: Output = None,
    json: Json = False,
) -> None:
    """Forecast from many past origins, and compare the errors with those of the baselines."""
    from weibo_pulse import forecasting

    _check_output(output, input, keywords)
    if not stored:
        result = forecasting.backtest(
            _subject(data, topic, input),
            data,
            model=[name for names in model or ["auto"] for name in names.split(",")],
            target=target,
            horizon=horizon,
            history=history,
            step=step,
            since=since,
            until=until,
            freq=freq,
            region=region,
            keywords=keywords,
        )
    elif any([input, model, horizon, step, freq, region, keywords]):
        raise PulseError(
            "--stored scores forecasts that are already made.",
            "Give it only --data, --topic, --target, --since and --until.",
        )
    else:
        result = forecasting.stored_errors(topic, data, target=target, since=since, until=until)
    _write(output, result.points)
    first = result.points.iloc[0]
    if json:
        facts = ("origins", "origins_as_of", "as_of", "winner", "baseline_won", "reading", "verdict")
        summary = {name: getattr(result, name) for name in facts}
        errors = result.errors.to_dict("records")
        print_json({"topic": first.topic, "target": first.target, **summary, "errors": errors})
        return
    print_table(
        ["model", "points", "MAE", "RMSE", "MAPE %", "EC", "90% coverage", "seconds a forecast"],
        result.errors.itertuples(index=False),
        f"{first.topic}: {first.target} from {result.origins} origins, "
        f"{show(first.origin)} to {show(result.points['origin'].max())}",
    )
    print(f"\n{result.reading}\n{result.verdict}")


def _subject(data: Path, topic: str | None, file: Path | None) -> str | Path:
    from weibo_pulse.store import Store

    if file and topic:
        raise PulseError("--input and --topic both name what to forecast.", "Give one of them.")
    return file or Store(data).topic(topic)


def _check_output(output: Path | None, *inputs: Path | None) -> None:
    """Refuse before the work, not after it."""
    from weibo_pulse.files import TableWriter

    keep_inputs(output and TableWriter(output).path, *inputs)


def _write(output: Path | None, rows: "pd.DataFrame") -> None:
    from weibo_pulse.files import write_table

    if output:
        write_table(output, rows)
        note(f"Wrote {len(rows):,} forecasts to {output}.")
