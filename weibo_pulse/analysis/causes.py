"""What accounts for the change between two periods: posts, words and repeated texts.

Each comment is given a share of the change, such that the shares add up to it. The contribution of a
post, word or text is the sum over its comments.
"""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.inference import Sums, difference
from weibo_pulse.analysis.keywords import Words
from weibo_pulse.analysis.window import source_codes, thread_codes
from weibo_pulse.core import times
from weibo_pulse.core.arrays import codes, first_of, mask
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import Moment
from weibo_pulse.schema import COMMENTS, POSTS, SERIES
from weibo_pulse.store import Store
from weibo_pulse.store.folder import between

ESTABLISHED = 10
"""A thread is new unless the baseline holds this many of its comments, or as many as the period does."""
EVE = 2 * times.BIN
"""Comments this shortly before the period do not count towards that: a post needs time to draw a crowd."""
CROWD = 3
"""A post, word or text is named only if this many comments share it: one comment is one person."""
MOST_TEXTS = 20_000
"""Words are counted in an even sample of about this many comments of each period."""
QUOTED = 80
"""Characters."""
POST_AGE = times.duration("30d")
"""How far back to look for a post's text."""

_COLUMNS = ["created_at", "source", "post_id", "kind", "text", "score", "scorer_version"]


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    n: int
    """The comments that count: for mood, those with a score."""
    value: float
    """The mean score, or the comments in a bin that is not missing."""


@dataclass(frozen=True)
class Cause:
    """A post, word or repeated text."""

    name: str
    """The post's id, or the word. Empty for a repeated text."""
    contribution: float
    n_before: int
    n_after: int
    mean_before: float | None
    mean_after: float | None
    keywords: tuple[str, ...] = ()
    """Of a post's text or, where that is not stored, of its comments."""
    quote: str | None = None


@dataclass(frozen=True)
class Explanation:
    topic: str
    kind: str
    before: Period
    after: Period
    change: float
    stderr: float | None
    """Of a change of mood, clustered by thread."""
    parts: dict[str, float]
    """The change, split into `new_posts`, `attention` (between threads), `tone` (in them) and `unknown`."""
    posts: list[Cause]
    words: list[Cause]
    repeats: list[Cause]
    unlike: list[str]
    """In what the periods differ besides what was written: `coverage`, `source` or `scorer`."""


def explain(
    topic: str | None = None,
    data: str | Path | None = None,
    *,
    since: Moment,
    until: Moment,
    baseline_since: Moment | None = None,
    baseline_until: Moment | None = None,
    kind: str = "mood",
    quotes: bool = False,
    top: int = 8,
) -> Explanation:
    """Why `mood` or `heat` in the bins that start in `[since, until)` differs from a baseline.

    Args:
        baseline_since, baseline_until: by default the baseline is as long as the period, and ends at its start.
        quotes: give the text of posts and of repeated comments.
        top: how many posts, words and texts to name.
    """
    if kind not in ("mood", "heat"):
        raise PulseError(f"{kind!r} cannot be explained.", "Choose mood or heat.")
    store = Store(data)
    topic = store.topic(topic)
    spans = _spans(since, until, baseline_since, baseline_until)
    series = store.read_file(SERIES, topic, columns=["bin_start", "status"])
    statuses = [between(series, "bin_start", *span)["status"].to_pylist() for span in spans]
    sides = [store.read(COMMENTS, topic, *span, columns=_COLUMNS) for span in spans]
    if kind == "mood":
        sides = [side.filter(side["score"].is_valid()) for side in sides]
    sizes = (
        [len(side) for side in sides] if kind == "mood" else [len(s) - s.count("missing") for s in statuses]
    )
    for (start, end), size in zip(spans, sizes, strict=True):
        if not size:
            raise PulseError(
                f"Nothing is known of the {kind} of {topic!r} from {times.show(start)} until {times.show(end)}.",
                "Choose a period with comments. `weibo-pulse status` shows the topic's span and its gaps.",
            )

    both = _Shares(sides, sizes, kind)
    sources = source_codes(both.rows, store.record(topic).built.imports)
    traits = {
        "coverage": [set(status) - {"missing"} for status in statuses],
        "source": [set(sources[~both.after]), set(sources[both.after])],
        "scorer": [set(pc.unique(side["scorer_version"]).to_pylist()) for side in sides],
    }
    posted = store.read(POSTS, topic, min(spans)[0] - POST_AGE, max(spans)[1], ["post_id", "text"])
    return Explanation(
        topic,
        kind,
        Period(*spans[0], len(sides[0]), both.values[0]),
        Period(*spans[1], len(sides[1]), both.values[1]),
        both.change,
        both.stderr() if kind == "mood" else None,
        both.parts(spans[1][0] - min(EVE, (spans[0][1] - spans[0][0]) / 4), spans[1][0]),
        *both.causes(posted, top, quotes),
        [name for name, (first, second) in traits.items() if first and second and first != second],
    )


