"""The two kinds of run: what each one covers, and what it does first."""

import math
from collections import defaultdict
from heapq import nlargest

from crawler.plan import schedule, shortfall
from crawler.plan.state import Post, Rank, Search, Topic
from crawler.protocol import DAY, HOUR, PAGE_SIZE
from weibo_pulse.core.crawl_settings import CrawlSettings

INDEX_LAG = 120
"""The seconds that a post may take to appear in search."""
CAPPED_PAGES = 40
"""Results that Weibo has cut off can list as few pages as this."""
BUSY_PAGES = 10
"""A cycle samples an hour that has this many pages left to read."""
HALVING_PAGES = 4
"""After this many pages in one cycle, a thread's next page has half the priority."""
REPEATED_PAGES = 5
"""An hour with more pages than this is too dear to search again."""
FIRST = (-math.inf,)
LAST = (math.inf,)
"""The rank of what has failed before. Failures in a row stop a run, so they must not stand before the rest."""
_POLL, _SEARCH = 0, 1
"""In a backfill, a poll goes before a search that has read as many pages."""


class Scope:
    """A topic's part in a run that began at `now`: the posts of `[start, end)`."""

    live: bool
    top_posts: int | None = None

    def __init__(self, topic: Topic, settings: CrawlSettings, now: int, start: int, end: int) -> None:
        self.topic, self.now, self.start, self.end = topic, now, start, min(end, now + 1)
        self.tracking = settings.tracking_hours * HOUR
        linked_posts = [topic.post(post_id) for post_id in topic.linked]
        self.linked_from = min(map(_unsettled_from, linked_posts), default=now)
        """From when this run may find comments of the linked posts."""

    def searches(self, query: str) -> list[Search]:
        return list(self.topic.hours(query, self.start, self.end))

    def all_searches(self) -> list[Search]:
        return [search for query in self.topic.queries for search in self.searches(query)]

    def pending(self, search: Search) -> bool:
        """Whether the hour may hold posts that no search has seen."""
        unfinished = bool(search.began_at or search.problem)
        return unfinished or search.searched_at < min(search.end + INDEX_LAG, self.now)

    def worth_repeating(self, search: Search) -> bool:
        """Whether to list a finished hour once more, for posts that Weibo left out or had not indexed yet."""
        return False

    def includes(self, post: Post) -> bool:
        return self.start <= post.created_at < self.end or post.post_id in self.topic.linked

    def tracking_of(self, post: Post) -> float:
        return math.inf if post.post_id in self.topic.linked else self.tracking

    def due(self, post: Post) -> bool:
        """Whether the top of the post's thread has to be read."""
        return post.again or schedule.due_at(post, self.tracking_of(post)) <= self.now

    def owed(self, post: Post) -> bool:
        """Whether the bins that the post bears on are partial until it has been polled."""
        if post.gone:
            return not post.deleted
        return post.unfinished or bool(post.problem) or self.due(post)

    def worth_rechecking(self, post: Post) -> bool:
        """Whether to ask again later for the comments that a thread lacks."""
        return not post.curated and shortfall.surprising(post)

    def recheck_due(self, post: Post) -> bool:
        raise NotImplementedError

    def surprises(self, earlier_polls: int) -> list[Post]:
        """The posts to poll again in the same run."""
        return []

    def posts(self) -> list[Post]:
        return [post for post in self.topic.sourced() if self.includes(post)]

    def chosen(self) -> list[Post]:
        """The posts to poll."""
        return [post for post in self.posts() if self.owed(post) or self.recheck_due(post)]

    def busy(self, search: Search) -> bool:
        """Whether to list the hour's popular posts now."""
        raise NotImplementedError

    def search_rank(self, search: Search, depth: int, popular: bool) -> Rank:
        raise NotImplementedError

    def poll_rank(self, post: Post, depth: int, gain: float, unread: float) -> Rank:
        """The rank of a post's request number `depth`, which should bring `gain` of its `unread` comments."""
        raise NotImplementedError


