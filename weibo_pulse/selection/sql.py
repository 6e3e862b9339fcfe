"""DuckDB as a calculator for Arrow tables. It can reach no file, no network and no extension.

Times in a query are Beijing time. Several threads may query at once.
"""

import threading
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from weibo_pulse.schema import TIME

if TYPE_CHECKING:
    import duckdb

_SEALED: dict[str, str | int] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,  # more gain little on an Arrow table, so callers run several queries at once instead
}
_OPENING = threading.Lock()


def summable(term: str) -> str:
    """A term rounded to about 30 binary places. Sums of such terms are exact, in whatever order they are added."""
    return f"(({term})::double + 4194304 - 4194304)"


def query(statement: str, parameters: Sequence[object] = (), **tables: pa.Table) -> pa.Table:
    """Run one query over the tables, which it knows by their argument names."""
    with _OPENING:
        cursor = _connection().cursor()
    with cursor:
        for name, table in tables.items():
            cursor.register(name, table)
        result = cursor.sql(statement, params=list(parameters) or None).to_arrow_table()
    return result.cast(pa.schema(map(_in_utc, result.schema)))


def evaluate(expression: str, rows: pa.Table, parameters: Sequence[object] = ()) -> pa.ChunkedArray:
    """An expression's value for each row, in the rows' order, which DuckDB itself does not always keep."""
    numbered = rows.append_column("#row", pa.array(np.arange(len(rows))))
    answers = query(f'select "#row", {expression} from comments', parameters, comments=numbered)
    return answers[1].take(np.argsort(answers[0].to_numpy(), kind="stable"))


@cache
def _connection() -> "duckdb.DuckDBPyConnection":
    """One empty database serves the whole process, since opening it costs more than a small query does."""
    import duckdb  # reading a stored series does without it

    connection = duckdb.connect(config=dict(_SEALED))
    connection.execute("set global TimeZone = 'Asia/Shanghai'; set lock_configuration = true")
    return connection


def _in_utc(field: pa.Field) -> pa.Field:
    return field.with_type(TIME) if pa.types.is_timestamp(field.type) else field
