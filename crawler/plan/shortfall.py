"""Where in time the comments lie that Weibo announced and the crawl does not hold.

Each count that Weibo gave for a post, less the comments held from before it, is the shortfall at that time.
What the shortfall grew by between two counts was written between them. Within such an interval, the
comments that are held tell more: a few hidden ones are scattered among them, while a list that was
cut short leaves a stretch without any.
"""

import math
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crawler.plan.state import Count, Post
from crawler.protocol import HOUR
from weibo_pulse.core.times import BIN_SECONDS as BIN

REACH = 72 * HOUR
"""How long after a thread's last sign of life its unseen comments are taken to lie."""
USUALLY_HIDDEN = 0.3
"""Up to this share of a thread may be hidden here and there, as spam and censored comments are."""
MANY = 10
"""Fewer comments than this are a few, and cannot make a long stretch partial."""
MANY_IN_AN_HOUR = 6
NEIGHBOURS = 10
"""The comments on either side of a silence that give the rate to expect in it."""
FEWEST_IN_A_BIN = 4
"""No bin is partial for an estimate below this."""


class Suspect(NamedTuple):
    """A stretch in which `size` unseen comments may lie anywhere, even all in one bin."""

    start: float
    end: float
    size: float


class Shortfall(NamedTuple):
    total: int
    by_bin: Counter[int]
    """The best estimate, by bin number. It adds up to `total`."""
    suspects: list[Suspect]


