"""A column of times. It can settle what one cell leaves open: whether the day or the month comes first."""

import re
from collections.abc import Sequence
from datetime import tzinfo
from functools import lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import Values, mask
from weibo_pulse.core.dates import NO_CONTEXT, ORDERS, Context, Precision, read_time
from weibo_pulse.files.cells import as_text, null_unless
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
    """The fast way, for a column of time stamps or of ISO 8601 throughout. None for any other."""
    try:
        stamps = column if pa.types.is_timestamp(column.type) else _iso_stamps(as_text(column))
        return None if stamps is None else _in_utc(stamps, zone)
    except pa.ArrowInvalid:
        return None


def _iso_stamps(texts: pa.Array) -> pa.Array | None:
    lengths = pc.binary_length(texts).to_numpy()
    if not lengths.any() or lengths[lengths > 0].min() < _SHORTEST_ISO:
        return None
    if not (longest := _ISO.fullmatch(texts[lengths.argmax()].as_py())):
        return None
    return null_unless(lengths > 0, texts).cast(TIME if longest["offset"] else pa.timestamp("us"))


def _in_utc(stamps: Values, zone: tzinfo) -> pa.Array | None:
    """Stamps without a zone of their own are in `zone`. None if that has summer time."""
    times = stamps.cast(pa.timestamp("us", stamps.type.tz), safe=False)
    if stamps.type.tz is None:
        if (offset := zone.utcoffset(None)) is None:
            return None
        times = pc.subtract(times, offset)
    times = times.cast(TIME)
    return times.combine_chunks() if isinstance(times, pa.ChunkedArray) else times
