"""The ids under which a file's rows, their threads and their parents are stored."""

from binascii import hexlify

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from weibo_pulse.core.arrays import DAY, Values, codes, first_of
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.files.cells import is_given, null_unless
from weibo_pulse.importing.identifiers import Ids
from weibo_pulse.importing.timing import Timing
from weibo_pulse.schema import TEXT

_NEW_LINE = pa.scalar("\n")


class Keys:
    """Weibo's ids stay as they are. Others become digests, which keep them apart from other files' ids."""

    def __init__(self, hasher: Hasher) -> None:
        self._secret = hasher.digest("keys")[:16]

    def of_references(self, found: Ids, times: np.ndarray, scope: str | pa.Array) -> pa.Array:
        """The keys of posts or parents. Their ids are Weibo's if most are older than the rows under them.

        Any other id holds only within its `scope`.
        """
        is_weibos = found.numbers > 0
        if np.count_nonzero(is_weibos & (found.times < times + DAY)) <= is_weibos.sum() / 2:
            is_weibos[:] = False
        is_own = ~is_weibos & is_given(found.texts)
        if not is_own.any():
            return null_unless(is_weibos, found.texts)
        own = pc.dictionary_encode(null_unless(is_own, _lines(scope, found.texts)))
        keys = self._digests(own.dictionary).take(own.indices)
        return pc.if_else(is_weibos, found.texts, keys) if is_weibos.any() else keys

    def of_rows(
        self, own: Ids, timed: Timing, rows: dict[str, pa.Array], source: str, first_place: int, linked: bool
    ) -> pa.Array:
        """A Weibo id as it is. Otherwise a digest, of the first of these that the row has.

        - The file's own id, with the time and text, since it may be a row number that starts again on
          each page. Where replies are `linked` to the ids, an id that has one text in its thread is enough.
        - Post, author, time and text.
        - Its place in the file: without an author, rows that look alike stay apart.
        """
        made = ~timed.genuine
        if not made.any():
            return own.texts
        content = [pa.array(timed.times).cast(TEXT), rows["text"]]
        has_id = is_given(own.texts)
        choices = []
        if linked:
            in_thread = _lines(id_scope(source, rows["post_id"]), own.texts)
            choices.append(null_unless(has_id & _has_one_text(in_thread, rows["text"]), in_thread))
        if has_id.any():
            choices.append(null_unless(has_id, _lines(f"id\n{source}", own.texts, *content)))
        if not has_id.all():
            choices.append(_lines(rows["post_id"].fill_null(""), rows["author_key"], *content))
            choices.append(_lines(f"row\n{source}", pa.array(np.arange(len(made)) + first_place).cast(TEXT)))
        material = pc.coalesce(*choices)
        if made.all():
            return self._digests(material)
        return pc.replace_with_mask(own.texts, made, self._digests(material.filter(made)))

    def _digests(self, material: pa.Array) -> pa.Array:
        """SipHash under the user's key, which pandas does for a whole array: `k` and 16 hex digits."""
        cells = material.cast(pa.binary()).to_numpy(zero_copy_only=False)
        hashes = hash_array(cells, hash_key=self._secret, categorize=False)
        digits = np.frombuffer(hexlify(hashes.astype(">u8").tobytes()), "S16")
        return pa.array(np.strings.add(b"k", digits)).cast(TEXT)


def id_scope(source: str, threads: pa.Array) -> pa.Array:
    """A file's own comment ids may start again in each thread."""
    return _lines(f"id\n{source}", threads.fill_null(""))


def _has_one_text(ids: pa.Array, texts: pa.Array) -> np.ndarray:
    same_id = codes(ids)
    return np.bincount(same_id[first_of(codes(same_id, texts))])[same_id] == 1


def _lines(*parts: Values | str) -> pa.Array:
    """For each row, the parts as the lines of one text. It is null where a part is."""
    texts = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*texts, _NEW_LINE)
