"""The ids under which a file's rows, their threads and their parents are stored."""

from binascii import hexlify

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pandas.util import hash_array

from weibo_pulse.core.arrays import DAY, Values
from weibo_pulse.core.privacy import Hasher
from weibo_pulse.files.cells import is_given
from weibo_pulse.importing.identifiers import Ids
from weibo_pulse.importing.timing import Timing
from weibo_pulse.schema import TEXT

_NEW_LINE = pa.scalar("\n")


class Keys:
    """Weibo's ids stay as they are. Others become digests, which keep them apart from other files' ids."""

    def __init__(self, hasher: Hasher) -> None:
        self._secret = hasher.digest("keys")[:16]

    def of_references(self, found: Ids, times: np.ndarray, scope: str) -> pa.Array:
        """The keys of posts or parents. Their ids are Weibo's if most are older than the rows under them."""
        is_weibos = found.numbers > 0
        if np.count_nonzero(is_weibos & (found.times < times + DAY)) <= is_weibos.sum() / 2:
            is_weibos[:] = False
        is_own = ~is_weibos & is_given(found.texts)
        if not is_own.any():
            return found.texts.take(pa.array(np.arange(len(times)), mask=~is_weibos))
        own = pc.dictionary_encode(found.texts.take(pa.array(np.arange(len(times)), mask=~is_own)))
        keys = self.digests(lines(scope, own.dictionary)).take(own.indices)
        return pc.if_else(is_weibos, found.texts, keys) if is_weibos.any() else keys

    def of_rows(
        self, own: Ids, timed: Timing, rows: dict[str, pa.Array], source: str, first_place: int, linked: bool
    ) -> pa.Array:
        """A Weibo id as it is. Otherwise a digest, of the first of these that the row has.

        - The file's own id. Unless it is `linked` to by replies, it may be a row number that starts again
          on each page, so time and text count too.
        - Post, author, time and text.
        - Its place in the file: without an author, rows that look alike stay apart.
        """
        made = ~timed.genuine
        if not made.any():
            return own.texts
        content = [pa.array(timed.times).cast(TEXT), rows["text"]]
        has_id = is_given(own.texts)
        material = lines(f"id\n{source}", own.texts, *([] if linked else content)) if has_id.any() else None
        if not has_id.all():
            place = lines(f"row\n{source}", pa.array(np.arange(len(made)) + first_place).cast(TEXT))
            without_id = pc.coalesce(
                lines(rows["post_id"].fill_null(""), rows["author_key"], *content), place
            )
            material = without_id if material is None else pc.if_else(has_id, material, without_id)
        assert material is not None
        if made.all():
            return self.digests(material)
        return pc.replace_with_mask(own.texts, made, self.digests(material.filter(made)))

    def digests(self, material: pa.Array) -> pa.Array:
        """SipHash under the user's key, which pandas does for a whole array: `k` and 16 hex digits."""
        cells = material.cast(pa.binary()).to_numpy(zero_copy_only=False)
        hashes = hash_array(cells, hash_key=self._secret, categorize=False)
        digits = np.frombuffer(hexlify(hashes.astype(">u8").tobytes()), "S16")
        return pa.array(np.strings.add(b"k", digits)).cast(TEXT)


def lines(*parts: Values | str) -> pa.Array:
    texts = [pa.scalar(part, TEXT) if isinstance(part, str) else part for part in parts]
    return pc.binary_join_element_wise(*texts, _NEW_LINE)
