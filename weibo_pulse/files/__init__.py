"""The one reader and writer of users' tables.

It reads CSV, TSV, JSON, JSON Lines, Excel and Parquet, told apart by content, and text in UTF-8, GBK or
UTF-16. Titles, empty rows and repeated headers are passed over, and every sheet is read. Whatever a user
can mend raises `PulseError`.
"""

from weibo_pulse.files.cells import as_text
from weibo_pulse.files.columns import find_column
from weibo_pulse.files.dates import read_times
from weibo_pulse.files.reading import read_blocks, read_columns, read_rows, read_tables
from weibo_pulse.files.writing import TableWriter, write_table

__all__ = [
    "TableWriter",
    "as_text",
    "find_column",
    "read_blocks",
    "read_columns",
    "read_rows",
    "read_tables",
    "read_times",
    "write_table",
]
