"""A coding sheet as a file. Only its columns count, so any program may sort it and save it again."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from weibo_pulse.coding.codebook import Codebook
from weibo_pulse.coding.labels import plain_label
from weibo_pulse.coding.workbook import workbook
from weibo_pulse.core.atomic import replacing
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.values import read_number
from weibo_pulse.files import as_text, find_column, write_table
from weibo_pulse.files.columns import listed
from weibo_pulse.files.names import column_called
from weibo_pulse.files.reading import about, read_whole

ID, TEXT, WEIGHT, CODE = "comment_id", "text", "weight", "code"
MOST_ROWS = 1_000_000
HEAD_ROWS = 5_000

_WHOLE_NUMBER_AS_FLOAT = re.compile(r"(\d+)\.0+|(\d)\.(\d{15})[eE]\+15")
_THOUSANDS_MARK = re.compile(r"[.,](?=\d{3}[.,])")


@dataclass(frozen=True)
class Sheet:
    path: Path
    columns: dict[str, list[str]]
    """The cells of each column as text, with "" for an empty one."""
    lines: np.ndarray
    """Where each row stands in the file."""

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """The column of this name, whatever its letter case and spaces."""
        return column_called(name, self.columns)

    def named(self, name: str) -> str:
        """The same, for a column that must be there."""
        if (column := self.find(name)) is None:
            raise PulseError(
                f"{self.path} has no column {name!r}. {listed(list(self.columns))}",
                f"Check the name. A sheet from `weibo-pulse sample` has {ID}, {TEXT}, {WEIGHT} and {CODE}.",
            )
        return column

    def cells(self, name: str) -> list[str]:
        return self.columns[self.named(name)]

    def labels(self, column: str) -> list[str]:
        """A column's cells without the differences of typing."""
        plain = {cell: plain_label(cell) for cell in set(self.columns[column])}
        return [plain[cell] for cell in self.columns[column]]

    def text_column(self, given: str | None = None) -> str:
        """The column that the user named, or else the one that has a usual name for texts."""
        with about(self.path):
            return find_column(self.head(), "text", given)

    def texts(self, given: str | None = None) -> list[str]:
        return self.columns[self.text_column(given)]

    def head(self) -> pa.Table:
        """The first rows, by which to tell what a column holds."""
        return pa.table(
            {name: pa.array(cells[:HEAD_ROWS], pa.string()) for name, cells in self.columns.items()}
        )

    def ids(self) -> list[str]:
        """The comments' ids, also where a program has written them as decimal numbers."""
        ids = [cell.strip().removeprefix("'") for cell in self.cells(ID)]
        floats = map(_WHOLE_NUMBER_AS_FLOAT.fullmatch, ids)
        return ["".join(found.groups("")) if found else id for id, found in zip(ids, floats, strict=True)]

    def weights(self) -> np.ndarray:
        """How many comments each row stands for."""
        cells = self.cells(WEIGHT)
        weights = np.array([_read_weight(cell) for cell in cells], float)
        if len(wrong := np.flatnonzero(~(weights > 0))):
            raise PulseError(
                f"{self.path}: the weight in line {self.lines[wrong[0]]} is {cells[wrong[0]][:20]!r}, "
                "which is no positive number.",
                "Each row needs the weight that it was drawn with: the number of comments that it stands for.",
            )
        return weights


def read_sheet(path: str | Path, text_column: str | None = None, label_column: str | None = None) -> Sheet:
    """The rows of every worksheet that has weights or, failing that, texts. A guide or notes are passed over."""
    path = Path(path).expanduser()
    blocks = list(read_whole(path, [ID, text_column, label_column]))
    roles = [_roles(block.rows, text_column, label_column) for block in blocks]
    needed = next((role for role in (WEIGHT, "text") if any(role in found for found in roles)), None)
    tables, lines, first_names = [], [], dict[str, str]()
    for block, found in zip(blocks, roles, strict=True):
        if needed is None or needed in found:
            # Later worksheets may call the same columns otherwise.
            names = {name: first_names.setdefault(role, name) for role, name in found.items()}
            names = {name: first for name, first in names.items() if first not in block.rows.column_names}
            cells = {names.get(name, name): as_text(block.rows[name]) for name in block.rows.column_names}
            tables.append(pa.table(cells))
            lines.append(block.lines)
    rows = pa.concat_tables(tables, promote_options="default")
    columns = {name: rows[name].fill_null("").to_pylist() for name in rows.column_names}
    sheet = Sheet(path, columns, np.concatenate(lines))
    is_a_sample = sheet.find(ID) and sheet.find(WEIGHT) and sheet.find(TEXT)
    return _without_remarks(sheet) if is_a_sample else sheet


def _without_remarks(sheet: Sheet) -> Sheet:
    """Leave out rows such as one of totals, which have no text and nothing like an id."""
    rows = enumerate(zip(sheet.cells(ID), sheet.cells(TEXT), strict=True))
    kept = [row for row, (id, text) in rows if text.strip() or re.search(r"\d", id)]
    columns = {name: [cells[row] for row in kept] for name, cells in sheet.columns.items()}
    return Sheet(sheet.path, columns, sheet.lines[kept])


def _roles(rows: pa.Table, text_column: str | None, label_column: str | None) -> dict[str, str]:
    """Those of the columns for texts, labels and weights that the rows clearly have."""
    found: dict[str, str] = {}
    for role, given in (("text", text_column), ("label", label_column), (WEIGHT, WEIGHT)):
        with suppress(PulseError):
            found[role] = find_column(rows, role, given, list(found.values()))
    return found


def write_sheet(path: Path, columns: dict[str, list[str]], coders: Sequence[str], book: Codebook) -> None:
    """Write the format that the file's ending names. In Excel, the columns `coders` get a drop-down."""
    table = pa.table({name: _typed(name, cells) for name, cells in columns.items()})
    if path.suffix.lower() == ".xlsx":
        with replacing(path) as file:
            file.write(workbook(table, TEXT, coders, book))
    else:
        write_table(path, table)


def _read_weight(cell: str) -> float | None:
    """The last point or comma is the decimal mark."""
    return read_number(_THOUSANDS_MARK.sub("", cell).replace(",", "."))


def _typed(name: str, cells: list[str]) -> pa.Array:
    if name == WEIGHT and None not in (numbers := [_read_weight(cell) for cell in cells]):
        return pa.array(numbers, pa.float64())
    return pa.array([cell or None for cell in cells], pa.string())
