"""The two tables of a comparison: the groups, and the differences between them."""

from collections.abc import Sequence
from itertools import combinations
from typing import TypeVar

import numpy as np
import pandas as pd

from weibo_pulse.analysis import correction, inference
from weibo_pulse.analysis.coded_sample import CodedSample
from weibo_pulse.analysis.correction import LEAST_CODED, Corrected
from weibo_pulse.analysis.groups import Name
from weibo_pulse.analysis.inference import Estimate
from weibo_pulse.analysis.tally import Tally
from weibo_pulse.core.errors import PulseError

_Item = TypeVar("_Item")


def uncorrected(names: list[Name], found: list[Tally], lowest: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables from the scorer's values, which lie between `lowest` and 1."""
    means = [inference.mean(tally.sums) for tally in found]
    changes = [inference.difference(group.sums, against.sums) for group, against in _pairs(found)]
    return _group_table(names, found, means, lowest), _difference_table(names, changes, lowest)


def corrected(
    groups: pd.DataFrame, differences: pd.DataFrame, found: list[Tally], coded: CodedSample, lowest: int
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Both tables as the coded sample corrects them, with their old figures beside the new."""
    weights, values = np.append(coded.weights, 0), np.append(coded.values, np.nan)  # for the row -1
    corrections = [
        correction.correct(
            tally.sums,
            weights[tally.sheet_rows],
            values[tally.sheet_rows],
            lowest,
            uses_scores=not coded.was_learned,
            heaviest=weights.max(),
        )
        for tally in found
    ]
    if not any(corrections):
        raise PulseError(
            f"No group has {LEAST_CODED} coded rows in {coded.sheet.path}.",
            "Draw a larger sheet, from the comments that you compare.",
        )
    names = groups["group"].tolist()
    means = [correction.mean(group) for group in corrections]
    new_groups = _group_table(names, found, [mean.estimate for mean in means], lowest)
    new_groups["mean"] = new_groups["mean"].clip(lowest, 1)
    new_groups["n_coded"] = [np.count_nonzero(~np.isnan(values[tally.sheet_rows])) for tally in found]
    changes = [correction.difference(*pair) for pair in _pairs(corrections)]
    new_differences = _difference_table(names, [change.estimate for change in changes], lowest)
    return (
        _beside(new_groups, groups, "mean", means),
        _beside(new_differences, differences, "difference", changes),
    )


def _pairs(groups: Sequence[_Item]) -> list[tuple[_Item, _Item]]:
    """Each group with each of those before it, against which it is compared."""
    return [(group, against) for against, group in combinations(groups, 2)]


def _group_table(names: list[Name], found: list[Tally], means: list[Estimate], lowest: int) -> pd.DataFrame:
    rows = [
        (name, tally.n, tally.threads, mean.value, mean.stderr, *mean.interval)
        for name, tally, mean in zip(names, found, means, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["group", "n", "n_threads", "mean", "stderr", "lower", "upper"])
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(lowest, 1)
    return table


def _difference_table(names: list[Name], differences: list[Estimate], lowest: int) -> pd.DataFrame:
    """`differences` are in the order of `_pairs`."""
    rows = [
        (*pair, difference.value, difference.stderr, *difference.interval, difference.p)
        for pair, difference in zip(_pairs(names), differences, strict=True)
    ]
    columns = ["group", "against", "difference", "stderr", "lower", "upper", "p_unadjusted"]
    table = pd.DataFrame(rows, columns=columns)
    table[["lower", "upper"]] = table[["lower", "upper"]].clip(lowest - 1, 1 - lowest)
    table.insert(len(columns) - 1, "p", inference.holm(table["p_unadjusted"].to_numpy(float)))
    return table


def _beside(new: pd.DataFrame, old: pd.DataFrame, figure: str, results: list[Corrected]) -> pd.DataFrame:
    return new.assign(
        uncorrected=old[figure],
        **{f"uncorrected_{name}": old[name] for name in ("stderr", "lower", "upper")},
        coding_stderr=[result.coding_stderr for result in results],
        codes_to_halve=pd.array([result.codes_to_halve for result in results], "Int64"),
    )
