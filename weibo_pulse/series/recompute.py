"""A series computed from the comments: at another frequency, for one region, or as known in the past."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import mask, micros
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.schema import COMMENTS, COVERAGE, CRAWL, SERIES
from weibo_pulse.series.aggregate import NEEDED, aggregate
from weibo_pulse.series.assemble import assemble, coarsen, with_comments
from weibo_pulse.series.coverage import MISSING, Statements, span_of
from weibo_pulse.series.history import View
from weibo_pulse.store import Store
from weibo_pulse.store.folder import gathered


def recompute(store: Store, topic: str, span: range, view: View, region: str | None) -> pa.Table:
    """The bins of `span`, on the view's grid. It holds a few days of comments at a time, or one longer bin."""
    grid = view.grid
    fine = range(span.start * grid.size, span.stop * grid.size)
    log = Statements(store.read_file(COVERAGE, topic))
    stated = view.sees(log.bins, log.known_at)
    status = log.status(fine, stated)
    occupied, located, unseen = (np.zeros(len(fine), bool) for _ in range(3))
    unseen[log.last(fine, ~stated) >= 0] = True

    columns = [*NEEDED, "first_seen_at", "region"]
    totals, waiting = [], COMMENTS.schema.empty_table().select(columns)
    for rows in gathered(store.scan(COMMENTS, topic, grid.start(span.start), grid.start(span.stop), columns)):
        bins = FINEST.bins(rows["created_at"])
        seen = view.sees(bins, micros(rows["first_seen_at"]))
        unseen[bins[~seen] - fine.start] = True
        rows, places = rows.filter(seen), bins[seen] - fine.start
        occupied[places] = True
        located[places[mask(rows["region"].is_valid())]] = True
        with_comments(status, places, mask(pc.not_equal(rows["source"], CRAWL)))

        waiting = pa.concat_tables(
            [waiting, rows.filter(pc.equal(rows["region"], region)) if region else rows]
        )
        finished = grid.bins(waiting["created_at"]) < bins.max(initial=0) // grid.size
        totals.append(aggregate(waiting.filter(finished), grid))
        waiting = waiting.filter(~finished)
    totals.append(aggregate(waiting, grid))

    view.refuse_hindsight(log, np.flatnonzero(unseen) + fine.start)
    known = span_of(log.bins[stated], np.flatnonzero(occupied) + fine.start)
    status = coarsen(status, grid)
    if region:
        if occupied.any() and not located.any():
            raise PulseError(f"No comment of {topic!r} in that period has a region.", "Leave out the region.")
        held, placed = (flags.reshape(-1, grid.size).any(axis=1) for flags in (occupied, located))
        status[held & ~placed] = MISSING  # comments came, from nobody knows where
    series = assemble(topic, pa.concat_tables(totals), status, span, grid)
    if view.as_of is None:
        return series
    starts = np.arange(span.start, span.stop) * grid.size
    return series.filter((starts + grid.size > known.start) & (starts < known.stop))


def stored_span(store: Store, topic: str, view: View) -> range:
    """The bins of the view's grid that the topic's series touches."""
    return span_of(view.grid.bins(store.read_file(SERIES, topic, columns=["bin_start"])["bin_start"]))
