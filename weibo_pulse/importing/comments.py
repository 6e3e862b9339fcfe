"""From a file's rows to rows of the comments table, each with its key and without its author's name."""

import hashlib
from collections.abc import Iterable, Iterator
from datetime import date
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.core.arrays import DAY, micros
from weibo_pulse.core.dates import Precision
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.text import MAX_TEXT_LENGTH
from weibo_pulse.files.cells import Block, as_text, is_given
from weibo_pulse.files.columns import NoColumn, listed
from weibo_pulse.files.names import UNNAMED, column_called, has_header, plain
from weibo_pulse.importing import details, faults, kept, persons
from weibo_pulse.importing.finding import printable
from weibo_pulse.importing.identifiers import Ids, as_written, labels, read_ids, without_collisions
from weibo_pulse.importing.keys import Keys, id_scope
from weibo_pulse.importing.layout import Layout, choose_layout
from weibo_pulse.importing.options import Options
from weibo_pulse.importing.shapes import flat_blocks, header_is_short, shifted_rows
from weibo_pulse.importing.summary import FileSummary
from weibo_pulse.importing.timing import Timing, timing
from weibo_pulse.schema import TEXT, TIME
from weibo_pulse.store.catalog import AuthorsBy
from weibo_pulse.store.inbox import is_plausible, placed_times

HOPELESS_AFTER = 100_000
"""A file is given up once this many rows have failed and none was read."""

_KINDS = pa.array(["comment", "reply", "post"])
_COMMENT, _REPLY, _POST = _KINDS


class Empty(PulseError):
    """A file has no rows."""