class Tally:
    """The shortfalls of many posts, added up for each bin of a span."""

    def __init__(self, span: range) -> None:
        self._span = span
        self.held, self.lacking = np.zeros(len(span), np.int64), np.zeros(len(span), np.int64)
        self._largest_suspect = np.zeros(len(span))

    def add(self, posts: list[Post]) -> None:
        first, size = self._span.start, len(self._span)
        bins = (
            np.concatenate([np.arange(0), *(post.comment_times() for post in posts if post.threads)]) // BIN
            - first
        )
        self.held += np.bincount(bins[(bins >= 0) & (bins < size)], minlength=size)
        for found in map(shortfall_of, posts):
            for number, lacking in found.by_bin.items():
                if number in self._span:
                    self.lacking[number - first] += lacking
            for start, end, suspected in found.suspects:
                touched = self._largest_suspect[
                    max(int(start // BIN) - first, 0) : max(int(end // BIN) + 1 - first, 0)
                ]
                np.maximum(touched, suspected, out=touched)

    def lacks_much(self) -> np.ndarray:
        """For each bin, whether it probably lacks much, or may lack more than it holds."""
        # With 1.6 standard deviations, every bin of ten or more that lacks over half is included.
        probably = (self.lacking >= FEWEST_IN_A_BIN) & (
            self.lacking > _usual_limit(self.held + self.lacking, 1.6)
        )
        possibly = (self._largest_suspect > 0) & (self._largest_suspect + self.lacking > self.held)
        return probably | possibly


_NOTHING = Shortfall(0, Counter(), [])


def shortfall_of(post: Post) -> Shortfall:
    if not post.counts or post.collected >= post.counts[-1].announced:
        return _NOTHING
    inputs = post.collected, post.counts[-1]
    if not post.cached_shortfall or post.cached_shortfall[0] != inputs:
        post.cached_shortfall = inputs, _locate(post)
    return post.cached_shortfall[1]


def surprising(post: Post) -> bool:
    """Whether the post lacks more than a few hidden comments can explain."""
    found = shortfall_of(post)
    return bool(found.suspects) or found.total > post.collected


def active_until(post: Post) -> int:
    """The latest time at which the post holds or lacks a comment."""
    found = shortfall_of(post)
    ends = [int(suspect.end) for suspect in found.suspects] + [(number + 1) * BIN for number in found.by_bin]
    return max([post.created_at, post.last_comment_at(), *ends])


def forget_needless_counts(post: Post) -> None:
    """Keep the last count, and those on either side of a change in the shortfall."""
    changed = np.diff(_shortfalls(post.counts, post.comment_times()), prepend=0) != 0
    needed = changed | np.append(changed[1:], True)
    post.counts = [count for count, keep in zip(post.counts, needed, strict=False) if keep]


def _shortfalls(counts: list[Count], times: np.ndarray) -> np.ndarray:
    held = times.searchsorted([count.at for count in counts], "right")
    return np.array([count.announced for count in counts], np.int64) - held


def _locate(post: Post) -> Shortfall:
    times = post.comment_times()
    shortfalls = _shortfalls(post.counts, times)
    total = int(shortfalls[-1])
    # A count that lags behind makes a dip, which must not move earlier comments to a later interval.
    grown = np.diff(np.maximum.accumulate(shortfalls).clip(0, total), prepend=0).tolist()
    withheld = total >= MANY and _beyond_usual(total, len(times))
    own = post.threads.get(post.post_id)
    oldest_first = own is not None and own.order == "oldest"

    found = Shortfall(total, Counter(), [])
    edges = pairwise([post.created_at - 1, *(count.at for count in post.counts)])
    for (start, end), lacking in zip(edges, grown, strict=True):
        if not lacking:
            continue
        held = times[times.searchsorted(start, "right") : times.searchsorted(end, "right")]
        start += 1
        end = max(min(end, int(held.max(initial=start)) + REACH), start)
        beyond_usual = _beyond_usual(lacking, len(held))
        silences = _silences(start, end, held, lacking, beyond_usual, oldest_first)
        found.suspects.extend(silences)
        many = MANY_IN_AN_HOUR if end - start <= HOUR else MANY
        if withheld or (beyond_usual and lacking >= many):
            found.suspects.append(Suspect(start, end, lacking))
        found.by_bin.update(_spread(Suspect(start, end, lacking), held, silences, post.created_at))
    return found


def _beyond_usual(lacking: int, held: int) -> bool:
    return bool(lacking > _usual_limit(lacking + held, 2))


def _usual_limit(announced: np.ndarray | int, deviations: float) -> np.ndarray:
    """The usual share of hidden comments, plus so many standard deviations of the binomial."""
    deviation = np.sqrt(announced * USUALLY_HIDDEN * (1 - USUALLY_HIDDEN))
    return USUALLY_HIDDEN * announced + deviations * deviation


def _silences(
    start: int, end: int, held: np.ndarray, lacking: int, beyond_usual: bool, oldest_first: bool
) -> list[Suspect]:
    """The stretches without a comment in which the comments beside them lead one to expect many."""
    if len(held) <= NEIGHBOURS or lacking < MANY_IN_AN_HOUR:
        return []
    rates = NEIGHBOURS / np.maximum(held[NEIGHBOURS:] - held[:-NEIGHBOURS], 60)
    unknown = np.full(NEIGHBOURS + 1, np.nan)
    rate_beside = np.fmin(np.concatenate([unknown, rates]), np.concatenate([rates, unknown]))
    edges = np.concatenate([[start], held, [end]])
    lengths = np.diff(edges)
    expected = rate_beside * lengths

    silences: list[Suspect] = []
    for gap in np.flatnonzero((expected >= MANY) & (lengths >= BIN / 4)).tolist():
        first, last, size = edges[gap], edges[gap + 1], min(expected[gap], lacking)
        # Where a list was cut short, the rate may have been quite another than beside the cut.
        cut_size = min(10 * expected[gap], lacking) if beyond_usual else size
        cut_length = math.inf if beyond_usual else 3 * lacking / rate_beside[gap]
        if gap == 0:
            silences.append(Suspect(max(first, last - cut_length), last, cut_size))
        elif gap < len(held):
            silences.append(Suspect(first, last, size))
        elif oldest_first:
            silences.append(Suspect(first, min(last, first + cut_length), cut_size))
        elif beyond_usual and (unexplained := lacking - sum(silence.size for silence in silences)) > 0:
            silences.append(
                Suspect(first, last, min(size, unexplained / 2))
            )  # any thread falls silent in the end
    return silences


def _spread(interval: Suspect, held: np.ndarray, silences: list[Suspect], posted_at: int) -> dict[int, int]:
    """Whole comments by bin. The silences take theirs first, and the rest lie as the held ones do."""
    first = int(interval.start // BIN)
    ends = (np.arange(first, interval.end // BIN + 1) + 1) * BIN

    def share_before(stretch: Suspect) -> np.ndarray:
        """Of a stretch's comments, by each bin's end. A thread's rate falls about as its age grows."""
        ages = np.maximum([stretch.start - posted_at, stretch.end + 1 - posted_at], 0) + HOUR
        return np.log((ends - posted_at + HOUR).clip(*ages) / ages[0]) / np.log(ages[1] / ages[0])

    wanted = sum(silence.size for silence in silences)
    taken = min(wanted, interval.size)
    cumulative = (
        (interval.size - taken) * (held.searchsorted(ends) + share_before(interval)) / (len(held) + 1)
    )
    for silence in silences:
        cumulative += taken * silence.size / wanted * share_before(silence)
    lacking = np.diff(cumulative.round().astype(int), prepend=0)
    return {first + int(number): int(lacking[number]) for number in np.flatnonzero(lacking)}
