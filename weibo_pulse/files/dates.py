"""A column of times. It can settle what one cell leaves open: whether the day or the month comes first."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import tzinfo
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import Values, mask
from weibo_pulse.core.dates import NO_CONTEXT, ORDERS, Context, Precision, read_time
from weibo_pulse.files.cells import as_text
from weibo_pulse.schema import TIME

_SHORT_DATE = re.compile(r"^\s*(\d\d?)-(\d\d?)-(\d\d)(?!\d)")
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T][\d:.]+(?P<offset>Z|[+-][\d:]+)?")
_SHORTEST_ISO = len("2020-03-01 14:30")
_read_cell = lru_cache(maxsize=1024)(read_time)  # a sample of a column is read before the whole


def read_times(column: Values, context: Context = NO_CONTEXT) -> tuple[pa.Array, np.ndarray]:
    """Each cell's time in UTC, and its `Precision`."""
    if (times := _read_by_arrow(column, context.zone)) is not None:
        return times, np.where(mask(times.is_valid()), Precision.EXACT, Precision.EMPTY)
    encoded = pc.dictionary_encode(as_text(column))
    cells = encoded.dictionary.to_pylist()
    if not context.order and _years_may_be_last(cells):
        cells = [_SHORT_DATE.sub(r"\1/\2/\3", cell) for cell in cells]
    readings = [_read_cell(cell, context) for cell in cells]
    if any(reading.precision is Precision.AMBIGUOUS for reading in readings):
        settled = context._replace(order=_order(cells))
        readings = [read_time(cell, settled) for cell in cells]
    times = pa.array([reading.time for reading in readings], TIME)
    precisions = np.array([reading.precision for reading in readings], int)
    return times.take(encoded.indices), precisions[encoded.indices]


def _order(cells: Sequence[str]) -> str | None:
    """The order of day and month, if only one reads every cell that any order reads."""
    readable = {
        order: {cell for cell in cells if read_time(cell, Context(order=order)).time} for order in ORDERS
    }
    fitting = [order for order in ORDERS if readable[order] == set().union(*readable.values())]
    return fitting[0] if len(fitting) == 1 else None


def _years_may_be_last(cells: Sequence[str]) -> bool:
    """Whether 13-03-20, 14-03-20 and so on vary more in front than behind, unlike Weibo's 20-3-13."""
    dates = [found for cell in cells if (found := _SHORT_DATE.match(cell))]
    return len({found[1] for found in dates}) > len({found[3] for found in dates})


def _read_by_arrow(column: Values, zone: tzinfo) -> pa.Array | None:
    """The fast way, for a column of time stamps or of ISO 8601 throughout."""
    with suppress(pa.ArrowInvalid):
        if not pa.types.is_timestamp(column.type):
            column = as_text(column)
            lengths = pc.binary_length(column).to_numpy()
            if not lengths.any() or lengths[lengths > 0].min() < _SHORTEST_ISO:
                return None
            if not (example := _ISO.fullmatch(column[lengths.argmax()].as_py())):
                return None
            column = column if lengths.all() else pc.if_else(lengths > 0, column, None)
            column = column.cast(TIME if example["offset"] else pa.timestamp("us"))
        times = column.cast(pa.timestamp("us", column.type.tz), safe=False)
        if column.type.tz is None:
            if (offset := zone.utcoffset(None)) is None:  # the zone has summer time
                return None
            times = pc.subtract(times, offset)
        times = times.cast(TIME)
        return times.combine_chunks() if isinstance(times, pa.ChunkedArray) else times
    return None
