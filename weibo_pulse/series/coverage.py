"""What is known of each bin apart from its comments, read from the log of statements in `coverage`."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import codes, mask, micros, taken, with_column
from weibo_pulse.core.grid import FINEST
from weibo_pulse.schema import COVERAGE, CRAWL, SERIES, TEXT, TIME
from weibo_pulse.store import Store

STATUSES = pa.array(["missing", "partial", "imported", "complete"], TEXT)
MISSING, PARTIAL, IMPORTED, COMPLETE = range(4)
"""From the weakest to the strongest."""


class Statements:
    """A coverage table, spelt out as one entry for each statement and 12-minute bin."""

    def __init__(self, table: pa.Table) -> None:
        self.table = table
        first = FINEST.bins(table["start"])
        sizes = FINEST.bins_after(table["end"]) - first
        self.rows = np.repeat(np.arange(len(table)), sizes)
        self.bins = np.arange(len(self.rows)) + np.repeat(first - np.cumsum(sizes) + sizes, sizes)
        self.crawled = mask(pc.equal(table["source"], CRAWL))[self.rows]
        self.lost = mask(table["source"].is_null())[self.rows]
        self.live = mask(table["live"])[self.rows]
        self.known_at = micros(table["known_at"])[self.rows]

    def last(self, span: range, among: np.ndarray) -> np.ndarray:
        """For each bin of the span, the table row of the last of these entries about it, or -1."""
        among = among & (self.bins >= span.start) & (self.bins < span.stop)
        rows = np.full(len(span), -1)
        np.maximum.at(rows, self.bins[among] - span.start, self.rows[among])
        return rows

    def says(self, status: int) -> np.ndarray:
        """True for each entry that states this status."""
        return (status_codes(self.table["status"]) == status)[self.rows]

    def status_of(self, rows: np.ndarray) -> np.ndarray:
        """The status that each of these table rows states; `missing` for -1."""
        return np.append(status_codes(self.table["status"]), MISSING)[rows]

    def lacking_of(self, rows: np.ndarray) -> np.ndarray:
        """Likewise its `lacking`; NaN for -1."""
        return np.append(self.table["lacking"].to_numpy(), np.nan)[rows]


def status_codes(names: pa.ChunkedArray) -> np.ndarray:
    return pc.index_in(names, STATUSES).to_numpy()


def span_of(*bins: np.ndarray) -> range:
    """From the first of these bins to the last."""
    every = np.concatenate(bins)
    return range(every.min(), every.max() + 1) if len(every) else range(0)


def record(stored: pa.Table, arrived: pa.Table, replaced: list[str], now: datetime) -> pa.Table:
    """The log with what is new in `arrived`, and without what `replaced` files no longer state."""
    arrived = with_column(arrived, "known_at", pa.repeat(pa.scalar(now, TIME), len(arrived)))
    log = pa.concat_tables([stored, arrived])
    new = np.arange(len(log)) >= len(stored)
    crawled = mask(pc.equal(log["source"], CRAWL))
    # A file that makes the same claim again keeps its old row.
    claim = codes(log["source"], log["start"], log["end"])
    withdrawn = mask(pc.is_in(log["source"], pa.array(replaced, TEXT))) & ~np.isin(claim, claim[new])
    repeated = np.isin(claim, claim[~new])
    kept = log.filter(np.where(new, ~crawled & ~repeated, ~withdrawn))
    return pa.concat_tables([kept, _crawl_changes(Statements(log), len(stored))])


def _crawl_changes(log: Statements, old_rows: int) -> pa.Table:
    """The new crawl statements, cut down to the runs of bins whose verdict they change."""
    new = log.crawled & (log.rows >= old_rows)
    span = span_of(log.bins[new])
    before, after = log.last(span, log.crawled & ~new), log.last(span, new)
    verdict = np.append(codes(log.table["status"], log.table["reason"], log.table["lacking"]), -1)
    changed = np.where(verdict[before] != verdict[after], after, -1)
    starts, ends = _runs(changed)
    starts, ends = starts[changed[starts] >= 0], ends[changed[starts] >= 0]
    rows = with_column(log.table.take(changed[starts]), "start", FINEST.starts(span.start + starts))
    return with_column(rows, "end", FINEST.starts(span.start + ends))


def _runs(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where each run of equal values starts, and where it ends."""
    edges = np.flatnonzero(np.diff(values, prepend=-2, append=-2))
    return edges[:-1], edges[1:]


@dataclass(frozen=True)
class Gap:
    start: datetime
    end: datetime
    status: str
    reason: str | None


def gaps(store: Store, topic: str) -> list[Gap]:
    """The runs of `missing` or `partial` bins in the topic's series, with the crawl's reasons."""
    series = store.read_file(SERIES, topic, columns=["bin_start", "status"])
    span, status = span_of(FINEST.bins(series["bin_start"])), status_codes(series["status"])
    log = Statements(store.read_file(COVERAGE, topic))
    lost = log.last(span, log.lost)
    stated_in = np.where(lost >= 0, lost, log.last(span, log.crawled))
    reasons = taken(log.table["reason"], stated_in)
    starts, ends = _runs(codes(status, reasons))
    is_gap = status[starts] <= PARTIAL
    starts, ends = starts[is_gap], ends[is_gap]
    return [
        Gap(
            start=FINEST.start(span.start + start),
            end=FINEST.start(span.start + end),
            status=STATUSES[status[start]].as_py(),
            reason=reasons[start].as_py(),
        )
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
    ]
