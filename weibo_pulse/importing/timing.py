"""When each row was written: what its cell says, checked against and completed by its Weibo id."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import DAY, SECOND, Values, micros
from weibo_pulse.core.times import plausible_span
from weibo_pulse.files import Lack, read_times
from weibo_pulse.files.dates import ORDERS
from weibo_pulse.importing.identifiers import Ids
from weibo_pulse.importing.options import Options
from weibo_pulse.schema import TIME

HOUR = DAY // 24
CLOSE = 600 * SECOND
"""An id and a stated time that are no further apart agree."""


class Timing(NamedTuple):
    times: np.ndarray
    lacks: np.ndarray
    """`Lack.NOTHING` where the time is exact."""
    genuine: np.ndarray
    """Whether the row's id is a Weibo id that carries this time."""
    from_id: np.ndarray


def plausible(times: np.ndarray) -> np.ndarray:
    earliest, latest = micros(pa.array(plausible_span(), TIME))
    return (times >= earliest) & (times < latest)


def timing(cells: Values, own: Ids, options: Options, sure: bool = False) -> Timing:
    """`sure` says that the ids are the rows' own, and cannot be those of older posts above them."""
    stated, lacks = _read(cells, options, options.year, options.order)
    if _only_dates(stated[lacks == Lack.NOTHING]):
        lacks[lacks == Lack.NOTHING] = Lack.CLOCK
    carried = own.times
    has_id = (own.numbers > 0) & plausible(carried)
    agrees = has_id & (lacks == Lack.NOTHING) & (abs(carried - stated) <= CLOSE)

    testable = has_id & (lacks <= Lack.ORDER)
    fits = agrees | (testable & _fits(stated, lacks, carried))
    if len(rest := np.flatnonzero(testable & ~fits)):  # the cell may leave its year or its order open
        years = np.unique((carried[rest] + 8 * HOUR).astype("datetime64[us]").astype("datetime64[Y]"))
        for year in years.astype(int) + 1970:
            among = rest[~fits[rest]]
            for order in ORDERS if (lacks[among] == Lack.ORDER).any() else [options.order]:
                fits[among] |= _fits(*_read(cells.take(among), options, int(year), order), carried[among])

    trusted = 2 * fits.sum() >= testable.sum()
    exact = testable & (lacks == Lack.NOTHING)
    if (trusted and fits.any()) or _shifted((stated - carried)[exact], carried[exact]):
        fits |= exact & (abs(carried - stated) <= DAY + 2 * HOUR)  # a crawler's clock or zone was wrong
    if sure and _crawl_times(stated[exact], carried[exact]):
        fits |= exact
    if trusted:
        fits |= has_id & np.isin(lacks, [Lack.PRESENT, Lack.DATE, Lack.VALUE])
    from_id = fits & ~agrees
    return Timing(np.where(from_id, carried, stated), np.where(fits, Lack.NOTHING, lacks), fits, from_id)


def _read(
    cells: Values, options: Options, year: int | None, order: str | None
) -> tuple[np.ndarray, np.ndarray]:
    times, lacks = read_times(cells, year, options.zone, order, options.present)
    return times.cast(pa.int64()).fill_null(0).to_numpy(), lacks


def _fits(stated: np.ndarray, lacks: np.ndarray, carried: np.ndarray) -> np.ndarray:
    """A date alone may be a day out, since crawlers work it out from `昨天` and `5小时前`."""
    late = carried - stated
    return np.where(lacks == Lack.CLOCK, (late >= -DAY) & (late < 2 * DAY), abs(late) <= CLOSE)


def _only_dates(times: np.ndarray) -> bool:
    """Whether these are dates that some program has padded with 00:00:00."""
    midnight = np.isin(times % DAY, [0, 16 * HOUR])
    return len(times) >= 10 and bool(midnight.all()) and bool(np.ptp(times))


def _shifted(offsets: np.ndarray, carried: np.ndarray) -> bool:
    """Whether the stated times keep step with the ids' at a distance of whole hours."""
    if len(offsets) < 3 or np.ptp(carried) < CLOSE:
        return False
    hours = round(np.median(offsets) / HOUR)
    return bool((abs(offsets - hours * HOUR) <= 120 * SECOND).mean() > 0.9)


def _crawl_times(stated: np.ndarray, carried: np.ndarray) -> bool:
    """Whether the stated times lie close together, after ids whose own times lie far apart."""
    return len(stated) >= 3 and bool(
        np.ptp(carried) > max(HOUR, 10 * np.ptp(stated)) and (carried <= stated + CLOSE).all()
    )
