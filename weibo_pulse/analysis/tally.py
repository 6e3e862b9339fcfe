"""What a comparison reads of each group: its values by thread, and what its comments are like."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from weibo_pulse.analysis.coded_sample import CodedSample
from weibo_pulse.analysis.groups import Groups
from weibo_pulse.analysis.inference import Sums
from weibo_pulse.core.arrays import codes, mask
from weibo_pulse.core.grid import FINEST
from weibo_pulse.schema import SERIES
from weibo_pulse.selection import Selected
from weibo_pulse.series.aggregate import thread_cells
from weibo_pulse.series.coverage import PARTIAL, status_codes
from weibo_pulse.store.catalog import Built

TRAITS = {"coverage": ["is_partial", "is_curated"], "source": ["collection"], "scorer": ["scorer_version"]}
"""In what groups can differ besides their mood, and the keys of the cells that show it."""
NOTABLE = 0.1
"""Groups differ in a trait if so large a share of one's comments would have to change to make them alike."""


@dataclass
class Tally:
    """One group's comments that have the value."""

    sums: Sums
    sheet_rows: np.ndarray
    """For each sum, the row of the coded sheet that is its one comment, or else -1."""
    threads: int
    """The number of known threads."""
    threadless: int
    """The comments whose thread is unknown."""
    traits: dict[str, Counter[object]] = field(default_factory=lambda: {trait: Counter() for trait in TRAITS})

    @property
    def n(self) -> int:
        return int(self.sums.n.sum())


def read_cells(
    selected: Selected, groups: Groups, value: str, control: str | None, coded: CodedSample | None = None
) -> Iterator[pa.Table]:
    """Sums of the column `value` by group, stratum, thread and trait, a part of the comments at a time.

    Each comment of the `coded` sample has a sum of its own.
    """
    comments = selected.comments
    series = comments.store.read_file(SERIES, comments.topic, columns=["bin_start", "status"])
    bins = FINEST.bins(series["bin_start"])
    is_partial = np.append(status_codes(series["status"]), PARTIAL) <= PARTIAL
    summed = ["created_at", "post_id", "curated", "source", "scorer_version", value]
    if coded:
        summed += coded.reads
    deciding = [*groups.reads, control] if control else groups.reads
    for rows in selected.chosen(summed, encoded=True, deciding=deciding):
        rows, numbers = groups.assign(selected, rows.filter(rows[value].is_valid()))
        keys = {
            "grp": numbers,
            "stratum": rows[control].cast(pa.string()) if control else pa.nulls(len(rows), pa.string()),
            "is_partial": is_partial[np.searchsorted(bins, FINEST.bins(rows["created_at"]))],
            "is_curated": mask(rows["curated"]),
            "source": rows["source"],
            "scorer_version": rows["scorer_version"],
        }
        if coded:
            keys["sheet_row"] = coded.rows_of(rows)
        cells = thread_cells(keys, rows, [value])
        sources = cells["source"].combine_chunks().dictionary_encode()
        collections = [_collection(source, comments.built) for source in sources.dictionary.to_pylist()]
        yield cells.append_column("collection", pa.array(collections, pa.string()).take(sources.indices))


def _collection(source: str, built: Built) -> str:
    """Files with the same columns are parts of one collection."""
    file = built.imports.get(source)
    return f"files with the header {file.header}" if file else source


def tallies(cells: pa.Table, count: int) -> list[Tally]:
    """One for each of `count` groups."""
    group, threaded = cells["grp"].to_numpy(), mask(cells["threaded"])
    every = Sums.of(cells, codes(cells["stratum"]))
    sheet_rows = (
        cells["sheet_row"].to_numpy() if "sheet_row" in cells.column_names else np.full(len(cells), -1)
    )
    result = []
    for number in range(count):
        own = group == number
        threads = len(np.unique(every.thread[own & threaded]))
        threadless = int(every.n[own & ~threaded].sum())
        result.append(Tally(every.take(own), sheet_rows[own], threads, threadless))
    for trait, keys in TRAITS.items():
        for row in cells.group_by(["grp", *keys]).aggregate([("n", "sum")]).to_pylist():
            result[row["grp"]].traits[trait][tuple(row[key] for key in keys)] += row["n_sum"]
    return result


def unlike(groups: Sequence[Tally]) -> list[str]:
    """The traits in which some of the groups differ. For the scorer, any difference counts."""
    filled = [group for group in groups if group.n]
    found = []
    for trait in TRAITS:
        kinds = list({kind for group in filled for kind in group.traits[trait]})
        shares = np.array([[group.traits[trait][kind] / group.n for kind in kinds] for group in filled])
        distance = max((np.abs(shares - row).sum(axis=1).max() / 2 for row in shares), default=0)
        if distance > (0 if trait == "scorer" else NOTABLE):
            found.append(trait)
    return found
