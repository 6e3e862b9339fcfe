"""`explain`: what accounts for the change between two periods."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.crowd import Crowd
from weibo_pulse.analysis.inference import Sums, difference
from weibo_pulse.analysis.naming import Cause, Naming, refuse_unasked_quotes
from weibo_pulse.analysis.parts import Change, Comments, Kind, Part
from weibo_pulse.analysis.window import COMMENT_COLUMNS, keyword_changes, source_codes
from weibo_pulse.core import times
from weibo_pulse.core.arrays import codes
from weibo_pulse.core.classes import POLAR_EMOTIONS
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import Moment
from weibo_pulse.schema import POSTS
from weibo_pulse.selection import Mentions, Selection, StoredComments
from weibo_pulse.selection.grouping import group_column
from weibo_pulse.series.aggregate import thread_cells
from weibo_pulse.store import Store

ROWS = 8
"""How many posts, words, texts and groups are named by default."""
POST_AGE = times.duration("30d")
"""How far back to look for a post's text."""
SMALLEST_RISE = 0.03
"""An emotion is said to have risen if its share gained so much."""

_VALUES = ["score", *(f"p_{emotion}" for emotion in POLAR_EMOTIONS)]


@dataclass(frozen=True)
class Period:
    start: datetime
    end: datetime
    n: int
    """The comments that count: for mood, those with a score."""
    value: float
    """The mean score, or the comments in a bin that is not missing."""
    emotions: dict[str, float]
    """Each emotion's share, as in the series. Empty if no comment has emotions."""
    n_without_emotions: int
    """The scored comments that have no part in those shares, since their scorer had no emotions."""


@dataclass(frozen=True)
class Explanation:
    topic: str
    kind: Kind
    before: Period
    after: Period
    change: float
    stderr: float | None
    """Of a change of mood. It allows for threads, as `compare` does."""
    parts: dict[Part, float]
    """The change, split into `new_posts`, `attention` (between threads), `tone` (in them) and `unknown`."""
    cause: Part
    """The largest of the parts."""
    emotion: str | None
    """The emotion whose share rose most, if any rose."""
    posts: list[Cause]
    words: list[Cause]
    hashtags: list[Cause]
    repeats: list[Cause]
    groups: list[Cause]
    """The largest groups of `by`."""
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
    kind: Kind = "mood",
    quotes: bool = False,
    where: str | None = None,
    mentions: Mentions | None = None,
    by: str | None = None,
    top: int = ROWS,
    once_per_campaign: bool = False,
) -> Explanation:
    """Say why `mood` or `heat` in the bins that start in `[since, until)` differs from a baseline.

    Args:
        baseline_since, baseline_until: by default the baseline is as long as the period, and ends at its start.
        quotes: give the text of posts and of repeated comments.
        by: also give the change of each value of this column, or of each `hashtag` or `word`.
        top: how many posts, words, texts and groups to name.

    `where`, `mentions` and `once_per_campaign` select comments as in `load_series`.
    """
    if kind not in ("mood", "heat"):
        raise PulseError(f"{kind!r} cannot be explained.", "Choose mood or heat.")
    if top < 1:
        raise PulseError(f"`top` is the number of rows in each list, and cannot be {top}.", "Give 1 or more.")
    comments = StoredComments.of(Store(data), topic)
    period = _whole_bins(since, until)
    baseline_until = baseline_until or FINEST.start(period.start)
    baseline_since = baseline_since or times.moment(baseline_until) - max(len(period), 1) * times.BIN
    baseline = _whole_bins(baseline_since, baseline_until)
    if baseline.start < period.stop and period.start < baseline.stop:
        raise PulseError(
            "The period and its baseline overlap.", "Let the baseline end before the period starts."
        )
    crowd = Crowd(comments, Selection.of(where, mentions, None, once_per_campaign), *_span(baseline, period))
    return explain_change(crowd, kind, baseline, period, quotes, top, by)


