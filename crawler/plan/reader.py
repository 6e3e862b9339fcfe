"""Reading a post's lists page by page, whatever the order in which Weibo sends them."""

from collections.abc import Callable

from crawler import protocol
from crawler.failures import Gone, RequestFailed, TransientError
from crawler.parsers.records import Comment, CommentPage
from crawler.plan import schedule
from crawler.plan.scope import FIRST, Scope
from crawler.plan.state import Fetching, Post, Sighting, Task, Thread, Walk, fetch
from crawler.protocol import Page, Request
from weibo_pulse.core.times import BIN_SECONDS

MAX_IDLE_PAGES = 3
"""Pages in a row that are empty, or hold only what the walk has seen, before it is given up."""
SWEEP_GAIN = 0.5
"""The new comments that a page of a sweep is taken to bring."""


class Reader:
    """Makes the requests of one poll, keeps the comments that they bring, and moves the walks on."""

    def __init__(self, scope: Scope, post: Post, clock: Callable[[], int], first_in_run: bool) -> None:
        self._scope, self._topic, self._post, self._clock = scope, scope.topic, post, clock
        self._requests = 0
        self.count_is_fresh = True
        """Whether no request has been made since Weibo gave the post's count."""
        threads = post.threads.values()
        self._unread = sum(thread.unread for thread in threads) + schedule.expected(post, scope.now)
        self._stale = {walk for thread in threads for walk in thread.walks if walk.cursor}
        """Walks whose cursor comes from an earlier run, and may have expired."""
        self._hands_on_known = first_in_run and post.collected > 0
        """Comments of earlier runs are handed on again, for their likes, but no comment twice in a run."""
        self._handed_on: set[str] = set()

    def fetch(self, request: Request[Page], gain: float, urgent: bool = False) -> Fetching[Page]:
        """Queue a request that should bring `gain` new comments."""
        rank = FIRST if urgent else self._scope.poll_rank(self._post, self._requests, gain, self._unread)
        self._requests += 1
        self.count_is_fresh = False
        return fetch(rank, request, probably_gone=self._post.gone)

    def begin_walk(self, thread: Thread, first_page: CommentPage, probably_unchanged: bool = False) -> None:
        """Take in the top of a list, and leave a walk if there is more to read.

        A list in no useful order is not read on if it is `probably_unchanged` and its top has nothing new.
        """
        known = thread.size
        walk = Walk(floor=thread.newest, lacking=thread.lacking)
        thread.walks.append(walk)
        ended = self._advance(thread, walk, first_page)
        if ended or not walk.floor or thread.order == "newest":
            return
        if thread.order == "oldest" and thread.tail:
            walk.cursor, walk.last = thread.tail, 0
            self._stale.add(walk)
        elif probably_unchanged and thread.size == known:
            thread.walks.remove(walk)

    def sweep(self, thread: Thread, popular: bool = False) -> Task:
        """Read the list from its top until nothing is lacking."""
        thread.walks.append(Walk(lacking=thread.lacking, sweep=True, popular=popular))
        yield from self.finish_walks(thread)

    def finish_walks(self, thread: Thread) -> Task:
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
            gain = SWEEP_GAIN if walk.sweep else max(thread.unread, 1)
            page = yield from self.fetch(request, gain, urgent)
            ids = {comment.id for comment in page.comments}

            old_cursor = walk.cursor and (walk in self._stale or self._clock() - queued_at > BIN_SECONDS)
            self._stale.discard(walk)
            sudden_end = not ids and not page.cursor and not walk.empty
            if old_cursor and sudden_end and not restarted:  # the cursor has expired: begin again at the top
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
        walk.lacking -= self.take(thread, page)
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
            walk.cursor, walk.empty = page.cursor, not ids
            if ids:
                walk.last = ids[-1]
        return done

    def _end_walk(self, thread: Thread, walk: Walk, gave_up: bool) -> None:
        """Once a walk has given up, what it did not find is not looked for again in every poll."""
        thread.walks.remove(walk)
        if gave_up:
            thread.hidden = walk.lacking

    def take(self, thread: Thread, page: CommentPage) -> int:
        """Keep a page's comments, and return how much more of the announced size is accounted for."""
        post, before = self._post, thread.lacking
        post.curated |= page.curated
        if not thread.of_replies and not self.count_is_fresh:
            written_since_the_count = [
                comment for comment in page.comments if comment.created_at > post.polled_at
            ]
            thread.announced += self._keep(thread, written_since_the_count)
        self._keep(thread, page.comments)
        if not thread.of_replies:
            self._take_inline_replies(page.comments)
        times = (time or post.created_at for time in page.refused)
        thread.refused = sorted({*thread.refused, *(time - time % BIN_SECONDS for time in times)})
        if not page.comments and len(page.refused) > 2:
            raise RequestFailed("a page of comments was unreadable")
        return before - thread.lacking

    def _take_inline_replies(self, comments: list[Comment]) -> None:
        for comment in comments:
            if (comment.replies or comment.inline) and comment.id != self._post.post_id:
                replies = self._post.thread(comment.id)
                self.announce_replies(replies, max(comment.replies, len(comment.inline)))
                self._keep(replies, comment.inline)
                replies.hidden = min(replies.hidden, replies.lacking)

    def announce_replies(self, replies: Thread, announced: int) -> None:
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


def _note_order(thread: Thread, walk: Walk, ids: list[int]) -> None:
    """A list is newest or oldest first only as long as every page agrees with those before it."""
    chain = [walk.last, *ids] if walk.last else ids
    if len(chain) < 2:
        return
    if chain == sorted(chain, reverse=True):
        order = "newest"
    elif chain == sorted(chain):
        order = "oldest"
    else:
        order = "mixed"
    first_page = not walk.cursor
    thread.order = order if first_page or order == thread.order else "mixed"


def _read_whole_list(thread: Thread, walk: Walk, last_ids: list[int]) -> bool:
    """Whether a walk that has met the end of the list has seen all that a sweep would."""
    if walk.sweep or not walk.floor:
        return True
    began_at_the_tail = thread.order == "oldest"
    ended_before_known_comments = thread.order == "newest" and (not last_ids or last_ids[-1] > walk.floor)
    return not began_at_the_tail and not ended_before_known_comments and len(thread.walks) == 1
