"""Every table and column, declared once. The Arrow schemas and the data dictionary come from here."""

from weibo_pulse.schema.comments import COMMENTS, CRAWL, OVERLAPS
from weibo_pulse.schema.crawl import FOLLOWING, POSTS, PROGRESS, SEARCHES, THREADS
from weibo_pulse.schema.findings import FORECASTS, TURNING_POINTS
from weibo_pulse.schema.series import COVERAGE, REGIONS, SERIES, SMOOTHED
from weibo_pulse.schema.table import COUNT, FLAG, NUMBER, TEXT, TIME, Column, Rows, Table, with_schema

STORED = (SERIES, COMMENTS, OVERLAPS, COVERAGE, TURNING_POINTS, FORECASTS, *PROGRESS)

__all__ = [
    "COMMENTS",
    "COUNT",
    "COVERAGE",
    "CRAWL",
    "FLAG",
    "FOLLOWING",
    "FORECASTS",
    "NUMBER",
    "OVERLAPS",
    "POSTS",
    "PROGRESS",
    "REGIONS",
    "SEARCHES",
    "SERIES",
    "STORED",
    "TEXT",
    "THREADS",
    "TIME",
    "TURNING_POINTS",
    "Column",
    "Rows",
    "Table",
    "is_reserved",
    "with_schema",
]

_RESERVED = {
    *COMMENTS.schema.names,
    *SERIES.schema.names,
    *REGIONS.schema.names,
    SMOOTHED.name,
    "hashtag",
    "word",
}


def is_reserved(name: str) -> bool:
    """Whether a user's column would collide with one of ours. SQL ignores letter case, and so does this."""
    return name.strip().lower() in _RESERVED
