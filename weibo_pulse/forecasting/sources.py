"""Where histories come from: a topic or a table, cut at an origin."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import Duration
from weibo_pulse.forecasting.history import FARTHEST, History, ShortHistoryError
from weibo_pulse.forecasting.keywords import Keywords, count_words, read_keywords
from weibo_pulse.forecasting.tabular import SAMPLE, Dated, read_dated
from weibo_pulse.series import live_since, load_comments, load_series
from weibo_pulse.series.shape import VALUES, observed
from weibo_pulse.store import Store

Subject: TypeAlias = str | Path | pd.DataFrame | pd.Series | None
"""A topic's name, a file, or a table."""

MOST_BINS = 50_000
NOISE = {"score_mean": ("score_noise", "score_stderr"), "rule_mean": ("rule_noise", "rule_stderr")}
"""The column with a mean's sampling noise. An export from a store of format 1 has it under the second name."""
BOUNDS = {
    **{
        name: (0, np.inf)
        for name in VALUES
        if name == "n" or name.startswith("n_") or name.endswith(("stderr", "noise", "sumsq"))
    },
    **dict.fromkeys(["score_mean", "score_smoothed", "author_mean", "post_mean"], (-1, 1)),
    **dict.fromkeys([name for name in VALUES if name.endswith("_share")], (0, 1)),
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
        values = observed(rows).assign(**{SAMPLE: rows["n_scored"].astype(float)})
        return values.set_axis(pd.DatetimeIndex(rows["bin_start"]))[ended.to_numpy()]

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

    @cached_property
    def live_since(self) -> datetime | None:
        return live_since(self.topic.store, self.topic.name) if self.topic else None

    def starts(self, first: int, count: int) -> pd.DatetimeIndex:
        """The starts of bins, which may lie past the table's end."""
        index = self.table.index
        return pd.date_range(index[0] + first * index.freq, periods=count, freq=index.freq)

    def position(self, moment: datetime) -> int:
        """How many bins have ended by then."""
        return max(0, int(self.starts(0, len(self.table) + 1).searchsorted(moment, "right")) - 1)

    def history(self, origin: int, length: int, past: bool, keywords: bool) -> History:
        """The `length` bins before position `origin`; a `past` origin gets them as known then, if it can."""
        table, end = self.table.iloc[max(0, origin - length) : origin], self.starts(origin, 1)[0]
        then = self._known_at(end, table.index) if past and origin else None
        table = table if then is None else then
        bins = table[[self.target]].set_axis(["value"], axis=1)
        noise = [name for name in NOISE.get(self.target, ()) if name in table]
        if noise and SAMPLE in table:
            bins = bins.assign(count=table[SAMPLE], stderr=table[noise[0]])
        counts = None
        if keywords and isinstance(self.keywords, pd.DataFrame):
            counts = _aligned(self.keywords, table.index)
        elif keywords and self.topic and (start := table["n"].first_valid_index()):
            texts = self.topic.texts(start, end, None if then is None else end)
            counts = count_words(texts, table.index, self.keywords, self.topic.name)
            counts = counts.where(table["n"].notna(), axis=0)
        return History(bins, self.bounds or _evident_bounds(bins["value"].dropna()), counts, then is not None)

    def _known_at(self, moment: datetime, starts: pd.DatetimeIndex) -> pd.DataFrame | None:
        if self.topic and self.live_since and moment > self.live_since:
            # What was backfilled after that moment has no past view, and was simply unknown.
            for since in (starts[0], max(starts[0], self.live_since)):
                with suppress(PulseError):
                    return _aligned(self.topic.series(since, moment), starts)
        return None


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
        words = _predictors(words.drop(columns=[target, SAMPLE], errors="ignore"), table.index)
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
