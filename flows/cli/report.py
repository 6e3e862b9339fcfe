"""`report` and `explain`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from flows.cli.common import DEFAULT_DATA, Data, Json, Since, Topic, Until, note, print_json, print_table
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import period, show

if TYPE_CHECKING:
    from weibo_pulse.analysis.causes import Cause, Explanation
    from weibo_pulse.analysis.ranking import Ranked

app = typer.Typer()

Quotes = Annotated[bool, typer.Option("--quotes", help="Quote posts and repeated comments.")]

PARTS = {
    "new_posts": "new posts drew their own crowd",
    "attention": "attention to earlier threads changed",
    "tone": "the same threads changed their tone",
    "unknown": "comments of unknown threads",
}


@app.command()
def report(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The page.")] = Path(
        "report.html"
    ),
    topics: Annotated[
        list[str] | None,
        typer.Option("--topic", metavar="NAME", help="The topic. Repeat it to compare several."),
    ] = None,
    data: Data = DEFAULT_DATA,
    since: Since = None,
    until: Until = None,
    language: Annotated[Literal["en", "zh"], typer.Option(case_sensitive=False, help="The page's.")] = "en",
    quotes: Quotes = False,
    as_json: Json = False,
) -> None:
    """Write one HTML page that opens offline: timeline, turning points and their causes, and the map."""
    from flows import reporting

    path = reporting.report(
        output, topics or [], data, since=since, until=until, language=language, quotes=quotes
    )
    print_json({"output": path}) if as_json else print(path)


@app.command()
def explain(
    point: Annotated[str | None, typer.Argument(help="A turning point, such as M1 or H2.")] = None,
    topic: Topic = None,
    data: Data = DEFAULT_DATA,
    since: Since = None,
    until: Until = None,
    baseline_since: Annotated[
        str | None, typer.Option(metavar="TIME", help="The baseline's start. Default: as long as the period.")
    ] = None,
    baseline_until: Annotated[
        str | None, typer.Option(metavar="TIME", help="The baseline's end. Default: the period's start.")
    ] = None,
    heat: Annotated[
        bool, typer.Option("--heat", help="Explain a period's number of comments, not its mood.")
    ] = False,
    quotes: Quotes = False,
    top: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="The rows of each list.")] = 8,
    as_json: Json = False,
) -> None:
    """Say what accounts for a turning point, or for the change between two periods.

    With no turning point and no period, list the turning points.
    With both, the turning point is the one that a report of that period shows.
    """
    from weibo_pulse.analysis import causes, ranking
    from weibo_pulse.store import Store

    store = Store(data)
    topic = store.topic(topic)
    comparing = baseline_since or baseline_until or heat
    if point is None and since and until:
        baseline = {"baseline_since": baseline_since, "baseline_until": baseline_until}
        kind = "heat" if heat else "mood"
        why = causes.explain(
            topic, data, since=since, until=until, **baseline, kind=kind, quotes=quotes, top=top
        )
    elif comparing or (point is None and (since or until)):
        raise PulseError(
            "Comparing two periods takes both --since and --until, and no turning point.",
            "For example: weibo-pulse explain --since 2020-02-07 --until 2020-02-08",
        )
    else:
        points = {_name(found): found for found in ranking.ranked(store, topic, *period(since, until))}
        if point is None:
            return _list(points, top, as_json)
        if not (chosen := points.get(point.upper().replace("情", "M").replace("热", "H"))):
            raise PulseError(
                f"{topic!r} has no turning point {point!r}.", "`weibo-pulse explain` lists them."
            )
        why = chosen.explain(store, quotes=quotes, top=top)
    print_json(asdict(why)) if as_json else _tell(why)


def _name(point: "Ranked") -> str:
    return f"{point.kind[0].upper()}{point.rank}"


def _list(points: dict[str, "Ranked"], top: int, as_json: bool) -> None:
    if as_json:
        return print_json([{"point": name} | asdict(point) for name, point in points.items()])
    rows = [
        (name, point.kind, show(point.start), show(point.end), point.before, point.after, point.n)
        for name, point in points.items()
        if point.rank <= top
    ]
    if not rows:
        return print("No turning points.")
    print_table(("point", "kind", "from", "until", "before", "after", "comments"), rows)
    note(
        f"{len(rows)} of {len(points)}, in Beijing time. `weibo-pulse explain {rows[0][0]}` gives the causes of one."
    )


def _tell(why: "Explanation") -> None:
    unit = "mood" if why.kind == "mood" else "comments a bin"
    sides = {"baseline": why.before, "period": why.after}
    print_table(
        ("", "from", "until", "comments", unit),
        [(name, show(side.start), show(side.end), side.n, side.value) for name, side in sides.items()],
    )
    error = "" if why.stderr is None else f" (standard error {why.stderr:.3f}, clustered by thread)"
    print(f"\nChange: {why.change:+.3f}{error}")
    for part, value in why.parts.items():
        if value:
            print(f"  {value:+.3f}  {PARTS[part]}")
    for title, found in (("post", why.posts), ("word", why.words), ("repeated text", why.repeats)):
        if found:
            print()
            header = (title, "contribution", "n before", "n after", "mood before", "mood after")
            print_table(header, map(_row, found))
    if why.unlike:
        note(f"The two periods also differ in {' and '.join(why.unlike)}, which may account for the change.")


def _row(cause: "Cause") -> tuple[object, ...]:
    name = f"{cause.name} {cause.quote or ' '.join(cause.keywords)}".strip() or "(see --quotes)"
    return name, cause.contribution, cause.n_before, cause.n_after, cause.mean_before, cause.mean_after
