"""`explain`: the turning points, and what accounts for a change."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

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
    Topic,
    Until,
    Where,
    mentioned,
    note,
    print_json,
    print_table,
)
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import period, show

if TYPE_CHECKING:
    from weibo_pulse.analysis.causes import Explanation
    from weibo_pulse.analysis.naming import Cause
    from weibo_pulse.analysis.ranking import Ranked

app = typer.Typer()


PARTS = {
    "new_posts": "new posts drew their own crowd",
    "attention": "attention to earlier threads changed",
    "tone": "the same threads changed their tone",
    "unknown": "comments of unknown threads",
}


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
    where: Where = None,
    mentions: Mentions = None,
    by: By = None,
    top: Annotated[
        int, typer.Option(min=1, max=1000, metavar="N", help="The rows of each list, and the groups of --by.")
    ] = 8,
    once_per_campaign: OncePerCampaign = False,
    quotes: Quotes = False,
    as_json: Json = False,
) -> None:
    """Say what accounts for a turning point, or for the change between two periods.

    With no turning point and no period, list the turning points, the largest first.
    With both, the turning point is the one that a report of that period shows.
    """
    from weibo_pulse.analysis import causes
    from weibo_pulse.analysis.crowd import Crowd
    from weibo_pulse.analysis.ranking import ranked
    from weibo_pulse.selection import Selection, StoredComments
    from weibo_pulse.store import Store

    has_half_a_period = point is None and bool(since or until)
    if point is None and since and until:
        why = causes.explain(
            topic,
            data,
            since=since,
            until=until,
            baseline_since=baseline_since,
            baseline_until=baseline_until,
            kind="heat" if heat else "mood",
            quotes=quotes,
            where=where,
            mentions=mentioned(mentions),
            by=by,
            top=top,
            once_per_campaign=once_per_campaign,
        )
    elif has_half_a_period or baseline_since or baseline_until or heat:
        raise PulseError(
            "Comparing two periods takes both --since and --until, and no turning point.",
            "For example: weibo-pulse explain --since 2020-02-07 --until 2020-02-08",
        )
    elif point is None and by:
        raise PulseError(
            "--by splits one change into groups, and the list of turning points has none.",
            "Name a turning point, as in `explain M1 --by region`, or list one group's with --where.",
        )
    else:
        selection = Selection.of(where, mentioned(mentions), None, once_per_campaign)
        crowd = Crowd(StoredComments.of(Store(data), topic), selection, *period(since, until))
        points = ranked(crowd)
        if point is None:
            return _list(points, top, as_json)
        why = _named(point, points).explain(crowd, quotes, top, by)
    if as_json:
        print_json(asdict(why))
    else:
        _tell(why, by)


def _named(name: str, points: list["Ranked"]) -> "Ranked":
    """The turning point of this name, as the English or the Chinese page writes it."""
    for point in points:
        if point.name == name.strip().upper().replace("情", "M").replace("热", "H"):
            return point
    raise PulseError(f"There is no turning point {name!r}.", "`weibo-pulse explain` lists them.")


def _list(points: list["Ranked"], top: int, as_json: bool) -> None:
    if as_json:
        return print_json([{"point": point.name} | asdict(point) for point in points])
    if not points:
        return print("No turning points.")
    rows = [_listed(point) for point in points if point.rank <= top]
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    note(
        f"{len(rows)} of {len(points)}, in Beijing time. Heat is in comments a bin. "
        f"`weibo-pulse explain {points[0].name}` gives the causes of one."
    )


def _listed(point: "Ranked") -> dict[str, object]:
    return {
        "point": point.name,
        "kind": point.kind,
        "from": show(point.start),
        "until": show(point.end),
        "before": point.before,
        "after": point.after,
        "change": point.change,
        "comments": point.n,
        "cause": point.cause,
        "strict": "yes" if point.strict else "no",
        "note": point.caveat and point.caveat.replace("_", " "),
    }


def _tell(why: "Explanation", by: str | None) -> None:
    unit = "mood" if why.kind == "mood" else "comments a bin"
    emotions = list(why.before.emotions or why.after.emotions)
    print_table(
        ("", "from", "until", "comments", unit, *emotions),
        [
            (name, show(side.start), show(side.end), side.n, side.value, *map(side.emotions.get, emotions))
            for name, side in (("baseline", why.before), ("period", why.after))
        ],
    )
    error = "" if why.stderr is None else f" (standard error {why.stderr:.3f}, allowing for threads)"
    print(f"\nChange: {why.change:+.3f}{error}")
    for part, value in why.parts.items():
        if round(value, 3):
            print(f"  {value:+.3f}  {PARTS[part]}")
    if why.emotion:
        before, after = (side.emotions[why.emotion] for side in (why.before, why.after))
        print(f"The emotion that rose most is {why.emotion}, from {before:.0%} to {after:.0%}.")
    lists = [
        (by or "", why.groups),
        ("post", why.posts),
        ("word", why.words),
        ("hashtag", why.hashtags),
        ("repeated text", why.repeats),
    ]
    for title, found in lists:
        if found:
            print()
            header = (title, "contribution", "n before", "n after", "mood before", "mood after")
            print_table(header, map(_row, found))
    if emotions and (lacking := why.before.n_without_emotions + why.after.n_without_emotions):
        note(f"The emotions' shares leave out {lacking:,} comments whose scorer had no emotions.")
    if why.unlike:
        note(f"The two periods also differ in {' and '.join(why.unlike)}, which may account for the change.")


def _row(cause: "Cause") -> tuple[object, ...]:
    known_by = cause.quote or " ".join([*(f"#{tag}#" for tag in cause.hashtags), *cause.keywords])
    name = f"{cause.name} {known_by}".strip() or "(see --quotes)"
    return name, cause.contribution, cause.n_before, cause.n_after, cause.mean_before, cause.mean_after