def explain_change(
    crowd: Crowd, kind: Kind, baseline: range, period: range, quotes: bool, top: int, by: str | None
) -> Explanation:
    """The same for two ranges of 12-minute bins."""
    store, topic = crowd.comments.store, crowd.comments.topic
    by = group_column(crowd.comments.columns, by)
    refuse_unasked_quotes(by, quotes)
    names = [*COMMENT_COLUMNS, *_VALUES, "text", "scorer_version", *filter(None, [by])]
    sides, statuses = [], []
    for span in (baseline, period):
        rows = crowd.read(names, span)
        sides.append(rows.filter(rows["score"].is_valid()) if kind == "mood" else rows)
        statuses.append([name for name in crowd.series(span)["status"].to_pylist() if name != "missing"])
        if not statuses[-1] or (kind == "mood" and not len(sides[-1])):
            raise _nothing_known(crowd, kind, span)

    if by:
        _refuse_if_known_on_one_side(by, *sides)

    rows = pa.concat_tables(sides)
    known_bins = len(statuses[0]), len(statuses[1])
    change = Change(kind, Comments.of(rows), baseline, period, known_bins)
    cells = [thread_cells({"side": np.zeros(len(side), int)}, side, _VALUES) for side in sides]
    before = _period(kind, baseline, cells[0], known_bins[0])
    after = _period(kind, period, cells[1], known_bins[1])

    naming = Naming(change, rows, top, quotes)
    since, until = _span(baseline, period)
    crawled_posts = store.read(POSTS, topic, since - POST_AGE, until, ["post_id", "text"])
    imported_posts = rows.filter(pc.equal(rows["kind"], "post")).select(["post_id", "text"])
    return Explanation(
        topic=topic,
        kind=kind,
        before=before,
        after=after,
        change=after.value - before.value,
        stderr=_stderr(*cells) if kind == "mood" else None,
        parts=change.parts(),
        cause=change.main_part(),
        emotion=_risen(before.emotions, after.emotions),
        posts=naming.posts(pa.concat_tables([crawled_posts, imported_posts])),
        words=naming.words(),
        hashtags=naming.hashtags(),
        repeats=naming.repeats(),
        groups=naming.groups(by) if by else [],
        unlike=_unlike(crowd.comments, change, rows, statuses),
    )


def _unlike(comments: StoredComments, change: Change, rows: pa.Table, statuses: list[list[str]]) -> list[str]:
    keywords_in_force = np.searchsorted(
        keyword_changes(comments.store, comments.topic), change.comments.bins, "right"
    )
    of_comments = {
        "source": codes(source_codes(rows, comments.built.imports), keywords_in_force),
        "scorer": codes(rows["scorer_version"]),
    }
    traits: dict[str, list[set[object]]] = {"coverage": [set(status) for status in statuses]}
    for name, values in of_comments.items():
        traits[name] = [set(np.unique(values[side])) for side in (~change.in_period, change.in_period)]
    return [name for name, (before, after) in traits.items() if before and after and before != after]


def _whole_bins(since: Moment, until: Moment) -> range:
    times.period(since, until)  # refuses an empty period
    earliest, latest = times.plausible_span()
    start, end = (min(max(times.moment(time), earliest), latest) for time in (since, until))
    bins = range(FINEST.bin_after(start), FINEST.bin_after(end))
    if start < end and not bins:
        raise PulseError(
            f"No 12-minute bin starts from {times.show(start)} until {times.show(end)}.",
            "Choose a longer period. Bins start on the hour and every 12 minutes after it.",
        )
    return bins


def _span(one: range, other: range) -> tuple[datetime, datetime]:
    return FINEST.start(min(one.start, other.start)), FINEST.start(max(one.stop, other.stop))


def _nothing_known(crowd: Crowd, kind: Kind, span: range) -> PulseError:
    start, end = (times.show(FINEST.start(number)) for number in (span.start, span.stop))
    among = f" among the comments {crowd.selection.in_words()}" if crowd.selection else ""
    return PulseError(
        f"Nothing is known of the {kind} of {crowd.comments.topic!r}{among} from {start} until {end}.",
        "Choose a period with comments. `weibo-pulse status` shows the topic's span and its gaps.",
    )


def _refuse_if_known_on_one_side(by: str, baseline: pa.Table, period: pa.Table) -> None:
    """Every group would seem to have come from nothing, or to have vanished."""
    before, after = (side[by].null_count < len(side) for side in (baseline, period))
    if len(baseline) and len(period) and before != after:
        raise PulseError(
            f"No comment of the {'period' if before else 'baseline'} has a known {by}.",
            "Leave --by out, or choose other periods. `build --rescore` gives stored comments their emotions.",
        )


def _period(kind: Kind, span: range, cells: pa.Table, known_bins: int) -> Period:
    """A period's figures, from the aggregation's sums of `_VALUES` by thread."""

    def total(column: str) -> float:
        return pc.sum(cells[column], min_count=0).as_py()

    n = int(total("n"))
    emotions = {
        emotion: total(f"sum_{i}") / total(f"n_{i}")
        for i, emotion in enumerate(POLAR_EMOTIONS, 1)
        if total(f"n_{i}")
    }
    value = total("sum_0") / n if kind == "mood" else n / known_bins
    without_emotions = int(total("n_0") - total("n_1"))
    return Period(FINEST.start(span.start), FINEST.start(span.stop), n, value, emotions, without_emotions)


def _stderr(before: pa.Table, after: pa.Table) -> float | None:
    baseline, period = (Sums.of(cells, stratum=np.zeros(len(cells), int)) for cells in (before, after))
    stderr = difference(period, baseline).stderr
    return None if np.isnan(stderr) else stderr


def _risen(before: dict[str, float], after: dict[str, float]) -> str | None:
    gains = {emotion: share - before[emotion] for emotion, share in after.items() if emotion in before}
    risen = [emotion for emotion, gain in gains.items() if gain >= SMALLEST_RISE]
    return max(risen, key=lambda emotion: gains[emotion], default=None)
