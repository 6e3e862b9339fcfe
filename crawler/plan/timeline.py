"""Finding an account's posts on its timeline."""

from collections.abc import Callable

from crawler import protocol
from crawler.failures import RequestFailed
from crawler.parsers.records import ListedPost, Listing
from crawler.plan.scope import INDEX_LAG, Scope
from crawler.plan.state import ACCOUNT, Fetching, Search, Task, fetch
from weibo_pulse.core.ids import id_seconds


class Timeline:
    """Pages back through an account's posts until every hour of the scope is covered.

    The newest hour that is still waiting stores the number of the next page, for a run that resumes.
    """

    def __init__(
        self, scope: Scope, query: str, clock: Callable[[], int], admit: Callable[[ListedPost, str], None]
    ) -> None:
        self._scope, self._topic, self._query = scope, scope.topic, query
        self._clock, self._admit = clock, admit
        hours = scope.searches(query)
        self._start, self._end = hours[0].start, hours[-1].end
        self._waiting = [hour for hour in hours if scope.pending(hour)]

    def task(self) -> Task:
        previous_ids = None
        while self._waiting:
            newest = self._waiting[-1]
            try:
                number, page = yield from self._next_posts(newest)
                ids = [post.id for post in page.posts]
                if page.refused or ids == previous_ids:
                    raise RequestFailed("a timeline was unreadable or repeated")
            except RequestFailed as failure:
                newest.problem = str(failure)
                self._topic.changed.add(newest)
                return
            self._topic.changed.add(newest)
            previous_ids = ids
            for post in page.posts:
                if self._start <= id_seconds(post.id) < self._end:
                    self._admit(post, self._query)
            self._advance(number, page.posts)

    def _next_posts(self, hour: Search) -> Fetching[tuple[int, Listing]]:
        """The next page that has posts, and its number. An empty one is the end only if the next two agree."""
        first = hour.next_page
        rank = self._scope.search_rank(hour, first - 1, popular=False)
        has_cursor = False
        for number in (first, first, first + 1, first + 2):
            page = yield from fetch(rank, protocol.timeline(self._query.removeprefix(ACCOUNT), number))
            if page.posts or page.refused:
                return number, page
            has_cursor |= page.has_cursor
        if has_cursor or first == 1:
            raise RequestFailed("a timeline's pages were empty")
        return first, page

    def _advance(self, page_number: int, posts: list[ListedPost]) -> None:
        """Finish the hours that the page has passed, and note where to go on."""
        waiting, changed = self._waiting, self._topic.changed
        began_at = waiting[-1].began_at or self._clock()
        times = [post.created_at for post in posts if not post.pinned]

        if posts and page_number > waiting[-1].next_page:  # the skipped pages' posts are newer than these
            while waiting and waiting[-1].end > max(times, default=0):
                waiting[-1].problem = "a page of a timeline was empty"
                changed.add(waiting.pop())

        if times:
            reached = times[-1]
        elif posts:  # all are pinned
            reached = began_at
        else:  # the timeline has ended
            reached = 0
        while waiting and reached < max(waiting[-1].start, waiting[-1].searched_at - INDEX_LAG):
            waiting[-1].finish(began_at)
            changed.add(waiting.pop())

        if waiting and waiting[-1].next_page <= page_number:
            waiting[-1].next_page, waiting[-1].began_at = page_number + 1, began_at
            changed.add(waiting[-1])
