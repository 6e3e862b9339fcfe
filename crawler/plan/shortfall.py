"""Where in time the comments lie that Weibo announced and the crawl does not hold.

Each count that Weibo gave for a post, less the comments held from before it, is the shortfall at that time.
What the shortfall grew by between two counts was written between them. Within such an interval, the
comments that are held tell more: a few hidden ones are scattered among them, while a list that was
cut short leaves a silence, a stretch without any.
"""

import math
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from crawler.plan.state import Count, Post
from crawler.protocol import DAY, HOUR
from weibo_pulse.core.times import BIN_SECONDS as BIN

REACH = 72 * HOUR
"""How long after a thread's last sign of life its unseen comments are taken to lie."""
USUALLY_HIDDEN = 0.3
"""Up to this share of a thread may be hidden here and there, as spam and censored comments are."""
MANY = 10
"""Fewer comments than this are a few, and cannot make a long stretch partial."""
MANY_IN_AN_HOUR = 6
SHORT_INTERVAL = 3 * HOUR
"""Many comments that went missing within this time may be a few lost pages, and so lie in one bin."""
NEIGHBOURS = 10
"""The comments on either side of a silence that give the rate to expect in it."""
FEWEST_IN_A_BIN = 4
"""No bin is partial for an estimate below this."""
LIVELY = 3
"""In comments a bin. A thread that is slower than this pauses and ends by itself."""


class Stretch(NamedTuple):
    """A time in which `size` unseen comments may lie."""

    start: float
    end: float
    size: float


class QuietStretch(NamedTuple):
    """A stretch without a comment, in which the comments beside it lead one to expect `size`."""

    start: float
    end: float
    size: float
    in_one_bin: float
    """The most of them that one bin may hold."""


class Shortfall(NamedTuple):
    by_bin: Counter[int]
    """The best estimate, by bin number. It adds up to what the post lacks."""
    suspects: list[Stretch]
    """Any bin of such a stretch may lack `size` more than the estimate."""


