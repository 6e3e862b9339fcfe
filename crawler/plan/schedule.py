"""When a post is polled: as often as its rate of comments warrants, until it has gone quiet."""

import math

from crawler.plan.state import Count, Post, Thread
from crawler.protocol import HOUR, PAGE_SIZE
from weibo_pulse.core.times import BIN_SECONDS as CYCLE

LONGEST_WAIT = 60
"""In cycles."""
FADING_AGE = 2 * HOUR
"""A post that is older than this when first counted is taken to be quieter by now than on its average."""
LONGEST_MEMORY = 40 * 60
"""The seconds over which a post's rate is averaged, at most."""
SWEEP_PAGES = 10
"""The most pages per cycle that one thread may spend, on average, on looking for new replies."""
RECHECK_WAITS = (CYCLE // 2, HOUR, 6 * HOUR)
"""The seconds between further readings of a thread that lacks comments."""
LAST_LOOK_AT_DELETED = 9
"""A post is asked for until it has been called gone this many times, which takes about a day."""


def observe(post: Post, announced: int, now: int) -> None:
    """Take in a count that Weibo gave for the post. Its rate has a memory that grows with its age."""
    age = max(now - post.created_at, 60)
    if not post.counted_at:
        post.rate = announced * CYCLE / age * min(1, FADING_AGE / age)
    elif (elapsed := now - post.counted_at) > 0:
        recent = max(announced - (post.announced or 0), 0) * CYCLE / elapsed
        memory = min(max(age / 4, CYCLE), LONGEST_MEMORY)
        weight = 1 - math.exp(-elapsed / memory)
        post.rate += weight * (recent - post.rate)
    post.announced, post.counted_at = announced, now

    counts = post.counts
    if counts and announced < counts[-1].announced:
        return  # what was announced once is lacking until it has been collected
    if len(counts) > 1 and counts[-2].announced == announced:
        counts.pop()
    counts.append(Count(max(now, counts[-1].at) if counts else now, announced))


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
    """A failed poll is repeated in the next two runs, and then after waits that double."""
    if post.failures <= 2:
        return 0
    doublings = min(post.failures - 2, 9)
    return post.failed_at + min(2**doublings, LONGEST_WAIT) * CYCLE


def next_recheck(post: Post, now: int) -> int:
    """When to read a thread that lacks comments once more; 0 for never. The last wait repeats while it grows."""
    if post.rechecks <= len(RECHECK_WAITS):
        return now + RECHECK_WAITS[post.rechecks - 1]
    return now + RECHECK_WAITS[-1] if post.last_comment_at() > now - HOUR else 0


def recheck_at(post: Post) -> float:
    """When to ask again about a surprise: a post that is said to be deleted, or a thread that lacks much."""
    if post.deleted:
        return retry_at(post) if post.failures < LAST_LOOK_AT_DELETED else math.inf
    return post.recheck_at or math.inf


def sweep_at(thread: Thread) -> int:
    """When a long thread may next be gone through for replies under old comments."""
    pages_a_cycle = min(2 + thread.unread, SWEEP_PAGES)
    return thread.swept_at + min(thread.size // (PAGE_SIZE * pages_a_cycle), LONGEST_WAIT) * CYCLE
