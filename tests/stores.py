"""Filling a store by hand, for tests."""

from datetime import UTC, datetime, timedelta

from flows.build import build
from weibo_pulse.core.ids import make_id
from weibo_pulse.schema import COMMENTS
from weibo_pulse.store import Imported, NewBatch, Store

START = datetime(2024, 3, 4, 4, 0, tzinfo=UTC)  # a Monday, noon in Beijing
TEXTS = ["太好了，大家加油", "真让人失望，太差了", "明天几点开门", "谢谢你们[心]", "气死我了", "", "转发微博"]


def at(minutes):
    return START + timedelta(minutes=minutes)


def comment(minutes, number=0, **columns):
    row = {
        "comment_id": make_id(at(minutes), number),
        "post_id": make_id(START),
        "kind": "comment",
        "created_at": at(minutes),
        "text": TEXTS[number % len(TEXTS)],
        "author_key": f"author{number}",
    }
    return row | columns


def deliver(comments=(), cover=(), source="crawl", topic="t", data="data", live=False):
    """Put one batch in the inbox. `cover` holds (first minute, end minute, status[, reason])."""
    store = Store(data)
    store.admit(topic)
    imported = None if source == "crawl" else Imported(path=source, sha256=source)
    with NewBatch(store, topic, source, imported) as batch:
        batch.add(COMMENTS, list(comments))
        for start, end, *verdict in cover:
            batch.cover(at(start), at(end), *verdict, live=live)
    return store


def fill(comments=(), cover=(), now=None, **options):
    """Deliver a batch and build it, at minute `now` if given."""
    store = deliver(comments, cover, **options)
    build(store.root, now=None if now is None else at(now))
    return store


def undo(source, topic="t"):
    with NewBatch(Store("data"), topic, source):
        pass
    build("data")


def contents(root="data"):
    """Every visible file of a store, with its bytes."""
    root = Store(root).root
    files = (path for path in root.rglob("*") if path.is_file() and not path.name.endswith(".lock"))
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in files}
