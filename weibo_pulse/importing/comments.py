"""From a file's rows to rows of the comments table, each with its key and without its author's name."""

from binascii import hexlify
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from weibo_pulse.core.arrays import DAY, Values, codes, first_of, mask
from weibo_pulse.core.dates import Precision
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.core.text import MAX_TEXT_LENGTH
from weibo_pulse.files import as_text, read_blocks
from weibo_pulse.files.cells import BROKEN, Block
from weibo_pulse.files.names import NoColumn
from weibo_pulse.files.reading import about
from weibo_pulse.importing import details
from weibo_pulse.importing.identifiers import Ids, labels, read_ids
from weibo_pulse.importing.layout import Layout, choose_layout
from weibo_pulse.importing.options import Options
from weibo_pulse.importing.shapes import flat_blocks, shifted_rows
from weibo_pulse.importing.summary import Fault, FileSummary
from weibo_pulse.importing.timing import Timing, timing
from weibo_pulse.schema import TEXT, TIME
from weibo_pulse.store.inbox import is_plausible

HOPELESS_AFTER = 100_000
"""A file is given up once this many rows have failed and none was read."""

_OTHER_COLUMN = "If another column has the time of writing or Weibo's ids, name it with --time-column."
_FAULTS = {
    Precision.DATE_ONLY: Fault("with a date but no time of day, which 12-minute bins need", _OTHER_COLUMN),
    Precision.NO_YEAR: Fault(
        "with a time that has no year, such as 4月13日 23:00", "Give the year with --year."
    ),
    Precision.AMBIGUOUS: Fault(
        "with an ambiguous date such as 01/02/2020, whose day or month may come first",
        "Say which with --date-order dmy, mdy or ymd.",
    ),
    Precision.RELATIVE: Fault(
        "with a relative time, such as 5分钟前 or 今天 09:12",
        "Give the time of the crawl with --crawled-at; hours and days ago are too coarse even then. "
        + _OTHER_COLUMN,
    ),
    Precision.TIME_ONLY: Fault(
        "with a time of day but no date", "Name both columns: --time-column 'DATE+TIME'."
    ),
    Precision.EMPTY: Fault("without a time", _OTHER_COLUMN),
    Precision.UNREADABLE: Fault(
        "with a time that cannot be read", f"Write times as 2020-03-01 14:30. {_OTHER_COLUMN}"
    ),
}
_IMPLAUSIBLE = Fault("with a time before Weibo opened in 2009, or in the future", _OTHER_COLUMN)
_TOO_LONG = Fault(f"with a text of more than {MAX_TEXT_LENGTH:,} characters", "Check --text-column.")
_BROKEN = Fault(BROKEN, "Mend those lines. JSON needs one object a line, or an array of objects.")
_SHIFTED = Fault("with more cells than the header", "Put texts that hold the separator in quotation marks.")
_NO_COLUMNS = Fault("under a header without a text or a time", "Check --text-column and --time-column.")
_KINDS = pa.array(["comment", "reply", "post"])


class Empty(PulseError):
    """A file has no rows."""


