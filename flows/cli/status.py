"""`status`."""

from dataclasses import asdict
from typing import Annotated

import typer

from flows.cli.common import DEFAULT_DATA, Data, Json, Topic, print_json
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError

app = typer.Typer()


@app.command()
def status(
    data: Data = DEFAULT_DATA,
    topic: Topic = None,
    stale_after: Annotated[
        str, typer.Option(metavar="DURATION", help="How far a live topic may fall behind.")
    ] = "36min",
    as_json: Json = False,
) -> None:
    """Show each topic's counts, gaps and freshness. Exits with 1 if a live topic is stale."""
    from flows.status import statuses
    from weibo_pulse.core.settings import load_settings
    from weibo_pulse.store import Store

    found = statuses(Store(data), topic, load_settings(), times.duration(stale_after))
    if as_json:
        print_json([asdict(each) for each in found])
    else:
        blocks = [[f"{each.topic}: {each.comments:,} comments", *each.lines()] for each in found]
        print("\n\n".join("\n  ".join(block) for block in blocks))
    if stale := [each.topic for each in found if each.stale]:
        raise PulseError(
            f"Stale: no crawl has finished and been built in the last {stale_after} for {', '.join(stale)}.",
            "Mend the last crawl's error if there is one, and see that `weibo-pulse serve` is running without errors.",
        )
