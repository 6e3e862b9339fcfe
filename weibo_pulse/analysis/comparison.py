"""The result of `compare`, and how it reads in a paper."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass

import pandas as pd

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
    cluster = "thread" if groups["n_threads"].any() else "stretch of time"
    errors = "for the threads' and the coding's error" if coding else f"clustered by {cluster}"
    rows = {row["group"]: row for row in groups.to_dict("records")}

    def among(name: object) -> str:
        row = rows[name]
        posts = "1 post" if row["n_threads"] == 1 else f"{row['n_threads']:,} posts"
        threads = f" (under {posts})" if row["n_threads"] else ""
        return f"{row['mean']:.3f} among {row['n']:,} {described[name]}{threads}"

    estimated = clearest_first(differences)
    if estimated.empty:
        first = groups.dropna(subset="mean").iloc[0]
        return f"The {quantity} was {among(first['group'])}; {_interval(first, errors)}."
    pair = estimated.iloc[0]
    within = f"within each value of {control}, " if control else ""
    test = "" if pd.isna(pair["p"]) else f"; {_p(pair['p'])}"
    if test and len(estimated) > 1:
        test += f" after Holm's adjustment for {estimated['p'].count()} comparisons"
    finding = (
        f"The {quantity} was {among(pair['group'])}, and {among(pair['against'])}; "
        f"{within}the difference was {pair['difference']:+.3f} ({_interval(pair, errors)}{test})"
    )
    if pair["p"] >= SIGNIFICANT:
        return f"{finding}, which is not statistically significant."
    return f"{finding}."


def clearest_first(differences: pd.DataFrame) -> pd.DataFrame:
    return differences.dropna(subset="difference").sort_values("p_unadjusted", kind="stable")


def _quantity(target: str) -> str:
    means = {"score_mean": "mean sentiment score", "rule_mean": "mean rule-based score"}
    return means.get(target, target.replace("_", " "))


def _interval(row: pd.Series, errors: str) -> str:
    if pd.isna(row["stderr"]):
        return "too few threads or comments for an interval"
    return f"95% CI {row['lower']:.3f} to {row['upper']:.3f}, {errors}"


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
