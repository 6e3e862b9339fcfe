"""The data dictionary: `python -m weibo_pulse.dictionary docs/dictionary.md`."""

import sys
from pathlib import Path

from weibo_pulse.schema import OVERLAPS, STORED, TIME, Table

HEAD = """# Data dictionary

Look up any column of a [store](data.md) here. Times are UTC. Null means unknown, and 0 means neutral or none.
`python -m weibo_pulse.dictionary docs/dictionary.md` writes this page from the schemas.
"""


def dictionary() -> str:
    return "\n".join([HEAD, *map(_section, STORED)])


def _section(table: Table) -> str:
    path = f"{table.name}/<slug>/<day>.parquet" if table.by_day else f"{table.name}/<slug>.parquet"
    key = ", ".join(f"`{name}`" for name in ("topic", *table.key))
    lines = [f"## {table.name}", "", f"{table.meaning} In `{path}`, with the key {key}.", ""]
    if table is OVERLAPS:
        return "\n".join([*lines, "The columns are those of `comments`.", ""])
    rows = [
        f"| `{name}` | {'timestamp' if kind == TIME else kind} | {meaning}{' Retention erases it.' * personal} |"
        for name, kind, meaning, personal in table.columns
    ]
    return "\n".join([*lines, "| column | type | meaning |", "|---|---|---|", *rows, ""])


if __name__ == "__main__":
    Path(sys.argv[1]).write_text(dictionary(), encoding="utf-8")
