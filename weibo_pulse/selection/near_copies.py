"""Campaigns: texts that many accounts repeat with small changes, found by MinHash."""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rensa import RMinHash
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from weibo_pulse.core.arrays import codes, first_of
from weibo_pulse.core.masking import MASKED_NAME
from weibo_pulse.core.progress import progress
from weibo_pulse.selection import sql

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
"""The texts that do not belong to a campaign may form another, so they are clustered up to this many times."""
_AT_ONCE, _HASHED_AT_ONCE = 20_000, 256
_BITS_A_CHARACTER = 21

_NOT_THE_WORDING = rf"(?s)// ?@.*|(?:回复)?{MASKED_NAME}|#[^#]{{1,50}}#|\[[^\[\]]{{1,8}}\]|[^\p{{Han}}]"
"""The quoted chain, mentions, tags and emoticons, and all but Chinese characters."""
_WORDINGS = f"""
    select row, wording, hash(wording) as key, hash(text) as variant from (
        select *, regexp_replace(text, ?, '', 'g') as wording from texts where length(text) >= {SHORTEST}
    ) where length(wording) >= {SHORTEST}
"""
"""The texts that are long enough, reduced to what copies have in common."""


class _Wordings(NamedTuple):
    """The distinct wordings."""

    keys: np.ndarray
    signatures: np.ndarray
    """A byte of each MinHash of the wording's pairs of characters."""
    sizes: np.ndarray
    """How many pairs it has."""


class _Uses(NamedTuple):
    """An entry for each comment that has one of the wordings."""

    keys: np.ndarray
    variants: np.ndarray
    """The hash of the whole text."""
    accounts: np.ndarray


class Campaigns:
    """Knows which campaign a text belongs to."""

    READS = ("text", "author_key", "comment_id")

    def __init__(self, variants: np.ndarray, numbers: np.ndarray) -> None:
        """`variants` are the hashes of the campaigns' texts, sorted, and `numbers` says to which each belongs."""
        self._variants, self._numbers = variants, numbers

    @classmethod
    def among(cls, parts: Iterable[pa.Table]) -> Self:
        """The campaigns among comments that come a part at a time, with the columns `READS`."""
        wordings, uses = _read(parts)
        order = np.argsort(wordings.keys)
        wording = order[_places(wordings.keys[order], uses.keys)]
        times_used = np.bincount(wording, minlength=len(order))
        cluster = _clusters(wordings.signatures, times_used)

        is_copy = _is_copied(wordings, times_used, cluster)[cluster[wording]]
        copies = pa.table({"cluster": cluster[wording[is_copy]], "account": uses.accounts[is_copy]})
        counts = copies.group_by("cluster").aggregate([("account", "count_distinct")])
        is_campaign = counts["account_count_distinct"].to_numpy() >= FEWEST_ACCOUNTS
        campaigns = np.sort(counts["cluster"].to_numpy()[is_campaign])
        is_member = np.isin(cluster[wording], campaigns)
        variants, first = np.unique(uses.variants[is_member], return_index=True)
        return cls(variants, np.searchsorted(campaigns, cluster[wording[is_member][first]]))

    def numbers(self, texts: pa.ChunkedArray) -> np.ndarray:
        """The campaign of each text, or -1. A text that none of the searched comments had is in none."""
        variants = sql.evaluate("hash(text)", pa.table({"text": texts})).to_numpy()
        places = _places(self._variants, variants)
        numbers = np.full(len(texts), -1)
        numbers[places >= 0] = self._numbers[places[places >= 0]]
        return numbers


class Repeats:
    """Finds the copies of a campaign that follow its first in a cell, such as a bin. It remembers earlier rows."""

    def __init__(self, campaigns: Campaigns) -> None:
        self._campaigns = campaigns
        self._counted: set[tuple[int, int]] = set()

    def among(self, rows: pa.Table, cells: np.ndarray) -> np.ndarray:
        """True for each repeat. The rows come oldest first, and `cells` has the number of each one's cell."""
        numbers = self._campaigns.numbers(rows["text"])
        repeated = numbers >= 0
        copies = np.flatnonzero(repeated)
        for row in copies[first_of(codes(cells[copies], numbers[copies]))]:
            key = (int(cells[row]), int(numbers[row]))
            repeated[row] = key in self._counted
            self._counted.add(key)
        return repeated


