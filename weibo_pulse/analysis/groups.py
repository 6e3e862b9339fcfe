"""The ways in which `compare` puts comments into groups."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Protocol, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core import times
from weibo_pulse.core.arrays import mask
from weibo_pulse.core.errors import PulseError
from weibo_pulse.selection import GROUP, Mentions, Selected
from weibo_pulse.selection.choice import words_of
from weibo_pulse.selection.row_filter import mentioning

MOST_GROUPS = 50
USUAL_WINDOW, LONGEST_WINDOW = "3d", "3660d"
Name: TypeAlias = str | int | float | bool | datetime
NamedWords: TypeAlias = Mapping[str, Mentions] | Iterable[str]
"""Words by the name of their group, or texts such as `masks=口罩,N95`."""


class Groups(Protocol):
    names: list[Name]
    """In the order in which they are reported. Each is compared against those before it."""
    reads: list[str]
    """The columns that `assign` needs, besides that of `by`."""

    def assign(self, selected: Selected, rows: pa.Table) -> tuple[pa.Table, np.ndarray]:
        """The rows, each once for every group that it is in, and the numbers of those groups."""

    def describe(self, name: Name) -> str:
        """Such as `comments with gender = f`."""


class Everything:
    def __init__(self) -> None:
        self.names: list[Name] = ["all"]
        self.reads: list[str] = []

    def assign(self, selected: Selected, rows: pa.Table) -> tuple[pa.Table, np.ndarray]:
        return rows, np.zeros(len(rows), np.int64)

    def describe(self, name: Name) -> str:
        return "comments"


class ByColumn:
    """A group for each value of `by`. Comments without a value are in none."""

    def __init__(self, topics: list[Selected], top: int | None) -> None:
        self._column = topics[0].by
        self.reads: list[str] = []
        sizes: Counter[Name] = Counter()
        for selected in topics:
            known = selected.group_sizes.drop_null().to_pydict()
            sizes.update(dict(zip(known["value"], known["size"], strict=True)))
        values = [value for value, _ in sizes.most_common(top)]
        if len(values) > MOST_GROUPS:
            raise PulseError(
                f"{self._column} has {len(values):,} values, and at most {MOST_GROUPS} groups can be compared.",
                "Keep the largest groups with --top, or narrow them down with --where.",
            )
        self.names = values if top else sorted(values, key=lambda value: (str(type(value)), value))

    def narrowed(self, selected: Selected) -> Selected:
        """A topic's comments in these groups, which need not be that topic's own largest."""
        own = selected.group_sizes["value"].combine_chunks()
        is_compared = pa.array([value in self.names for value in own.to_pylist()], pa.bool_())
        return selected.with_groups(own.filter(is_compared))

    def assign(self, selected: Selected, rows: pa.Table) -> tuple[pa.Table, np.ndarray]:
        numbers = np.array([self.names.index(value) for value in selected.groups.to_pylist()], np.int64)
        return rows, numbers[rows[GROUP].to_numpy()]

    def describe(self, name: Name) -> str:
        return f"comments with {self._column} = {name}"


class ByMention:
    """A group for each list of words. A comment can be in several. A single group is set against the rest."""

    def __init__(self, given: NamedWords) -> None:
        if isinstance(given, str):
            given = [given]
        pairs = given.items() if isinstance(given, Mapping) else map(_named, given)
        named = [(str(name), words_of(words)) for name, words in pairs]
        self._words = dict(named)
        self.names: list[Name] = list(self._words)
        if len(named) == 1:
            self.names.insert(0, "the rest" if "others" in self._words else "others")
        self.reads = ["text"]
        if len(self._words) < len(named) or not 0 < len(named) <= MOST_GROUPS:
            raise PulseError(
                f"To compare groups of words takes 1 to {MOST_GROUPS} groups with different names.",
                "Give each as in --group masks=口罩,N95.",
            )

    def assign(self, selected: Selected, rows: pa.Table) -> tuple[pa.Table, np.ndarray]:
        holds = np.array([mentioning(rows["text"], words) for words in self._words.values()])
        if len(self._words) == 1:
            return rows, holds[0].astype(np.int64)
        numbers, members = np.nonzero(holds)
        return rows.take(members), numbers

    def describe(self, name: Name) -> str:
        if name not in self._words:
            return "other comments"
        return f"comments that mention {' or '.join(self._words[str(name)])}"


class AroundEvent:
    """The windows before and after a moment."""

    def __init__(self, moment: datetime, window: times.Duration | None) -> None:
        self.names: list[Name] = ["before", "after"]
        self.reads: list[str] = []
        self.moment = moment
        self.window = USUAL_WINDOW if window is None else window
        length = times.duration(self.window)
        if not times.BIN <= length <= times.duration(LONGEST_WINDOW):
            raise PulseError(
                f"The window cannot be {self.window}.",
                f"Give one from 12min to {LONGEST_WINDOW}, such as 3d.",
            )
        self.start, self.end = moment - length, moment + length

    def assign(self, selected: Selected, rows: pa.Table) -> tuple[pa.Table, np.ndarray]:
        return rows, mask(pc.greater_equal(rows["created_at"], self.moment)).astype(np.int64)

    def describe(self, name: Name) -> str:
        return f"comments in the {self.window} {name} {times.show(self.moment)}"


def _named(text: str) -> tuple[str, str]:
    """`masks=口罩,N95`. Without a name, the words name their group."""
    name, *words = re.split("[=＝]", text, maxsplit=1)
    return name.strip(), words[0] if words else name
