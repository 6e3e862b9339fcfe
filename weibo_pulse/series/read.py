"""`load_series` and `load_comments`."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import times
from weibo_pulse.core.arrays import micros
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST, Grid
from weibo_pulse.core.regions import chosen_region
from weibo_pulse.core.times import Duration, Moment
from weibo_pulse.schema import COMMENTS, COVERAGE, SERIES
from weibo_pulse.series.coverage import Statements
from weibo_pulse.series.history import View
from weibo_pulse.series.recompute import recompute, stored_span
from weibo_pulse.series.shape import fill_gaps, to_long
from weibo_pulse.store import Store
from weibo_pulse.store.folder import between


class ScorerChangeWarning(UserWarning):
    """The rows returned were scored by more than one scorer version."""


def load_series(
    topic: str | None = None,
    data: str | Path | None = None,
    freq: Duration = "12min",
    as_of: Moment | None = None,
    lag: Duration | None = None,
    region: str | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    fill: str | None = None,
    long: bool = False,
    target: str = "score_mean",
) -> pd.DataFrame:
    """A topic's series, one row a bin. What is unknown is null, never 0.

    Args:
        topic: may be left out if the store has only one.
        data: the store's folder; by default `WEIBO_PULSE_DATA`, else `./data`.
        freq: any multiple of 12 minutes. Days are Beijing days, and weeks start on Monday.
        as_of: give the series as it was known at this moment. Without an offset it is Beijing time.
        lag: give every bin as it was known this long after its end.
        region: count only this region's comments.
        since, until: give the bins that start in `[since, until)`.
        fill: fill the gaps by `ffill`, `interpolate` or `zero`. `status` still shows them.
        long: give `unique_id`, `ds` and `y`, with `target` as `y`.
    """
    store = Store(data)
    topic = store.topic(topic)
    start, end = times.period(since, until)
    view = _view(Grid.of(freq), as_of, lag)
    if store.record(topic).built.days and not store.path(SERIES, topic).exists():
        raise PulseError(
            f"{store.path(SERIES, topic)} is missing.", "Run `weibo-pulse build` to derive it again."
        )

    if view == View() and region is None:
        rows = between(store.read_file(SERIES, topic), "bin_start", start, end)
    else:
        grid, span = view.grid, stored_span(store, topic, view)
        first = max(span.start, grid.bin_after(start) if start else span.start)
        stop = min(span.stop, grid.bin_after(end) if end else span.stop)
        if view.lag is not None:  # a bin whose moment is still to come has no such view yet
            stop = min(stop, grid.bin(times.now() - view.lag))
        rows = recompute(store, topic, range(first, max(first, stop)), view, region and chosen_region(region))
    _name_scorer_changes(rows, "bin_start")
    series = fill_gaps(_frame(rows), fill) if fill else _frame(rows)
    return to_long(series, target, filled=bool(fill)) if long else series


def load_comments(
    topic: str | None = None,
    data: str | Path | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    region: str | None = None,
    as_of: Moment | None = None,
    columns: Sequence[str] | None = None,
) -> pd.DataFrame:
    """A topic's scored comments written in `[since, until)`, oldest first. See `load_series`."""
    store = Store(data)
    topic = store.topic(topic)
    names = list(columns or COMMENTS.schema.names)
    if unknown := [name for name in names if name not in COMMENTS.schema.names]:
        raise PulseError(
            f"Comments have no column {unknown[0]!r}.", f"Choose from: {', '.join(COMMENTS.schema.names)}."
        )
    needed = dict.fromkeys([*names, "created_at", "first_seen_at", "region", "scorer_version"])
    rows = store.read(COMMENTS, topic, *times.period(since, until), columns=list(needed))
    if as_of is not None:
        view, bins = _view(FINEST, as_of, None), FINEST.bins(rows["created_at"])
        seen = view.sees(bins, micros(rows["first_seen_at"]))
        view.refuse_hindsight(Statements(store.read_file(COVERAGE, topic)), bins[~seen])
        rows = rows.filter(seen)
    if region is not None:
        rows = rows.filter(pc.equal(rows["region"], chosen_region(region)))
    _name_scorer_changes(rows, "created_at")
    return _frame(rows.select(names))


def _view(grid: Grid, as_of: Moment | None, lag: Duration | None) -> View:
    if as_of is not None and lag is not None:
        raise PulseError("`as_of` and `lag` are two different views of the past.", "Give one of them.")
    return View(
        grid, None if as_of is None else times.moment(as_of), None if lag is None else times.duration(lag)
    )


def _frame(rows: pa.Table) -> pd.DataFrame:
    return rows.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype(), pa.int8(): pd.Int8Dtype()}.get)


def _name_scorer_changes(rows: pa.Table, time_column: str) -> None:
    versions = pc.unique(rows["scorer_version"]).drop_null().to_pylist()
    if len(versions) > 1 or any("+" in version for version in versions):
        firsts = (rows[time_column][pc.index(rows["scorer_version"], name).as_py()] for name in versions)
        spans = ", ".join(
            f"{name} from {times.show(at.as_py())}" for name, at in zip(versions, firsts, strict=True)
        )
        message = (
            f"The scorer version changes within this range: {spans}. Scores of different versions differ."
        )
        warnings.warn(message, ScorerChangeWarning, stacklevel=3)
