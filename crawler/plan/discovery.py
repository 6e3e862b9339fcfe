"""Finding a topic's posts: by keyword, hour by hour, and on accounts' timelines."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count, groupby

from crawler import protocol
from crawler.failures import RequestFailed
from crawler.parsers.records import ListedPost, Listing
from crawler.plan import schedule
from crawler.plan.scope import CAPPED_PAGES, INDEX_LAG, LAST, REPEATED_PAGES, Scope
from crawler.plan.silence import Silence
from crawler.plan.state import ACCOUNT, Fetching, Post, Search, Task, fetch
from crawler.plan.timeline import Timeline
from crawler.protocol import DAY, HOUR
from weibo_pulse.core.text import fold

POPULAR_PAGES = 5
EMPTY_TRIES = 3


class Discovery:
    def __init__(self, scope: Scope, silence: Silence, clock: Callable[[], int]) -> None:
        self._scope, self._topic, self._silence, self._clock = scope, scope.topic, silence, clock
        self.found: list[Post] = []
        """The posts met since the caller last emptied this list."""

    def tasks(self) -> Iterator[tuple[Search, Task]]:
        """Each task, with the hour that stands for it."""
        scope = self._scope
        for query in self._topic.queries:
            searches = scope.searches(query)
            if query.startswith(ACCOUNT):
                yield searches[0], Timeline(scope, query, self._clock, self._admit).task()
                continue
            for search in searches:
                if scope.pending(search) or scope.busy(search):
                    yield search, self._hour(search)
                elif scope.worth_repeating(search):
                    yield search, self._repeat(search)

    def second_looks(self) -> Iterator[Task]:
        """For a backfill: one search over each run of hours, within a day, that came back empty."""

        def run_of(search: Search) -> tuple[bool, int]:
            empty = not (search.pages or search.rechecks or self._scope.pending(search))
            return empty, search.start // DAY

        for query in self._topic.queries:
            if not query.startswith(ACCOUNT):
                runs = groupby(self._scope.searches(query), run_of)
                yield from (self._second_look(list(hours)) for (empty, _), hours in runs if empty)

    def _second_look(self, hours: list[Search]) -> Task:
        """Weibo can say "no result" by mistake. If the hours have posts after all, each is searched anew."""
        first = hours[0]
        request = protocol.search(first.query, first.start, 1, span=len(hours) * HOUR)
        try:
            page = yield from fetch(LAST, request)
        except RequestFailed:
            return
        with_posts = [search for search in hours if self._admit_hits(search, page)]
        for search in hours:
            search.rechecks += 1
            if with_posts:
                search.searched_at = 0
        self._topic.changed.update(hours)
        for search in hours:
            yield from self._hour(search)

    def _hour(self, search: Search) -> Task:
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
                    yield from self._silence.doubt(self._topic, search, lambda: self._hour(search))
                    return
                ended = self._advance(search, page, seen)
            except RequestFailed as failure:
                search.problem, search.unconfirmed = str(failure), False
                self._topic.changed.add(search)
                return
            if ended and search.problem:
                return

    def _page(self, search: Search, depth: int) -> Fetching[Listing | None]:
        """The next page; None for no result at all. A page that should have posts can be empty by mistake."""
        request = protocol.search(search.query, search.start, search.next_page)
        for _ in range(EMPTY_TRIES):
            try:
                page = yield from fetch(self._scope.search_rank(search, depth, popular=False), request)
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
        inside = self._admit_hits(search, page)
        if search.next_page == 1:
            if not inside:
                raise RequestFailed("the posts were not from the hour asked for")
            seen.clear()
            search.began_at, search.hits, search.pages = self._clock(), len(inside), 0
            search.problem, search.unconfirmed = None, False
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
        newest_first = times == sorted(times, reverse=True)
        caught_up = bool(times) and newest_first and times[-1] < search.searched_at - INDEX_LAG
        last_page = search.next_page >= min(search.pages, protocol.MAX_SEARCH_PAGES)
        if not (caught_up or repeats or last_page):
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
            page = yield from fetch(self._scope.search_rank(search, number - 1, popular=True), request)
            self._topic.changed.add(search)
            inside = self._admit_hits(search, page)
            last = number >= min(page.pages, POPULAR_PAGES) or not any(post.comments for post in inside)
            if last or self._scope.live:
                search.popular_at = self._clock()
            if last:
                return

    def _admit_hits(self, search: Search, page: Listing) -> list[ListedPost]:
        """Admit and return the page's posts of this hour. Its very end can slip in, and an id can be a second late."""
        inside = [post for post in page.posts if search.start <= post.created_at <= search.end + 1]
        if inside:
            self._silence.end(self._topic, search)
            search.looked_at = self._clock()
            # One search without `strict` has admitted the hour's loose hits for good.
            search.strict = self._topic.sources.strict and search.strict is not False
        words = fold(search.query).replace("#", " ").split()
        for post in inside:
            if not self._topic.sources.strict or all(word in fold(post.text) for word in words):
                self._admit(post, search.query)
        return inside

    def _repeat(self, search: Search) -> Task:
        """A page that was cut short or wrongly empty looks like any other, so only asking again can tell."""
        with suppress(RequestFailed):
            for number in range(1, REPEATED_PAGES + 1):
                request = protocol.search(search.query, search.start, number)
                page = yield from fetch((*LAST, search.rechecks, -search.start), request)
                if self._admit_hits(search, page) and page.pages > REPEATED_PAGES:
                    search.searched_at = 0  # most of the hour was missed, so the next cycle searches it anew
                    break
                if number >= page.pages:
                    break
            search.rechecks += 1
            self._topic.changed.add(search)

    def _admit(self, listed: ListedPost, query: str) -> None:
        post, now = self._topic.post(listed.id), self._clock()
        if post.gone and (listed.comments or 0) > (post.announced or 0):
            post.failures = 0  # search can lag behind a deletion, but a post that gains comments may be back
        if not post.queries:
            post.text, post.text_cut = listed.text, listed.cut
        if query not in post.queries.split("\n"):
            post.queries = f"{post.queries}\n{query}".strip()
        if listed.comments is not None and listed.comments >= (post.announced or 0):
            schedule.observe(post, listed.comments, now)
        if listed.comments == 0 and not post.threads and not post.gone:  # as good as a poll
            post.polled_at = post.read_until = now
        self._topic.changed.add(post)
        self._topic.met.append(post)
        self.found.append(post)
