"""The rows that a topic holds, in its tables, its inbox and the import at hand, as fingerprints."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import DAY, codes, last_of
from weibo_pulse.importing import matching
from weibo_pulse.schema import COMMENTS, OVERLAPS, TEXT, TIME
from weibo_pulse.store import Store, pending
from weibo_pulse.store.disk import read_parquet
from weibo_pulse.store.merge import LINK, linked_ids, split_links

_EPOCH = date(1970, 1, 1)
_COLUMNS = [*matching.COLUMNS, "source", "source_id", "parent_id"]


class _Day:
    """The fingerprints of one UTC day, with an index by which a small file is soon compared with them."""

    def __init__(self) -> None:
        self.by_source: dict[str, np.ndarray] = {}
        self._sources: list[str] = []
        self._keys, self._owners = np.zeros(0, np.int64), np.zeros(0, np.int32)
        self._known_for_all = set(matching.IDENTIFYING)

    def add(self, rows_by_source: dict[str, np.ndarray]) -> None:
        keys, owners = [self._keys], [self._owners]
        for source, rows in rows_by_source.items():
            keys.append(rows["minute_and_text"])
            owners.append(np.full(len(rows), len(self._sources), np.int32))
            self._sources.append(source)
            self._known_for_all = {name for name in self._known_for_all if rows[name].all()}
        self.by_source |= rows_by_source
        self._keys, self._owners = np.concatenate(keys), np.concatenate(owners)

    def look_alikes(self, new: np.ndarray) -> Counter[str]:
        """How many rows of each source have a new row's minute and text."""
        alike = pc.is_in(pa.array(self._keys), pa.array(new["minute_and_text"])).to_numpy(
            zero_copy_only=False
        )
        return Counter(self._sources[owner] for owner in self._owners[alike].tolist())

    def needs_no_links_from(self, new: np.ndarray) -> bool:
        return any(new[name].all() for name in self._known_for_all)


class Holdings:
    """Days are read when they are first needed."""

    def __init__(self, store: Store, topic: str) -> None:
        self._store, self._topic = store, topic
        self._batches = pending(store, topic)
        self._days: dict[date, _Day] = {}
        self._dropped: set[str] = set()

    def are_empty(self) -> bool:
        return not (self._batches or self._days or self._store.days(COMMENTS, self._topic))

    def of(self, source: str, days: Iterable[date]) -> np.ndarray:
        return matching.joined(
            [day.by_source[source] for day in map(self._on, days) if source in day.by_source]
        )

    def kept_value(self, source: str, day: date, name: str) -> str | None:
        """A value that the source has in one of the user's own columns on that day."""
        rows = self._read(day, ["source", "kept"])
        values = pc.map_lookup(
            rows.filter(pc.equal(rows["source"], source))["kept"], name, "first"
        ).drop_null()
        return values[0].as_py() if len(values) else None

    def drop(self, source: str) -> None:
        self._dropped.add(source)
        for day in self._days.values():
            day.by_source.pop(source, None)

    def add(
        self, source: str, new: np.ndarray, versions: Collection[str], before: np.ndarray | None = None
    ) -> pa.Table:
        """Take in a file's rows, and return the links from them to the comments that other sources hold.

        Rows that agree with those of its earlier `versions` need no run to show that they are the same.
        If the file gave the same rows `before`, it keeps the links that it had.
        """
        day_numbers = new["time"] // DAY
        rows_on = {
            _EPOCH + timedelta(number): day_numbers == number for number in np.unique(day_numbers).tolist()
        }
        known_as = None if before is None else _known_before(new, before)
        if known_as is None:
            known_as = self._known_as(new, rows_on, versions)
        is_linked = known_as != new["id"]
        links = _links(new[is_linked], known_as[is_linked])

        new["known_as"] = known_as
        for day, rows in rows_on.items():
            self._on(day).add({source: new[rows]})
        return links

    def _known_as(
        self, new: np.ndarray, rows_on: dict[date, np.ndarray], versions: Collection[str]
    ) -> np.ndarray:
        """For each row, the id under which another source holds it, or else its own."""
        known_as, look_alikes = new["id"].copy(), Counter[str]()
        if not all(self._on(day).needs_no_links_from(new) for day in rows_on):
            for day, rows in rows_on.items():
                look_alikes += self._on(day).look_alikes(new[rows])
        for other in sorted(other for other, count in look_alikes.items() if count > 1 or other in versions):
            if len(old := self.of(other, rows_on)):
                mine, theirs = (matching.pairs if other in versions else matching.pairs_in_runs)(new, old)
                needed = matching.merge_needs_link(new[mine], old[theirs])
                known_as[mine[needed]] = old["known_as"][theirs[needed]]
        return known_as

    def _on(self, day: date) -> _Day:
        if day not in self._days:
            rows = self._read(day, _COLUMNS)
            rows = rows.take(last_of(codes(rows["source"], rows["comment_id"]))).sort_by("source")
            rows, links = split_links(rows)
            prints = matching.fingerprints(rows)
            prints["known_as"] = linked_ids(rows, links).to_numpy()
            sources, sizes = rows["source"].value_counts().flatten()
            parts = zip(sources.to_pylist(), np.split(prints, np.cumsum(sizes)), strict=False)
            self._days[day] = _Day()
            self._days[day].add({source: part for source, part in parts if source not in self._dropped})
        return self._days[day]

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


def _links(rows: np.ndarray, targets: np.ndarray) -> pa.Table:
    if not len(rows):
        return pa.table({})
    own = pa.array(rows["id"].astype(str), TEXT)
    return pa.table(
        {
            "comment_id": pc.binary_join_element_wise(LINK, own, ":"),
            "kind": pa.repeat(LINK, len(rows)),
            "source_id": own,
            "parent_id": pa.array(targets.astype(str), TEXT),
            "created_at": pa.array(rows["time"], TIME),
        }
    )
