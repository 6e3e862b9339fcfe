"""Running one crawl in a Scrapy process of its own, since its reactor cannot restart. Imports no Scrapy."""

import pickle
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from crawler.job import CrawlOutcome, Job
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import Moment

__all__ = ["CrawlOutcome", "crawl"]

STOP_SECONDS = 30


def crawl(
    data: str | Path | None,
    topics: Sequence[str],
    settings: Settings,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    top_posts: int | None = None,
    base_url: str | None = None,
) -> CrawlOutcome:
    """Crawl the topics into the inbox: a backfill with `since`, else one cycle.

    A stop is returned in the outcome, not raised, so that the caller can still build. If the
    caller is interrupted or dies, the crawl saves what it has and ends.
    """
    job = Job(data, list(dict.fromkeys(topics)), settings, since, until, top_posts, base_url)
    command = [sys.executable, "-P", "-m", "crawler.process"]  # -P: a user's own folders shadow nothing
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as process:
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError):
                process.stdin.write(pickle.dumps(job))
            result = process.stdout.read()
        finally:
            process.stdin.close()
            try:
                process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                process.kill()
    if result:
        return pickle.loads(result)
    cause = f"The crawl's process ended without a result (exit status {process.returncode})."
    return CrawlOutcome(error=PulseError(cause, "Run again: it goes on from its last batch."))
