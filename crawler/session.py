"""One crawl from start to end: it takes the account, runs the planner, and saves as it goes."""

import sys
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import timedelta
from typing import Any

from crawler import journal
from crawler.account import Account
from crawler.client import Client, Transport
from crawler.estimate import work_left
from crawler.job import CrawlOutcome, Job
from crawler.plan.planner import Planner
from crawler.plan.scope import Scope
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.progress import progress
from weibo_pulse.store import Store

SAVE_SECONDS = 10, 300
"""A batch is delivered after a tenth of the time that the run has taken, within these bounds."""
SAVE_ROWS = 20_000
INTERRUPTED = "The crawl was interrupted.", "Run it again: it goes on where it stopped."

Row = dict[str, Any]


class Session:
    def __init__(self, job: Job, wire: Transport) -> None:
        self.outcome = CrawlOutcome(comments=dict.fromkeys(job.topics, 0), error=PulseError(*INTERRUPTED))
        self._job, self._wire, self._store = job, wire, Store(job.data)
        self._hashers: dict[str, Hasher] = {}
        self._unsaved: dict[Scope, list[Row]] = {}

    async def run(self) -> AsyncGenerator[list[Row], None]:
        """Yield the comments of each page. However it ends, what was collected is saved and `outcome` is set."""
        job, client = self._job, None
        try:
            job.span(int(time.time()))
            account = Account(job.base_url)
            cookie = account.cookie()  # first, so that a crawl without a login ties no topic to Weibo
            for topic in job.topics:
                self._hashers[topic] = self._store.admit(topic, "replay" if account.base_url else "weibo")
            client = Client(self._wire, account.base_url, cookie, account.delays(job.settings.crawl))
            with account.in_use():
                try:
                    async with aclosing(self._crawl(client)) as pages:
                        async for rows in pages:
                            yield rows
                finally:
                    self._save()
            self.outcome.error = None
        except PulseError as error:
            self.outcome.error = error
        except OSError as error:
            self.outcome.error = PulseError(
                f"The crawl cannot write to {error.filename or self._store.root}: {error.strerror}.",
                "Check the free space and the permissions. The next run repeats what was not saved.",
            )
        except Exception as error:
            cause = f"The crawl met a fault in weibo-pulse ({type(error).__name__})."
            self.outcome.error = PulseError(cause, "Please report it, with the traceback in the log.")
            raise
        finally:
            if client:
                self.outcome.requests = client.requests
                self.outcome.clock = journal.utc(client.now) if client.base_url else None
            self._note()

    async def _crawl(self, client: Client) -> AsyncGenerator[list[Row], None]:
        job, settings, began = self._job, self._job.settings, self._wire.monotonic()
        await client.open(settings.crawl.obey_robots)
        span = job.span(client.now)
        for topic in job.topics:
            self._unsaved[journal.load(self._store, topic, settings, client.now, span, job.top_posts)] = []
        planner = Planner(client, list(self._unsaved))
        steps = planner.backfill() if span else planner.cycle(began, settings.crawl.budget_minutes * 60)
        saved_at, counted = began, 0
        with progress("Requests") as advance:
            async with aclosing(steps):
                async for _ in steps:
                    yield self._gather()
                    advance(client.requests - counted)
                    counted, now = client.requests, self._wire.monotonic()
                    wait = min(max((now - began) / 10, SAVE_SECONDS[0]), SAVE_SECONDS[1])
                    if now - saved_at > wait or sum(map(len, self._unsaved.values())) > SAVE_ROWS:
                        self._save()
                        saved_at = now
                        if span:
                            self._tell_progress(client)

    def _tell_progress(self, client: Client) -> None:
        searches, polls, _ = work_left(self._unsaved)
        time_left = timedelta(seconds=round(searches * client.search_delay + polls * client.delay))
        left = f"about {searches + polls:,.0f} requests" + (f" ({time_left})" if time_left else "")
        print(
            f"{sum(self.outcome.comments.values()):,} new comments are saved; {left} to go.", file=sys.stderr
        )

    def _gather(self) -> list[Row]:
        """Take the planner's comments, with their authors hashed."""
        gathered = []
        for scope, unsaved in self._unsaved.items():
            topic = scope.topic
            rows = [journal.comment_row(sighting, self._hashers[topic.name]) for sighting in topic.seen]
            topic.seen.clear()
            unsaved += rows
            gathered += rows
        return gathered

    def _save(self) -> None:
        self._gather()
        for scope, unsaved in self._unsaved.items():
            journal.save(self._store, scope, unsaved)
            unsaved.clear()
            self.outcome.comments[scope.topic.name] = scope.topic.collected

    def _note(self) -> None:
        error = self.outcome.error
        with suppress(PulseError, OSError):  # the cause of the stop matters more than the note
            for topic in self._store.catalog().topics.keys() & set(self._job.topics):
                self._store.note_crawl(
                    topic,
                    self.outcome.clock or times.now(),
                    str(error) if error else None,
                    live=self._job.since is None,
                )
