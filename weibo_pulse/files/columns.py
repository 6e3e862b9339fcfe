"""Finding the column that holds the text, the label or the time, and saying why none was found."""

import re
from collections.abc import Collection, Mapping, Sequence

import pyarrow as pa

from weibo_pulse.core.dates import Precision, read_time
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.values import read_number
from weibo_pulse.files.cells import as_text
from weibo_pulse.files.names import aliases_in, column_called, has_header

SAMPLE_CELLS = 200

_NO_LETTERS = r"[ -@\[-`{-~\s]*"
_COUNT_OR_LIST = re.compile(
    rf"(?is){_NO_LETTERS}(?:(?:评论|comments?|nan|none|null){_NO_LETTERS})?(?:[万条wk]\W*)?|\[[{{'].*"
)


class NoColumn(PulseError):
    """A table has no column for a role."""


def find_column(rows: pa.Table, role: str, given: str | None = None, taken: Collection[str] = ()) -> str:
    """The column that the user named, or else the one whose name fits the role best, of those not `taken`.

    In a file without a header, it is the only column whose cells fit.
    """
    if given is not None:
        if found := column_called(given, rows.column_names):
            return found
        raise no_column(rows, role, f"There is no column {given!r}.")
    groups = candidates(rows, role, taken)
    if role == "text" and sum(map(len, groups)) > 1:  # `评论` and `comments` may as well be counts
        worded = [[name for name in group if _holds_words(rows[name])] for group in groups]
        groups = [group for group in worded if group] or groups
    if not groups:
        raise no_column(rows, role, f"No column has a name that is known for the {role}.")
    first, *others = groups[0]
    if any(not rows[name].equals(rows[first]) for name in others):
        raise unclear(rows, role, groups[0])
    return first


def find_columns(rows: pa.Table, roles: Mapping[str, str | None]) -> dict[str, str]:
    """A column for each role, given the name that the user gave or None. Our own labels are never chosen."""
    ours, found = own_output(rows.column_names), dict[str, str]()
    for role, given in roles.items():
        taken = [*ours, *found.values()]
        if role == "label" and ours and given is None and not candidates(rows, role, taken):
            raise no_column(
                rows, role, f"{ours[0]!r} is the classifier's own output, and no other label is known."
            )
        found[role] = find_column(rows, role, given, taken)
    return found


def candidates(rows: pa.Table, role: str, taken: Collection[str] = ()) -> list[list[str]]:
    """The columns that may play a role, in groups of equally good ones, the best first."""
    names = tuple(name for name in rows.column_names if name not in taken)
    if has_header(rows.column_names):
        return [found for _, found in aliases_in(names, role)]
    times = [name for name in names if _holds_times(rows[name])]
    others = [name for name in names if name not in times and (role != "text" or _holds_words(rows[name]))]
    found = times if role == "time" else others
    return [found] if found else []


def own_output(names: Sequence[str]) -> list[str]:
    """The columns in which `score` or `export` wrote the classifier's classes.

    Where the input had such a column already, ours got the prefix `predicted_`.
    """
    written = {name.lower(): name for name in names}
    if "scorer_version" not in written and not {"p_positive", "p_negative"} <= written.keys():
        return []
    return [
        written[name]
        for name in ("label", "emotion")
        if name in written and f"predicted_{name}" not in written
    ]


def no_column(rows: pa.Table, role: str, cause: str) -> NoColumn:
    return NoColumn(f"{cause} {listed(rows.column_names)}", f"Name the right one with --{role}-column.")


def unclear(rows: pa.Table, role: str, names: list[str]) -> PulseError:
    return PulseError(
        f"The {role} could be in {' or '.join(map(repr, names))}. {listed(rows.column_names)}",
        f"Name the right one with --{role}-column.",
    )


def listed(names: Sequence[str]) -> str:
    if not has_header(names):
        return f"The file has no header, so its columns are 'column 1' to 'column {len(names)}'."
    return f"The columns are: {', '.join(repr(name[:40]) for name in names[:60])}."


def _sample(column: pa.ChunkedArray) -> list[str]:
    cells = (cell.strip()[:200] for cell in as_text(column[: 25 * SAMPLE_CELLS]).to_pylist())
    return [cell for cell in cells if cell][:SAMPLE_CELLS]


def _holds_words(column: pa.ChunkedArray) -> bool:
    """Whether at least a fifth of the cells are more than counts or lists."""
    cells = _sample(column)
    worded = [cell for cell in cells if not _COUNT_OR_LIST.fullmatch(cell) and read_number(cell) is None]
    return len(worded) > len(cells) / 5


def _holds_times(column: pa.ChunkedArray) -> bool:
    """Whether most cells are written as times. Bare numbers may be ids, and do not count."""
    cells = _sample(column)
    times = [cell for cell in cells if not cell.isdecimal() and read_time(cell).precision < Precision.EMPTY]
    return len(times) > len(cells) / 2
