"""All that the page says of one topic."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.causes import Explanation
from weibo_pulse.analysis.crowd import Crowd
from weibo_pulse.analysis.naming import refuse_unasked_quotes
from weibo_pulse.analysis.ranking import Ranked, ranked
from weibo_pulse.analysis.window import BINS_AN_HOUR
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.forecasting import ShortHistoryError, forecast
from weibo_pulse.report import figures, talk
from weibo_pulse.report.figures import Group, Level, Totals
from weibo_pulse.report.regions import Regions, by_region
from weibo_pulse.report.talk import Campaigns, TalkOfPeriod
from weibo_pulse.schema.reasons import Reason, kind_of
from weibo_pulse.selection import Selection, StoredComments
from weibo_pulse.series.coverage import STATUSES, gaps, status_codes
from weibo_pulse.series.read import stored_bins
from weibo_pulse.store.catalog import Built

EXPLAINED = {"mood": 6, "heat": 3}
"""How many turning points of each kind get a card. The rest are in the CSV."""
CAUSES = 6
GROUPS_DRAWN = 6
REASONS_SHOWN = 3
SAME_EVENT = BINS_AN_HOUR * times.BIN
"""A surge that begins so close to a move of mood shares its card."""


class Accuracy(NamedTuple):
    """How a scorer did on one labelled set. It is shown for the topics that this version scored."""

    scorer_version: str
    dataset: str
    rows: int
    accuracy: float
    macro_f1: float


@dataclass(frozen=True)
class Options:
    """What the user asked for, which is the same for every topic."""

    selection: Selection
    by: str | None
    top: int | None
    quotes: bool
    level_sizes: list[int]


@dataclass(frozen=True)
class Card:
    point: Ranked
    why: Explanation
    surge: Ranked | None


@dataclass(frozen=True)
class Forecast:
    first: int
    """The number of its first bin."""
    forecast: list[float | None]
    lower: list[float | None]
    upper: list[float | None]


@dataclass(frozen=True)
class TopicReport:
    name: str
    span: range
    totals: Totals
    latest: Totals | None
    reaches_the_end: bool
    """Whether its period ends where the topic's series does."""
    levels: list[Level]
    forecast: Forecast | None
    points: list[Ranked]
    cards: list[Card]
    groups: list[Group]
    regions: Regions | None
    terms: dict[str, list[TalkOfPeriod]]
    campaigns: Campaigns
    coverage: dict[str, float]
    """The share of the bins that has each status."""
    reasons: list[tuple[Reason | None, int]]
    """The commonest reasons for gaps, with their bins."""
    origin: str
    versions: list[str]
    accuracy: list[Accuracy]


def span_within(comments: StoredComments, since: datetime | None, until: datetime | None) -> range:
    """The bins of the topic's series that start in `[since, until)`."""
    span = stored_bins(comments, since, until)
    if not span:
        raise _no_comments(comments.topic, Selection(), in_a_period=bool(since or until))
    return span


def describe(comments: StoredComments, span: range, options: Options) -> TopicReport:
    stored = stored_bins(comments)
    period = FINEST.start(span.start), FINEST.start(span.stop)
    crowd = Crowd(comments, options.selection, *period)
    grouped = crowd.grouped_by(options.by, options.top or GROUPS_DRAWN) if options.by else None
    refuse_unasked_quotes(grouped.by if grouped else None, options.quotes)
    finest = figures.finest_rows(crowd, span)
    counts = finest["n"].fill_null(0).to_numpy()
    if not counts.any():
        raise _no_comments(comments.topic, options.selection, in_a_period=span != stored)

    reaches_the_end = span.stop == stored.stop
    # Finding the campaigns takes as long as all the rest, so it runs beside it.
    with ThreadPoolExecutor(1) as background:
        campaigns = background.submit(talk.largest_campaigns, crowd, options.quotes)
        points = ranked(crowd)
        return TopicReport(
            name=comments.topic,
            span=span,
            totals=figures.totals(crowd, span),
            latest=figures.latest(crowd, finest),
            reaches_the_end=reaches_the_end,
            levels=figures.levels(crowd, span, options.level_sizes, finest),
            forecast=_forecast(crowd) if reaches_the_end else None,
            points=points,
            cards=_cards(crowd, points, options.quotes),
            groups=figures.groups(grouped, span, options.level_sizes, GROUPS_DRAWN) if grouped else [],
            regions=by_region(crowd, span),
            terms=talk.commonest_terms(crowd, span, counts),
            campaigns=campaigns.result(),
            coverage=_share_of_each_status(finest),
            reasons=_reasons_for_gaps(comments, *period),
            origin=comments.store.record(comments.topic).origin or "weibo",
            versions=_scorer_versions(finest),
            accuracy=_recorded_accuracy(comments.built),
        )


def _no_comments(topic: str, selection: Selection, in_a_period: bool) -> PulseError:
    which = f" {selection.in_words()}" if selection else ""
    when = " in that period" if in_a_period else "" if selection else " yet"
    return PulseError(
        f"Topic {topic!r} has no comments{which}{when}.",
        "`weibo-pulse status` shows what it holds, and `weibo-pulse build` merges what is waiting.",
    )


def _cards(crowd: Crowd, points: list[Ranked], quotes: bool) -> list[Card]:
    explained = [point for point in points if point.rank <= EXPLAINED[point.kind]]
    surges = [point for point in explained if point.kind == "heat"]
    pairs: list[tuple[Ranked, Ranked | None]] = []
    for point in explained:
        if point.kind == "mood":
            surge = next((surge for surge in surges if abs(surge.start - point.start) < SAME_EVENT), None)
            surges = [other for other in surges if other is not surge]
            pairs.append((point, surge))
    pairs += [(surge, None) for surge in surges]
    return [Card(point, point.explain(crowd, quotes, CAUSES), surge) for point, surge in pairs]


def _forecast(crowd: Crowd) -> Forecast | None:
    selection = crowd.selection
    try:
        rows = forecast(
            crowd.comments.topic,
            crowd.comments.store.root,
            where=selection.where,
            mentions=selection.mentions or None,
            once_per_campaign=selection.once_per_campaign,
        )
    except ShortHistoryError:
        return None
    values = (figures.compact(rows[name].to_numpy()) for name in ("forecast", "lower", "upper"))
    return Forecast(FINEST.bin(rows["bin_start"].iloc[0].to_pydatetime()), *values)


def _share_of_each_status(series: pa.Table) -> dict[str, float]:
    bins = np.bincount(status_codes(series["status"]), minlength=len(STATUSES))
    return dict(zip(STATUSES.to_pylist(), (bins / len(series)).tolist(), strict=True))


def _reasons_for_gaps(
    comments: StoredComments, start: datetime, end: datetime
) -> list[tuple[Reason | None, int]]:
    bins = Counter[Reason | None]()
    for gap in gaps(comments.store, comments.topic):
        if gap.reason and gap.start < end and gap.end > start:
            bins[kind_of(gap.reason)] += (min(gap.end, end) - max(gap.start, start)) // times.BIN
    return bins.most_common(REASONS_SHOWN)


def _scorer_versions(series: pa.Table) -> list[str]:
    of_bins = pc.unique(series["scorer_version"]).drop_null().to_pylist()
    return sorted({version for joined in of_bins for version in joined.split("+")})


def _recorded_accuracy(built: Built) -> list[Accuracy]:
    version = str(built.scorer_version)
    return [Accuracy(version, row.texts, row.rows, row.accuracy, row.macro_f1) for row in built.accuracy]