def _spans(
    since: Moment, until: Moment, baseline_since: Moment | None, baseline_until: Moment | None
) -> list[tuple[datetime, datetime]]:
    def whole_bins(start: Moment, end: Moment) -> tuple[datetime, datetime]:
        times.period(start, end)
        earliest, latest = times.plausible_span()
        first, last = (min(max(times.moment(time), earliest), latest) for time in (start, end))
        if first < last and FINEST.bin_after(first) == FINEST.bin_after(last):
            raise PulseError(
                f"No 12-minute bin starts from {times.show(first)} until {times.show(last)}.",
                "Choose a longer period. Bins start on the hour and every 12 minutes after it.",
            )
        return FINEST.start(FINEST.bin_after(first)), FINEST.start(FINEST.bin_after(last))

    start, end = whole_bins(since, until)
    stop = baseline_until or start
    baseline = whole_bins(baseline_since or times.moment(stop) - max(end - start, times.BIN), stop)
    if baseline[0] < end and start < baseline[1]:
        raise PulseError(
            "The period and its baseline overlap.", "Let the baseline end before the period starts."
        )
    return [baseline, (start, end)]


class _Shares:
    """The comments of the baseline and then of the period, each with its share of the change."""

    def __init__(self, sides: list[pa.Table], sizes: list[int], kind: str) -> None:
        self.rows, self.kind, self.sizes = pa.concat_tables(sides), kind, sizes
        self.after = np.arange(len(self.rows)) >= len(sides[0])
        self.scored = mask(self.rows["score"].is_valid())
        self.scores = self.rows["score"].fill_null(0).to_numpy().astype(float)
        values = self.scores if kind == "mood" else np.ones(len(self.rows))
        self.values = [
            float(values[~self.after].sum() / sizes[0]),
            float(values[self.after].sum() / sizes[1]),
        ]
        self.change = self.values[1] - self.values[0]
        self.weights = np.where(self.after, 1 / sizes[1], -1 / sizes[0])
        self.shares = self.weights * (values - self.values[0] if kind == "mood" else values)
        self.threaded = mask(self.rows["post_id"].is_valid()) & ~mask(pc.equal(self.rows["kind"], "post"))
        self.threads = thread_codes(self.rows["post_id"], FINEST.bins(self.rows["created_at"]))

    def stderr(self) -> float | None:
        """As `compare` gives it."""
        ones = np.ones(len(self.rows))
        every = Sums(self.threads, np.zeros_like(self.threads), ones, self.scores, self.scores**2)
        after, before = (Sums(*(column[side] for column in every)) for side in (self.after, ~self.after))
        stderr = difference(after, before).stderr
        return None if np.isnan(stderr) else stderr

    def parts(self, eve: datetime, start: datetime) -> dict[str, float]:
        n0, n1 = (np.bincount(self.threads, side) for side in (~self.after, self.after))
        written = self.rows["created_at"]
        early = ~self.after & ~mask(pc.and_(pc.greater_equal(written, eve), pc.less(written, start)))
        old = self.threaded & (np.bincount(self.threads, early) >= np.minimum(n1, ESTABLISHED))[self.threads]
        new, unknown = self.threaded & ~old, ~self.threaded
        tone = 0.0
        if self.kind == "mood":
            earlier = np.bincount(self.threads, self.scores * ~self.after) / np.maximum(n0, 1)
            tone = (self.weights * (self.scores - earlier[self.threads])) @ (old & self.after)
        parts = (self.shares @ new, self.shares @ old - tone, tone, self.shares @ unknown)
        return dict(zip(("new_posts", "attention", "tone", "unknown"), map(float, parts), strict=True))

    def causes(
        self, posted: pa.Table, top: int, quotes: bool
    ) -> tuple[list[Cause], list[Cause], list[Cause]]:
        """The posts, words and repeated texts that push furthest in the direction of the change."""
        texts = self.rows["text"].fill_null("").combine_chunks()
        same_text = codes(texts)
        sample = np.flatnonzero(np.arange(len(texts)) % self._strides() == 0)
        distinct = codes(same_text[sample])
        words = Words(texts.take(sample[first_of(distinct)]).to_pylist())
        sums = [np.bincount(distinct, (column * self._strides())[sample]) for column in self._columns()]
        by_word = np.array([words.total(column) for column in sums])
        common = words.total(np.ones(len(sums[0]))) >= CROWD
        named = words.keywords(by_word[0] * np.sign(self.change) * common, top)

        posts = []
        for row, totals in self._leading(self.threads, self.threaded, top):
            post_id = self.rows["post_id"][row].as_py()
            text = "".join(
                posted.filter(pc.equal(posted["post_id"], post_id))["text"].drop_null().to_pylist()
            )
            source = Words([text]) if text else words
            inside = np.bincount(distinct, self.threads[sample] == self.threads[row]) > 0
            counts = source.total(np.ones(1) if text else inside)
            chosen = source.keywords(counts * (counts >= (1 if text else CROWD)), 4)
            keywords = tuple(source.words[at] for at in (sorted(chosen) if text else chosen))
            posts.append(_cause(post_id, totals, keywords, text if quotes else ""))

        worded = mask(pc.not_equal(texts, ""))
        repeats = [
            _cause("", totals, (), texts[row].as_py() if quotes else "")
            for row, totals in self._leading(same_text, worded, top)
        ]
        return posts, [_cause(words.words[at], by_word[:, at]) for at in named], repeats

    def _strides(self) -> np.ndarray:
        sizes = np.bincount(self.after, minlength=2)
        return np.maximum(sizes // MOST_TEXTS, 1)[self.after.astype(int)]

    def _columns(self) -> list[np.ndarray]:
        """What is summed for a cause: the share, then on either side comments, scored ones, and scores."""
        sides = (~self.after, self.after)
        return [self.shares, *(side * value for value in (1, self.scored, self.scores) for side in sides)]

    def _leading(self, groups: np.ndarray, among: np.ndarray, top: int) -> list[tuple[int, np.ndarray]]:
        """A row of each leading group, and the group's totals."""
        totals = np.array([np.bincount(groups, column * among) for column in self._columns()])
        push = totals[0] * np.sign(self.change) * (totals[1:3].max(axis=0) >= CROWD)
        order, rows = np.argsort(-push, kind="stable")[:top], first_of(groups)
        return [(int(rows[at]), totals[:, at]) for at in order if push[at] > abs(self.change) / 100]


def _cause(name: str, totals: np.ndarray, keywords: tuple[str, ...] = (), text: str = "") -> Cause:
    share, n0, n1, scored0, scored1, sum0, sum1 = totals.tolist()
    before, after = (total / n if n else None for total, n in ((sum0, scored0), (sum1, scored1)))
    quote = " ".join(text.split())
    quote = quote if len(quote) <= QUOTED else f"{quote[: QUOTED - 1]}…"
    return Cause(name, share, round(n0), round(n1), before, after, keywords, quote or None)
