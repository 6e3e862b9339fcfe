"""Erasing texts and author keys that have reached a topic's age limit."""

from datetime import date, datetime, timedelta

import pyarrow as pa

from weibo_pulse.core.arrays import by_day, with_column
from weibo_pulse.schema import Table
from weibo_pulse.store.merge import latest
from weibo_pulse.store.transaction import Transaction


def erase_before(retention_days: int | None, now: datetime) -> date | None:
    """The first UTC day that still holds a comment younger than the limit."""
    if retention_days is None:
        return None
    return (now - timedelta(days=min(retention_days, now.toordinal() - 1))).date()


def erased(table: Table, rows: pa.Table) -> pa.Table:
    for column in table.columns:
        if column.personal:
            rows = with_column(rows, column.name, pa.nulls(len(rows), column.type))
    return rows


def stage_progress(
    transaction: Transaction,
    table: Table,
    arrived: list[pa.Table],
    done_before: date | None,
    limit: date | None,
) -> None:
    """Stage a progress table's new rows, with the days before `limit` erased."""
    assert table.by_day
    store, topic = transaction.store, transaction.topic
    new = dict(by_day(pa.concat_tables([table.schema.empty_table(), *arrived]), table.by_day))
    due = (
        [day for day in store.days(table, topic) if (done_before or date.min) <= day < limit] if limit else []
    )
    for day in {*new, *due}:
        stored = store.read_file(table, topic, day)
        rows = latest(table, [stored, new.get(day, stored[:0])])
        transaction.put(table, erased(table, rows) if limit and day < limit else rows, day)
