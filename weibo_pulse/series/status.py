"""Each bin's status and `seen_share`, from the coverage log and the comments that the bin holds."""

from dataclasses import dataclass
from datetime import datetime
from typing import Self

import numpy as np
import pyarrow as pa

from weibo_pulse.core.grid import FINEST
from weibo_pulse.schema import COVERAGE, SERIES
from weibo_pulse.series.coverage import IMPORTED, MISSING, PARTIAL, Statements
from weibo_pulse.series.periods import Periods
from weibo_pulse.store import Store
from weibo_pulse.store.folder import between


@dataclass(frozen=True)
class Coverage:
    """For each of some 12-minute bins."""

    status: np.ndarray
    crawled: np.ndarray
    """The comments that the crawl collected."""
    lacking: np.ndarray
    """The announced ones that it did not; NaN where nothing is known of that."""

    @classmethod
    def of(
        cls,
        log: Statements,
        span: range,
        crawled: np.ndarray,
        imported: np.ndarray,
        known: np.ndarray | bool = True,
    ) -> Self:
        """`crawled` and `imported` count each bin's comments, and `known` marks the log's entries to go by."""
        by_crawl = log.last(span, known & log.crawled)
        by_crawl[log.last(span, log.lost) >= 0] = -1  # a crawl cannot vouch for a day whose file was lost
        status, lacking = log.status_of(by_crawl), log.lacking_of(by_crawl)
        cut_short = log.last(span, known & ~log.crawled & log.says(PARTIAL)) >= 0
        status[((crawled > 0) | cut_short) & (status == MISSING)] = PARTIAL

        # A file's rows do not mend a crawl's gap. A file that was declared continuous does, unless
        # the crawl knows of more absent comments than the file brings.
        continuous = log.last(span, known & ~log.crawled & log.says(IMPORTED)) >= 0
        mended = continuous & ~(lacking > imported)
        status[np.where(status == PARTIAL, mended, continuous | (imported > 0))] = IMPORTED
        return cls(status, crawled, lacking)

    @classmethod
    def of_series(cls, log: Statements, span: range, series: pa.Table) -> Self:
        """The same from the counts of 12-minute bins that lie in the span."""
        places = FINEST.bins(series["bin_start"]) - span.start
        held, imported = np.zeros((2, len(span)), np.int64)
        held[places], imported[places] = series["n"].fill_null(0), series["n_imported"].fill_null(0)
        return cls.of(log, span, held - imported, imported)

    def seen_share(self, periods: Periods) -> pa.Array:
        stated = ~np.isnan(self.lacking)
        held = periods.reduce(np.add, self.crawled * stated)
        announced = held + periods.reduce(np.add, np.nan_to_num(self.lacking))
        return pa.array(held / np.maximum(announced, 1e-12), mask=announced == 0)


def weakest(status: np.ndarray, periods: Periods) -> np.ndarray:
    """A period has the weakest status of its bins. Where only some are missing, it is `partial`."""
    nothing_known = periods.reduce(np.maximum, status) == MISSING
    return np.where(nothing_known, MISSING, np.maximum(periods.reduce(np.minimum, status), PARTIAL))


def seen_share_between(store: Store, topic: str, since: datetime, until: datetime) -> float | None:
    """The `seen_share` of all bins that start in `[since, until)` together."""
    span = range(FINEST.bin_after(since), FINEST.bin_after(until))
    series = between(
        store.read_file(SERIES, topic, columns=["bin_start", "n", "n_imported"]), "bin_start", since, until
    )
    coverage = Coverage.of_series(Statements(store.read_file(COVERAGE, topic)), span, series)
    return coverage.seen_share(Periods(np.array([span.start, span.stop])))[0].as_py() if span else None
