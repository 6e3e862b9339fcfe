"""What was read from a file, and what was not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.times import show
from weibo_pulse.files.cells import list_lines
from weibo_pulse.importing.faults import Fault
from weibo_pulse.store.catalog import KeptType

MAX_LISTED = 10_000
"""Lines that are listed for one reason. All are counted."""
MAX_SHOWN = 20
"""Choices of columns in a printed summary."""
MAX_NAMED = 100
"""Unused columns in a printed summary."""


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
    follows: bool = False
    """Whether it was added to an earlier file of the same path, whose rows stay."""
    rows: int = 0
    """Posts and comments read, repeats included."""
    first: datetime | None = None
    last: datetime | None = None
    columns: list[dict[str, str]] = field(default_factory=list)
    """For each header in the file, the column that was taken for each role."""
    kept: dict[str, KeptType] = field(default_factory=dict)
    """The user's own columns, with their types."""
    unused: list[str] = field(default_factory=list)
    """The columns that were left out."""
    unreadable: list[Unreadable] = field(default_factory=list)
    notes: dict[str, int] = field(default_factory=dict)
    """What else was done, and to how many rows."""
    warnings: list[str] = field(default_factory=list)

    @property
    def left_out(self) -> int:
        return sum(group.count for group in self.unreadable)

    def has(self, fault: Fault) -> bool:
        return any(group.reason == fault.reason for group in self.unreadable)

    def add_header(self, columns: dict[str, str], unused: list[str]) -> None:
        if columns not in self.columns:
            self.columns.append(columns)
        self.unused = list(dict.fromkeys(self.unused + unused))

    def add_rows(self, written: pa.Array) -> None:
        ends = pc.min_max(written).as_py()
        self.rows += len(written)
        self.first = min(self.first or ends["min"], ends["min"])
        self.last = max(self.last or ends["max"], ends["max"])

    def note(self, what: str, rows: int) -> None:
        if rows:
            self.notes[what] = self.notes.get(what, 0) + int(rows)

    def leave_out(self, fault: Fault, sheet: str, lines: np.ndarray) -> None:
        if not len(lines):
            return
        if not self.has(fault):
            self.unreadable.append(Unreadable(*fault))
        group = next(group for group in self.unreadable if group.reason == fault.reason)
        group.count += len(lines)
        listed = lines[: MAX_LISTED - len(group.lines)].tolist()
        group.lines += [f"{sheet}!{line}" for line in listed] if sheet else listed

    def refusal(self) -> PulseError:
        groups = sorted(self.unreadable, key=lambda group: -group.count)
        taken = f" The time was sought in {self.columns[0]['time']!r}." if self.columns else ""
        return PulseError(
            f"{self.left_out:,} of {self.left_out + self.rows:,} rows cannot be read, so none was imported: "
            f"{'; '.join(map(str, groups))}.{taken}",
            groups[0].next_step,
        )


def subject(files: Sequence[FileSummary]) -> str:
    return files[0].path if len(files) == 1 else f"{len(files):,} files"


def described(files: Sequence[FileSummary]) -> list[str]:
    """One summary of all files, as lines. Each distinct choice of columns stands once."""
    unreadable = [f"unreadable, left out: {group}. {group.next_step}" for group in _unreadable_in(files)]
    details = [*_about_columns(files), *_notes_and_warnings(files), *unreadable]
    return [_heading(files), *(f"  {line}" for line in details)]


def _heading(files: Sequence[FileSummary]) -> str:
    rows = sum(file.rows for file in files)
    first = min(file.first for file in files if file.first)
    last = max(file.last for file in files if file.last)
    heading = f"{subject(files)}: {rows:,} rows read, {show(first)} to {show(last)} Beijing time"
    if replaced := sum(file.replaced for file in files):
        heading += f", in place of its earlier import{_of(files, replaced)}"
    if following := sum(file.follows for file in files):
        heading += f", added to the earlier import of that name{_of(files, following)}"
    return heading


def _about_columns(files: Sequence[FileSummary]) -> Iterator[str]:
    choices = Counter(tuple(columns.items()) for file in files for columns in file.columns)
    for columns, count in choices.most_common(MAX_SHOWN):
        yield f"columns{_of(files, count)}: " + ", ".join(f"{role} = {name!r}" for role, name in columns)
    if len(choices) > MAX_SHOWN:
        yield f"and {len(choices) - MAX_SHOWN:,} further choices of columns, which --json lists"
    if kept := {name: kind for file in files for name, kind in file.kept.items()}:
        yield "kept: " + ", ".join(f"{name} ({kind})" for name, kind in kept.items())
    if unused := list(dict.fromkeys(name for file in files for name in file.unused)):
        more = f" and {len(unused) - MAX_NAMED:,} more" if len(unused) > MAX_NAMED else ""
        names = ", ".join(repr(name[:40]) for name in unused[:MAX_NAMED])
        yield f"columns left out: {names}{more}. --keep carries a column, and --column gives it a role."


def _notes_and_warnings(files: Sequence[FileSummary]) -> Iterator[str]:
    for what in dict.fromkeys(what for file in files for what in file.notes):
        counts = [file.notes[what] for file in files if what in file.notes]
        yield f"{sum(counts):,} rows{_of(files, len(counts))} {what}"
    warned = Counter(warning for file in files for warning in file.warnings)
    for warning, count in warned.most_common(MAX_SHOWN):
        yield f"Warning{_of(files, count)}: {warning}"


def _of(files: Sequence[FileSummary], count: int) -> str:
    """Says how many of several files a line is about."""
    return "" if len(files) == 1 else f" ({count:,} of the files)"


def _unreadable_in(files: Sequence[FileSummary]) -> list[Unreadable]:
    """One group for each reason. Of several files, a line is given as `path:line`."""
    groups: dict[str, Unreadable] = {}
    for file in files:
        for own in file.unreadable:
            group = groups.setdefault(own.reason, Unreadable(own.reason, own.next_step))
            group.count += own.count
            group.lines += (
                own.lines if len(files) == 1 else [f"{file.path}:{line}" for line in own.lines[:10]]
            )
    return list(groups.values())
