"""Campaigns: texts that many accounts repeat with small changes, found by MinHash."""

from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
import pyarrow as pa
from rensa import RMinHash
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from weibo_pulse.core.masking import MASKED_NAME
from weibo_pulse.core.progress import progress
from weibo_pulse.selection.sql import Database

if TYPE_CHECKING:
    from weibo_pulse.selection.selected import Selected

FEWEST_ACCOUNTS = 10
SHORTEST = 12
"""Different Chinese characters. Many people write a shorter text, such as 武汉加油中国加油, of their own accord."""
LINKED = 0.5
"""Two texts are near-copies if they share so much of their pairs of characters (Jaccard's index)."""
BELONGS = 0.35
"""A campaign's texts share so much with its most typical one, so that no chain of near-copies drifts away."""
SHORTEST_CORE = 9.5
"""The pairs that a campaign's copies share with that text, on average.
Fewer are a turn of phrase, unless many of the copies are exact."""
HASHES, HASHES_A_BAND = 72, 3
ROUNDS = 3
"""What does not belong to a campaign may form another. So often is that tried."""
_AT_ONCE = 20_000

_NOT_THE_WORDING = rf"(?s)// ?@.*|(?:回复)?{MASKED_NAME}|#[^#]{{1,50}}#|\[[^\[\]]{{1,8}}\]|[^\p{{Han}}]"
"""The quoted chain, mentions, tags and emoticons, and all but Chinese characters."""
_WORDINGS = f"""
    select row, wording, hash(wording) as key from (
        select row, regexp_replace(text, ?, '', 'g') as wording from texts where length(text) >= {SHORTEST}
    ) where length(wording) >= {SHORTEST}
"""


class _Wordings(NamedTuple):
    """The distinct wordings."""

    keys: np.ndarray
    signatures: np.ndarray
    """A byte of each MinHash of the wording's pairs of characters."""
    sizes: np.ndarray
    """How many pairs it has."""


class Campaigns:
    """Knows which campaign a text belongs to."""

    def __init__(self, database: Database, keys: np.ndarray, numbers: np.ndarray) -> None:
        self._database = database
        self._keys, self._numbers = np.append(keys, np.iinfo(np.uint64).max), np.append(numbers, -1)

    @classmethod
    def among(cls, selected: "Selected") -> Self:
        """The campaigns among the selected comments."""
        (keys, signatures, sizes), uses = _read(selected)
        order = np.argsort(keys)
        wording = order[np.searchsorted(keys, uses[:, 0], sorter=order)]
        times_used = np.bincount(wording, minlength=len(keys))
        cluster = _clusters(signatures, times_used)

        similarity = _similarity(signatures, np.arange(len(keys)), cluster)
        in_common = similarity / (1 + similarity) * (sizes + sizes[cluster])
        copies = np.bincount(cluster, times_used, len(keys))
        core = np.bincount(cluster, times_used * in_common, len(keys)) / np.maximum(copies, 1)
        copied_exactly = np.bincount(cluster, times_used >= FEWEST_ACCOUNTS, len(keys)) > 0
        shared = (copied_exactly | ((copies >= FEWEST_ACCOUNTS) & (core >= SHORTEST_CORE)))[cluster[wording]]
        accounts = pa.table({"cluster": cluster[wording[shared]], "account": uses[shared, 1]})
        counts = accounts.group_by("cluster").aggregate([("account", "count_distinct")])
        large = np.sort(
            counts["cluster"].to_numpy()[counts["account_count_distinct"].to_numpy() >= FEWEST_ACCOUNTS]
        )
        members = order[np.isin(cluster[order], large)]
        return cls(selected.database, keys[members], np.searchsorted(large, cluster[members]))

    def numbers(self, texts: pa.ChunkedArray) -> np.ndarray:
        """Each text's campaign, or -1."""
        found = _wordings(self._database, texts)
        keys = found["key"].to_numpy()
        places = np.searchsorted(self._keys, keys)
        numbers = np.full(len(texts), -1)
        numbers[found["row"].to_numpy()] = np.where(self._keys[places] == keys, self._numbers[places], -1)
        return numbers


def _wordings(database: Database, texts: pa.ChunkedArray) -> pa.Table:
    """The texts that are long enough, reduced to what copies have in common."""
    numbered = pa.table({"row": np.arange(len(texts)), "text": texts})
    return database.query(_WORDINGS, [_NOT_THE_WORDING], texts=numbered)


