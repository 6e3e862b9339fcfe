"""Upgrading a store of format 1, which every build does first.

Each topic is one transaction, and the format's number changes last. After a kill the store still reads
as format 1, and the next build does the upgrade again, to the same result.
"""

import sys
from datetime import datetime

import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis import examine
from weibo_pulse.core import times
from weibo_pulse.core.arrays import with_column
from weibo_pulse.core.progress import progress
from weibo_pulse.schema import COMMENTS, COVERAGE, SERIES, STORED
from weibo_pulse.selection import StoredComments
from weibo_pulse.series import coverage
from weibo_pulse.series.update import updated_series
from weibo_pulse.store import NewBatch, Store, Transaction, pending
from weibo_pulse.store.catalog import FORMAT_VERSION
from weibo_pulse.store.disk import has_schema


def upgrade(store: Store, now: datetime) -> None:
    """Bring the store to today's format, if it is older. The caller holds its lock. No score changes."""
    catalog = store.catalog()
    if catalog.format_version == FORMAT_VERSION:
        return
    print(
        f"Upgrading {store.root} from store format {catalog.format_version} to {FORMAT_VERSION}. "
        "Crawled bins are judged again, and the series gets new standard errors.",
        file=sys.stderr,
    )
    for topic in catalog.topics:
        _add_columns(store, topic)
        _judge_again(store, topic, now)
        examine(store, topic)
    with store.editing() as catalog:
        catalog.format_version = FORMAT_VERSION


def _add_columns(store: Store, topic: str) -> None:
    """Give each file today's schema. One file at a time, so that this needs no room for a second copy."""
    files = [
        (table, day)
        for table in STORED
        if table is not SERIES
        for day in (store.days(table, topic) if table.by_day else [None])
    ]
    with progress(f"Upgrading the files of {topic}", len(files)) as advance:
        for table, day in files:
            path = store.path(table, topic, day)
            if path.exists() and not has_schema(path, table):
                transaction = Transaction(store, topic)
                transaction.put(table, store.read_file(table, topic, day), day)
                transaction.commit()
            advance(1)


def _judge_again(store: Store, topic: str, now: datetime) -> None:
    from crawler.rejudge import rejudged  # only an upgrade needs the crawler

    verdicts = rejudged(store, topic)
    if not any(batch.files(COVERAGE) for batch in pending(store, topic)):
        _derive_again(store, topic, verdicts, now)
        return
    # The inbox holds old verdicts, and comments that these new ones count on. So they queue up behind it,
    # and only the gaps that they find in the stored series are recorded at once.
    stored_until = pc.max(store.read_file(COVERAGE, topic)["end"])
    gaps = verdicts.filter((pc.field("status") == "partial") & (pc.field("start") < stored_until))
    ends = pc.if_else(pc.less(gaps["end"], stored_until), gaps["end"], stored_until)
    _derive_again(store, topic, with_column(gaps, "end", ends), now)
    with NewBatch(store, topic) as batch:
        batch.add(COVERAGE, verdicts)


def _derive_again(store: Store, topic: str, verdicts: pa.Table, now: datetime) -> None:
    built, transaction = store.record(topic).built, Transaction(store, topic)
    log = coverage.record(store.read_file(COVERAGE, topic), verdicts, [], now)
    transaction.put(COVERAGE, log)

    if store.path(SERIES, topic).exists():  # otherwise the build derives it
        # A day whose file has vanished keeps its bins, until `build --rebuild` marks it as lost.
        present = set(store.days(COMMENTS, topic))
        readable = built.model_copy(
            update={"days": {day: n for day, n in built.days.items() if day in present}}
        )
        comments, old = StoredComments(store, topic, readable), store.read_file(SERIES, topic)
        transaction.put(SERIES, updated_series(comments, present, old, log, keep=set(built.days) - present))
        transaction.changes.built = built.model_copy(update={"unexamined_from": times.EARLIEST})
    transaction.commit()
