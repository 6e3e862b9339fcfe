"""Why rows are left out, and what else a summary says about rows."""

from typing import NamedTuple

from weibo_pulse.core.dates import Precision
from weibo_pulse.core.text import MAX_TEXT_LENGTH
from weibo_pulse.files import cells


class Fault(NamedTuple):
    reason: str
    next_step: str


_OTHER_COLUMN = "If another column has the time of writing or Weibo's ids, name it with --time-column."
OF_TIMES = {
    Precision.DATE_ONLY: Fault("with a date but no time of day, which 12-minute bins need", _OTHER_COLUMN),
    Precision.NO_YEAR: Fault(
        "with a time that has no year, such as 4月13日 23:00", "Give the year with --year."
    ),
    Precision.AMBIGUOUS: Fault(
        "with an ambiguous date such as 01/02/2020, whose day or month may come first",
        "Say which with --date-order dmy, mdy or ymd.",
    ),
    Precision.RELATIVE: Fault(
        "with a relative time, such as 5分钟前 or 今天 09:12",
        "Give the time of the crawl with --crawled-at; hours and days ago are too coarse even then. "
        + _OTHER_COLUMN,
    ),
    Precision.TIME_ONLY: Fault(
        "with a time of day but no date", "Name both columns: --time-column 'DATE+TIME'."
    ),
    Precision.EMPTY: Fault("without a time", _OTHER_COLUMN),
    Precision.UNREADABLE: Fault(
        "with a time that cannot be read", f"Write times as 2020-03-01 14:30. {_OTHER_COLUMN}"
    ),
}
IMPLAUSIBLE = Fault("with a time before Weibo opened in 2009, or in the future", _OTHER_COLUMN)
TOO_LONG = Fault(f"with a text of more than {MAX_TEXT_LENGTH:,} characters", "Check --text-column.")
BROKEN = Fault(cells.BROKEN, "Mend those lines. JSON needs one object a line, or an array of objects.")
SHIFTED = Fault("with more cells than the header", "Put texts that hold the separator in quotation marks.")
NO_COLUMNS = Fault("under a header without a text or a time", "Check --text-column and --time-column.")

ROUNDED_IDS = "have ids that a spreadsheet rounded, which count as absent"
ID_OF_ANOTHER_TIME = "have an id that, were it Weibo's, would give another time than the time column"
SHORT_HEADER = (
    "have more cells than the header has names. Warning: their columns may be shifted, so that likes and other "
    "details are lost or wrong. Add the missing name to the header, and import the file again with --replace"
)