def _read(selected: "Selected") -> tuple[_Wordings, np.ndarray]:
    """The distinct wordings, and the key and the account of each use of one."""
    parts = [_Wordings(np.zeros(0, np.uint64), np.zeros((0, HASHES), np.uint8), np.zeros(0, np.int32))]
    known, uses = parts[0].keys, []
    for part in selected.scan(["text", "author_key", "comment_id"]):
        rows = part.chosen_rows()
        found = _wordings(selected.database, rows["text"])
        distinct, first = np.unique(found["key"].to_numpy(), return_index=True)
        first = first[~np.isin(distinct, known, assume_unique=True)]
        parts += [
            _signed(found.take(first[start : start + _AT_ONCE])) for start in range(0, len(first), _AT_ONCE)
        ]
        known = np.concatenate([each.keys for each in parts])

        # Where the author is unknown, each comment is taken for another account's.
        authors = rows.select(["author_key", "comment_id"]).take(found["row"])
        accounts = selected.database.values("hash(coalesce(author_key, comment_id))", authors)
        used = np.column_stack([found["key"].to_numpy(), accounts.to_numpy()])
        uses.append(used[np.isin(used[:, 0], known)])
    return _Wordings(*map(np.concatenate, zip(*parts, strict=True))), np.concatenate(uses)


def _signed(found: pa.Table) -> _Wordings:
    """Those of the wordings that have enough different characters, with their signatures."""
    wordings = found["wording"].to_pylist()
    characters = np.frombuffer("".join(wordings).encode("utf-32-le"), np.uint32).astype(np.uint64)
    sizes = np.array([len(wording) - 1 for wording in wordings], np.int32)
    pairs = np.delete((characters << 21) + np.roll(characters, -1), np.cumsum(sizes + 1) - 1)
    offsets = np.concatenate([[0], np.cumsum(sizes)]).astype(np.uint64)
    digests = RMinHash.digest_matrix_from_flat_token_hashes(pairs, offsets, HASHES, 0).to_rows()
    hashes = np.fromiter(chain.from_iterable(digests), np.uint32, len(wordings) * HASHES).reshape(-1, HASHES)
    varied = np.array([len(set(wording)) >= SHORTEST for wording in wordings])
    return _Wordings(found["key"].to_numpy()[varied], (hashes[varied] >> 4).astype(np.uint8), sizes[varied])


def _clusters(signatures: np.ndarray, uses: np.ndarray) -> np.ndarray:
    """For each wording, the most typical wording of its near-copies, which may be itself."""
    cluster, open_ones = np.arange(len(signatures)), np.arange(len(signatures))
    for _ in range(ROUNDS):
        if len(open_ones) < 2:
            break
        component, neighbours = _linked(signatures, open_ones)
        typical_first = np.argsort(-(neighbours + uses[open_ones]), kind="stable")
        centres = open_ones[typical_first[np.unique(component[typical_first], return_index=True)[1]]][
            component
        ]
        belongs = _similarity(signatures, open_ones, centres) >= BELONGS
        cluster[open_ones[belongs]] = centres[belongs]
        open_ones = open_ones[~belongs]
    return cluster


def _linked(signatures: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the groups that chains of near-copies form, and count the links of each wording.

    Wordings that agree in a band of their signatures are candidates. Each is compared with the next.
    """
    component, links = np.arange(len(among)), np.zeros(len(among), np.int64)
    with progress("Comparing texts", HASHES // HASHES_A_BAND) as advance:
        for start in range(0, HASHES, HASHES_A_BAND):
            # Sorting by the next hash too puts the likeliest copies side by side.
            columns = np.arange(start, start + HASHES_A_BAND + 1) % HASHES
            band = np.ascontiguousarray(signatures[:, columns][among]).view(">u4").ravel().astype(np.uint32)
            order = np.argsort(band, kind="stable")
            candidates = np.flatnonzero(np.diff(band[order] >> 8) == 0)
            first, second = order[candidates], order[candidates + 1]
            alike = _similarity(signatures, among[first], among[second]) >= LINKED
            first, second = first[alike], second[alike]
            links += np.bincount(np.concatenate([first, second]), minlength=len(among))
            edges = (np.ones(len(first), bool), (component[first], component[second]))
            component = connected_components(coo_array(edges, (component.max() + 1,) * 2), directed=False)[1][
                component
            ]
            advance(1)
    return component, links


def _similarity(signatures: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The estimate of Jaccard's index for each pair."""
    agreeing = np.empty(len(first))
    for start in range(0, len(first), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        agreeing[some] = np.count_nonzero(signatures[first[some]] == signatures[second[some]], axis=1)
    return agreeing / HASHES