class Tally:
    """The shortfalls of many posts, added up for each bin of a span."""

    def __init__(self, span: range) -> None:
        self._span = span
        self.held, self.lacking = np.zeros(len(span), np.int64), np.zeros(len(span), np.int64)
        self._largest_suspect = np.zeros(len(span))

    def add(self, posts: list[Post]) -> None:
        first, size = self._span.start, len(self._span)
        times = np.concatenate([np.arange(0), *(post.comment_times() for post in posts if post.threads)])
        bins = times // BIN - first
        self.held += np.bincount(bins[(bins >= 0) & (bins < size)], minlength=size)
        for post, like_the_rest in zip(posts, _lacking_like_the_rest(posts), strict=True):
            found = shortfall_of(post, like_the_rest)
            for number, lacking in found.by_bin.items():
                if number in self._span:
                    self.lacking[number - first] += lacking
            for start, end, suspected in found.suspects:
                low, high = max(int(start // BIN) - first, 0), max(int(end // BIN) + 1 - first, 0)
                touched = self._largest_suspect[low:high]
                np.maximum(touched, suspected, out=touched)

    def lacks_much(self) -> np.ndarray:
        """For each bin, whether it probably lacks much, or may lack more than it holds."""
        # With 1.6 standard deviations, every bin of ten or more that lacks over half is included.
        beyond_usual = self.lacking > _usual_limit(self.held + self.lacking, 1.6)
        probably = beyond_usual & (self.lacking >= FEWEST_IN_A_BIN)
        possibly = (self._largest_suspect > 0) & (self._largest_suspect + self.lacking > self.held)
        return probably | possibly


_NOTHING = Shortfall(Counter(), [])


def _lacking_like_the_rest(posts: list[Post]) -> list[bool]:
    """For each post, whether the others together lack at least half as large a share as it does.

    If so, Weibo hides some comments everywhere, and it takes more to believe that this list was cut.
    """
    lacking = np.array([post.lacking for post in posts])
    announced = lacking + [post.collected for post in posts]
    share_of_the_rest = (lacking.sum() - lacking) / np.maximum(announced.sum() - announced, 1)
    return (share_of_the_rest * announced >= lacking / 2).tolist()


def shortfall_of(post: Post, like_the_rest: bool = False) -> Shortfall:
    if not post.lacking:
        return _NOTHING
    inputs = post.collected, post.counts[-1], like_the_rest
    if not post.cached_shortfall or post.cached_shortfall[0] != inputs:
        post.cached_shortfall = inputs, _locate(post, like_the_rest)
    return post.cached_shortfall[1]


def surprising(post: Post) -> bool:
    """Whether the post lacks more than a few hidden comments can explain."""
    return bool(shortfall_of(post).suspects) or post.lacking > post.collected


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


def _locate(post: Post, like_the_rest: bool) -> Shortfall:
    times = post.comment_times()
    shortfalls = _shortfalls(post.counts, times)
    total = int(shortfalls[-1])
    # A count that lags behind makes a dip, which must not move earlier comments to a later interval.
    grown = np.diff(np.maximum.accumulate(shortfalls).clip(0, total), prepend=0).tolist()

    found = Shortfall(Counter(), [])
    edges = pairwise([post.created_at - 1, *(count.at for count in post.counts)])
    for (start, end), lacking in zip(edges, grown, strict=True):
        if not lacking:
            continue
        held = times[times.searchsorted(start, "right") : times.searchsorted(end, "right")]
        start += 1
        end = max(min(end, int(held.max(initial=start)) + REACH), start)
        interval = Stretch(start, end, lacking)
        if _withheld(total, len(times), MANY, interval) or _withheld_within(interval, len(held)):
            found.suspects.append(interval)
        silences = _silences(interval, held, like_the_rest)
        for silence in silences:
            if silence.in_one_bin >= LIVELY:
                found.suspects.append(Stretch(silence.start, silence.end, silence.in_one_bin))
        found.by_bin.update(_spread(interval, held, silences, post.created_at))
    return found


def _withheld(lacking: float, held: int, many: int, interval: Stretch) -> bool:
    """Whether too much is lacking to be hidden by chance. It takes more to cast doubt on days than on hours."""
    deviations = 3 if interval.end - interval.start > DAY else 2
    return lacking >= many and bool(lacking > _usual_limit(lacking + held, deviations))


def _withheld_within(interval: Stretch, held: int) -> bool:
    length = interval.end - interval.start
    if length <= SHORT_INTERVAL and interval.size >= MANY:
        return True
    many = MANY_IN_AN_HOUR if length <= HOUR else MANY
    return _withheld(interval.size, held, many, interval)


def _usual_limit(announced: np.ndarray | float, deviations: float) -> np.ndarray:
    """The usual share of hidden comments, plus so many standard deviations of the binomial."""
    deviation = np.sqrt(announced * USUALLY_HIDDEN * (1 - USUALLY_HIDDEN))
    return USUALLY_HIDDEN * announced + deviations * deviation


def _silences(interval: Stretch, held: np.ndarray, like_the_rest: bool) -> list[QuietStretch]:
    """Those before the first of the held comments, between two of them, and after the last."""
    lacking = interval.size
    if len(held) <= NEIGHBOURS or lacking < MANY_IN_AN_HOUR:
        return []
    # Each of these arrays but `rates` and `edges` has one value for each gap. Rates are in comments a bin.
    rates = NEIGHBOURS * BIN / np.maximum(held[NEIGHBOURS:] - held[:-NEIGHBOURS], 60)
    unknown = np.full(NEIGHBOURS + 1, np.nan)
    before, after = np.concatenate([unknown, rates]), np.concatenate([rates, unknown])
    slower, faster = np.fmin(before, after), np.fmax(before, after)
    edges = np.concatenate([[interval.start], held, [interval.end]])
    lengths = np.diff(edges)
    expected = slower * lengths / BIN
    cut_short = lacking > _usual_limit(lacking + len(held), 2)

    silences: list[QuietStretch] = []
    for gap in np.flatnonzero((expected >= MANY) & (lengths >= BIN / 4)).tolist():
        start, end, rate = edges[gap], edges[gap + 1], faster[gap]
        size = min(expected[gap], lacking)
        # Beyond an end of the list, the rate may have been quite another than beside it.
        reach = math.inf if cut_short else 3 * BIN * lacking / rate
        # Real threads pause, and revive in bursts. So a lively stretch on one side alone is weak evidence.
        one_side_is_enough = not like_the_rest and end - start <= reach
        lively = (rate if one_side_is_enough else slower[gap]) >= LIVELY
        if gap == 0:  # a thread is often liveliest at its start
            size = min(10 * size, lacking) if cut_short else size
            silences.append(QuietStretch(max(start, end - reach), end, size, size))
        elif not (lively or cut_short):
            continue
        elif gap < len(held):
            silences.append(QuietStretch(start, end, size, min(size, rate)))
        elif cut_short or not (like_the_rest and _steady(held)):
            size = min(size, lacking - sum(silence.size for silence in silences))
            if size > 0:
                silences.append(QuietStretch(start, min(end, start + reach), size, min(size, rate)))
    return silences


def _steady(times: np.ndarray) -> bool:
    """Whether comments came at an even rate, by the Kolmogorov-Smirnov test at 0.1%.

    Most threads swell and fade, so a sudden end is a cut. One that never changed its rate gives no such hint.
    """
    share_of_time = (times - times[0]) / max(times[-1] - times[0], 1)
    distance = np.abs(share_of_time - np.linspace(0, 1, len(times))).max()
    return bool(distance < 1.95 / math.sqrt(len(times)))


def _spread(
    interval: Stretch, held: np.ndarray, silences: list[QuietStretch], posted_at: int
) -> dict[int, int]:
    """Whole comments by bin. The silences take theirs first, and the rest lie as the held ones do."""
    first = int(interval.start // BIN)
    ends = (np.arange(first, interval.end // BIN + 1) + 1) * BIN

    def share_before(stretch: Stretch | QuietStretch) -> np.ndarray:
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
