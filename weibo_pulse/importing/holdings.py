"""The rows that a topic holds, in its tables, its inbox and the import at hand, as fingerprints."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta
from itertools import count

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


class Holdings:
    """Days are read when they are first needed. A fingerprint's `id` is the one that its row is linked to."""

    def __init__(self, store: Store, topic: str) -> None:
        self._store, self._topic = store, topic
        self._batches = pending(store, topic)
        self._numbers: dict[str, int] = defaultdict(count().__next__)
        self._days: dict[date, np.ndarray] = {}
        self._dropped: set[str] = set()

    def are_empty(self) -> bool:
        return not (self._batches or self._days or self._store.days(COMMENTS, self._topic))

    def of(self, source: str, days: Iterable[date]) -> np.ndarray:
        return _joined([rows[rows["source"] == self._numbers[source]] for rows in map(self._on, days)])

    def kept_value(self, source: str, day: date, name: str) -> str | None:
        """A value that the source has in one of the user's own columns on that day."""
        rows = self._read(day, ["source", "kept"])
        values = pc.map_lookup(
            rows.filter(pc.equal(rows["source"], source))["kept"], name, "first"
        ).drop_null()
        return values[0].as_py() if len(values) else None

    def drop(self, source: str, days: Iterable[date]) -> None:
        self._dropped.add(source)
        for day in self._days.keys() & set(days):
            self._days[day] = self._days[day][self._days[day]["source"] != self._numbers[source]]

    def add(self, source: str, new: np.ndarray, versions: Collection[str]) -> pa.Table:
        """Take in a file's rows, and return the links from them to the comments that other sources hold.

        Rows that agree with those of its earlier `versions` need no run to show that they are the same.
        """
        day_numbers, known_as = new["time"] // DAY, new["id"].copy()
        days = {number: _EPOCH + timedelta(number) for number in np.unique(day_numbers).tolist()}
        held = _joined([self._on(day) for day in days.values()])
        version_numbers = {self._numbers[version] for version in versions}
        for number in _sources_with_look_alikes(new, held):
            old = held[held["source"] == number]
            mine, theirs = (matching.pairs if number in version_numbers else matching.pairs_in_runs)(new, old)
            needed = matching.merge_needs_link(new[mine], old[theirs])
            known_as[mine[needed]] = old["id"][theirs[needed]]
        links = _links(new[known_as != new["id"]], known_as[known_as != new["id"]])

        new["id"], new["source"] = known_as, self._numbers[source]
        for number, day in days.items():
            self._days[day] = _joined([self._days[day], new[day_numbers == number]])
        return links

    def _on(self, day: date) -> np.ndarray:
        if day not in self._days:
            rows = self._read(day, _COLUMNS)
            rows = rows.filter(pc.invert(pc.is_in(rows["source"], pa.array(self._dropped, TEXT))))
            rows, links = split_links(rows.take(last_of(codes(rows["source"], rows["comment_id"]))))
            prints = self._days[day] = matching.fingerprints(rows)
            prints["id"] = linked_ids(rows, links).to_numpy()
            prints["source"] = [self._numbers[source] for source in rows["source"].to_numpy()]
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


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    if len(parts) == 1:
        return parts[0]
    as_bytes = [part.view(np.uint8) for part in parts]  # NumPy copies records one field at a time
    return np.concatenate([np.zeros(0, np.uint8), *as_bytes]).view(matching.FINGERPRINT)


def _sources_with_look_alikes(new: np.ndarray, held: np.ndarray) -> list[int]:
    """The sources that have a row's minute and text, and that the merge could not match by itself."""
    for name in ("weibo_id", "author"):
        if new[name].all() and held[name].all():
            return []
    alike = pc.is_in(pa.array(held["minute_and_text"]), pa.array(new["minute_and_text"]))
    return np.unique(held["source"][alike.to_numpy(zero_copy_only=False)]).tolist()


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
