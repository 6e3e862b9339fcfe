"""Finding a topic's posts: by keyword, hour by hour, and on accounts' timelines."""

from collections.abc import Callable, Generator
from contextlib import suppress
from itertools import count, pairwise
from typing import Any

from crawler import protocol
from crawler.failures import RequestFailed
from crawler.parsers.records import ListedPost, Listing
from crawler.plan import schedule
from crawler.plan.scope import CAPPED_PAGES, INDEX_LAG, Scope
from crawler.plan.silence import Silence
from crawler.plan.state import ACCOUNT, Post, QueuedRequest, Search, Task
from weibo_pulse.core.ids import id_seconds
from weibo_pulse.core.text import fold

POPULAR_PAGES = 5
EMPTY_TRIES = 3


class Discovery:
    def __init__(self, scope: Scope, silence: Silence, clock: Callable[[], int]) -> None:
        self._scope, self._topic, self._silence, self._clock = scope, scope.topic, silence, clock
        self.found: list[Post] = []
        """The posts met since the caller last emptied this list."""

    def tasks(self) -> list[Task]:
        scope, tasks = self._scope, []
        for query in self._topic.queries:
            searches = scope.searches(query)
            if query.startswith(ACCOUNT):
                tasks.append(self._timeline(query, searches))
            else:
                tasks += [self.hour(s) for s in searches if scope.pending(s) or scope.busy(s)]
        return tasks

    def hour(self, search: Search) -> Task:
        """Page through an hour, newest first, down to what the search before it saw."""
        scope = self._scope
        seen: set[str] = set()
        listed_popular = False
        for depth in count():
            if scope.busy(search) and not listed_popular:
                listed_popular = True
                with suppress(RequestFailed):
                    yield from self._popular(search)
            if not scope.pending(search):
                return
            try:
                page = yield from self._page(search, depth)
                if page is None:
                    yield from self._silence.doubt(self._topic, search, lambda: self.hour(search))
                    return
                ended = self._advance(search, page, seen)
            except RequestFailed as failure:
                search.problem = str(failure)
                self._topic.changed.add(search)
                return
            if ended and search.problem:
                return

    def _page(self, search: Search, depth: int) -> Generator[QueuedRequest, Any, Listing | None]:
        """The next page; None for no result at all. A page that should have posts can be empty by mistake."""
        request = protocol.search(search.query, search.start, search.next_page)
        for _ in range(EMPTY_TRIES):
            try:
                page: Listing = yield QueuedRequest(self._scope.search_rank(search, depth, False), request)
            except RequestFailed:
                if search.next_page == 1:
                    raise
                return Listing([])
            if page.pages:
                return page
            if search.next_page == 1 and not search.pages:
                break
        if search.next_page == 1:
            return None
        yield from self._silence.skip()
        return page

    def _advance(self, search: Search, page: Listing, seen: set[str]) -> bool:
        """Take in a page, and tell whether the search has ended."""
        self._topic.changed.add(search)
        inside = self._inside(search, page)
        if search.next_page == 1:
            if not inside:
                raise RequestFailed("the posts were not from the hour asked for")
            seen.clear()
            search.began_at, search.problem, search.hits, search.pages = self._clock(), None, len(inside), 0
        search.pages = max(search.pages, page.pages)
        times = [post.created_at for post in inside]
        search.oldest = min([search.oldest or search.end, *times])
        ids = {post.id for post in inside}
        repeats = bool(ids) and ids <= seen
        seen |= ids
        if repeats:
            search.problem = "its pages repeated"
        elif not inside or page.refused:
            search.problem = "a page was empty or unreadable"
        newest_first = all(a >= b for a, b in pairwise(times))
        caught_up = bool(times) and newest_first and times[-1] < search.searched_at - INDEX_LAG
        if not (caught_up or repeats or search.next_page >= min(search.pages, protocol.MAX_SEARCH_PAGES)):
            search.next_page += 1
            return False
        search.capped |= search.pages >= CAPPED_PAGES and not caught_up
        if search.problem and not search.capped:
            search.began_at, search.next_page = 0, 1
        else:
            search.finish(search.began_at)
        return True

    def _popular(self, search: Search) -> Task:
        """Where an hour has more posts than can be listed, find those that are most discussed."""
        for number in range(1, POPULAR_PAGES + 1):
            request = protocol.search(search.query, search.start, number, popular=True)
            page: Listing = yield QueuedRequest(self._scope.search_rank(search, number - 1, True), request)
            self._topic.changed.add(search)
            inside = self._inside(search, page)
            last = number >= min(page.pages, POPULAR_PAGES) or not any(post.comments for post in inside)
            if last or self._scope.live:
                search.popular_at = self._clock()
            if last:
                return

    def _inside(self, search: Search, page: Listing) -> list[ListedPost]:
        """Admit the posts of the hour. Its very end can slip in, and an id can be a second late."""
        inside = [post for post in page.posts if search.start <= post.created_at <= search.end + 1]
        if inside:
            self._silence.end(self._topic, search)
            search.looked_at = self._clock()
        words = fold(search.query).replace("#", " ").split()
        for post in inside:
            if not self._topic.sources.strict or all(word in fold(post.text) for word in words):
                self._admit(post, search.query)
        return inside

    def _timeline(self, query: str, searches: list[Search]) -> Task:
        """Page back through an account's posts until every hour is covered. The newest open one keeps the place."""
        scope, previous = self._scope, None
        waiting = [search for search in searches if scope.pending(search)]
        while waiting:
            place = waiting[-1]
            number = place.next_page
            try:
                request = protocol.timeline(query.removeprefix(ACCOUNT), number)
                page: Listing = yield QueuedRequest(scope.search_rank(place, number - 1, False), request)
                self._topic.changed.add(place)
                ids = [post.id for post in page.posts]
                if page.refused or ids == previous or (number == 1 and not ids):
                    raise RequestFailed("a timeline was empty, unreadable or repeated")
            except RequestFailed as failure:
                place.problem = str(failure)
                self._topic.changed.add(place)
                return
            previous, began = ids, place.began_at or self._clock()
            for post in page.posts:
                if searches[0].start <= id_seconds(post.id) < searches[-1].end:
                    self._admit(post, query)
            times = [post.created_at for post in page.posts if not post.pinned]
            reached = times[-1] if times else began if ids else 0
            while waiting and reached < max(waiting[-1].start, waiting[-1].searched_at - INDEX_LAG):
                self._topic.changed.add(waiting[-1])
                waiting.pop().finish(began)
            if waiting and waiting[-1].next_page <= number:
                waiting[-1].next_page, waiting[-1].began_at = number + 1, began
                self._topic.changed.add(waiting[-1])

    def _admit(self, listed: ListedPost, query: str) -> None:
        post, now = self._topic.post(listed.id), self._clock()
        if post.gone and (listed.comments or 0) <= (post.announced or 0):
            return  # search can lag behind a deletion, but a post that gains comments is back
        post.gone = False
        if not post.queries:
            post.text, post.text_cut = listed.text, listed.cut
        if query not in post.queries.split("\n"):
            post.queries = f"{post.queries}\n{query}".strip()
        if listed.comments is not None and listed.comments >= (post.announced or 0):
            schedule.observe(post, listed.comments, now)
        if listed.comments == 0 and not post.threads:  # as good as a poll
            post.polled_at = post.read_until = now
        self._topic.changed.add(post)
        self.found.append(post)
