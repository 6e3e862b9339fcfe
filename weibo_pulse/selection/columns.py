"""The columns of a topic's comments as users see them: ours, those kept from their files, and their measures."""

from collections.abc import Iterable, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.classes import EMOTIONS
from weibo_pulse.core.errors import PulseError
from weibo_pulse.schema import COMMENTS, COUNT, FLAG, NUMBER, TEXT, TIME, Column, is_reserved
from weibo_pulse.schema.comments import KEPT, MEASURES
from weibo_pulse.schema.scores import SHARES
from weibo_pulse.schema.table import SCORE
from weibo_pulse.store.catalog import Built, KeptType

LONGEST_MEASURE_NAME = 40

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
        self.classes = {"emotion": [emotion.name for emotion in EMOTIONS]}
        """The only values that some columns of text can have."""
        self.classes |= {name: list(measure.classes) for name, measure in built.measures.items()}
        self._stored_in: dict[str, Column] = {}
        self._measures = built.measures
        for name, kind in kept_types(built).items():
            self._add(Column(name, kind, "Kept from the imported files.", personal=True), KEPT)
        for name, measure in self._measures.items():
            origin = ", learned from model-labelled codes" if measure.model_labelled else ""
            self._add(Column(name, TEXT, f"The class of the user's measure{origin}."), MEASURES)
            for class_name in measure.classes:
                probability = f"p_{name}_{class_name}"
                self._add(
                    Column(probability, SCORE, f"The probability that `{name}` is {class_name}{origin}."),
                    MEASURES,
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
        names = list(names)
        if self._stored_in.keys().isdisjoint(names):
            return rows.select(names)
        return pa.table({name: self._values(rows, name) for name in names})

    def _add(self, column: Column, stored_in: Column) -> None:
        self.declared[column.name], self._stored_in[column.name] = column, stored_in

    def _values(self, rows: pa.Table, name: str) -> pa.Array | pa.ChunkedArray:
        if name not in self._stored_in:
            return rows[name]
        if self._stored_in[name] is KEPT:
            return pc.map_lookup(rows[KEPT.name], name, "first").cast(self.declared[name].type)
        if name not in self._measures:
            return pc.map_lookup(rows[MEASURES.name], name.removeprefix("p_"), "first")
        classes, weights = self._measures[name].classes, self._measures[name].class_weights
        probabilities = np.array([self._values(rows, f"p_{name}_{each}").to_numpy() for each in classes])
        weighted = probabilities.T * (weights or 1)
        return pa.array(classes, TEXT).take(
            pa.array(weighted.argmax(axis=1), mask=np.isnan(weighted).any(axis=1))
        )


def measure_columns(name: str, classes: Iterable[str]) -> list[str]:
    """Every column that a measure adds to comments and series."""
    columns = [name]
    for class_name in classes:
        columns += [f"p_{name}_{class_name}", f"{name}_{class_name}_share"]
    return columns


def check_measure_names(measures: Mapping[str, Iterable[str]], kept: Iterable[str] = ()) -> None:
    """Refuse measures, given with their classes, whose columns would collide with any others."""
    taken = {name.lower() for name in kept}
    for name, classes in measures.items():
        if not name.isidentifier() or len(name) > LONGEST_MEASURE_NAME:
            raise PulseError(
                f"{name[:LONGEST_MEASURE_NAME]!r} cannot name a measure.",
                f"Use up to {LONGEST_MEASURE_NAME} letters, digits and underscores, as in --measure stance. "
                "If the codes are in a column of another name, add --label-column.",
            )
        for column in measure_columns(name, classes):
            if is_reserved(column) or column.lower() in taken:
                raise PulseError(
                    f"The measure {name!r} needs a column {column!r}, and comments or series already have one.",
                    f"Train it under another name, as in --measure my_{name} --label-column {name}.",
                )
            taken.add(column.lower())


def kept_types(built: Built) -> dict[str, pa.DataType]:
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
