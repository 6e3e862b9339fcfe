"""The result of `compare`, and how it reads in a paper."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import pandas as pd

from weibo_pulse.analysis.correction import LEAST_CODED
from weibo_pulse.files.cells import list_lines

SIGNIFICANT = 0.05


@dataclass(frozen=True)
class Coding:
    """What was taken from a coded sheet."""

    file: str
    coders: list[str]
    """The columns that were read."""
    n_coded: int
    """Its coded rows among the compared comments."""
    blank_lines: list[int]
    models: list[str]
    """Such as `model-labelled by qwen3`, for each model whose codes were used. Empty if people gave them all."""
    was_learned: bool
    """Whether the scorer was trained on the sheet, so that the figures rest on the codes alone."""


@dataclass(frozen=True)
class Comparison:
    target: str
    groups: pd.DataFrame
    """`group`, `n`, `n_threads`, `mean`, `stderr`, and the 95% interval from `lower` to `upper`."""
    differences: pd.DataFrame
    """`group` less `against`: `difference`, `stderr`, `lower`, `upper`, and `p` after Holm's adjustment."""
    control: str | None
    unlike: list[str]
    """In what the groups differ besides what was written: `coverage`, `source` or `scorer`."""
    notes: list[str]
    sentence: str
    codes: Coding | None = None
    """With a coded sheet, both tables hold the corrected figures. They also have `uncorrected`, its `_stderr`,
    `_lower` and `_upper`, `coding_stderr` and `codes_to_halve`, and the groups have `n_coded`."""

    def as_dict(self) -> dict[str, object]:
        """What `compare --json` prints."""
        tables = {name: getattr(self, name).to_dict("records") for name in ("groups", "differences")}
        return vars(self) | tables | {"codes": self.codes and asdict(self.codes)}


def sentence(
    target: str,
    groups: pd.DataFrame,
    differences: pd.DataFrame,
    control: str | None,
    described: Mapping[object, str],
    coding: Coding | None = None,
) -> str:
    """The finding, for the clearest difference if there are several."""
    quantity = _quantity(target)
    if coding:
        sample = f"{coding.n_coded:,} {'model-labelled' if coding.models else 'coded'} comments"
        quantity += f", corrected by a random sample of {sample},"
    rows = {row["group"]: row for row in groups.to_dict("records")}

    def among(name: object) -> str:
        row = rows[name]
        threads = (
            f" (under {row['n_threads']:,} post{'s' * (row['n_threads'] != 1)})" if row["n_threads"] else ""
        )
        return f"{row['mean']:.3f} among {row['n']:,} {described[name]}{threads}"

    estimated = _clearest_first(differences)
    if estimated.empty:
        first = groups.dropna(subset="mean").iloc[0]
        return f"The {quantity} was {among(first['group'])}; {_interval(first)}."
    pair = estimated.iloc[0]
    within = f"within each value of {control}, " if control else ""
    test = "" if pd.isna(pair["p"]) else f"; {_p(pair['p'])}"
    if test and len(estimated) > 1:
        test += f" after Holm's adjustment for {estimated['p'].count()} comparisons"
    finding = (
        f"The {quantity} was {among(pair['group'])}, and {among(pair['against'])}; "
        f"{within}the difference was {pair['difference']:+.3f} ({_interval(pair)}{test})"
    )
    if pair["p"] >= SIGNIFICANT:
        return f"{finding}, which is not statistically significant."
    return f"{finding}."


def coding_notes(coding: Coding, groups: pd.DataFrame, differences: pd.DataFrame) -> list[str]:
    """What the codes were, what is missing from them, and what more of them would gain."""
    notes = [f"The codes are those of {coding.file}, in: {', '.join(coding.coders)}."]
    if coding.models:
        notes.append(
            f"The codes are {'; '.join(coding.models)}. So the figures estimate what that model would say of "
            "all the comments, and the intervals leave out its own errors."
        )
    if coding.was_learned:
        notes.append(
            "The scorer was trained on rows of this sheet, which would hide its errors. So the figures rest on "
            "the codes alone. A sheet drawn with another --seed can use the scorer too."
        )
    if blank := coding.blank_lines:
        notes.append(
            f"The sheet has no code in {list_lines(blank, len(blank))}. The intervals are widened to hold "
            "whatever the codes there may be. To narrow them, code these rows with your best guess; do not delete them."
        )
    if few := groups["group"][(groups["n"] > 0) & groups["mean"].isna()].tolist():
        notes.append(
            f"Fewer than {LEAST_CODED} coded rows are in: {', '.join(map(str, few))}. These groups are not "
            "estimated. Draw a larger sheet, or one with `sample --by`."
        )
    estimated = _clearest_first(differences)
    headline = (groups.dropna(subset="mean") if estimated.empty else estimated).iloc[0]
    if pd.notna(headline["codes_to_halve"]):
        notes.append(f"About {headline['codes_to_halve']:,} more codes would halve the interval below.")
    elif pd.notna(headline["stderr"]):
        narrower = 1 - (1 - (headline["coding_stderr"] / headline["stderr"]) ** 2) ** 0.5
        coded, comments = groups["n_coded"].sum(), groups["n"].sum()
        more = 4 / (1 / coded + 3 / comments) - coded
        notes.append(
            "No number of further codes would halve the interval below, since the threads' own error remains. "
            f"About {more:,.0f} more would halve the coding's error, and coding every comment would narrow "
            f"the interval by {narrower:.0%}."
        )
    return notes


def _clearest_first(differences: pd.DataFrame) -> pd.DataFrame:
    return differences.dropna(subset="difference").sort_values("p_unadjusted", kind="stable")


def _quantity(target: str) -> str:
    means = {"score_mean": "mean sentiment score", "rule_mean": "mean rule-based score"}
    return means.get(target, target.replace("_", " "))


def _interval(row: pd.Series) -> str:
    if pd.isna(row["stderr"]):
        return "too few threads or comments for an interval"
    errors = "for the threads' and the coding's error" if "coding_stderr" in row else "clustered by thread"
    return f"95% CI {row['lower']:.3f} to {row['upper']:.3f}, {errors}"


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
