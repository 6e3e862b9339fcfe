"""Reading what is new under one post, whatever the order in which Weibo sends it."""

import math
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from crawler import protocol
from crawler.failures import Gone, RequestFailed, TransientError
from crawler.parsers.records import Comment, CommentPage, ListedPost
from crawler.plan import schedule, shortfall
from crawler.plan.scope import Scope
from crawler.plan.state import Count, Fetching, Post, Sighting, Task, Thread, Walk, fetch
from crawler.protocol import PAGE_SIZE, Page, Request
from weibo_pulse.core.ids import id_to_bid
from weibo_pulse.core.times import BIN_SECONDS

MAX_IDLE_PAGES = 3
"""Pages in a row that are empty, or hold only what the walk has seen, before it is given up."""
SUSPICIOUS_FALL = 0.9
"""A list's count is checked against the post's own page if it has fallen below this share of the last."""
SUSPICIOUS_STALL = 5
"""So it is if it has not risen although this many comments were expected, and when tracking ends."""
SWEEP_GAIN = 0.5
"""The new comments that a page of a sweep is taken to bring."""


class Poll:
    """New comments first, then unfinished walks, then replies, then a sweep for replies under old comments."""

    def __init__(self, scope: Scope, post: Post, clock: Callable[[], int], first_in_run: bool) -> None:
        self._scope, self._topic, self._post, self._clock = scope, scope.topic, post, clock
        self._requests = 0
        self._counting_request = 0
        """The number of the request that gave the thread's count."""
        self._unread = 0.0
        self._reply_failure: RequestFailed | None = None
        self._stale: set[Walk] = set()
        """Walks whose cursor comes from an earlier run, and may have expired."""
        self._hands_on_known = first_in_run and post.collected > 0
        """Comments of earlier runs are handed on again, for their likes, but no comment twice in a run."""
        self._handed_on: set[str] = set()

    def task(self) -> Task:
        post = self._post
        unread = sum(thread.unread for thread in post.threads.values())
        self._stale = {walk for thread in post.threads.values() for walk in thread.walks if walk.cursor}
        self._unread = unread + schedule.expected(post, self._scope.now)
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
        if not post.queries and not post.counted_at:
            listed = yield from self._show()
            post.text, post.text_cut = listed.text, listed.cut
            schedule.observe(post, listed.comments or 0, self._clock())
            self._topic.changed.add(post)
        self._topic.met.append(post)
        first_poll = not post.collected
        own = post.threads.get(post.post_id)
        # Only a cycle that gets the newest first gains by reading the top before it finishes old walks.
        if own and own.walks and not (scope.live and own.order == "newest"):
            yield from self._finish_walks(own)
        if scope.due(post) or post.gone or not post.unfinished:
            yield from self._read_top()
        own = post.thread(post.post_id)
        yield from self._finish_walks(own)
        yield from self._read_replies()
        if own.unread and own.size > 2 * PAGE_SIZE:  # replies gather under popular comments
            popular = protocol.comments(post.post_id, replies=False, popular=True)
            self._take(own, (yield from self._fetch(popular, own.unread / 2)))
        if own.unread and (self._thorough() or schedule.sweep_at(own) <= scope.now):
            own.swept_at = scope.now
            yield from self._sweep(own)
        yield from self._read_replies()
        if not own.unread and not self._reply_failure:
            yield from self._recheck(own)
        if self._reply_failure:
            raise self._reply_failure
        self._finish_poll(own)
        if post.text_cut and first_poll and post.collected:
            with suppress(RequestFailed):
                post.text = yield from self._fetch(protocol.longtext(id_to_bid(post.post_id)), 0)
                post.text_cut = False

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
        page = yield from self._fetch(protocol.comments(post.post_id, replies=False), gain)
        read_at = self._clock()
        count = yield from self._believable_count(page, gain)
        own = post.thread(post.post_id)
        unchanged = count == own.announced and not own.unread
        post.polled_at, post.unfinished, post.again, post.curated = read_at, True, False, page.curated
        if post.gone:
            post.gone, post.failures, post.problem = False, 0, None
        self._counting_request = self._requests
        own.announced = count
        schedule.observe(post, count, self._clock())
        self._begin_walk(own, page, unchanged)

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

    def _begin_walk(self, thread: Thread, first_page: CommentPage, count_unchanged: bool) -> None:
        """Take in the top of a list, and leave a walk if there is more to read."""
        known = thread.size
        walk = Walk(floor=thread.newest, lacking=thread.lacking)
        thread.walks.append(walk)
        ended = self._advance(thread, walk, first_page)
        if ended or not walk.floor or thread.order == "newest":
            return
        if thread.order == "oldest" and thread.tail:
            walk.cursor, walk.last = thread.tail, 0
            self._stale.add(walk)
        elif count_unchanged and thread.size == known and not self._thorough():
            thread.walks.remove(walk)

    def _sweep(self, thread: Thread, popular: bool = False) -> Task:
        thread.walks.append(Walk(lacking=thread.lacking, sweep=True, popular=popular))
        yield from self._finish_walks(thread)

    def _recheck(self, own: Thread) -> Task:
        """Before giving up on what is lacking, read the other order. If it is more than a few, ask again later."""
        post = self._post
        lacking = post.lacking
        if not lacking:
            post.rechecks = post.recheck_at = 0
            return
        if not post.rechecks or (post.recheck_at and self._scope.recheck_due(post)):
            popular = post.rechecks % 2 == 0
            post.rechecks, post.recheck_at = post.rechecks + 1, 0
            for thread in post.threads.values():
                thread.hidden = 0
            self._topic.changed.update([post, *post.threads.values()])
            if own.unread:
                yield from self._sweep(own, popular)
            yield from self._read_replies()
            if post.lacking < lacking:  # asking again pays, so start over with short waits
                post.rechecks = 1 if popular else 2
        if self._scope.worth_rechecking(post):
            post.recheck_at = post.recheck_at or schedule.next_recheck(post, self._clock())
        else:
            post.recheck_at = 0

    def _finish_walks(self, thread: Thread) -> Task:
        """Continue the list's walks, the latest first."""
        while thread.walks:
            walk = thread.walks[-1]
            try:
                yield from self._finish_walk(thread, walk)
            except RequestFailed as failure:
                self._topic.changed.add(thread)
                if walk.popular and not isinstance(failure, Gone):  # the list has been read by time
                    self._end_walk(thread, walk, gave_up=True)
                    continue
                if walk.failed and not isinstance(failure, TransientError):  # the cursor may have expired
                    walk.cursor = walk.last = thread.tail = 0
                walk.failed = True
                raise

    def _finish_walk(self, thread: Thread, walk: Walk) -> Task:
        cursors: set[int] = set()
        seen: set[str] = set()
        idle_pages, restarted = 0, False
        while True:
            cursors.add(walk.cursor)
            request = protocol.comments(thread.thread_id, thread.of_replies, walk.cursor, walk.popular)
            queued_at = self._clock()
            urgent = restarted and not self._scope.live  # or its cursors would expire again
            page = yield from self._fetch(
                request, SWEEP_GAIN if walk.sweep else max(thread.unread, 1), urgent
            )
            ids = {comment.id for comment in page.comments}

            old_cursor = walk.cursor and (walk in self._stale or self._clock() - queued_at > BIN_SECONDS)
            self._stale.discard(walk)
            sudden_end = not ids and not page.cursor and not walk.empty
            if old_cursor and sudden_end and not restarted:
                walk.cursor = walk.last = 0
                cursors, seen, restarted = set(), set(), True
                continue

            idle_pages = idle_pages + 1 if ids <= seen else 0
            seen |= ids
            if self._advance(thread, walk, page):
                return
            if walk.cursor in cursors or (ids and idle_pages >= MAX_IDLE_PAGES):
                raise RequestFailed("its pages repeated")
            if idle_pages >= MAX_IDLE_PAGES:
                if self._post.curated:  # such a list can have endless empty pages
                    return self._end_walk(thread, walk, gave_up=True)
                raise TransientError("its pages were empty")
            walk.failed = False

    def _advance(self, thread: Thread, walk: Walk, page: CommentPage) -> bool:
        """Take in a walk's page, and tell whether the walk has ended."""
        walk.lacking -= self._take(thread, page)
        ids = [int(comment.id) for comment in page.comments]
        if not walk.popular:
            _note_order(thread, walk, ids)
        if not page.cursor:
            if not walk.popular:
                thread.tail = walk.cursor if thread.order == "oldest" else 0
            self._end_walk(thread, walk, gave_up=_read_whole_list(thread, walk, ids))
            return True
        if walk.sweep:
            done = walk.lacking <= thread.hidden
        else:
            verified_newest_first = thread.order == "newest" and len(ids) > 2
            done = verified_newest_first and ids[-1] <= walk.floor
        if done:
            self._end_walk(thread, walk, gave_up=False)
        else:
            walk.cursor, walk.last, walk.empty = page.cursor, ids[-1] if ids else walk.last, not ids
        return done

    def _end_walk(self, thread: Thread, walk: Walk, gave_up: bool) -> None:
        """Once a walk has given up, what it did not find is not looked for again in every poll."""
        thread.walks.remove(walk)
        if gave_up:
            thread.hidden = walk.lacking

    def _read_replies(self) -> Task:
        """Page the replies of each comment that announces more than is known. One failure spares the rest."""
        threads = [thread for thread in self._post.threads.values() if thread.of_replies]
        waiting = [thread for thread in threads if thread.unread or thread.walks]
        for thread in sorted(waiting, key=lambda thread: -thread.unread):
            try:
                yield from self._finish_walks(thread)
                if thread.unread:
                    page = yield from self._fetch(
                        protocol.comments(thread.thread_id, replies=True), thread.unread
                    )
                    self._announce_replies(thread, max(thread.announced, page.total or 0))
                    self._begin_walk(thread, page, count_unchanged=False)
                    yield from self._finish_walks(thread)
                if thread.unread:
                    yield from self._sweep(thread)
            except Gone:
                thread.hidden, thread.walks = thread.lacking, []
                self._topic.changed.add(thread)
            except RequestFailed as failure:
                self._reply_failure = failure

    def _take(self, thread: Thread, page: CommentPage) -> int:
        """Keep a page's comments, and return how much more of the announced size is accounted for."""
        post, before = self._post, thread.lacking
        post.curated |= page.curated
        if not thread.of_replies and self._requests > self._counting_request:
            written_since_the_count = [
                comment for comment in page.comments if comment.created_at > post.polled_at
            ]
            thread.announced += self._keep(thread, written_since_the_count)
        self._keep(thread, page.comments)
        if not thread.of_replies:
            for comment in page.comments:
                if (comment.replies or comment.inline) and comment.id != post.post_id:
                    replies = post.thread(comment.id)
                    self._announce_replies(replies, max(comment.replies, len(comment.inline)))
                    self._keep(replies, comment.inline)
                    replies.hidden = min(replies.hidden, replies.lacking)
        times = (time or post.created_at for time in page.refused)
        thread.refused = sorted({*thread.refused, *(time - time % BIN_SECONDS for time in times)})
        if not page.comments and len(page.refused) > 2:
            raise RequestFailed("a page of comments was unreadable")
        return before - thread.lacking

    def _announce_replies(self, replies: Thread, announced: int) -> None:
        self._post.thread(self._post.post_id).replies += announced - replies.announced
        replies.announced = announced

    def _keep(self, thread: Thread, comments: list[Comment]) -> int:
        """Hand on the comments, and return how many were not known before."""
        post, topic = self._post, self._topic
        new = thread.learn(comments)
        post.collected += len(new)
        topic.collected += len(new)
        parent_id = thread.thread_id if thread.of_replies else None
        by_id = {comment.id: comment for comment in comments}
        if self._hands_on_known:
            wanted = [comment for comment in by_id.values() if comment.id not in self._handed_on]
            self._handed_on.update(by_id)
        else:
            wanted = [comment for comment in by_id.values() if int(comment.id) in new]
        topic.seen.extend(Sighting(post.post_id, parent_id, comment, post.curated) for comment in wanted)
        topic.changed.update((post, thread))
        return len(new)

    def _show(self) -> Fetching[ListedPost]:
        return self._fetch(protocol.show(self._post.post_id), PAGE_SIZE)

    def _fetch(self, request: Request[Page], gain: float, urgent: bool = False) -> Fetching[Page]:
        """Queue a request that should bring `gain` new comments."""
        rank = (
            (-math.inf,) if urgent else self._scope.poll_rank(self._post, self._requests, gain, self._unread)
        )
        self._requests += 1
        return fetch(rank, request, probably_gone=self._post.gone)


def _note_order(thread: Thread, walk: Walk, ids: list[int]) -> None:
    """A list is newest or oldest first only as long as every page agrees with those before it."""
    chain = [walk.last, *ids] if walk.last else ids
    if len(chain) < 2:
        return
    if all(earlier >= later for earlier, later in pairwise(chain)):
        order = "newest"
    else:
        order = "oldest" if chain == sorted(chain) else "mixed"
    first_page = not walk.cursor
    thread.order = order if first_page or order == thread.order else "mixed"


def _read_whole_list(thread: Thread, walk: Walk, last_ids: list[int]) -> bool:
    """Whether a walk that has met the end of the list has seen all that a sweep would."""
    if walk.sweep or not walk.floor:
        return True
    began_at_the_tail = thread.order == "oldest"
    ended_before_known_comments = thread.order == "newest" and (not last_ids or last_ids[-1] > walk.floor)
    return not began_at_the_tail and not ended_before_known_comments and len(thread.walks) == 1
