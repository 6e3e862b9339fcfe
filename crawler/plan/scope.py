"""The two kinds of run: what each one covers, and what it does first."""

import math
from collections import defaultdict
from heapq import nlargest

from crawler.plan import schedule
from crawler.plan.silence import UNCONFIRMED
from crawler.plan.state import Post, Search, Topic
from crawler.protocol import HOUR, PAGE_SIZE
from weibo_pulse.core.crawl_settings import CrawlSettings

DAY = 24 * HOUR
INDEX_LAG = 120
"""The seconds that a post may take to appear in search."""
CAPPED_PAGES = 40
"""Results that Weibo has cut off can list as few pages as this."""
HALVING_PAGES = 4
"""After this many pages in one cycle, a thread's next page has half the priority."""
LAST = (math.inf,)
"""The rank of what has failed before. Failures in a row stop a run, so they must not stand before the rest."""


class Scope:
    """A topic's part in a run that began at `now`: the posts of `[start, end)`."""

    live: bool
    top_posts: int | None = None

    def __init__(self, topic: Topic, settings: CrawlSettings, now: int, start: int, end: int) -> None:
        self.topic, self.now, self.start, self.end = topic, now, start, min(end, now + 1)
        self.tracking = settings.tracking_hours * HOUR
        for post_id in topic.linked:
            topic.post(post_id)
        self.linked_from = min(
            (max(post.created_at, post.read_until) for post in map(topic.post, topic.linked)), default=now
        )
        """From when the linked posts had not been read before this run."""

    def searches(self, query: str) -> list[Search]:
        return list(self.topic.hours(query, self.start, self.end))

    def pending(self, search: Search) -> bool:
        """Whether the hour may hold posts that no search has seen."""
        return bool(search.began_at or search.problem) or search.searched_at < min(
            search.end + INDEX_LAG, self.now
        )

    def includes(self, post: Post) -> bool:
        return self.start <= post.created_at < self.end or post.post_id in self.topic.linked

    def tracking_of(self, post: Post) -> float:
        return math.inf if post.post_id in self.topic.linked else self.tracking

    def due(self, post: Post) -> bool:
        """Whether the top of the post's thread has to be read."""
        return post.again or schedule.due_at(post, self.tracking_of(post)) <= self.now

    def owed(self, post: Post) -> bool:
        return not post.gone and (post.unfinished or bool(post.problem) or self.due(post))

    def posts(self) -> list[Post]:
        return [post for post in self.topic.tracked() if self.includes(post)]

    def chosen(self) -> list[Post]:
        """The posts to poll."""
        return [post for post in self.posts() if self.owed(post)]

    def busy(self, search: Search) -> bool:
        """Whether to list the hour's popular posts now."""
        raise NotImplementedError

    def search_rank(self, search: Search, depth: int, popular: bool) -> tuple[float, ...]:
        raise NotImplementedError

    def poll_rank(self, post: Post, depth: int, gain: float, unread: float) -> tuple[float, ...]:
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
        return max(min(horizon or recent, recent), recent - settings.catch_up_days * DAY)

    def horizon(self) -> int:
        """The oldest hour that the next cycle has to look at."""
        times = [self.now - self.tracking - HOUR]
        times += [s.start for query in self.topic.queries for s in self.searches(query) if self.pending(s)]
        times += [
            post.created_at
            for post in self.topic.tracked()
            if post.post_id not in self.topic.linked
            and post.created_at >= self.start
            and (self.owed(post) or schedule.due_at(post, self.tracking) < math.inf)
        ]
        return max(min(times) - min(times) % HOUR, self.start)

    def includes(self, post: Post) -> bool:
        return post.created_at >= self.start or post.post_id in self.topic.linked

    def chosen(self) -> list[Post]:
        return [post for post in super().chosen() if schedule.retry_at(post) <= self.now]

    def busy(self, search: Search) -> bool:
        """An hour that search lags ten pages behind. It is listed again whenever its age has grown by a third."""
        behind = search.capped or (search.began_at and search.pages - search.next_page >= 10)
        age = self.now - search.start
        return bool(behind) and search.popular_at < min(self.now - age // 4, search.start + DAY)

    def search_rank(self, search: Search, depth: int, popular: bool) -> tuple[float, ...]:
        """Recent hours and first pages come first.

        Last come the deep pages of a hopeless hour, and past hours whose silence needs a hit elsewhere.
        """
        age = max(self.now - search.end, 0) / HOUR
        hopeless = search.pages >= CAPPED_PAGES and bool(search.began_at) and not popular
        last = hopeless or (age > 0 and search.problem == UNCONFIRMED)
        return (last, (1 + depth) * (1 + age), -search.start)

    def poll_rank(self, post: Post, depth: int, gain: float, unread: float) -> tuple[float, ...]:
        """Full pages first. A thread's further pages count for less, or its lean would become the topic's."""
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
        searches = [search for query in self.topic.queries for search in self.searches(query)]
        posts = self.posts()
        if all(s.problem or (s.searched_at and not s.began_at) or self.skips(s) for s in searches) and all(
            post.problem or (post.read_until and not post.again and not post.unfinished) for post in posts
        ):
            for post in posts:
                post.again = True
            self.topic.changed.update(posts)

    def posts(self) -> list[Post]:
        """Those in the range; with `top_posts`, the linked and each Beijing day's most discussed."""
        posts = super().posts()
        if not self.top_posts:
            return posts
        days = defaultdict(list)
        for post in posts:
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

    def search_rank(self, search: Search, depth: int, popular: bool) -> tuple[float, ...]:
        if search.problem not in (None, UNCONFIRMED):
            return LAST
        # Seven is coprime to 24, so that each day's hours come in a scattered order.
        return (depth if popular else search.next_page - 1, 1, search.start // HOUR * 7 % 24, search.start)

    def poll_rank(self, post: Post, depth: int, gain: float, unread: float) -> tuple[float, ...]:
        if post.problem:
            return LAST
        return (depth + (0 if post.again else post.collected // PAGE_SIZE), 0, -unread)
