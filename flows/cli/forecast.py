"""`forecast` and `backtest`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    Topic,
    Until,
    Where,
    keep_inputs,
    mentioned,
    note,
    print_json,
    print_table,
)
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import show

if TYPE_CHECKING:
    import pandas as pd

    from weibo_pulse.forecasting import Backtest

app = typer.Typer()

MODELS = "auto; rvm, lssvm, eemd-transformer, ceemdan-xgb; or a baseline: last, mean, seasonal, smoothing."
HISTORY = 1200
LEVEL = 0.9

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
        metavar="COLUMN",
        help="Such as n, anger_share or score_smoothed. Default: score_mean, else a file's first numbers.",
    ),
]
History = Annotated[
    int, typer.Option(metavar="BINS", help="How many of the latest bins a model learns from.")
]
Level = Annotated[
    float,
    typer.Option(metavar="SHARE", help="How many outcomes the interval should hold, such as 0.8 or 80."),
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
    history: History = HISTORY,
    level: Level = LEVEL,
    until: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Forecast from this past time, ignoring all later bins."),
    ] = None,
    freq: Freq = None,
    region: Region = None,
    where: Where = None,
    mentions: Mentions = None,
    once_per_campaign: OncePerCampaign = False,
    by: By = None,
    top: Top = None,
    keywords: Keywords = None,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Forecast mood, heat, a share or any dated series, with intervals."""
    from weibo_pulse import forecasting

    _check_output(output, data, input, keywords)
    rows = forecasting.forecast(
        _subject(data, topic, input),
        data,
        model=model,
        target=target,
        horizon=horizon,
        history=history,
        level=level,
        until=until,
        freq=freq,
        region=region,
        where=where,
        mentions=mentioned(mentions),
        once_per_campaign=once_per_campaign,
        by=by,
        top=top,
        keywords=keywords,
    )
    for details in rows.attrs["details"].splitlines():
        note(f"{rows['model'].iloc[0]}: {details}")
    _write(output, rows)
    if as_json:
        print_json(rows.to_dict("records"))
    elif not output:
        _print_forecast(rows)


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
    history: History = HISTORY,
    level: Level = LEVEL,
    step: Annotated[
        int | None, typer.Option(metavar="BINS", help="Between origins. Default: spread over the period.")
    ] = None,
    since: Since = None,
    until: Until = None,
    freq: Freq = None,
    region: Region = None,
    where: Where = None,
    mentions: Mentions = None,
    once_per_campaign: OncePerCampaign = False,
    by: By = None,
    top: Top = None,
    keywords: Keywords = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Score the forecasts that scheduled runs stored instead.")
    ] = False,
    output: Output = None,
    as_json: Json = False,
) -> None:
    """Forecast from many past origins, and compare the errors with those of the baselines."""
    from weibo_pulse import forecasting

    _check_output(output, data, input, keywords)
    selection = [freq, region, where, mentions, once_per_campaign, by, top]
    unused_by_stored = [input, model, horizon, history != HISTORY, level != LEVEL, step, keywords, *selection]
    if not stored:
        result = forecasting.backtest(
            _subject(data, topic, input),
            data,
            model=[name for names in model or ["auto"] for name in names.split(",")],
            target=target,
            horizon=horizon,
            history=history,
            level=level,
            step=step,
            since=since,
            until=until,
            freq=freq,
            region=region,
            where=where,
            mentions=mentioned(mentions),
            once_per_campaign=once_per_campaign,
            by=by,
            top=top,
            keywords=keywords,
        )
    elif any(unused_by_stored):
        raise PulseError(
            "--stored scores forecasts that are already made.",
            "Give it only --data, --topic, --target, --since and --until.",
        )
    else:
        result = forecasting.stored_errors(topic, data, target=target, since=since, until=until)
    _write(output, result.points)
    if as_json:
        _print_backtest_as_json(result)
    else:
        _print_backtest(result)


def _print_forecast(rows: "pd.DataFrame") -> None:
    first, by = rows.iloc[0], rows.attrs["by"]
    columns = [*([by] if by else []), "bin_start", "forecast", "lower", "upper"]
    print_table(
        ["bin_start (Beijing)" if name == "bin_start" else name for name in columns],
        rows.assign(bin_start=rows["bin_start"].map(show))[columns].itertuples(index=False),
        f"{_topics(rows)}: {first['target']} by {first['model']}, with {_percent(rows.attrs['level'])} intervals",
    )


def _print_backtest(result: "Backtest") -> None:
    points = result.points
    measures = ["points", "MAE", "RMSE", "MAPE %", "EC", f"{_percent(result.level)} coverage"]
    print_table(
        [*([result.by] if result.by else []), "model", *measures, "seconds a forecast"],
        result.errors.itertuples(index=False),
        f"{_topics(points)}: {points['target'].iloc[0]} from {result.origins} origins, "
        f"{show(points['origin'].min())} to {show(points['origin'].max())}",
    )
    print(f"\n{result.reading}\n{result.verdict}")


def _print_backtest_as_json(result: "Backtest") -> None:
    facts = ("level", "by", "origins", "origins_as_of", "as_of", "best", "winner", "baseline_won")
    print_json(
        {
            "topic": _topics(result.points),
            "target": result.points["target"].iloc[0],
            **{name: getattr(result, name) for name in (*facts, "reading", "verdict")},
            "leads": [lead._asdict() for lead in result.leads],
            "errors": result.errors.to_dict("records"),
        }
    )


def _topics(rows: "pd.DataFrame") -> str:
    return ", ".join(map(str, rows["topic"].unique()))


def _percent(share: float) -> str:
    return f"{100 * share:g}%"


def _subject(data: Path, topic: str | None, file: Path | None) -> str | Path:
    from weibo_pulse.store import Store

    if file and topic:
        raise PulseError("--input and --topic both name what to forecast.", "Give one of them.")
    return file or Store(data).topic(topic)


def _check_output(output: Path | None, data: Path, *inputs: Path | None) -> None:
    """Refuse before the work, not after it."""
    from weibo_pulse.files import TableWriter
    from weibo_pulse.store import Store

    if output:
        path = TableWriter(output).path  # this refuses an ending that names no format
        keep_inputs(path, *inputs)
        Store(data).refuse_as_output(path)


def _write(output: Path | None, rows: "pd.DataFrame") -> None:
    from weibo_pulse.files import write_table

    if output:
        write_table(output, rows)
        note(f"Wrote {len(rows):,} forecasts to {output}.")
