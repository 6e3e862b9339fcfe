"""`cookie` and `check`: giving the crawler a login, and seeing whether it works."""

import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from flows.cli.common import Json, Topic, note, print_json, print_table
from weibo_pulse.core.errors import PulseError

app = typer.Typer()


@app.command()
def cookie(
    forget: Annotated[bool, typer.Option("--forget", help="Delete the saved cookie.")] = False,
) -> None:
    """Keep your Weibo cookie in a private file, which each run reads anew. Paste it, or pipe it in."""
    from crawler.account import COOKIE_FILE, MAX_COOKIE_LENGTH, tidy_cookie
    from crawler.failures import HOW_TO_LOG_IN
    from weibo_pulse.core.privacy import home, write_private

    if forget:
        (home() / COOKIE_FILE).unlink(missing_ok=True)
        note("No cookie is saved now.")
        return
    if sys.stdin.isatty():
        note(HOW_TO_LOG_IN)
        pasted = typer.prompt("Cookie (not shown)", hide_input=True, err=True)
    else:
        pasted = sys.stdin.buffer.read(2 * MAX_COOKIE_LENGTH).decode("utf-8", "replace")
    path = write_private(COOKIE_FILE, tidy_cookie(pasted))
    note(f"Saved in {path}. `weibo-pulse check` tells whether it works.")
    if os.environ.get("WEIBO_COOKIE"):
        note("Warning: WEIBO_COOKIE is set, and takes its place until you unset it.")


@app.command()
def check(
    topic: Topic = None,
    keyword: Annotated[
        str | None, typer.Option(help="What to search for. Default: the topic's first.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Keep the responses, without personal details.")
    ] = None,
    as_json: Json = False,
) -> None:
    """In a few requests, see whether the cookie works and Weibo still answers as expected."""
    from crawler.check import check as try_weibo
    from weibo_pulse.core.settings import load_settings

    settings = load_settings()
    if topic and not keyword and not settings.topic(topic).crawled:
        raise PulseError(f"Topic {topic!r} has nothing to crawl.", "Name another, or give --keyword.")
    topics = [topic] if topic else settings.crawled_topics()
    keywords = [word for name in topics for word in settings.topic(name).keywords]
    note("Asking at the crawler's pace, which takes up to a minute.")
    report = try_weibo(settings.crawl, keyword or [*keywords, "天气"][0], save)
    if as_json:
        print_json({"requests": report.requests, "findings": [row._asdict() for row in report.findings]})
    else:
        print_table(["assumption", "verdict", "detail"], report.findings)
    if report.error:
        raise report.error
