"""The one reader and writer of users' tables.

Read: CSV, TSV, JSON, JSON Lines, Excel and Parquet, told apart by content; text in UTF-8, GBK or UTF-16.
Titles, empty rows and repeated headers are passed over, and every sheet is read. Whatever a user can
mend raises `PulseError`.

A few columns, by their Chinese or English names, or by the name that the user gave:

    rows = read_columns(path, text=None, label="心情")  # an Arrow table of strings: text, label, line

Every row and column, a part at a time, into a file whose ending chooses its format:

    with TableWriter(output) as writer:  # .csv .tsv .xlsx .json .jsonl .parquet; appears whole or not at all
        for rows in read_tables(path, [text_column]):  # Arrow tables; a text file's cells stay strings
            texts = as_text(rows[find_column(rows, "text", text_column)]).to_pylist()
            writer.write(rows.append_column("length", ...))  # parts may differ in their columns
    write_table(output, table_or_data_frame)

Bare cells, for a caller that finds its own header, and the date reader:

    for sheet, line, cells in read_rows(path): ...  # for JSON and Parquet the first row holds the names
    read_time("2020/3/1")  # Reading(time=Beijing midnight, lacks=Lack.CLOCK); time is None if unreadable
    read_times(cells)  # for a column, which can also settle whether 01/02/2020 has its day first
"""

from weibo_pulse.files.cells import as_text
from weibo_pulse.files.dates import Lack, Reading, read_time, read_times
from weibo_pulse.files.names import find_column
from weibo_pulse.files.reading import read_blocks, read_columns, read_rows, read_tables
from weibo_pulse.files.writing import TableWriter, write_table

__all__ = [
    "Lack",
    "Reading",
    "TableWriter",
    "as_text",
    "find_column",
    "read_blocks",
    "read_columns",
    "read_rows",
    "read_tables",
    "read_time",
    "read_times",
    "write_table",
]
