"""One crawl from start to end: it takes the account, runs the planner, and says when to save."""

import sys
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from datetime import timedelta

from crawler import journal
from crawler.account import Account
from crawler.client import Client, Transport
from crawler.connection import Connection
from crawler.estimate import work_left
from crawler.items import CommentItem, Item, PostItem
from crawler.job import CrawlOutcome, Job
from crawler.pace import Clock, Pace
from crawler.plan.planner import Planner
from crawler.plan.scope import Backfill, Scope
from crawler.plan.state import Topic
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.progress import progress
from weibo_pulse.store import Store

MIN_SAVE_SECONDS, MAX_SAVE_SECONDS = 10, 300
SAVE_ITEMS = 20_000
MAX_CLOCK_LEAD = 300
"""The seconds by which this machine's clock may be ahead of Weibo's."""


class Session:
    def __init__(self, job: Job) -> None:
        self._job, self.store = job, Store(job.data)
        interrupted = PulseError("The crawl was interrupted.", "Run it again: it goes on where it stopped.")
        self.outcome = CrawlOutcome(comments=dict.fromkeys(job.topics, 0), error=interrupted)
        """The error stands until the crawl has reached its end, or has met another."""
        self.scopes: list[Scope] = []
        self._connection: Connection | None = None
        self._hashers: dict[str, Hasher] = {}
        self._sent_posts: set[tuple[str, str]] = set()

    async def connect(self, clock: Clock) -> Connection:
        job, account = self._job, Account(self._job.base_url)
        backfill = job.span(int(time.time())) is not None
        # First the cookie, so that a crawl without a login ties no topic to Weibo.
        self._connection = Connection(account, job.settings.crawl, clock, backfill)
        for topic in job.topics:
            self._hashers[topic] = self.store.admit(topic, "replay" if account.base_url else "weibo")
        await self._connection.open()
        return self._connection

    async def items(
        self, transport: Transport, save: Callable[[], Awaitable[None]]
    ) -> AsyncGenerator[Item, None]:
        """Crawl, and call `save` whenever a batch is due. The last batch is the caller's to save."""
        assert self._connection
        pace = self._connection.pace
        saved_at = pace.began
        unsaved = counted = 0
        with progress("Requests") as advance:
            async with aclosing(self._steps(Client(transport, pace), save)) as steps:
                async for _ in steps:
                    for item in self.unsent_items():
                        unsaved += 1
                        yield item
                    advance(pace.requests - counted)
                    counted = pace.requests
                    if unsaved > SAVE_ITEMS or _time_to_save(pace, saved_at):
                        await save()
                        saved_at, unsaved = pace.clock.monotonic(), 0
                        self._tell_progress(pace)
        self.outcome.error = None

    def unsent_items(self) -> Iterator[Item]:
        """What the planner has met and nobody has taken yet. If one caller stops, the next gets the rest."""
        for scope in self.scopes:
            yield from self._take_items(scope.topic)

    @contextmanager
    def noting_errors(self) -> Iterator[None]:
        """Make an error the crawl's outcome. Only a fault of this program is raised on, for its traceback."""
        try:
            yield
        except PulseError as error:
            self.outcome.error = error
        except OSError as error:
            self.outcome.error = PulseError(
                f"The crawl cannot write to {error.filename or self.store.root}: {error.strerror}.",
                "Check the free space and the permissions. The next run repeats what was not saved.",
            )
        except Exception as error:
            cause = f"The crawl met a fault in weibo-pulse ({type(error).__name__})."
            self.outcome.error = PulseError(cause, "Please report it, with the traceback in the log.")
            raise

    def close(self) -> None:
        """Release the account, and record in the store how the crawl ended."""
        outcome = self.outcome
        if connection := self._connection:
            outcome.requests = connection.pace.requests
            outcome.clock = journal.utc(connection.pace.now) if connection.account.base_url else None
            with self.noting_errors():
                outcome.error = connection.close(outcome.error)
        error = str(outcome.error) if outcome.error else None
        with suppress(PulseError, OSError):  # the cause of the stop matters more than the note
            for topic in self.store.catalog().topics.keys() & set(self._job.topics):
                self.store.note_crawl(
                    topic, outcome.clock or times.now(), error, live=self._job.since is None
                )

    async def _steps(self, client: Client, save: Callable[[], Awaitable[None]]) -> AsyncGenerator[None, None]:
        """Pauses after each request. A cycle may change the progress, so a backfill that gave way reads it anew."""
        assert self._connection
        job, pace = self._job, client.pace
        span = job.span(pace.now)
        planner = None
        while True:
            self.scopes = [
                journal.load(self.store, topic, job.settings, pace.now, span, job.top_posts)
                for topic in job.topics
            ]
            for scope in self.scopes:
                if isinstance(scope, Backfill) and not planner:
                    scope.repeat_if_finished()
            planner = Planner(client, self.scopes, planner)
            if span:
                steps = planner.backfill(should_pause=self._connection.turn.cycle_is_waiting)
            else:
                steps = planner.cycle(budget=job.settings.crawl.budget_minutes * 60)
            async with aclosing(steps):
                async for _ in steps:
                    yield
                    self._check_clock(pace)
            if not planner.paused:
                client.close()
                return
            await save()
            self.scopes = []
            print("The backfill waits while a run without dates uses the account.", file=sys.stderr)
            await self._connection.give_way()

    def _check_clock(self, pace: Pace) -> None:
        """Hours that have not begun have no posts, and would count as searched for good."""
        if pace.server_time and self.scopes[0].end > pace.server_time + MAX_CLOCK_LEAD:
            raise PulseError(
                f"This machine's clock is {(pace.now - pace.server_time) / 60:,.0f} minutes ahead of Weibo's.",
                "Correct its time and its time zone, and run again.",
            )

    def _take_items(self, topic: Topic) -> Iterator[Item]:
        while topic.met:
            post = topic.met.popleft()
            if (topic.name, post.post_id) not in self._sent_posts:
                self._sent_posts.add((topic.name, post.post_id))
                created_at = journal.utc(post.created_at)
                yield PostItem(post.post_id, created_at, post.text, post.text_cut, post.announced, topic.name)
        while topic.seen:
            post_id, parent_id, comment, curated = topic.seen.popleft()
            yield CommentItem(
                comment_id=comment.id,
                post_id=post_id,
                parent_id=parent_id,
                kind="reply" if parent_id else "comment",
                created_at=journal.utc(comment.created_at),
                text=comment.text,
                author_key=self._hashers[topic.name].author_key(comment.author_id),
                region=comment.region,
                region_source=comment.region_source,
                likes=comment.likes,
                curated=curated,
                topic=topic.name,
            )

    def _tell_progress(self, pace: Pace) -> None:
        """Only a backfill does, since a cycle ends with its budget."""
        if self._job.since is None:
            return
        searches, polls, _ = work_left(self.scopes)
        time_left = timedelta(seconds=round(searches * pace.search_delay + polls * pace.delay))
        left = f"about {searches + polls:,.0f} requests" + (f" ({time_left})" if time_left else "")
        saved = sum(self.outcome.comments.values())
        print(f"{saved:,} new comments are saved; {left} to go.", file=sys.stderr)


def _time_to_save(pace: Pace, saved_at: float) -> bool:
    """A batch is delivered after a tenth of the time that the run has taken, within fixed bounds."""
    now = pace.clock.monotonic()
    interval = min(max((now - pace.began) / 10, MIN_SAVE_SECONDS), MAX_SAVE_SECONDS)
    return now - saved_at > interval
