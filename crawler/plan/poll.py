"""A poll: the steps that find what is new under one post."""

from collections.abc import Callable
from contextlib import suppress

from crawler import protocol
from crawler.failures import Gone, RequestFailed
from crawler.parsers.records import CommentPage, ListedPost
from crawler.plan import schedule, shortfall
from crawler.plan.reader import Reader
from crawler.plan.scope import Scope
from crawler.plan.state import Count, Fetching, Post, Task, Thread
from crawler.protocol import PAGE_SIZE
from weibo_pulse.core.ids import id_to_bid

SUSPICIOUS_FALL = 0.9
"""A list's count is checked against the post's own page if it has fallen below this share of the last."""
SUSPICIOUS_STALL = 5
"""A count that has not risen is checked too, if this many comments were expected, or if tracking ends."""


class Poll:
    """New comments first, then unfinished walks, then replies, then a sweep for replies under old comments."""

    def __init__(self, scope: Scope, post: Post, clock: Callable[[], int], first_in_run: bool) -> None:
        self._scope, self._topic, self._post, self._clock = scope, scope.topic, post, clock
        self._reader = Reader(scope, post, clock, first_in_run)
        self._reply_failure: RequestFailed | None = None

    def task(self) -> Task:
        post = self._post
        collected_before = post.collected
        try:
            yield from self._read()
        except Gone as gone:
            post.failures = post.failures + 1 if post.gone else 1
            post.gone, post.again, post.failed_at, post.problem = True, False, self._clock(), str(gone)
        except RequestFailed as failure:
            if post.collected > collected_before:  # a poll that gets on is repeated without a wait
                post.failures = 1
            elif post.deleted or not post.gone:  # no other failure confirms a deletion
                post.failures += 1
            post.failed_at, post.problem = self._clock(), str(failure)
        self._topic.changed.add(post)
        if post.problem and not post.gone and not self._reply_failure:
            yield from self._read_replies()  # those under the comments that were read are still to be had

    def _read(self) -> Task:
        post, scope = self._post, self._scope
        if not post.queries and not post.counted_at:  # a linked post, of which only the id is known
            listed = yield from self._show()
            post.text, post.text_cut = listed.text, listed.cut
            schedule.observe(post, listed.comments or 0, self._clock())
            self._topic.changed.add(post)
        self._topic.met.append(post)
        first_poll = not post.collected
        own = post.threads.get(post.post_id)
        # Only a cycle that gets the newest first gains by reading the top before it finishes old walks.
        if own and own.walks and not (scope.live and own.order == "newest"):
            yield from self._reader.finish_walks(own)
        if scope.due(post) or post.gone or not post.unfinished:
            yield from self._read_top()
        own = post.thread(post.post_id)
        yield from self._reader.finish_walks(own)
        yield from self._read_replies()
        yield from self._look_under_old_comments(own)
        yield from self._read_replies()
        if not own.unread and not self._reply_failure:
            yield from self._recheck(own)
        if self._reply_failure:
            raise self._reply_failure
        self._finish_poll(own)
        if post.text_cut and first_poll and post.collected:
            with suppress(RequestFailed):
                post.text = yield from self._reader.fetch(protocol.longtext(id_to_bid(post.post_id)), 0)
                post.text_cut = False

    def _look_under_old_comments(self, own: Thread) -> Task:
        """What is still unread is probably replies. They gather under popular comments, so look there first."""
        if own.unread and own.size > 2 * PAGE_SIZE:
            request = protocol.comments(own.thread_id, replies=False, popular=True)
            page = yield from self._reader.fetch(request, own.unread / 2)
            self._reader.take(own, page)
        if own.unread and (self._thorough() or schedule.sweep_at(own) <= self._scope.now):
            own.swept_at = self._scope.now
            yield from self._reader.sweep(own)

    def _finish_poll(self, own: Thread) -> None:
        post = self._post
        own.hidden = min(own.hidden, own.lacking)
        if own.unread:  # those comments may date from any time since the sweep
            post.read_until = min(max(post.read_until, own.swept_at), post.polled_at)
        else:
            post.read_until = post.polled_at
        post.unfinished, post.failures, post.problem = False, 0, None
        shortfall.forget_needless_counts(post)
        self._topic.changed.update((post, own))

    def _thorough(self) -> bool:
        """Whether this is a backfill or the poll that ends the tracking period, which put nothing off."""
        post, scope = self._post, self._scope
        return not scope.live or post.read_until < post.created_at + scope.tracking <= scope.now

    def _read_top(self) -> Task:
        """Read the first page of the post's comments, and with it their count."""
        post = self._post
        gain = schedule.expected(post, self._scope.now)
        page = yield from self._reader.fetch(protocol.comments(post.post_id, replies=False), gain)
        read_at = self._clock()
        count = yield from self._believable_count(page, gain)
        own = post.thread(post.post_id)
        unchanged = count == own.announced and not own.unread
        post.polled_at, post.unfinished, post.again, post.curated = read_at, True, False, page.curated
        if post.gone:
            post.gone, post.failures, post.problem = False, 0, None
        self._reader.count_is_fresh = True
        own.announced = count
        schedule.observe(post, count, self._clock())
        self._reader.begin_walk(own, page, probably_unchanged=unchanged and not self._thorough())

    def _believable_count(self, page: CommentPage, expected_gain: float) -> Fetching[int]:
        """A list may count only what it serves. If its count falls or stalls, ask the post's own page."""
        post, last_count = self._post, self._post.announced or 0
        count = last_count if page.total is None else page.total
        if count < SUSPICIOUS_FALL * last_count:
            shown = (yield from self._show()).comments
            return max(count, last_count if shown is None else shown)
        stalled = self._scope.live and count == last_count and not schedule.unseen(post)
        if stalled and (expected_gain >= SUSPICIOUS_STALL or self._thorough()):
            with suppress(RequestFailed):
                shown = (yield from self._show()).comments or 0
                if count < SUSPICIOUS_FALL * shown:  # the list's counts since its last comment were false too
                    last_comment_at = post.last_comment_at()
                    earlier = [known for known in post.counts if known.at < last_comment_at]
                    post.counts = [*earlier, Count(max(last_comment_at, post.created_at), count)]
                    return shown
        return count

    def _recheck(self, own: Thread) -> Task:
        """Before giving up on what is lacking, read the other order. If it is more than a few, ask again later."""
        post = self._post
        lacking = post.lacking
        if not lacking:
            post.rechecks = post.recheck_at = 0
            return
        if not post.rechecks or (post.recheck_at and self._scope.recheck_due(post)):
            popular = post.rechecks % 2 == 0  # the two orders take turns
            post.rechecks, post.recheck_at = post.rechecks + 1, 0
            for thread in post.threads.values():
                thread.hidden = 0
            self._topic.changed.update([post, *post.threads.values()])
            if own.unread:
                yield from self._reader.sweep(own, popular)
            yield from self._read_replies()
            if post.lacking < lacking:  # asking again pays, so start over with short waits
                post.rechecks = 1 if popular else 2
        if self._scope.worth_rechecking(post):
            post.recheck_at = post.recheck_at or schedule.next_recheck(post, self._clock())
        else:
            post.recheck_at = 0

    def _read_replies(self) -> Task:
        """Page the replies of each comment that announces more than is known. One failure spares the rest."""
        threads = [thread for thread in self._post.threads.values() if thread.of_replies]
        waiting = [thread for thread in threads if thread.unread or thread.walks]
        for thread in sorted(waiting, key=lambda thread: -thread.unread):
            try:
                yield from self._read_replies_of(thread)
            except Gone:
                thread.hidden, thread.walks = thread.lacking, []
                self._topic.changed.add(thread)
            except RequestFailed as failure:
                self._reply_failure = failure

    def _read_replies_of(self, thread: Thread) -> Task:
        reader = self._reader
        yield from reader.finish_walks(thread)
        if thread.unread:
            page = yield from reader.fetch(protocol.comments(thread.thread_id, replies=True), thread.unread)
            reader.announce_replies(thread, max(thread.announced, page.total or 0))
            reader.begin_walk(thread, page)
            yield from reader.finish_walks(thread)
        if thread.unread:
            yield from reader.sweep(thread)

    def _show(self) -> Fetching[ListedPost]:
        return self._reader.fetch(protocol.show(self._post.post_id), PAGE_SIZE)
