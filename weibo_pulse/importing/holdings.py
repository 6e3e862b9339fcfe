"""The rows that a topic holds, in its tables, its inbox and the import at hand, as fingerprints."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import DAY, codes, first_of, last_of, mask
from weibo_pulse.importing import matching
from weibo_pulse.importing.fingerprints import COLUMNS, erased_keys, fingerprints, identified_by, joined
from weibo_pulse.schema import COMMENTS, CRAWL, OVERLAPS, TEXT, TIME
from weibo_pulse.store import Imported, Store, pending
from weibo_pulse.store.catalog import AuthorsBy
from weibo_pulse.store.disk import read_parquet
from weibo_pulse.store.merge import LINK, linked_ids, split_links

_EPOCH = date(1970, 1, 1)
_COLUMNS = [*COLUMNS, "source", "source_id", "parent_id"]


class Arrival(NamedTuple):
    """A file that has been read."""

    source: str
    days: list[date]
    authors_by: AuthorsBy
    identified_by: set[str]
    fingerprints: Callable[[], np.ndarray]


class _Day:
    """The fingerprints of one UTC day, with an index by which a small file is soon compared with them."""

    def __init__(self) -> None:
        self.by_source: dict[str, np.ndarray] = {}
        self._identified_by: set[str] | None = None
        self.is_erased = False
        self._sources: list[str] = []
        self._keys, self._owners = np.zeros(0, np.int64), np.zeros(0, np.int32)

    def expect(self, by: set[str]) -> None:
        """Note what the rows of a further source all have."""
        self._identified_by = by if self._identified_by is None else self._identified_by & by

    def needs_links_from(self, by: set[str]) -> bool:
        """Whether the day has rows that the merge could not match with rows that are identified `by` these."""
        return self._identified_by is not None and self._identified_by.isdisjoint(by)

    def add(self, rows_by_source: dict[str, np.ndarray]) -> None:
        keys, owners = [self._keys], [self._owners]
        for source, rows in rows_by_source.items():
            keys.append(rows["minute_and_text"])
            owners.append(np.full(len(rows), len(self._sources), np.int32))
            self._sources.append(source)
            self.is_erased |= bool(rows["is_erased"].any())
        self.by_source |= rows_by_source
        self._keys, self._owners = np.concatenate(keys), np.concatenate(owners)

    def remove(self, source: str) -> None:
        if self.by_source.pop(source, None) is not None:
            stays = np.array([other != source for other in self._sources])[self._owners]
            self._keys, self._owners = self._keys[stays], self._owners[stays]

    def look_alikes(self, keys: np.ndarray, of_all: bool = False) -> Counter[str]:
        """For each source, how many of its rows have one of these values of `minute_and_text`.

        In a busy minute every file has 加油, so comparing all that share a row would take the square of the
        time. Unless the count is `of_all`, a value counts only for its first and its last holder.
        """
        alike = np.flatnonzero(mask(pc.is_in(pa.array(self._keys), pa.array(keys))))
        if not len(alike):
            return Counter()
        owners, value = self._owners[alike], codes(self._keys[alike])
        if not of_all:
            first, last = owners[first_of(value)][value], owners[last_of(value)][value]
            owners = owners[(owners == first) | (owners == last)]
        numbers, counts = np.unique(owners, return_counts=True)
        return Counter({self._sources[number]: count for number, count in zip(numbers, counts, strict=True)})


class Holdings:
    """Days are read when they are first needed."""

    def __init__(self, store: Store, topic: str, files: Mapping[str, Imported]) -> None:
        self._store, self._topic = store, topic
        self._authors: dict[str, AuthorsBy] = {source: file.authors_by for source, file in files.items()}
        self._authors[CRAWL] = "account"
        self._batches = pending(store, topic)
        self._days: dict[date, _Day] = {}
        self._dropped: set[str] = set()
        self._waiting: dict[str, Arrival] = {}
        """Files that nothing had to be compared with so far."""

    def of(self, source: str, days: Iterable[date]) -> np.ndarray:
        self._index_waiting()
        return joined([day.by_source[source] for day in map(self._on, days) if source in day.by_source])

    def comparable(
        self, source: str, days: Iterable[date], new: np.ndarray, authors_by: AuthorsBy
    ) -> np.ndarray:
        """The source's rows, without their authors if those cannot be compared with the new rows'.

        The hash of a name never equals that of an account. Files of the first release do not say which
        they have, so there a shared author shows that the two are alike.
        """
        old = self.of(source, days)
        if authors_by in (None, self._authors.get(source)) or not old["author"].any():
            return old
        if not np.isin(new["author"], old["author"][old["author"] != 0]).any():
            old = old.copy()
            old["author"] = 0
        return old

    def kept_value(self, source: str, day: date, name: str) -> str | None:
        """A value that the source has in one of the user's own columns on that day."""
        rows = self._read(day, ["source", "kept"])
        kept = rows.filter(pc.equal(rows["source"], source))["kept"]
        values = pc.map_lookup(kept, name, "first").drop_null()
        return values[0].as_py() if len(values) else None

    def drop(self, source: str) -> None:
        self._dropped.add(source)
        self._waiting.pop(source, None)
        for day in self._days.values():
            day.remove(source)

    def add(self, file: Arrival, versions: Collection[str], before: np.ndarray | None) -> pa.Table:
        """Take in a file's rows, and return the links from them to the comments that other sources hold.

        Rows that agree with those of its earlier `versions` need no run to show that they are the same.
        If the file gave the same rows `before`, it keeps the links that it had.
        """
        days = [self._on(day) for day in file.days]
        may_overlap = any(day.needs_links_from(file.identified_by) for day in days)
        self._authors[file.source] = file.authors_by
        for day in days:
            day.expect(file.identified_by)
        if before is None and not may_overlap:
            self._waiting[file.source] = file
            return pa.table({})

        self._index_waiting()
        new = file.fingerprints()
        if before is not None and (known_as := _known_before(new, before)) is not None:
            new["known_as"] = known_as
        elif may_overlap:
            rows_on = _rows_by_day(new)
            self._link(new, file.authors_by, rows_on, versions)
            self._link_to_erased(new, rows_on)
        self._index(file.source, new)
        return _links(new)

    def _index_waiting(self) -> None:
        while self._waiting:
            file = self._waiting.pop(next(iter(self._waiting)))
            self._index(file.source, file.fingerprints())

    def _index(self, source: str, new: np.ndarray) -> None:
        for day, rows in _rows_by_day(new).items():
            self._on(day).add({source: new if rows.all() else new[rows]})

    def _link(
        self,
        new: np.ndarray,
        authors_by: AuthorsBy,
        rows_on: dict[date, np.ndarray],
        versions: Collection[str],
    ) -> None:
        """Set `known_as` in the rows that another source holds, unless ids or authors show that to the merge."""
        look_alikes = Counter[str]()
        for day, rows in rows_on.items():
            look_alikes += self._on(day).look_alikes(new["minute_and_text"][rows])
        others = sorted({*versions, *(other for other, count in look_alikes.items() if count > 1)})
        if not others:
            return
        runs = matching.Runs(new)
        for other in others:
            if len(old := self.comparable(other, rows_on, new, authors_by)):
                mine, theirs = matching.pairs(new, old) if other in versions else runs.pairs(old)
                needed = np.ones(len(mine), bool)
                for trait in ("weibo_id", "author"):
                    needed &= (new[trait][mine] == 0) | (old[trait][theirs] == 0)
                new["known_as"][mine[needed]] = old["known_as"][theirs[needed]]

    def _link_to_erased(self, new: np.ndarray, rows_on: dict[date, np.ndarray]) -> None:
        """Set `known_as` in the rows that another source holds without their texts, which only times can show."""
        in_its_minutes = Counter[str]()
        for day, rows in rows_on.items():
            if self._on(day).is_erased:
                in_its_minutes += self._on(day).look_alikes(erased_keys(new)[rows], of_all=True)
        others = [other for other, count in in_its_minutes.items() if count >= matching.ENOUGH_TIMES]
        for other in sorted(others):
            old = self.of(other, rows_on)
            mine, theirs = matching.pairs_by_time(new, old)
            new["known_as"][mine] = old["known_as"][theirs]

    def _on(self, day: date) -> _Day:
        if day not in self._days:
            stored, self._days[day] = self._fingerprints(day), _Day()
            self._days[day].add(stored)
            for source, rows in stored.items():
                authors_by = self._authors.get(source) if rows["author"].all() else None
                self._days[day].expect(identified_by(bool(rows["weibo_id"].all()), authors_by))
        return self._days[day]

    def _fingerprints(self, day: date) -> dict[str, np.ndarray]:
        """The day's stored rows, by source. Of a comment that a source gave several times, the last."""
        rows, links = split_links(self._read(day, _COLUMNS))
        prints = fingerprints(rows)
        if len(links):
            prints["known_as"] = linked_ids(rows, links).to_numpy()
        source = codes(rows["source"])
        names = rows["source"].take(first_of(source)).to_pylist()
        chosen = last_of(codes(source, rows["comment_id"]))
        chosen = chosen[np.argsort(source[chosen], kind="stable")]
        del rows, links
        parts = np.split(prints[chosen], np.cumsum(np.bincount(source[chosen]))[:-1])
        return {name: part for name, part in zip(names, parts, strict=False) if name not in self._dropped}

    def _read(self, day: date, columns: Sequence[str]) -> pa.Table:
        """The day's rows as they will be once the inbox is merged."""
        rows = pa.concat_tables(
            self._store.read_file(table, self._topic, day, columns) for table in (COMMENTS, OVERLAPS)
        )
        for batch in self._batches:
            try:
                arrived = [
                    read_parquet(path, COMMENTS, columns)
                    for path, part in batch.files(COMMENTS)
                    if part.day == day
                ]
            except FileNotFoundError:
                if batch.folder.exists():
                    raise
                self._batches = pending(self._store, self._topic)  # a build has merged it meanwhile
                return self._read(day, columns)
            replaced = pc.is_in(rows["source"], pa.array(batch.manifest.files, TEXT))
            rows = pa.concat_tables([rows.filter(pc.invert(replaced)), *arrived])
        return rows


def _known_before(new: np.ndarray, before: np.ndarray) -> np.ndarray | None:
    """The ids under which the rows were known. None if they are other rows now."""
    mine, theirs = np.argsort(new["id"]), np.argsort(before["id"])
    if not all(np.array_equal(new[name][mine], before[name][theirs]) for name in ("id", "minute_and_text")):
        return None
    return before["known_as"][theirs[np.argsort(mine)]]


def _rows_by_day(rows: np.ndarray) -> dict[date, np.ndarray]:
    days = rows["time"] // DAY
    return {_EPOCH + timedelta(day): days == day for day in np.unique(days).tolist()}


def _links(rows: np.ndarray) -> pa.Table:
    """A row of the kind `LINK` for each row that is known under another id."""
    is_linked = rows["known_as"] != rows["id"]
    if not is_linked.any():
        return pa.table({})
    own, other = (pa.array(rows[name][is_linked]).cast(TEXT) for name in ("id", "known_as"))
    return pa.table(
        {
            "comment_id": pc.binary_join_element_wise(LINK, own, ":"),
            "kind": pa.repeat(LINK, len(own)),
            "source_id": own,
            "parent_id": other,
            "created_at": pa.array(rows["time"][is_linked], TIME),
        }
    )
