"""A store's folder: its topics, where their files lie, and reading them."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, date, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
from filelock import FileLock

from weibo_pulse.core.atomic import remove_leftovers, write_text
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import KEY_FILE, Hasher, home
from weibo_pulse.schema import COMMENTS, STORED, Table
from weibo_pulse.store.catalog import Catalog, Origin, TopicRecord, parse_catalog, slug
from weibo_pulse.store.disk import read_parquet

MAX_TOPIC_LENGTH = 200
_ORIGINS: dict[Origin | None, str] = {"weibo": "Weibo", "replay": "a replay server"}


class Store:
    """The folder `data`; by default the one that `WEIBO_PULSE_DATA` names, else `./data`."""

    def __init__(self, data: str | Path | None = None) -> None:
        self.root = Path(data or os.environ.get("WEIBO_PULSE_DATA") or "data").expanduser().absolute()
        self._catalog = self.root / "store.json"

    def catalog(self) -> Catalog:
        """What `store.json` says now. A store that does not exist yet has no topics.

        It is for reading only: changes go through `editing`.
        """
        if self._catalog.exists():
            return parse_catalog(self._catalog.read_bytes(), self._catalog)
        if any(self.root.glob(f"{COMMENTS.name}/*/????-??-??.parquet")):
            raise PulseError(
                f"{self._catalog} is missing, though tables lie beside it.", "Restore it from a backup."
            )
        return Catalog()

    @contextmanager
    def editing(self) -> Iterator[Catalog]:
        """Change `store.json`. Its lock is not the build's, so the inbox can fill during a build."""
        self.catalog()  # refuse a newer format before touching anything
        self.root.mkdir(parents=True, exist_ok=True)
        with FileLock(self.root / ".catalog.lock"):
            remove_leftovers(self._catalog)
            before = self.catalog()
            catalog = Catalog.model_validate(before.model_dump())  # a deep copy, and quicker than `deepcopy`
            yield catalog
            if catalog != before:
                write_text(self._catalog, catalog.model_dump_json(indent=1))

    def topic(self, name: str | None = None) -> str:
        """The topic that a user means: the one named, or the only one."""
        known = list(self.catalog().topics)
        if not known:
            raise PulseError(
                f"There is no store with a topic in {self.root}.",
                "Name the store's folder with --data, or fill it with `weibo-pulse import` or `run`.",
            )
        if name in known or (name is None and len(known) == 1):
            return name or known[0]
        cause = "has several topics" if name is None else f"has no topic {name!r}"
        raise PulseError(f"{self.root} {cause}.", f"Choose one with --topic: {', '.join(known)}.")

    def topics(self, name: str | None = None) -> list[str]:
        """The topic named, or else all."""
        known = list(self.catalog().topics)
        return known if name is None and known else [self.topic(name)]

    def chosen_topics(self, names: str | Sequence[str] | None) -> list[str]:
        """The topics that a user means: one or several by name, or the only one."""
        if names is None or isinstance(names, str):
            return [self.topic(names)]
        return [self.topic(name) for name in dict.fromkeys(names)] or [self.topic()]

    def record(self, topic: str) -> TopicRecord:
        return self.catalog().topics[self.topic(topic)]

    def admit(self, topic: str, origin: Origin | None = None) -> Hasher:
        """Make the topic ready for new rows, and return the hasher for their authors."""
        if not topic.strip() or len(topic) > MAX_TOPIC_LENGTH or not topic.isprintable():
            raise PulseError(
                f"{topic[:MAX_TOPIC_LENGTH]!r} cannot name a topic.",
                f"Use 1 to {MAX_TOPIC_LENGTH} visible characters.",
            )
        hasher = Hasher()
        with self.editing() as catalog:
            if catalog.key_fingerprint not in (None, hasher.fingerprint):
                raise PulseError(
                    f"{self.root} was filled under another hashing key, so authors would not match.",
                    f"Copy that key to {home() / KEY_FILE}, or use another --data folder. If it is lost, "
                    "`weibo-pulse build --adopt-key` goes on with this one, and old authors count as new.",
                )
            record = catalog.topics.setdefault(topic, TopicRecord(slug=slug(topic)))
            if origin and record.origin not in (None, origin):
                raise PulseError(
                    f"Topic {topic!r} was crawled from {_ORIGINS[record.origin]}, "
                    f"and this crawl would read {_ORIGINS[origin]}.",
                    "Use another --topic or --data, or check WEIBO_BASE_URL.",
                )
            catalog.key_fingerprint = hasher.fingerprint
            record.origin = origin or record.origin
        return hasher

    def adopt_key(self) -> None:
        """Accept new rows under this user's hashing key from now on."""
        if self.catalog().topics:
            with self.editing() as catalog:
                catalog.key_fingerprint = Hasher().fingerprint

    def note_crawl(self, topic: str, at: datetime, error: str | None, live: bool) -> None:
        """Record how the latest crawl ended, for `status`. A `live` one had no dates."""
        with self.editing() as catalog:
            record = catalog.topics[topic]
            record.last_crawl_at, record.last_error = at, error
            record.followed |= live
            if live and error is None:
                record.last_finished_at = at

    def refuse_as_output(self, output: Path) -> None:
        """Refuse to write a user's file where programs would take it for one of the store's own."""
        place, root = output.resolve(), self.root.resolve()
        in_a_table = any(place.is_relative_to(root / table.name) for table in STORED)
        if in_a_table or place == self._catalog.resolve():
            raise PulseError(
                f"{output} would lie among the store's own tables.", "Write it outside the store."
            )

    def path(self, table: Table, topic: str, day: date | None = None) -> Path:
        base = self.root / table.name / slug(topic)
        return base / f"{day}.parquet" if table.by_day else base.with_suffix(".parquet")

    def days(self, table: Table, topic: str) -> list[date]:
        """The days of which the table has a file."""
        files = (self.root / table.name / slug(topic)).glob("????-??-??.parquet")
        return sorted(date.fromisoformat(file.stem) for file in files)

    def require(self, topic: str, days: Sequence[date]) -> None:
        """Refuse to take a day of comments whose file has vanished for a day without comments."""
        for day in days:
            if not (path := self.path(COMMENTS, topic, day)).exists():
                raise PulseError(
                    f"{path} is missing.",
                    "Restore it from a backup, or run `weibo-pulse build --rebuild` to mark the day as lost.",
                )

    def read_file(
        self, table: Table, topic: str, day: date | None = None, columns: Sequence[str] | None = None
    ) -> pa.Table:
        """One file's rows; none if there is no such file."""
        try:
            return read_parquet(self.path(table, topic, day), table, columns)
        except FileNotFoundError:
            return table.schema.empty_table().select(columns or table.schema.names)

    def read(
        self,
        table: Table,
        topic: str,
        since: datetime | None = None,
        until: datetime | None = None,
        columns: Sequence[str] | None = None,
    ) -> pa.Table:
        """The rows of `[since, until)` in a table that is kept by day."""
        assert table.by_day
        first = since.astimezone(UTC).date() if since else date.min
        last = until.astimezone(UTC).date() if until else date.max
        if table is COMMENTS:
            self.require(topic, [day for day in self.record(topic).built.days if first <= day <= last])
        names = list(columns or table.schema.names)
        parts = [table.schema.empty_table().select(names)]
        for day in self.days(table, topic):
            if first <= day <= last:
                rows = self.read_file(table, topic, day, list(dict.fromkeys([*names, table.by_day])))
                if day in (first, last):
                    rows = between(rows, table.by_day, since, until)
                parts.append(rows.select(names))
        return pa.concat_tables(parts)


def between(rows: pa.Table, column: str, since: datetime | None, until: datetime | None) -> pa.Table:
    if since:
        rows = rows.filter(pc.greater_equal(rows[column], since))
    return rows.filter(pc.less(rows[column], until)) if until else rows
