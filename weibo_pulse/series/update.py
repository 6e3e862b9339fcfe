"""The stored series after some of its days have been aggregated again."""

from datetime import date, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import DAY, mask, micros, with_column
from weibo_pulse.core.times import EARLIEST
from weibo_pulse.series.aggregate import FROM_PERSONAL
from weibo_pulse.series.assemble import full_series


def updated_series(topic: str, old: pa.Table, totals: dict[date, pa.Table], coverage: pa.Table) -> pa.Table:
    """`totals` take the place of the old bins of their days."""
    days = [(day - date(1970, 1, 1)).days for day in totals]
    occupied, redone = mask(pc.greater(old["n"], 0)), np.isin(micros(old["bin_start"]) // DAY, days)
    fresh = _keep_erased(pa.concat_tables([old[:0], *totals.values()]), old.filter(occupied & redone))
    return full_series(topic, pa.concat_tables([old.filter(occupied & ~redone), fresh]), coverage)


def first_change(old: pa.Table | None, new: pa.Table) -> datetime | None:
    """The start of the first bin in which two states of a series differ."""
    if old is None or not new["bin_start"][:1].equals(old["bin_start"][:1]):
        return EARLIEST
    longer, alike = max(old, new, key=len), 0
    for step in (4096, 64, 1):
        while alike < len(longer) and old.slice(alike, step).equals(new.slice(alike, step)):
            alike += step
    return longer["bin_start"][alike].as_py() if alike < len(longer) else None


def _keep_erased(fresh: pa.Table, old: pa.Table) -> pa.Table:
    """Where retention has erased a bin's comments and none has come since, its old figures stand."""
    old = old.take(pc.index_in(fresh["bin_start"], old["bin_start"].combine_chunks()))
    sealed = mask(fresh["duplicate_share"].is_null()) & mask(pc.equal(fresh["n"], old["n"]))
    for name in FROM_PERSONAL:
        fresh = with_column(fresh, name, pc.if_else(pa.array(sealed), old[name], fresh[name]))
    return fresh
