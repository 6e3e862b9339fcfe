"""`init`, `run` and `serve`."""

import time
from dataclasses import asdict
from datetime import timedelta
from importlib.resources import files
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.common import DEFAULT_DATA, Data, Json, Since, Topic, Until, note, print_json
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError

if TYPE_CHECKING:
    from crawler.estimate import Estimate
    from flows.summary import Summary

app = typer.Typer()

SHORTEST_INTERVAL = timedelta(seconds=5)


@app.command()
def init() -> None:
    """Write a commented weibo-pulse.toml: topics, budgets and retention."""
    from weibo_pulse.core.settings import settings_path

    path = settings_path()
    try:
        with path.open("xb") as file:
            file.write(files("flows").joinpath("template.toml").read_bytes())
    except FileExistsError:
        raise PulseError(f"{path} exists already.", "Edit it, or move it away to get a new one.") from None
    print(f"Wrote {path}. Name your topics in it, then run `weibo-pulse cookie` and `weibo-pulse check`.")


@app.command()
def run(
    data: Data = DEFAULT_DATA,
    topic: Topic = None,
    since: Since = None,
    until: Until = None,
    top_posts: Annotated[
        int | None,
        typer.Option(
            "--top-posts", min=1, metavar="N", help="Backfill each day's N most discussed posts only."
        ),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate requests and time, and stop.")] = False,
    as_json: Json = False,
) -> None:
    """Crawl, score and aggregate once. With dates, a resumable backfill of the posts from then."""
    from crawler.job import Job, topics_to_crawl
    from flows.server import prefect_server
    from weibo_pulse.core.settings import load_settings
    from weibo_pulse.store import Store

    store, settings = Store(data), load_settings()
    topics = topics_to_crawl(settings, topic)
    start, end = times.period(since, until)
    Job(data, topics, settings, start, end, top_posts).span(int(time.time()))  # refuse before a server starts
    if dry_run:
        from crawler.estimate import estimate

        _print_estimate(topics, estimate(store.root, topics, settings, start, end, top_posts), as_json)
        return

    with prefect_server():
        from flows.run import run as flow
        from flows.summary import RunFailed

        try:
            summary = flow(store.root, topic, start, end, top_posts)
        except RunFailed as failure:
            print_summary(failure.summary, as_json, failure)
            raise
        except KeyboardInterrupt:
            note("Interrupted. What was collected is kept: run this again to go on, or `weibo-pulse build`.")
            raise
    print_summary(summary, as_json)


@app.command()
def serve(
    data: Data = DEFAULT_DATA,
    topic: Topic = None,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port of Prefect's UI; 0 takes a free one.")
    ] = 4200,
    every: Annotated[str, typer.Option(metavar="DURATION", help="The time between runs.")] = "12min",
) -> None:
    """Run every 12 minutes, on a Prefect server that it starts unless PREFECT_API_URL names one."""
    from filelock import FileLock, Timeout

    from crawler.job import topics_to_crawl
    from flows.alarm import Alarm, log
    from flows.server import PASSWORD_FILE, prefect_server
    from weibo_pulse.core.privacy import home
    from weibo_pulse.core.settings import load_settings
    from weibo_pulse.store import Store

    store, settings, interval = Store(data), load_settings(), times.duration(every)
    topics = topics_to_crawl(settings, topic)
    if interval < SHORTEST_INTERVAL:
        raise PulseError(f"--every {every} is too short.", f"Give at least {SHORTEST_INTERVAL.seconds}s.")
    store.catalog()  # refuse a newer format before touching anything
    try:
        lock = FileLock(store.root / ".serve.lock", blocking=False).acquire()
    except Timeout:
        raise PulseError(f"Another `serve` is filling {store.root}.", "Stop that one first.") from None
    alarm = Alarm(settings.serve.on_stop, store.root / ".serve.told")
    alarm.memory.unlink(missing_ok=True)
    with lock, prefect_server(ui_port=port) as address:
        from flows.serve import serve as serve_flow

        log(f"Collecting {', '.join(topics)} into {store.root} every {every}. Ctrl-C stops it.")
        if address:
            log(f"Prefect's UI is at {address}, and its password in {home() / PASSWORD_FILE}")
        serve_flow(store.root, topic, interval, alarm)
    log("Stopped.")


def print_summary(summary: "Summary", as_json: bool = False, error: PulseError | None = None) -> None:
    for warning in summary.warnings:
        note(f"Warning: {warning}")
    if as_json:
        print_json(asdict(summary) | {"error": error and str(error)})
        return
    for topic in summary.topics:
        print("\n  ".join([topic.headline(), *([] if error else topic.details())]))


def _print_estimate(topics: list[str], cost: "Estimate", as_json: bool) -> None:
    if as_json:
        figures = {name: value for name, value in cost._asdict().items() if name != "time"}
        print_json({"topics": topics, "seconds": cost.time.total_seconds(), **figures})
    else:
        print(
            f"{', '.join(topics)}: about {cost.requests:,} requests ({cost.search_requests:,} to search, "
            f"{cost.comment_requests:,} for comments), taking {_roughly(cost.time)}.\n{cost.basis}"
        )


def _roughly(length: timedelta) -> str:
    for unit, seconds in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if length.total_seconds() >= 2 * seconds:
            return f"{length.total_seconds() / seconds:,.1f} {unit}"
    return f"{length.total_seconds():.0f} seconds"