class FileReader:
    """Reads one file as the source of that name, and fills in its summary."""

    def __init__(self, path: Path, source: str, options: Options, hasher: Hasher) -> None:
        self.path, self.source, self.options, self.hasher = path, source, options, hasher
        self.summary = FileSummary(str(path), source)
        self.header: str | None = None
        """A digest of the names in the file's first header."""
        self.names: dict[str, None] = {}
        """The names of all its columns."""
        self.days: set[date] = set()
        self.authors_by: AuthorsBy = None
        self.all_have_authors = self.all_have_weibo_ids = True
        self._keys = Keys(hasher)
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._refusal: NoColumn | None = None

    def comments(self, blocks: Iterable[Block]) -> Iterator[pa.Table]:
        """The readable rows, a part at a time. Raises at the end if they are not to be imported."""
        summary = self.summary
        for block in blocks:
            summary.leave_out(faults.BROKEN, block.sheet, np.array(block.broken, int))
            for part in flat_blocks(block, self.options) if len(block.rows) else []:
                if (layout := self._layout(part)) and len(rows := self._convert(part, layout)):
                    yield rows
            if summary.left_out >= HOPELESS_AFTER and not summary.rows:
                break
        self._check()

    def _check(self) -> None:
        summary = self.summary
        if self._refusal and not summary.columns:
            raise self._refusal
        # Where the order of day and month is open, the first 12 days of each month would be left out.
        if summary.left_out > summary.rows or summary.has(faults.OF_TIMES[Precision.AMBIGUOUS]):
            raise summary.refusal()
        if not summary.rows:
            raise Empty("The file has no rows.", "Give a table of posts or comments under a header.")
        wanted = [name for role, name in self.options.columns.items() if role != "time"]
        for name in filter(None, [*wanted, *self.options.keep.values()]):
            if not column_called(name, self.names):
                raise PulseError(
                    f"There is no column {name!r}. {listed(list(self.names))}", "Check its spelling."
                )

    def _layout(self, block: Block) -> Layout | None:
        names = tuple(block.rows.column_names)
        if names not in self._layouts:
            try:
                self._layouts[names] = choose_layout(block.rows, self.options)
            except NoColumn as refusal:
                self._refusal = self._refusal or refusal
                if block.sheet:
                    what = f"of sheet {block.sheet!r} were passed over: it has no text or no time column"
                    self.summary.note(what, len(block.rows))
                else:
                    self.summary.leave_out(faults.NO_COLUMNS, "", block.lines)
                return None
            self._note_header(names, self._layouts[names])
        return self._layouts[names]

    def _note_header(self, names: tuple[str, ...], layout: Layout) -> None:
        for role in ("id", "post_id"):  # these are stored as they are written
            column = layout.columns.get(role, "")
            if self.options.columns.get(role) and persons.names_a_person(column):
                raise persons.refusal(column)
        self.names |= dict.fromkeys(names)
        self.header = self.header or _header_digest(names)
        used = {name for role, name in layout.columns.items() if role != "post_text"}
        used |= {column_called(name, names) or "" for name in self.options.keep.values()}
        self.summary.add_header(layout.columns, [name for name in names if name not in used])

    def _convert(self, block: Block, layout: Layout) -> pa.Table:
        rows = block.rows
        raw = as_text(layout.cells(rows, "text"))
        own = without_collisions(layout.ids(rows, "id"), raw)
        timed = timing(layout.times(rows), own, self.options.context, ids_are_own=True)
        good = np.flatnonzero(self._readable(block, layout, raw, timed))
        if not len(good):
            return pa.table({})
        if len(good) < len(rows):
            rows, raw, own, timed = rows.take(good), raw.take(good), own.take(good), timed.take(good)

        names = labels(layout.cells(rows, "author"))
        written = pa.array(placed_times(timed.times, own.numbers * timed.genuine), TIME)
        authors, authors_by = details.author_keys(layout.ids(rows, "author_id"), names, self.hasher)
        columns = {"created_at": written, "text": details.texts(raw, names), "author_key": authors}
        columns |= self._ids(rows, layout, own, timed, columns)
        columns |= details.places(rows, layout, written)
        columns |= details.likes_and_curation(rows, layout)
        if own_columns := self._own_columns(rows, layout, names, block.typed):
            columns["kept"] = kept.as_maps(own_columns, len(rows))

        self._note_rows(columns, own, timed, authors_by)
        self.summary.note(faults.SHORT_HEADER, len(rows) if header_is_short(rows) else 0)
        return pa.table(columns)

    def _note_rows(
        self, columns: dict[str, pa.Array], own: Ids, timed: Timing, authors_by: AuthorsBy
    ) -> None:
        written = columns["created_at"]
        self.days.update(np.unique(micros(written) // DAY).astype("datetime64[D]").tolist())
        self.authors_by = self.authors_by or authors_by
        self.all_have_authors &= not columns["author_key"].null_count
        self.all_have_weibo_ids &= bool(timed.genuine.all())
        self.summary.add_rows(written)
        self.summary.note("take their exact time from their Weibo id", timed.from_id.sum())
        self.summary.note(faults.ID_OF_ANOTHER_TIME, ((own.numbers > 0) & ~timed.genuine).sum())

    def _readable(self, block: Block, layout: Layout, raw: pa.Array, timed: Timing) -> np.ndarray:
        """Which rows can be stored. Each other row is noted in the summary, under its first fault."""
        good = np.ones(len(raw), bool)
        if "post_text" in layout.columns:
            has_post = is_given(labels(layout.cells(block.rows, "post_text")))
            good = ~has_post | (timed.precisions != Precision.EMPTY) | is_given(labels(raw))
            self.summary.note("hold a post and no comment, and were passed over", (~good).sum())
        found = {faults.SHIFTED: shifted_rows(block)}
        found |= {fault: timed.precisions == precision for precision, fault in faults.OF_TIMES.items()}
        found[faults.IMPLAUSIBLE] = ~is_plausible(timed.times)
        found[faults.TOO_LONG] = pc.utf8_length(raw).to_numpy() > MAX_TEXT_LENGTH
        for fault, affected in found.items():
            self.summary.leave_out(fault, block.sheet, block.lines[good & affected])
            good &= ~affected
        return good

    def _ids(
        self, rows: pa.Table, layout: Layout, own: Ids, timed: Timing, content: dict[str, pa.Array]
    ) -> dict[str, pa.Array]:
        """Each row's kind, its id, and those of its thread and its parent. A key may be made from `content`."""
        columns = self._threads(rows, layout, own, timed)
        columns["comment_id"] = self._keys.of_rows(
            own, timed, content | columns, self.source, self.summary.rows, layout.linked
        )
        columns["source_id"] = self._as_written(rows, layout, "id")
        columns |= self._kinds(rows, layout, own, timed, columns["post_id"])
        is_post = pc.equal(columns["kind"], _POST)
        has_stated_threads = self.options.thread_per_file or self.options.columns.get("post_id")
        if is_post.true_count and not has_stated_threads:  # a post is its own thread
            columns["post_id"] = pc.if_else(is_post, columns["comment_id"], columns["post_id"])
            columns["source_post_id"] = pc.if_else(is_post, columns["source_id"], columns["source_post_id"])
        return columns

    def _threads(self, rows: pa.Table, layout: Layout, own: Ids, timed: Timing) -> dict[str, pa.Array]:
        """Files with the same columns are taken to number their threads alike."""
        if self.options.thread_per_file:
            written = pa.repeat(printable(self.path.stem), len(rows))
            threads, scope = read_ids(written), printable(str(self.path.resolve()))
            if not threads.numbers.any():  # any other name will do too, even `0`
                threads = Ids(written, threads.numbers, threads.rounded)
        else:
            written, scope = self._as_written(rows, layout, "post_id"), self.header or ""
            threads = layout.ids(rows, "post_id")
            were_rounded_too = own.rounded.sum() > len(rows) / 2 and not (threads.numbers % 10).any()
            if were_rounded_too:
                threads = threads.without(threads.numbers > 0)
        self.summary.note(faults.ROUNDED_IDS, (own.rounded | threads.rounded).sum())
        return {
            "post_id": self._keys.of_references(threads, timed.times, f"post\n{scope}"),
            "source_post_id": written,
        }

    def _kinds(
        self, rows: pa.Table, layout: Layout, own: Ids, timed: Timing, threads: pa.Array
    ) -> dict[str, pa.Array]:
        """Each row's kind, and for a reply its parent."""
        columns = {"kind": pa.repeat(_POST if layout.posts else _COMMENT, len(rows))}
        if "parent" in layout.columns:
            parents = layout.ids(rows, "parent")
            keys = self._keys.of_references(parents, timed.times, id_scope(self.source, threads))
            columns["parent_id"] = pc.if_else(pc.equal(parents.texts, own.texts), None, keys)
            if not layout.posts:
                columns["kind"] = pc.if_else(columns["parent_id"].is_valid(), _REPLY, _COMMENT)
        if "kind" in layout.columns:
            stated = labels(layout.cells(rows, "kind"))
            columns["kind"] = pc.if_else(pc.is_in(stated, _KINDS), stated, columns["kind"])
        return columns

    def _as_written(self, rows: pa.Table, layout: Layout, role: str) -> pa.Array:
        """A column of ids as the file wrote them, unless they are its authors'."""
        cells = layout.cells(rows, role)
        if role not in layout.columns or persons.are_authors(cells, layout.authors(rows).values()):
            return pa.nulls(len(rows), TEXT)
        written = as_written(cells)
        may_be_nicknames = role == "id" and role not in self.options.columns  # some scrapers call them `ID`
        if may_be_nicknames and pc.string_is_ascii(written).false_count:
            return pa.nulls(len(rows), TEXT)
        return written

    def _own_columns(
        self, rows: pa.Table, layout: Layout, authors: pa.Array, typed: bool
    ) -> dict[str, pa.Array]:
        """What `--set` and `--keep` add to the rows, as it is stored."""
        cells = {name: (pa.repeat(value, len(rows)), False) for name, value in self.options.constants.items()}
        for name, wanted in self.options.keep.items():
            if column := column_called(wanted, rows.column_names):
                _refuse_persons(rows, column, layout)
                cells[name] = rows[column], typed
        columns = {}
        for name, (values, is_typed) in cells.items():
            columns[name], kind = kept.stored_values(values, is_typed, authors, self.options.context)
            if columns[name].null_count < len(rows):
                self.summary.kept[name] = kept.widened(self.summary.kept.get(name), kind)
        return columns


def _header_digest(names: tuple[str, ...]) -> str:
    """The same for the same columns, in any order and spelling. Cells beyond the header do not count."""
    written = [name for name in names if not name.startswith(UNNAMED)] if has_header(names) else names
    return hashlib.sha256(ascii(sorted(map(plain, written))).encode()).hexdigest()[:16]


def _refuse_persons(rows: pa.Table, column: str, layout: Layout) -> None:
    cells, authors = rows[column], layout.authors(rows)
    if (
        column in authors
        or persons.are_authors(cells, authors.values())
        or persons.holds_persons(column, cells, authors.values())
    ):
        raise persons.refusal(column)
