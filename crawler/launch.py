"""Running one crawl in a Scrapy process of its own, which can be stopped if it hangs. Imports no Scrapy."""

import pickle
import subprocess
from collections.abc import Sequence
from pathlib import Path

from crawler.job import CrawlOutcome, Job
from crawler.lifeline import child
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import Settings
from weibo_pulse.core.times import Moment


class ProcessDied(PulseError):
    """The crawl's process was killed, as for lack of memory."""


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
    return run_job(Job(data, list(dict.fromkeys(topics)), settings, since, until, top_posts, base_url))


def run_job(job: Job) -> CrawlOutcome:
    limit = job.settings.crawl.crawl_seconds
    with child("crawler.process") as process:
        try:
            result, _ = process.communicate(pickle.dumps(job), limit if job.since is None else None)
        except subprocess.TimeoutExpired:
            cause = f"The crawl was stopped at its time limit, after {limit / 60:g} minutes."
            return CrawlOutcome(error=PulseError(cause, "The next run goes on from its last batch."))
    if result:
        return pickle.loads(result)
    cause = f"The crawl's process ended without a result (exit status {process.returncode})."
    return CrawlOutcome(error=ProcessDied(cause, "Run again: it goes on from its last batch."))
