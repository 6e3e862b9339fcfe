"""The columns of a topic's comments as users see them: ours, those kept from their files, and their measures."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import COMMENTS, COUNT, FLAG, NUMBER, TEXT, TIME, Column
from weibo_pulse.schema.comments import KEPT, MEASURES
from weibo_pulse.schema.scores import SHARES
from weibo_pulse.schema.table import SCORE
from weibo_pulse.store.catalog import Built, KeptType

_KEPT_TYPES: dict[KeptType, pa.DataType] = {
    "flag": FLAG,
    "integer": COUNT,
    "number": NUMBER,
    "time": TIME,
    "text": TEXT,
}


class Columns:
    """Knows each column's type and meaning, and takes the users' own out of the maps that store them."""

    def __init__(self, built: Built) -> None:
        self.declared = {column.name: column for column in COMMENTS.columns if column not in (KEPT, MEASURES)}
        self.shares = dict(SHARES)
        """Each share of the topic's series, and the probability whose mean it is."""
        self._stored_in: dict[str, Column] = {}
        self._classes = {name: measure.classes for name, measure in built.measures.items()}
        for name, kind in _kept_types(built).items():
            self._add(Column(name, kind, "Kept from the imported files.", personal=True), KEPT)
        for name, classes in self._classes.items():
            self._add(Column(name, TEXT, "The likeliest class of the user's measure."), MEASURES)
            for class_name in classes:
                probability = f"p_{name}_{class_name}"
                self._add(
                    Column(probability, SCORE, f"The probability that `{name}` is {class_name}."), MEASURES
                )
                self.shares[f"{name}_{class_name}_share"] = probability

    def named(self, name: str) -> str:
        """The column that a user means, in any letter case."""
        if name in self.declared:
            return name
        for known in self.declared:
            if known.lower() == name.strip().lower():
                return known
        raise PulseError(
            f"Comments have no column {name[:80]!r}.", f"Choose from: {', '.join(self.declared)}."
        )

    def usable(self, name: str) -> str:
        """The same, for a column to select or group by."""
        if (found := self.named(name)) == "author_key":
            raise PulseError(
                "Comments cannot be selected or grouped by author_key.",
                "weibo-pulse measures crowds, and follows no person. Use another column.",
            )
        return found

    def stored(self, names: Iterable[str]) -> list[str]:
        """The columns of the files that hold these."""
        return list(dict.fromkeys(self._stored_in.get(name, self.declared[name]).name for name in names))

    def unpacked(self, rows: pa.Table, names: Iterable[str]) -> pa.Table:
        """These columns of rows that were read from the files."""
        return pa.table({name: self._values(rows, name) for name in names})

    def _add(self, column: Column, stored_in: Column) -> None:
        self.declared[column.name], self._stored_in[column.name] = column, stored_in

    def _values(self, rows: pa.Table, name: str) -> pa.Array | pa.ChunkedArray:
        if name not in self._stored_in:
            return rows[name]
        if self._stored_in[name] is KEPT:
            return pc.map_lookup(rows[KEPT.name], name, "first").cast(self.declared[name].type)
        if name not in self._classes:
            return pc.map_lookup(rows[MEASURES.name], name.removeprefix("p_"), "first")
        classes = self._classes[name]
        probabilities = np.array([self._values(rows, f"p_{name}_{each}").to_numpy() for each in classes])
        likeliest = pa.array(probabilities.argmax(axis=0), mask=np.isnan(probabilities).any(axis=0))
        return pa.array(classes, TEXT).take(likeliest)


def _kept_types(built: Built) -> dict[str, pa.DataType]:
    """Where files disagree about a column's type, it gets one that holds all their values."""
    found: dict[str, set[KeptType]] = {}
    for file in built.imports.values():
        for name, kind in file.kept.items():
            found.setdefault(name, set()).add(kind)
    types = {}
    for name, kinds in found.items():
        if len(kinds) == 1:
            types[name] = _KEPT_TYPES[kinds.pop()]
        else:
            types[name] = NUMBER if kinds == {"integer", "number"} else TEXT
    return types