class Cycle(Scope):
    """A run without dates: the tracking period, and whatever earlier cycles left undone."""

    live = True

    def __init__(self, topic: Topic, settings: CrawlSettings, now: int) -> None:
        super().__init__(topic, settings, now, self.first_hour(topic.horizon, settings, now), now + 1)
        topic.began_at = topic.began_at or now

    @staticmethod
    def first_hour(horizon: int, settings: CrawlSettings, now: int) -> int:
        recent = now - now % HOUR - settings.tracking_hours * HOUR
        earliest = recent - settings.catch_up_days * DAY
        return max(min(horizon, recent), earliest) if horizon else recent

    def horizon(self) -> int:
        """The oldest hour that the next cycle has to look at."""
        times = [self.now - self.tracking - HOUR]
        times += [search.start for search in self.all_searches() if self.pending(search)]
        times += [
            post.created_at
            for post in self.posts()
            if post.post_id not in self.topic.linked and not self._retired(post)
        ]
        return max(min(times) - min(times) % HOUR, self.start)

    def _retired(self, post: Post) -> bool:
        if self.owed(post) or schedule.recheck_at(post) < math.inf:
            return False
        return post.gone or schedule.due_at(post, self.tracking) == math.inf

    def worth_rechecking(self, post: Post) -> bool:
        """A cycle does so with what is left of its budget, so less of a shortfall is enough."""
        could_empty_a_bin = post.lacking >= shortfall.FEWEST_IN_A_BIN
        return super().worth_rechecking(post) or (could_empty_a_bin and not post.curated)

    def recheck_due(self, post: Post) -> bool:
        return schedule.recheck_at(post) <= self.now

    def worth_repeating(self, search: Search) -> bool:
        """A keyword's short hour: soon after its last search, some hours later, and if empty after a day."""
        waits = [HOUR // 3, min(6 * HOUR, self.tracking // 2)]
        if not search.pages:
            waits.append(min(DAY, self.tracking - HOUR))
        if self.pending(search) or search.pages > REPEATED_PAGES or search.rechecks >= len(waits):
            return False
        return search.end + INDEX_LAG <= search.searched_at <= self.now - waits[search.rechecks]

    def includes(self, post: Post) -> bool:
        return post.created_at >= self.start or post.post_id in self.topic.linked

    def chosen(self) -> list[Post]:
        return [post for post in super().chosen() if schedule.retry_at(post) <= self.now]

    def busy(self, search: Search) -> bool:
        """The list of a capped or busy hour is refreshed at growing intervals, for a day."""
        unread_pages = search.pages - search.next_page if search.began_at else 0
        if not search.capped and unread_pages < BUSY_PAGES:
            return False
        age = self.now - search.start
        return search.popular_at < min(self.now - age // 4, search.start + DAY)

    def search_rank(self, search: Search, depth: int, popular: bool) -> Rank:
        """Recent hours and first pages come first.

        Last come the deep pages of a hopeless hour, and past hours whose silence needs a hit elsewhere.
        """
        age = max(self.now - search.end, 0) / HOUR
        hopeless = search.pages >= CAPPED_PAGES and bool(search.began_at) and not popular
        last = hopeless or (age > 0 and search.unconfirmed)
        return (last, (1 + depth) * (1 + age), -search.start)

    def poll_rank(self, post: Post, depth: int, gain: float, unread: float) -> Rank:
        """Full pages first. A thread's further pages count for less, or its lean would become the topic's."""
        if post.deleted:
            return LAST
        return (-min(gain, PAGE_SIZE) / (1 + depth / HALVING_PAGES), -unread)


class Backfill(Scope):
    """A run with dates. It takes every first page, spread over the range, before any second one."""

    live = False

    def __init__(
        self, topic: Topic, settings: CrawlSettings, now: int, start: int, end: int, top_posts: int | None
    ) -> None:
        super().__init__(topic, settings, now, start, end)
        self.top_posts = top_posts

    def repeat_if_finished(self) -> None:
        """If only failures are left of this range, ask for another poll of each of its posts."""
        posts = self.posts()
        if not all(map(self._tried, self.all_searches())) or not all(map(_polled_or_failed, posts)):
            return
        for post in posts:
            post.again = True
            if shortfall.surprising(post):
                post.recheck_at = self.now
        self.topic.changed.update(posts)

    def _tried(self, search: Search) -> bool:
        finished = bool(search.searched_at) and not search.began_at
        return finished or bool(search.problem) or self.skips(search)

    def recheck_due(self, post: Post) -> bool:
        """A backfill may never run again, so it does not wait."""
        return post.again if post.deleted else bool(post.recheck_at)

    def surprises(self, earlier_polls: int) -> list[Post]:
        """A post that is said to be gone is asked for twice more, and a thread that lacks much once."""
        return [
            post
            for post in self.posts()
            if (post.gone and not post.deleted)
            or (earlier_polls == 1 and post.recheck_at and not post.problem)
        ]

    def posts(self) -> list[Post]:
        """Those in the range; with `top_posts`, the linked and each Beijing day's most discussed."""
        posts = super().posts()
        if not self.top_posts:
            return posts
        days = defaultdict(list)
        for post in posts:
            if not post.deleted:
                days[(post.created_at + 8 * HOUR) // DAY].append(post)
        top = {
            post
            for day in days.values()
            for post in nlargest(self.top_posts, day, key=lambda post: (post.announced or 0, post.post_id))
        }
        return [post for post in posts if post in top or post.post_id in self.topic.linked]

    def due(self, post: Post) -> bool:
        """A post that was read after its tracking period, or after the range, waits for a repetition."""
        enough = post.polled_at >= min(post.created_at + self.tracking_of(post), self.end + self.tracking)
        return post.again or (not enough and super().due(post))

    def skips(self, search: Search) -> bool:
        """For its top posts alone, an hour beyond Weibo's cap is not worth its fifty pages."""
        return bool(self.top_posts) and search.pages >= CAPPED_PAGES and bool(search.popular_at)

    def pending(self, search: Search) -> bool:
        return super().pending(search) and not self.skips(search)

    def busy(self, search: Search) -> bool:
        return search.pages >= CAPPED_PAGES and not search.popular_at

    def search_rank(self, search: Search, depth: int, popular: bool) -> Rank:
        if search.problem and not search.unconfirmed:
            return LAST
        # Seven is coprime to 24, so that each day's hours come in a scattered order.
        scattered_hour = search.start // HOUR * 7 % 24
        pages_read = depth if popular else search.next_page - 1
        return (pages_read, _SEARCH, scattered_hour, search.start)

    def poll_rank(self, post: Post, depth: int, gain: float, unread: float) -> Rank:
        if post.problem:
            return LAST
        pages_read = depth if post.again else depth + post.collected // PAGE_SIZE
        return (pages_read, _POLL, -unread)


def _polled_or_failed(post: Post) -> bool:
    finished = bool(post.read_until) and not post.again and not post.unfinished
    return finished or bool(post.problem) or post.gone


def _unsettled_from(post: Post) -> int:
    return post.created_at if post.recheck_at else max(post.created_at, post.read_until)
