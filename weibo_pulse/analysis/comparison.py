"""The result of `compare`, and how it reads in a paper."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

SIGNIFICANT = 0.05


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

    def as_dict(self) -> dict[str, object]:
        """What `compare --json` prints."""
        tables = {name: getattr(self, name).to_dict("records") for name in ("groups", "differences")}
        return vars(self) | tables


def sentence(
    target: str,
    groups: pd.DataFrame,
    differences: pd.DataFrame,
    control: str | None,
    described: Mapping[object, str],
) -> str:
    """The finding, for the clearest difference if there are several."""
    quantity = _quantity(target)
    rows = {row["group"]: row for row in groups.to_dict("records")}

    def among(name: object) -> str:
        row = rows[name]
        threads = (
            f" (under {row['n_threads']:,} post{'s' * (row['n_threads'] != 1)})" if row["n_threads"] else ""
        )
        return f"{row['mean']:.3f} among {row['n']:,} {described[name]}{threads}"

    estimated = differences.dropna(subset="difference").sort_values("p_unadjusted", kind="stable")
    if estimated.empty:
        first = groups[groups["n"] > 0].iloc[0]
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


def _quantity(target: str) -> str:
    means = {"score_mean": "mean sentiment score", "rule_mean": "mean rule-based score"}
    return means.get(target, target.replace("_", " "))


def _interval(row: pd.Series) -> str:
    if pd.isna(row["stderr"]):
        return "too few threads or comments for an interval"
    return f"95% CI {row['lower']:.3f} to {row['upper']:.3f}, clustered by thread"


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"
