"""Taking personal data out of stored rows: erasing what has reached a topic's age limit, and masking."""

from datetime import date, datetime, timedelta

import pyarrow as pa

from weibo_pulse.core.arrays import by_day, with_column
from weibo_pulse.core.masking import mask
from weibo_pulse.core.text import MAY_NEED_TIDYING
from weibo_pulse.core.text_arrays import changed_where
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


def masked(rows: pa.Table) -> pa.Table:
    """The rows with today's masks on their texts. Store format 1 kept phone and ID numbers as written."""
    return with_column(rows, "text", changed_where(rows["text"].combine_chunks(), MAY_NEED_TIDYING, mask))


def stage_progress(
    transaction: Transaction,
    table: Table,
    arrived: list[pa.Table],
    done_before: date | None,
    limit: date | None,
    mask_again: bool,
) -> None:
    """Stage a progress table's new rows, with the days before `limit` erased.

    The days before `done_before` are erased already. With `mask_again`, every stored text gets today's masks.
    """
    assert table.by_day
    store, topic = transaction.store, transaction.topic
    new = dict(by_day(pa.concat_tables([table.schema.empty_table(), *arrived]), table.by_day))
    done_before, limit = done_before or date.min, limit or date.min
    mask_again = mask_again and "text" in table.schema.names
    due = [day for day in store.days(table, topic) if mask_again or done_before <= day < limit]
    for day in {*new, *due}:
        stored = store.read_file(table, topic, day)
        rows = latest(table, [stored, new.get(day, stored[:0])])
        rows = masked(rows) if mask_again else rows
        transaction.put(table, erased(table, rows) if day < limit else rows, day)