class FileReader:
    """Reads one file. `scope` keeps its own ids apart from those of other files."""

    def __init__(self, path: Path, scope: str, options: Options, hasher: Hasher) -> None:
        self.path, self.scope, self.options, self.hasher = path, scope, options, hasher
        self.summary = FileSummary(str(path))
        self._layouts: dict[tuple[str, ...], Layout] = {}
        self._refusal: NoColumn | None = None

    def comments(self, advance: Callable[[float], None]) -> Iterator[pa.Table]:
        """The readable rows, a part at a time. Raises at the end if they are not to be imported."""
        summary, given = self.summary, [self.options.text_column, self.options.time_column]
        with about(self.path):
            for block in read_blocks(self.path, given, advance):
                summary.leave_out(_BROKEN, block.sheet, np.array(block.broken, int))
                for part in flat_blocks(block, given) if len(block.rows) else []:
                    if layout := self._layout(part):
                        yield self._convert(part, layout)
                if summary.left_out >= HOPELESS_AFTER and not summary.rows:
                    break
            if self._refusal and not summary.columns:
                raise self._refusal
            ambiguous = any(
                group.reason == _FAULTS[Precision.AMBIGUOUS].reason for group in summary.unreadable
            )
            if summary.left_out > summary.rows or ambiguous:  # else the first 12 days of each month would go
                raise summary.refusal()
            if not summary.rows:
                raise Empty("The file has no rows.", "Give a table of posts or comments under a header.")

    def _layout(self, block: Block) -> Layout | None:
        names = tuple(block.rows.column_names)
        if names not in self._layouts:
            try:
                layout = self._layouts[names] = choose_layout(block.rows, self.options)
            except NoColumn as refusal:
                self._refusal = self._refusal or refusal
                if block.sheet:
                    what = f"of sheet {block.sheet!r} were passed over: it has no text or no time column"
                    self.summary.note(what, len(block.rows))
                else:
                    self.summary.leave_out(_NO_COLUMNS, "", block.lines)
                return None
            if layout.columns not in self.summary.columns:
                self.summary.columns.append(layout.columns)
        return self._layouts[names]

    def _convert(self, block: Block, layout: Layout) -> pa.Table:
        rows, summary = block.rows, self.summary
        raw = as_text(layout.cells(rows, "text"))
        own = _without_collisions(read_ids(layout.cells(rows, "id")), raw)
        timed = timing(layout.times(rows), own, self.options.context, ids_are_own=True)
        kept = np.flatnonzero(self._readable(block, layout, raw, timed))
        if len(kept) < len(rows):
            rows, raw = rows.take(kept), raw.take(kept)
            own = own.take(kept)
            timed = Timing(*(values[kept] for values in timed))

        written, names = pa.array(timed.times, TIME), labels(layout.cells(rows, "author"))
        text = details.texts(raw, names)
        author = details.author_keys(layout.cells(rows, "author_id"), names, self.hasher)
        threads = read_ids(layout.cells(rows, "post_id"))
        parents = read_ids(layout.cells(rows, "parent"))
        if (own.rounded.sum() > len(rows) / 2) and not (threads.numbers % 10).any():
            threads = threads.without(threads.numbers > 0)
        post_id = self._references(threads, timed.times, "post")
        key = self._keys(own, timed, layout.linked, post_id, author, text)
        parent_id = self._references(parents, timed.times, "id")
        parent_id = pc.if_else(pc.equal(parents.texts, own.texts), None, parent_id)
        kind = labels(layout.cells(rows, "kind"))
        usual = "post" if layout.posts else pc.if_else(parent_id.is_valid(), "reply", "comment")
        kind = pc.if_else(pc.is_in(kind, _KINDS), kind, usual)
        region, region_source = details.places(rows, layout, written)

        summary.rows += len(rows)
        ends = [end for end in (summary.first, summary.last, *pc.min_max(written).as_py().values()) if end]
        summary.first, summary.last = min(ends, default=None), max(ends, default=None)
        summary.note("take their exact time from their Weibo id", timed.from_id.sum())
        summary.note(
            "have ids that a spreadsheet rounded, which count as absent",
            (own.rounded | threads.rounded).sum(),
        )
        summary.note(
            "have an id that, were it Weibo's, would give another time than the time column",
            ((own.numbers > 0) & ~timed.genuine).sum(),
        )
        return pa.table(
            {
                "comment_id": key,
                "post_id": pc.if_else(pc.equal(kind, "post"), key, post_id),
                "parent_id": parent_id,
                "kind": kind,
                "created_at": written,
                "text": text,
                "author_key": author,
                "region": region,
                "region_source": region_source,
                "likes": details.likes(layout.cells(rows, "likes")),
            }
        )

    def _readable(self, block: Block, layout: Layout, raw: pa.Array, timed: Timing) -> np.ndarray:
        good = np.ones(len(raw), bool)
        if "post_text" in layout.columns:
            of_post = mask(pc.not_equal(labels(layout.cells(block.rows, "post_text")), ""))
            good = ~(of_post & (timed.precisions == Precision.EMPTY) & mask(pc.equal(labels(raw), "")))
            self.summary.note("hold a post and no comment, and were passed over", (~good).sum())
        faults = [(_SHIFTED, shifted_rows(block))]
        faults += [(fault, timed.precisions == precision) for precision, fault in _FAULTS.items()]
        faults += [(_IMPLAUSIBLE, ~is_plausible(timed.times))]
        faults += [(_TOO_LONG, mask(pc.greater(pc.utf8_length(raw), MAX_TEXT_LENGTH)))]
        for fault, affected in faults:
            self.summary.leave_out(fault, block.sheet, block.lines[good & affected])
            good &= ~affected
        return good

    def _references(self, found: Ids, times: np.ndarray, space: str) -> pa.Array:
        """The keys of posts or parents. Their ids are Weibo's if most are older than the rows under them."""
        shaped = found.numbers > 0
        if 2 * np.count_nonzero(shaped & (found.times < times + DAY)) <= shaped.sum():
            shaped[:] = False
        own = pc.dictionary_encode(
            pc.if_else(~shaped & mask(pc.not_equal(found.texts, "")), found.texts, None)
        )
        scoped = self._digests(_lines(f"{space}\n{self.scope}", own.dictionary)).take(own.indices)
        return pc.if_else(shaped, found.texts, scoped)

    def _keys(
        self, own: Ids, timed: Timing, linked: bool, post_id: pa.Array, author: pa.Array, text: pa.Array
    ) -> pa.Array:
        """A Weibo id as it is. Otherwise a digest, of the first of these that the row has.

        - The file's own id. Unless replies refer to it, it may be a row number that starts again on each
          page, so time and text count too.
        - Post, author, time and text.
        - Its place in the file: without an author, rows that look alike stay apart.
        """
        made = ~timed.genuine
        if not made.any():
            return own.texts
        content = _lines(as_text(pa.array(timed.times)), text)
        material = _lines(f"id\n{self.scope}", own.texts, *([] if linked else [content]))
        if (absent := mask(pc.equal(own.texts, ""))).any():
            place = _lines(f"row\n{self.scope}", as_text(pa.array(np.arange(len(text)) + self.summary.rows)))
            material = pc.if_else(
                absent, pc.coalesce(_lines(as_text(post_id), author, content), place), material
            )
        return pc.replace_with_mask(own.texts, made, self._digests(material.filter(made)))

    def _digests(self, material: pa.Array) -> pa.Array:
        """SipHash under the user's key, which pandas does for a whole array: `k` and 16 hex digits."""
        cells = material.cast(pa.binary()).to_numpy(zero_copy_only=False)
        hashes = hash_array(cells, hash_key=self.hasher.digest("keys")[:16], categorize=False)
        digits = np.frombuffer(hexlify(hashes.astype(">u8").tobytes()), "S16")
        return pc.binary_join_element_wise("k", pa.array(digits).cast(TEXT), "")


def _lines(*parts: Values | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "\n")


def _without_collisions(own: Ids, texts: pa.Array) -> Ids:
    """An id that ends in 0 and stands on different texts was rounded too."""
    suspects = np.flatnonzero((own.numbers > 0) & (own.numbers % 10 == 0))
    if not len(suspects):
        return own
    pairs = suspects[first_of(codes(own.numbers[suspects], texts.take(suspects)))]
    numbers, counts = np.unique(own.numbers[pairs], return_counts=True)
    return own.without(np.isin(own.numbers, numbers[counts > 1]))
