"""Reading what is new under one post, whatever the order in which Weibo sends it."""

import math
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from crawler import protocol
from crawler.failures import Gone, RequestFailed, TransientError
from crawler.parsers.records import Comment, CommentPage
from crawler.plan import schedule
from crawler.plan.scope import Scope
from crawler.plan.state import Post, QueuedRequest, Sighting, Task, Thread, Walk
from crawler.protocol import PAGE_SIZE, Request
from weibo_pulse.core.ids import id_to_bid
from weibo_pulse.core.times import BIN_SECONDS

MAX_IDLE_PAGES = 3
"""Pages in a row that are empty, or hold only what the walk has seen, before it is given up."""


class Poll:
    """New comments first, then unfinished walks, then replies, then a sweep for replies under old comments."""

    def __init__(self, scope: Scope, post: Post, clock: Callable[[], int]) -> None:
        self._scope, self._topic, self._post, self._clock = scope, scope.topic, post, clock
        self._depth = 0
        self._top = 0
        """The number of the request that read the top of the thread, and with it the count."""
        self._unread = 0.0
        self._fault: RequestFailed | None = None
        self._stale: set[Walk] = set()
        """Walks whose cursor comes from an earlier run, and may have expired."""

    def task(self) -> Task:
        post = self._post
        unread = sum(thread.unread for thread in post.threads.values())
        self._stale = {walk for thread in post.threads.values() for walk in thread.walks if walk.cursor}
        self._unread = unread + schedule.expected(post, self._scope.now)
        try:
            yield from self._read()
        except Gone:
            post.gone, post.again, post.problem = True, False, None
            post.unfinished |= bool(schedule.unseen(post)) and post.counted_at < self._scope.now
            self._topic.vanished.append(post)
        except RequestFailed as failure:
            post.failures, post.failed_at, post.problem = post.failures + 1, self._clock(), str(failure)
        self._topic.changed.add(post)
        if post.problem and not self._fault:  # the replies to the comments that were read are still to be had
            yield from self._replies()

    def _read(self) -> Task:
        post, scope = self._post, self._scope
        if not post.queries and not post.counted_at:
            listed = yield self._want(protocol.show(post.post_id), PAGE_SIZE)
            post.text, post.text_cut = listed.text, listed.cut
            schedule.observe(post, listed.comments or 0, self._clock())
            self._topic.changed.add(post)
        first = not post.collected
        own = post.threads.get(post.post_id)
        if own and own.walks and not (scope.live and own.order == "newest"):
            yield from self._finish(own)
        if scope.due(post) or not post.unfinished:
            yield from self._open(own, schedule.expected(post, scope.now))
        own = post.thread(post.post_id)
        yield from self._finish(own)
        yield from self._replies()
        if own.unread and own.size > 2 * PAGE_SIZE:  # replies gather under popular comments
            request = protocol.comments(post.post_id, replies=False, popular=True)
            self._take(own, (yield self._want(request, own.unread / 2)))
        if own.unread and (self._thorough() or schedule.sweep_at(own) <= scope.now):
            own.walks.append(Walk(lacking=own.lacking, sweep=True))
            own.swept_at = scope.now
            yield from self._finish(own)
        yield from self._replies()
        if self._fault:
            raise self._fault
        own.hidden = min(own.hidden, own.lacking)
        # What the count holds beyond the comments found may have been written at any time since the sweep.
        post.read_until = (
            min(max(post.read_until, own.swept_at), post.polled_at) if own.unread else post.polled_at
        )
        post.unfinished, post.failures, post.problem = False, 0, None
        self._topic.changed.update((post, own))
        if post.text_cut and first and post.collected:
            with suppress(RequestFailed):
                post.text = yield self._want(protocol.longtext(id_to_bid(post.post_id)), 0)
                post.text_cut = False

    def _thorough(self) -> bool:
        """Whether this is a backfill or the poll that ends the tracking period, which put nothing off."""
        post, scope = self._post, self._scope
        return not scope.live or post.read_until < post.created_at + scope.tracking <= scope.now

    def _open(self, thread: Thread | None, gain: float) -> Task:
        """Read the top of a list, and begin a walk if there is more to read. None is the post's new list."""
        post = self._post
        thread_id = thread.thread_id if thread else post.post_id
        page: CommentPage = yield self._want(protocol.comments(thread_id, thread_id != post.post_id), gain)
        thread = post.thread(thread_id)
        unchanged = page.total == thread.announced and not thread.unread
        if thread_id != post.post_id:
            self._announce(thread, max(thread.announced, page.total or 0))
        else:
            if post.announced and not (page.comments or page.cursor or page.total):
                post.announced = 0  # believed at the second time: its comments may have been deleted
                raise RequestFailed("a post with comments showed none")
            post.polled_at, post.unfinished, post.again = self._clock(), True, False
            self._top = self._depth
            thread.announced = (post.announced or 0) if page.total is None else page.total
            schedule.observe(post, thread.announced, self._clock())
        known = thread.size
        walk = Walk(floor=thread.newest, lacking=thread.lacking)
        thread.walks.append(walk)
        if self._step(thread, walk, page) or not walk.floor or thread.order == "newest":
            return
        if thread.order == "oldest" and thread.tail:
            walk.cursor, walk.last = thread.tail, 0
            self._stale.add(walk)
        elif unchanged and thread.size == known and not self._thorough():
            thread.walks.remove(walk)

    def _finish(self, thread: Thread) -> Task:
        """Continue the list's walks, the latest first."""
        while thread.walks:
            walk = thread.walks[-1]
            cursors: set[int] = set()
            seen: set[str] = set()
            idle, restarted = 0, False
            try:
                while True:
                    cursors.add(walk.cursor)
                    request = protocol.comments(
                        thread.thread_id, thread.thread_id != thread.post_id, walk.cursor
                    )
                    want = self._want(request, 0.5 if walk.sweep else max(thread.unread, 1))
                    queued_at = self._clock()
                    hurry = restarted and not self._scope.live  # or its cursors would expire again
                    page: CommentPage = yield QueuedRequest((-math.inf,), request) if hurry else want
                    ids = {comment.id for comment in page.comments}
                    stale = walk in self._stale or self._clock() - queued_at > BIN_SECONDS
                    self._stale.discard(walk)
                    if stale and walk.cursor and not (ids or page.cursor or walk.empty or restarted):
                        walk.cursor = walk.last = 0
                        cursors, seen, restarted = set(), set(), True
                        continue
                    idle = idle + 1 if ids <= seen else 0
                    seen |= ids
                    if self._step(thread, walk, page):
                        break
                    if walk.cursor in cursors or (ids and idle >= MAX_IDLE_PAGES):
                        raise RequestFailed("its pages repeated")
                    if idle >= MAX_IDLE_PAGES:
                        raise TransientError("its pages were empty")
            except RequestFailed as failure:
                if not isinstance(failure, TransientError):  # the cursor may have expired
                    walk.cursor = walk.last = thread.tail = 0
                    self._topic.changed.add(thread)
                raise

    def _step(self, thread: Thread, walk: Walk, page: CommentPage) -> bool:
        """Take in a walk's page, and tell whether the walk has ended."""
        walk.lacking -= self._take(thread, page)
        ids = [int(comment.id) for comment in page.comments]
        chain = [walk.last, *ids] if walk.last else ids
        if len(chain) > 1:
            falling = all(a >= b for a, b in pairwise(chain))
            order = "newest" if falling else "oldest" if chain == sorted(chain) else "mixed"
            thread.order = order if not walk.cursor or order == thread.order else "mixed"
        verified = thread.order == "newest" and len(ids) > 2
        skipped = thread.order == "oldest" and bool(walk.floor) and not walk.sweep
        if not page.cursor:
            thread.tail = walk.cursor if thread.order == "oldest" else 0
            if walk.sweep or not walk.floor or (not skipped and len(thread.walks) == 1):
                thread.hidden = walk.lacking
        elif walk.lacking > thread.hidden if walk.sweep else not (verified and ids[-1] <= walk.floor):
            walk.cursor, walk.last, walk.empty = page.cursor, ids[-1] if ids else walk.last, not ids
            return False
        thread.walks.remove(walk)
        return True

    def _replies(self) -> Task:
        """Page the replies of each comment that announces more than is known. One failure spares the rest."""
        waiting = [
            t for t in self._post.threads.values() if t.thread_id != t.post_id and (t.unread or t.walks)
        ]
        for thread in sorted(waiting, key=lambda thread: -thread.unread):
            try:
                yield from self._finish(thread)
                if thread.unread:
                    yield from self._open(thread, thread.unread)
                    yield from self._finish(thread)
                if thread.unread:
                    thread.walks.append(Walk(lacking=thread.lacking, sweep=True))
                    yield from self._finish(thread)
            except Gone:
                thread.hidden, thread.walks = thread.lacking, []
                self._topic.changed.add(thread)
            except RequestFailed as failure:
                self._fault = failure

    def _take(self, thread: Thread, page: CommentPage) -> int:
        """Keep a page's comments, and return how much more of the announced size is accounted for."""
        post, before = self._post, thread.lacking
        self._topic.vanished.clear()
        late = [comment for comment in page.comments if comment.created_at > post.polled_at]
        if late and thread.thread_id == post.post_id and self._depth > self._top:  # written since the count
            thread.announced += self._keep(thread, late)
        self._keep(thread, page.comments)
        if thread.thread_id == post.post_id:
            for comment in page.comments:
                if (comment.replies or comment.inline) and comment.id != post.post_id:
                    replies = post.thread(comment.id)
                    self._announce(replies, max(comment.replies, len(comment.inline)))
                    self._keep(replies, comment.inline)
                    replies.hidden = min(replies.hidden, replies.lacking)
        times = (time or post.created_at for time in page.refused)
        thread.refused = sorted({*thread.refused, *(time - time % BIN_SECONDS for time in times)})
        if page.refused and not page.comments and len(page.refused) > 2:
            raise RequestFailed("a page of comments was unreadable")
        return before - thread.lacking

    def _announce(self, replies: Thread, announced: int) -> None:
        self._post.thread(self._post.post_id).replies += announced - replies.announced
        replies.announced = announced

    def _keep(self, thread: Thread, comments: list[Comment]) -> int:
        post, topic = self._post, self._topic
        new = thread.learn(comments)
        post.collected += new
        topic.collected += new
        parent_id = None if thread.thread_id == post.post_id else thread.thread_id
        topic.seen += [Sighting(post.post_id, parent_id, comment) for comment in comments]
        topic.changed.update((post, thread))
        return new

    def _want(self, request: Request, gain: float) -> QueuedRequest:
        self._depth += 1
        return QueuedRequest(self._scope.poll_rank(self._post, self._depth - 1, gain, self._unread), request)
