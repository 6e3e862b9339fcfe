"""What a reader must know beside the figures of a comparison."""

import pandas as pd

from weibo_pulse.analysis.comparison import Coding, clearest_first
from weibo_pulse.analysis.correction import LEAST_CODED
from weibo_pulse.analysis.groups import Groups
from weibo_pulse.analysis.tally import Tally
from weibo_pulse.files.cells import list_lines
from weibo_pulse.selection import Selected, StoredComments

FEW_THREADS = 10
UNLIKE = {
    "coverage": "The groups differ in coverage: one has more of its time or comments in gaps or curated threads.",
    "source": "The groups differ in source, so a difference may lie in how their comments were collected.",
    "scorer": "The groups differ in scorer version, so their scores may not be comparable. Try `build --rescore`.",
}


def about_the_groups(chosen: list[Selected], groups: Groups, found: list[Tally]) -> list[str]:
    notes = []
    if empty := [str(name) for name, tally in zip(groups.names, found, strict=True) if not tally.n]:
        notes.append(f"No comment with a value is in: {', '.join(empty)}.")
    if days := sum(len(selected.undecided_days) for selected in chosen):
        notes.append(
            f"On {days:,} days, what the selection, the groups or the control read is erased or unknown. "
            "The comments that this concerns are left out."
        )
    if any(selected.by and selected.group_sizes["value"].null_count for selected in chosen):
        notes.append(f"Comments without a value for {chosen[0].by} are in no group.")
    if any(tally.threadless for tally in found):
        notes.append(
            "Some comments have no known thread. A few long stretches of time stand for their threads, which "
            "makes the intervals rough. If your file has the posts' ids, import it with --column post_id=NAME."
        )
    if any(0 < tally.threads < FEW_THREADS and not tally.threadless for tally in found):
        notes.append(
            f"A group has fewer than {FEW_THREADS} threads, so its interval is wide. One thread gives none."
        )
    return notes


def about_the_differences(differences: pd.DataFrame, found: list[Tally], control: str | None) -> list[str]:
    notes = []
    if control:
        notes.append(
            f"Differences are taken within each value of {control}, and among the comments without one. "
            "The groups' own means are not adjusted."
        )
        if differences["difference"].isna().any() and all(tally.n for tally in found):
            notes.append(f"Some groups share no value of {control}, and so cannot be compared.")
    if differences["p"].count() > 1:
        notes.append("`p` is adjusted for all the comparisons by Holm's method. The intervals are not.")
    return notes


def about_the_measure(topics: list[StoredComments], value: str) -> list[str]:
    """What a reader must know of the user's measure, if `value` is one of its probabilities."""
    notes = []
    found = [each for comments in topics if (each := comments.built.measure_with(value))]
    for name, measure in found:
        if measure.model_labelled:
            notes.append(f"The measure {name} was learned from model-labelled codes.")
        if measure.paused:
            notes.append(
                f"The topic's settings no longer name {name}, so newer comments lack it and are left out."
            )
        if measure.older_before:
            notes.append(
                f"Before {measure.older_before}, comments whose text is erased keep an earlier model's {name}."
            )
    if len({measure.version for _, measure in found}) > 1:
        notes.append("The topics were measured by different models, so their shares may not be comparable.")
    return list(dict.fromkeys(notes))


def about_the_codes(coding: Coding, groups: pd.DataFrame, differences: pd.DataFrame) -> list[str]:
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
    estimated = clearest_first(differences)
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
