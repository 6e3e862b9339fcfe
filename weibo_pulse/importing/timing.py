"""When each row was written: what its cell says, checked against and completed by its Weibo id.

Times are in microseconds. A `stated` time is the cell's, and a `carried` one is the id's.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from weibo_pulse.core.arrays import DAY, SECOND, Values
from weibo_pulse.core.dates import ORDERS, Context, Precision
from weibo_pulse.files import read_times
from weibo_pulse.importing.identifiers import Ids
from weibo_pulse.store.inbox import CLOSE, is_plausible

_HOUR = 3600 * SECOND
_BEIJING = 8 * _HOUR


class Timing(NamedTuple):
    times: np.ndarray
    precisions: np.ndarray
    genuine: np.ndarray
    """Whether the row's id is a Weibo id that carries this time."""
    from_id: np.ndarray
    """Whether the time is the id's, and not the cell's."""

    def take(self, rows: np.ndarray) -> "Timing":
        return Timing(*(values[rows] for values in self))


def timing(cells: Values, own: Ids, context: Context, ids_are_own: bool = False) -> Timing:
    """`ids_are_own` says that the ids cannot be those of older posts above the rows."""
    stated, precisions = _read(cells, context)
    if _are_padded_dates(stated[precisions == Precision.EXACT]):
        precisions[precisions == Precision.EXACT] = Precision.DATE_ONLY
    carried = own.times
    has_id = (own.numbers > 0) & is_plausible(carried)
    comparable = has_id & (precisions <= Precision.AMBIGUOUS)
    exact = has_id & (precisions == Precision.EXACT)

    genuine = comparable & _agree(stated, precisions, carried)
    confirmed = genuine & exact
    if len(open_rows := np.flatnonzero(comparable & ~genuine)):
        genuine[open_rows] = _agree_in_some_reading(cells.take(open_rows), carried[open_rows], context)
    most_agree = genuine.sum() >= comparable.sum() / 2

    if (most_agree and genuine.any()) or _differ_by_whole_hours(stated[exact], carried[exact]):
        genuine |= exact & (abs(carried - stated) <= DAY + 2 * _HOUR)  # a crawler's clock or zone was wrong
    if ids_are_own and _are_crawl_times(stated[exact], carried[exact]):
        genuine |= exact
    if most_agree:
        genuine |= has_id & (precisions > Precision.AMBIGUOUS) & (precisions != Precision.UNREADABLE)
    from_id = genuine & ~confirmed
    return Timing(
        np.where(from_id, carried, stated), np.where(genuine, Precision.EXACT, precisions), genuine, from_id
    )


def _read(cells: Values, context: Context) -> tuple[np.ndarray, np.ndarray]:
    times, precisions = read_times(cells, context)
    return times.cast(pa.int64()).fill_null(0).to_numpy(), precisions


def _agree(stated: np.ndarray, precisions: np.ndarray, carried: np.ndarray) -> np.ndarray:
    """A date alone may be a day out, since crawlers work it out from `昨天` and `5小时前`."""
    late = carried - stated
    return np.where(precisions == Precision.DATE_ONLY, (late >= -DAY) & (late < 2 * DAY), abs(late) <= CLOSE)


def _agree_in_some_reading(cells: Values, carried: np.ndarray, context: Context) -> np.ndarray:
    """Whether the cells agree with their ids in the ids' year, with day and month in any order."""
    years = (carried + _BEIJING).astype("datetime64[us]").astype("datetime64[Y]").astype(int) + 1970
    agree = np.zeros(len(cells), bool)
    for year in np.unique(years).tolist():
        for order in [context.order] if context.order else [None, *ORDERS]:
            if len(rows := np.flatnonzero(~agree & (years == year))):
                reading = _read(cells.take(rows), context._replace(year=year, order=order))
                agree[rows] = _agree(*reading, carried[rows])
    return agree


def _are_padded_dates(times: np.ndarray) -> bool:
    """Whether ten or more times, on several days, are all midnight in UTC or in Beijing."""
    midnight = (times % DAY == 0) | ((times + _BEIJING) % DAY == 0)
    return len(times) >= 10 and bool(midnight.all()) and bool(np.ptp(times))


def _differ_by_whole_hours(stated: np.ndarray, carried: np.ndarray) -> bool:
    """Whether nine stated times in ten keep step with the ids', to within two minutes."""
    if len(stated) < 3 or np.ptp(carried) < CLOSE:
        return False
    offset = round(np.median(stated - carried) / _HOUR) * _HOUR
    return bool((abs(stated - carried - offset) <= 120 * SECOND).mean() > 0.9)


def _are_crawl_times(stated: np.ndarray, carried: np.ndarray) -> bool:
    """Whether the stated times lie close together, after ids whose own times lie far apart."""
    if len(stated) < 3 or (carried > stated + CLOSE).any():
        return False
    return bool(np.ptp(carried) > max(_HOUR, 10 * np.ptp(stated)))
