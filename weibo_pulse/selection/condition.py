"""`where`: one SQL expression over the comments' columns, and nothing else."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import pyarrow as pa

from weibo_pulse.core.errors import PulseError
from weibo_pulse.selection import sql
from weibo_pulse.selection.columns import Columns

LONGEST = 100_000
"""Characters."""
_EXAMPLE = "Write one condition, such as: likes >= 10 and region = '湖北'. Put values in single quotes."
_NOT_ABOUT_ONE_COMMENT = {"SUBQUERY", "STAR", "POSITIONAL_REFERENCE", "WINDOW", "PARAMETER"}
_CLAUSES = ("where_clause", "having", "qualify", "sample", "modifiers", "group_expressions")


class Condition:
    """A checked condition. It is evaluated on a table that holds only the columns which it names."""

    def __init__(self, where: str, columns: Columns) -> None:
        if len(where) > LONGEST:
            raise PulseError(f"The condition is longer than {LONGEST:,} characters.", _EXAMPLE)
        self._expression = f"(\n{where}\n)"  # a line break ends a comment
        nodes = self._parsed()
        named = (".".join(node["column_names"]) for node in nodes if node.get("class") == "COLUMN_REF")
        self.columns = list(dict.fromkeys(_column(name, columns) for name in named))
        for node in nodes:
            _check_classes(node, columns)
            if node.get("class") == "FUNCTION" and node["function_name"].lower() in _volatile_functions():
                raise PulseError(
                    f"A condition cannot use {node['function_name']}(), whose answer does not follow from the comment.",
                    "To draw a lot that stays the same, write: hash(post_id) % 2 = 0",
                )
        no_rows = pa.table(
            {name: pa.array([], columns.declared[name].type) for name in ["topic", *self.columns]}
        )
        with _explained():  # in a `where` clause, DuckDB refuses aggregates and whatever adds rows
            tried = sql.query(
                f"select {self._expression} from comments where {self._expression} is null", comments=no_rows
            )
        if tried[0].type != pa.bool_():
            raise PulseError(f"The condition {where[:80]!r} is neither true nor false.", _EXAMPLE)

    def values(self, rows: pa.Table) -> pa.ChunkedArray:
        """True, false or null for each row."""
        with _explained():
            return sql.evaluate(self._expression, rows.select(self.columns))

    def _parsed(self) -> list[dict]:
        """All nodes of the syntax tree."""
        with _explained():
            serialized = sql.query("select json_serialize_sql(?)", [f"select {self._expression}"])
            parsed = json.loads(serialized[0][0].as_py())
            if parsed["error"]:
                raise PulseError(f"The condition cannot be read: {parsed['error_message']}.", _EXAMPLE)
            nodes = list(_nodes(parsed))
        [statement, *further] = [statement["node"] for statement in parsed["statements"]]
        is_one_expression = (
            not further
            and len(statement.get("select_list", [])) == 1
            and statement["from_table"]["type"] == "EMPTY"
            and not any(statement.get(clause) for clause in _CLAUSES)
        )
        if not is_one_expression or any(node.get("class") in _NOT_ABOUT_ONE_COMMENT for node in nodes):
            raise PulseError("The condition must be one expression about a single comment.", _EXAMPLE)
        return nodes


def _column(name: str, columns: Columns) -> str:
    if name.lower() not in map(str.lower, columns.declared):
        raise PulseError(
            f"Comments have no column {name[:80]!r}.",
            f"Put a value in single quotes, or choose a column from: {', '.join(columns.declared)}.",
        )
    return columns.usable(name)


def _check_classes(node: dict, columns: Columns) -> None:
    """Refuse a comparison with a class that does not exist. It would give a series of zeros."""
    if node.get("type") in ("COMPARE_EQUAL", "COMPARE_NOTEQUAL"):
        sides = [node["left"], node["right"]]
    elif node.get("type") in ("COMPARE_IN", "COMPARE_NOT_IN"):
        sides = node["children"]
    else:
        return
    names = [columns.named(side["column_names"][-1]) for side in sides if side["class"] == "COLUMN_REF"]
    if len(names) != 1 or names[0] not in columns.classes:
        return
    classes = columns.classes[names[0]]
    for literal in (side["literal"] for side in sides if "literal" in side):
        if literal["kind"] == "STRING" and literal["text"] not in classes:
            raise PulseError(
                f"{names[0]} is never {literal['text'][:40]!r}.", f"Choose from: {', '.join(classes)}."
            )


@cache
def _volatile_functions() -> set[str]:
    """Functions such as `random`. A reader may select several times, and must get the same comments each time."""
    query = "select function_name from duckdb_functions() where stability = 'VOLATILE'"
    return set(sql.query(query)[0].to_pylist())


def _nodes(tree: object) -> Iterator[dict]:
    if isinstance(tree, dict):
        yield tree
        tree = list(tree.values())
    if isinstance(tree, list):
        for branch in tree:
            yield from _nodes(branch)


@contextmanager
def _explained() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.Error as error:
        cause = str(error).splitlines()[0].rstrip(".")
        raise PulseError(f"The condition cannot be applied: {cause}.", _EXAMPLE) from None
    except RecursionError:
        raise PulseError("The condition is nested too deeply.", _EXAMPLE) from None
