"""When a post is polled: as often as its rate of comments warrants, until it has gone quiet."""

import math

from crawler.plan.state import Post, Thread
from crawler.protocol import HOUR, PAGE_SIZE
from weibo_pulse.core.times import BIN_SECONDS as CYCLE

LONGEST_WAIT = 60
"""In cycles."""
SWEEP_PAGES = 10
"""The most pages per cycle that one thread may spend, on average, on looking for new replies."""


def observe(post: Post, announced: int, now: int) -> None:
    """Take a count into the post's rate. Its memory grows with the post's age."""
    age = max(now - post.created_at, 60)
    if not post.counted_at:
        post.rate = announced * CYCLE / age * min(1, 2 * HOUR / age)
    elif (elapsed := now - post.counted_at) > 0:
        recent = max(announced - (post.announced or 0), 0) * CYCLE / elapsed
        weight = 1 - math.exp(-elapsed / min(max(age / 4, CYCLE), 40 * 60))
        post.rate += weight * (recent - post.rate)
    post.announced, post.counted_at = announced, now


def rate(post: Post) -> float:
    """The comments to expect in a cycle. A young post may get some even if it has had none."""
    return post.rate + 0.5 * CYCLE / (max(post.counted_at - post.created_at, 0) + CYCLE)


def unseen(post: Post) -> int:
    """How far the count has risen since the latest poll, as a search has shown."""
    own = post.threads.get(post.post_id)
    return max((post.announced or 0) - (own.announced if own else 0), 0)


def expected(post: Post, now: int) -> float:
    """The comments that a poll would find at the top of the thread."""
    return unseen(post) + post.rate * max(now - post.counted_at, 0) / CYCLE + rate(post) - post.rate


def due_at(post: Post, tracking: float) -> float:
    """When a poll can expect one comment; never, once the post is older than `tracking` and quiet."""
    if not post.polled_at or unseen(post):
        return post.polled_at
    if rate(post) >= 1:
        return post.polled_at + 1
    wait = min(math.ceil(1 / rate(post)), LONGEST_WAIT)
    due = post.polled_at - post.polled_at % CYCLE + wait * CYCLE
    if (own := post.threads.get(post.post_id)) and own.unread:
        return min(due, max(sweep_at(own), post.polled_at + 1))
    if post.polled_at < post.created_at + tracking:
        return min(due, post.created_at + tracking)
    return due if wait < LONGEST_WAIT else math.inf


def retry_at(post: Post) -> int:
    """A failed poll is repeated at once, twice, and then ever more rarely."""
    return (
        post.failed_at + min(2 ** min(post.failures - 2, 9), LONGEST_WAIT) * CYCLE if post.failures > 2 else 0
    )


def sweep_at(thread: Thread) -> int:
    """When a long thread may next be gone through for replies under old comments."""
    pages_a_cycle = min(2 + thread.unread, SWEEP_PAGES)
    return thread.swept_at + min(thread.size // (PAGE_SIZE * pages_a_cycle), LONGEST_WAIT) * CYCLE
