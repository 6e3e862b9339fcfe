"""Where histories come from: a topic or a table, cut at an origin."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import numpy as np
import pandas as pd

from weibo_pulse import times
from weibo_pulse.errors import PulseError
from weibo_pulse.forecasting.history import History, ShortHistoryError
from weibo_pulse.forecasting.keywords import Keywords, count_words, read_keywords
from weibo_pulse.forecasting.tabular import Dated, read_dated
from weibo_pulse.series import live_since, load_comments, load_series
from weibo_pulse.series.shape import VALUES, observed
from weibo_pulse.store import Store
from weibo_pulse.times import Duration

Subject = str | Path | pd.DataFrame | pd.Series | None
"""A topic's name, a file, or a table."""

MOST_BINS = 50_000
FARTHEST = 1_200
SAMPLED = {"score_mean": "score_stderr", "rule_mean": "rule_stderr"}
BOUNDS = {
    **{name: (0, np.inf) for name in VALUES if name.startswith("n") or name.endswith(("stderr", "sumsq"))},
    **dict.fromkeys(["score_mean", "author_mean", "post_mean"], (-1, 1)),
    **dict.fromkeys(["top_post_share", "duplicate_share"], (0, 1)),
    **dict.fromkeys(["rule_mean", "score_sum", "rule_sum"], (-np.inf, np.inf)),
}


@dataclass(frozen=True)
class Topic:
    store: Store
    name: str
    freq: Duration
    region: str | None

    def series(self, since: datetime | None = None, as_of: datetime | None = None) -> pd.DataFrame:
        """The numbers of the bins that have ended: an open bin is no history yet."""
        rows = load_series(self.name, self.store.root, self.freq, as_of, region=self.region, since=since)
        ended = rows["bin_start"] + times.duration(self.freq) <= (as_of or times.now())
        return observed(rows).set_axis(pd.DatetimeIndex(rows["bin_start"]))[ended.to_numpy()]

    def texts(self, since: datetime, until: datetime, as_of: datetime | None) -> pd.DataFrame:
        return load_comments(
            self.name,
            self.store.root,
            since=since,
            until=until,
            region=self.region,
            as_of=as_of,
            columns=["created_at", "text"],
        )


@dataclass(frozen=True)
class Source:
    """One series as it stands today, which gives out its past and nothing else."""

    name: str
    target: str
    table: pd.DataFrame
    """The target and its companions, by each bin's start in Beijing time, without holes."""
    bounds: tuple[float, float] | None
    topic: Topic | None = None
    keywords: pd.DataFrame | Sequence[str] | None = None

    @property
    def live_since(self) -> datetime | None:
        return live_since(self.topic.store, self.topic.name) if self.topic else None

    def starts(self, first: int, count: int) -> pd.DatetimeIndex:
        """The starts of bins, which may lie past the table's end."""
        index = self.table.index
        return pd.date_range(index[0] + first * index.freq, periods=count, freq=index.freq)

    def position(self, moment: datetime) -> int:
        """How many bins have ended by then."""
        return max(0, int(self.starts(0, len(self.table) + 1).searchsorted(moment, "right")) - 1)

    def history(self, origin: int, length: int, as_of: bool = False, keywords: bool = False) -> History:
        """The `length` bins before position `origin`; with `as_of`, as they were known at that moment."""
        table = self.table.iloc[max(0, origin - length) : origin]
        end = self.starts(origin, 1)[0].to_pydatetime()
        if as_of and self.topic and len(table):
            table = _aligned(self.topic.series(table.index[0], end), table.index)
        bins = table[[self.target]].set_axis(["value"], axis=1)
        if {"n_scored", SAMPLED.get(self.target)} <= set(table):
            bins = bins.assign(count=table["n_scored"], stderr=table[SAMPLED[self.target]])
        bounds = self.bounds or _evident_bounds(bins["value"].dropna())
        if not keywords or table.empty:
            return History(bins, bounds)
        if isinstance(self.keywords, pd.DataFrame):
            return History(bins, bounds, _aligned(self.keywords, table.index))
        if not self.topic:
            return History(bins, bounds)
        texts = self.topic.texts(table.index[0], end, end if as_of else None)
        counts = count_words(texts, table.index, self.keywords, self.topic.name)
        return History(bins, bounds, counts.where(table["n"].notna(), axis=0))


def open_source(
    subject: Subject,
    data: str | Path | None,
    target: str | None,
    freq: Duration | None = None,
    region: str | None = None,
    keywords: Keywords = None,
    since: datetime | None = None,
) -> Source:
    """A text is a topic's name, unless no topic has it and it names a file."""
    store, words = Store(data), read_keywords(keywords)
    if isinstance(subject, str) and subject not in store.catalog().topics and Path(subject).is_file():
        subject = Path(subject)
    if subject is None or isinstance(subject, str):
        topic = Topic(store, store.topic(subject), freq or times.BIN, region)
        table = topic.series(since)
        if table.empty:
            raise ShortHistoryError(
                f"Topic {topic.name!r} has no finished bin yet.",
                "Fill it with `weibo-pulse import` or `run`.",
            )
        table.index = pd.DatetimeIndex(table.index.tz_convert(times.BEIJING), freq=times.duration(topic.freq))
        dated = Dated(topic.name, table)
    elif freq or region or isinstance(words, list):
        raise PulseError(
            "--freq, --region and a list of words work on a topic's comments, which a table does not hold.",
            "Leave them out. With a table, --keywords takes a dated table of each keyword's values.",
        )
    else:
        topic, dated = None, read_dated(subject)
    target = dated.column(target)
    table = dated.table if target in VALUES else dated.table.loc[: dated.table[target].last_valid_index()]
    if isinstance(words, pd.DataFrame):
        words = _predictors(words.drop(columns=target, errors="ignore"), table.index)
    return Source(dated.name, target, table, _known_bounds(target), topic, words)


def check_lengths(horizon: int, history: int) -> None:
    for name, value, most in (("horizon", horizon, FARTHEST), ("history", history, MOST_BINS)):
        if not isinstance(value, int | np.integer) or not 1 <= value <= most:
            raise PulseError(
                f"The {name} cannot be {value!r}.",
                f"Give a whole number of bins from 1 to {most:,}. For longer spans use a coarser --freq.",
            )


def _aligned(table: pd.DataFrame, index: pd.DatetimeIndex) -> pd.DataFrame:
    return table.tz_convert(index.tz).reindex(index)


def _predictors(keywords: pd.DataFrame, index: pd.DatetimeIndex) -> pd.DataFrame:
    if keywords.index.freq != index.freq or keywords.index.intersection(index).empty:
        spans = [
            f"{times.show(own[0])} to {times.show(own[-1])} in {len(own):,} bins"
            for own in (keywords.index, index)
        ]
        raise PulseError(
            f"The keywords ({spans[0]}) do not lie on the bins of the series ({spans[1]}).",
            "Give keywords for the same period and at the same spacing. For a topic, --freq 1d gives days.",
        )
    return keywords


def _known_bounds(target: str) -> tuple[float, float] | None:
    """Google Trends, whose index runs from 0 to 100, names its columns `keyword: (place)`."""
    return (0, 100) if re.fullmatch(r".+[:：] ?\(.+\)", target) else BOUNDS.get(target)


def _evident_bounds(values: pd.Series) -> tuple[float, float]:
    """A series of unknown meaning stays non-negative if it has so far, but for rare small corrections."""
    counts = len(values) and (values < 0).mean() <= 0.01 and values.min() >= -values.max() / 100
    return (0 if counts else -np.inf), np.inf
