"""What was read from a file, and what was not."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np

from weibo_pulse.core.errors import PulseError
from weibo_pulse.files.cells import list_lines

MAX_LISTED = 10_000
"""Lines that are listed for one reason. All are counted."""


class Fault(NamedTuple):
    reason: str
    next_step: str


@dataclass
class Unreadable:
    reason: str
    next_step: str
    count: int = 0
    lines: list[int | str] = field(default_factory=list)
    """Lines, or `sheet!row` in a workbook. Cells are never quoted, since they may hold names."""

    def __str__(self) -> str:
        return f"{self.count:,} {self.reason} ({list_lines(self.lines, self.count)})"


@dataclass
class FileSummary:
    path: str
    source: str | None = None
    """Its name in the `source` column of the comments."""
    replaced: bool = False
    """Whether it takes the place of an earlier import."""
    rows: int = 0
    """Posts and comments read, repeats included."""
    first: datetime | None = None
    last: datetime | None = None
    columns: list[dict[str, str]] = field(default_factory=list)
    """For each header in the file, the column that was taken for each role."""
    unreadable: list[Unreadable] = field(default_factory=list)
    notes: dict[str, int] = field(default_factory=dict)
    """What else was done, and to how many rows."""

    @property
    def left_out(self) -> int:
        return sum(group.count for group in self.unreadable)

    def note(self, what: str, rows: int) -> None:
        if rows:
            self.notes[what] = self.notes.get(what, 0) + int(rows)

    def leave_out(self, fault: Fault, sheet: str, lines: np.ndarray) -> None:
        if not len(lines):
            return
        if not (known := [group for group in self.unreadable if group.reason == fault.reason]):
            self.unreadable += (known := [Unreadable(*fault)])
        known[0].count += len(lines)
        listed = lines[: MAX_LISTED - len(known[0].lines)].tolist()
        known[0].lines += [f"{sheet}!{line}" for line in listed] if sheet else listed

    def refusal(self) -> PulseError:
        groups = sorted(self.unreadable, key=lambda group: -group.count)
        taken = f" The time was sought in {self.columns[0]['time']!r}." if self.columns else ""
        return PulseError(
            f"{self.left_out:,} of {self.left_out + self.rows:,} rows cannot be read, so none was imported: "
            f"{'; '.join(map(str, groups))}.{taken}",
            groups[0].next_step,
        )