def _places(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Where each key stands among the sorted ones, or -1."""
    order = np.argsort(keys)  # searching in order spares most cache misses
    places = np.empty(len(keys), np.int64)
    places[order] = np.searchsorted(sorted_keys, keys[order])
    found = places < len(sorted_keys)
    found[found] = sorted_keys[places[found]] == keys[found]
    return np.where(found, places, -1)


def _read(comments: Iterable[pa.Table]) -> tuple[_Wordings, _Uses]:
    known = np.zeros(0, np.uint64)
    wordings = [_Wordings(known, np.zeros((0, HASHES), np.uint8), np.zeros(0, np.int32))]
    uses = []
    for rows in comments:
        numbered = pa.table({"row": np.arange(len(rows)), "text": rows["text"]})
        found = sql.query(_WORDINGS, [_NOT_THE_WORDING], texts=numbered)
        keys = found["key"].to_numpy()
        distinct, first = np.unique(keys, return_index=True)
        new = found.take(first[_places(known, distinct) < 0])
        signed = [_signed(new[start : start + _AT_ONCE]) for start in range(0, len(new), _AT_ONCE)]
        wordings += signed
        known = np.sort(np.concatenate([known, *(each.keys for each in signed)]), kind="stable")

        # Where the author is unknown, each comment is taken for another account's.
        authors = rows.select(["author_key", "comment_id"]).take(found["row"])
        accounts = sql.evaluate("hash(coalesce(author_key, comment_id))", authors).to_numpy()
        is_signed = _places(known, keys) >= 0
        uses.append(_Uses(keys[is_signed], found["variant"].to_numpy()[is_signed], accounts[is_signed]))
    return (
        _Wordings(*map(np.concatenate, zip(*wordings, strict=True))),
        _Uses(*map(np.concatenate, zip(*uses, strict=True))),
    )


def _signed(found: pa.Table) -> _Wordings:
    """Those of the wordings that have enough different characters, with their signatures."""
    wordings = found["wording"].to_pylist()
    characters = np.frombuffer("".join(wordings).encode("utf-32-le"), np.uint32).astype(np.uint64)
    lengths = pc.utf8_length(found["wording"]).to_numpy()
    with_next = (characters << _BITS_A_CHARACTER) + np.roll(characters, -1)
    pairs = np.delete(with_next, np.cumsum(lengths) - 1)  # a wording's last character begins no pair
    offsets = np.concatenate([[0], np.cumsum(lengths - 1)]).astype(np.uint64)
    hashes = np.fromiter(chain.from_iterable(_min_hashes(pairs, offsets)), np.uint32).reshape(-1, HASHES)

    holders = np.repeat(np.arange(len(wordings), dtype=np.uint64), lengths)
    held = np.sort((holders << _BITS_A_CHARACTER) + characters)
    is_repeat = held[1:] == held[:-1]
    varied = lengths - np.bincount(holders[1:][is_repeat].astype(int), minlength=len(lengths)) >= SHORTEST
    return _Wordings(
        found["key"].to_numpy()[varied], (hashes[varied] >> 4).astype(np.uint8), lengths[varied] - 1
    )


def _min_hashes(pairs: np.ndarray, offsets: np.ndarray) -> Iterator[list[int]]:
    """Each wording's hashes. They come as Python lists, which are twice as quick to make a few at a time."""
    for start in range(0, len(offsets) - 1, _HASHED_AT_ONCE):
        bounds = offsets[start : start + _HASHED_AT_ONCE + 1]
        some = pairs[bounds[0] : bounds[-1]]
        yield from RMinHash.digest_matrix_from_flat_token_hashes(
            some, bounds - bounds[0], HASHES, 0
        ).to_rows()


def _is_copied(wordings: _Wordings, times_used: np.ndarray, cluster: np.ndarray) -> np.ndarray:
    """For each cluster, whether its texts are copies of one another, and share more than a turn of phrase."""
    count = len(cluster)
    similarity = _similarity(wordings.signatures, np.arange(count), cluster)
    in_common = similarity / (1 + similarity) * (wordings.sizes + wordings.sizes[cluster])
    copies = np.bincount(cluster, times_used, count)
    core = np.bincount(cluster, times_used * in_common, count) / np.maximum(copies, 1)
    copied_exactly = np.bincount(cluster, times_used >= FEWEST_ACCOUNTS, count) > 0
    return copied_exactly | ((copies >= FEWEST_ACCOUNTS) & (core >= SHORTEST_CORE))


def _clusters(signatures: np.ndarray, times_used: np.ndarray) -> np.ndarray:
    """For each wording, the most typical wording of its near-copies, which may be itself."""
    cluster, unplaced = np.arange(len(signatures)), np.arange(len(signatures))
    for _ in range(ROUNDS):
        if len(unplaced) < 2:
            break
        component, links = _linked(signatures, unplaced)
        typical_first = np.argsort(-(links + times_used[unplaced]), kind="stable")
        most_typical = unplaced[typical_first[first_of(component[typical_first])]]
        centres = most_typical[component]
        belongs = _similarity(signatures, unplaced, centres) >= BELONGS
        cluster[unplaced[belongs]] = centres[belongs]
        unplaced = unplaced[~belongs]
    return cluster


def _linked(signatures: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Number the groups that chains of near-copies form, and count the links of each wording."""
    component, links = np.arange(len(among)), np.zeros(len(among), np.int64)
    with progress("Comparing texts", HASHES // HASHES_A_BAND) as advance:
        for start in range(0, HASHES, HASHES_A_BAND):
            first, second = _candidates(signatures, among, start)
            alike = _similarity(signatures, among[first], among[second]) >= LINKED
            first, second = first[alike], second[alike]
            links += np.bincount(np.concatenate([first, second]), minlength=len(among))
            edges = (np.ones(len(first), bool), (component[first], component[second]))
            graph = coo_array(edges, (component.max() + 1,) * 2)
            component = connected_components(graph, directed=False)[1][component]
            advance(1)
    return component, links


def _candidates(signatures: np.ndarray, among: np.ndarray, start: int) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of places in `among` whose wordings agree in the band of hashes from `start`.

    Each is paired only with the next, so that the work grows as the wordings do. Sorting by one more hash
    puts the likeliest copies side by side.
    """
    columns = np.arange(start, start + HASHES_A_BAND + 1) % HASHES
    four_hashes = np.ascontiguousarray(signatures[:, columns]).view(">u4").ravel()[among].astype(np.uint64)
    keys = np.sort(four_hashes << 32 | np.arange(len(among), dtype=np.uint64))
    band, place = keys >> 40, (keys & 0xFFFFFFFF).astype(np.int64)
    agreeing = np.flatnonzero(band[1:] == band[:-1])
    return place[agreeing], place[agreeing + 1]


def _similarity(signatures: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The estimate of Jaccard's index for each pair."""
    agreeing = np.empty(len(first))
    for start in range(0, len(first), _AT_ONCE):
        some = slice(start, start + _AT_ONCE)
        agreeing[some] = np.count_nonzero(signatures[first[some]] == signatures[second[some]], axis=1)
    return agreeing / HASHES
