"""What people wrote: the commonest words and hashtags of each period, and the largest campaigns."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.campaigns import campaign_table
from weibo_pulse.analysis.crowd import Crowd
from weibo_pulse.analysis.keywords import Terms, is_subject, quotation
from weibo_pulse.analysis.naming import FEWEST_SHARING, KEYWORDS
from weibo_pulse.core.arrays import rank_in
from weibo_pulse.core.grid import Grid
from weibo_pulse.core.times import BINS_A_DAY
from weibo_pulse.selection import sql
from weibo_pulse.selection.words import hashtags_in, words_in
from weibo_pulse.series.by_region import PERIODS, calendar_periods

TERMS_SHOWN, CAMPAIGNS_SHOWN = 10, 5
MOST_TEXTS, FEWEST_TEXTS_A_DAY = 60_000, 200
"""Beyond the first number, words are counted in an even sample of each day. Hashtags are always counted in all."""
_BINS_READ_AT_ONCE = 7 * BINS_A_DAY
_DAYS = Grid(BINS_A_DAY)

_BY_DAY = """
    select day, term, sum(weight) as n, count(*) as seen
    from (select day, weight, unnest(terms) as term from comments) group by all
"""
_COMMONEST = f"""
    select period, term, sum(n)::bigint as total, sum(n) > sum(seen) as is_estimate
    from terms join days using (day) group by period, term having sum(seen) >= {FEWEST_SHARING}
    qualify row_number() over (partition by period order by sum(n) desc, term) <= {TERMS_SHOWN}
    order by period, total desc, term
"""


@dataclass(frozen=True)
class Term:
    name: str
    n: int
    """The comments that hold it."""
    is_estimate: bool


@dataclass(frozen=True)
class TalkOfPeriod:
    start: int
    end: int
    """Bin numbers."""
    words: list[Term]
    hashtags: list[Term]


@dataclass(frozen=True)
class Campaign:
    keywords: tuple[str, ...]
    quote: str | None
    n: int
    n_authors: int | None
    first_at: datetime
    last_at: datetime
    score_mean: float | None
    busiest_day: date
    effect_that_day: float | None


@dataclass(frozen=True)
class Campaigns:
    largest: list[Campaign]
    n: int
    """How many there are in all."""


def commonest_terms(crowd: Crowd, span: range, counts: np.ndarray) -> dict[str, list[TalkOfPeriod]]:
    """For `day`, `week`, `month` and `all`, the periods in which comments share a word or hashtag.

    `counts` holds the number of comments in each bin of the span.
    """
    words, hashtags = _terms_by_day(crowd, span, _sampling_strides(span, counts))
    days = np.arange(span[0] // BINS_A_DAY, span[-1] // BINS_A_DAY + 1)
    found = {}
    for unit in PERIODS:
        edges = calendar_periods(unit, span)[1].clip(span.start, span.stop).tolist()
        period_of_day = np.searchsorted(edges, (days * BINS_A_DAY).clip(span.start), side="right") - 1
        calendar = pa.table({"day": days, "period": period_of_day})
        words_of, hashtags_of = _commonest(words, calendar), _commonest(hashtags, calendar)
        found[unit] = [
            TalkOfPeriod(start, end, words_of[period], hashtags_of[period])
            for period, (start, end) in enumerate(pairwise(edges))
            if words_of[period] or hashtags_of[period]
        ]
    return found


def largest_campaigns(crowd: Crowd, quotes: bool) -> Campaigns:
    """Every copy counts here, even if the crowd counts each campaign once."""
    table = campaign_table(crowd.with_every_copy())
    largest = table.slice(0, CAMPAIGNS_SHOWN)
    words = Terms(words_in(largest["text"]))
    figures = largest.select([name for name in Campaign.__annotations__ if name in largest.column_names])
    campaigns = []
    for place, row in enumerate(figures.to_pylist()):
        own = words.total(np.arange(len(largest)) == place)
        keywords = words.named(sorted(words.keywords(own, KEYWORDS)))
        quote = quotation(largest["text"][place].as_py()) if quotes else None
        campaigns.append(Campaign(keywords, quote, **row))
    return Campaigns(campaigns, len(table))


def _commonest(terms: pa.Table, calendar: pa.Table) -> defaultdict[int, list[Term]]:
    """The commonest terms of each of the calendar's periods."""
    found = defaultdict(list)
    for row in sql.query(_COMMONEST, terms=terms, days=calendar).to_pylist():
        found[row["period"]].append(Term(row["term"], row["total"], row["is_estimate"]))
    return found


def _sampling_strides(span: range, counts: np.ndarray) -> np.ndarray:
    """For each Beijing day of the span, how many comments one text of its sample stands for."""
    day = np.array(span) // BINS_A_DAY
    daily_counts = np.bincount(day - day[0], counts).astype(np.int64)
    if daily_counts.sum() <= MOST_TEXTS:
        return np.ones_like(daily_counts)
    texts_a_day = max(MOST_TEXTS // int(np.count_nonzero(daily_counts)), FEWEST_TEXTS_A_DAY)
    return np.maximum(-(-daily_counts // texts_a_day), 1)


def _terms_by_day(crowd: Crowd, span: range, strides: np.ndarray) -> tuple[pa.Table, pa.Table]:
    """How many comments of each Beijing day hold each word, and each hashtag."""
    words, hashtags = [], []
    for start in range(span.start, span.stop, _BINS_READ_AT_ONCE):
        rows = crowd.read(["text"], range(start, min(start + _BINS_READ_AT_ONCE, span.stop)))
        day = _DAYS.bins(rows["created_at"])
        stride = strides[day - span.start // BINS_A_DAY]
        sample = np.flatnonzero(rank_in(day) % stride == 0)
        terms = words_in(rows["text"].take(sample)).cast(pa.list_(pa.string()))
        sampled = pa.table({"day": day[sample], "weight": stride[sample], "terms": terms})
        words.append(sql.query(_BY_DAY, comments=sampled))
        tagged = pa.table({"day": day, "weight": np.ones_like(day), "terms": hashtags_in(rows["text"])})
        tagged = tagged.filter(pc.greater(pc.list_value_length(tagged["terms"]), 0))
        hashtags.append(sql.query(_BY_DAY, comments=tagged))
    counted = pa.concat_tables(words)
    are_subjects = np.array([is_subject(word) for word in counted["term"].to_pylist()], bool)
    return counted.filter(are_subjects), pa.concat_tables(hashtags)
