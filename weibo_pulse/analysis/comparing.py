"""`compare`: a mean or a share for groups of comments, and the differences between them."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa

from weibo_pulse.analysis import notes, tables
from weibo_pulse.analysis.coded_sample import CodedSample
from weibo_pulse.analysis.comparison import Coding, Comparison, sentence
from weibo_pulse.analysis.groups import AroundEvent, ByColumn, ByMention, Everything, Groups, NamedWords
from weibo_pulse.analysis.tally import NOTABLE, Tally, read_cells, tallies, unlike
from weibo_pulse.core import times
from weibo_pulse.core.classes import POLAR_EMOTIONS
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.core.times import Duration, Moment
from weibo_pulse.schema import SERIES
from weibo_pulse.schema.scores import MEANS
from weibo_pulse.selection import Mentions, Selected, Selection, StoredComments
from weibo_pulse.series.coverage import MISSING, status_codes
from weibo_pulse.store import Store
from weibo_pulse.store.folder import between


def compare(
    topic: str | Sequence[str] | None = None,
    data: str | Path | None = None,
    *,
    target: str = "score_mean",
    by: str | None = None,
    top: int | None = None,
    group: NamedWords | None = None,
    event: Moment | None = None,
    window: Duration | None = None,
    control: str | None = None,
    codes: str | Path | None = None,
    label_column: str | None = None,
    labels: str | None = None,
    since: Moment | None = None,
    until: Moment | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    once_per_campaign: bool = False,
) -> Comparison:
    """Estimate `target` for all comments or for groups, with 95% intervals that allow for threads.

    Args:
        target: `score_mean`, `rule_mean`, or any share of an emotion, a polarity or a measure's class.
        by, top: compare the values of a column, or the `top` commonest. Several topics are compared by `topic`.
        group: compare the comments that mention different things, as in `{"masks": ["口罩", "N95"]}`.
        event, window: compare the `window` (3 days by default) after this moment with the one before it.
        control: compare only within each value of this column.
        codes: a coded sheet from `sample`, by which the figures are corrected for the scorer's errors.
        label_column, labels: the one column of the sheet to use, and what its labels mean, as in `2=positive`.

    The other arguments are those of `load_series`.
    """
    store, selection = Store(data), Selection.of(where, mentions, None, once_per_campaign)
    topics = [StoredComments.of(store, name) for name in store.chosen_topics(topic)]
    _check_grouping(by, group, event, window)
    if codes is None and (label_column or labels):
        raise PulseError("--label-column and --labels describe a coded sheet.", "Give it with --codes.")
    if len(topics) > 1 and by is None and group is None and event is None:
        by = "topic"

    start, end = times.period(since, until)
    narrowed = _in_words(selection, start, end)
    around = None if event is None else AroundEvent(times.moment(event), window)
    if around:
        start, end = max(start or around.start, around.start), min(end or around.end, around.end)
    chosen = [Selected(comments, selection, start, end, by, top) for comments in topics]
    groups: Groups = around or Everything()
    if by is not None:
        groups = ByColumn(chosen, top)
        chosen = [groups.narrowed(selected) for selected in chosen]
    elif group is not None:
        groups = ByMention(group)

    coded = None
    if codes is not None:
        coded = CodedSample(codes, topics[0], _target(topics[0], target)[1], label_column, labels)
    parts: list[pa.Table] = []
    for selected in chosen:
        target, value = _target(selected.comments, target)
        control = _control(selected, control, groups) if control else None
        parts += read_cells(selected, groups, value, control, coded)
    found = tallies(pa.concat_tables(parts), len(groups.names))
    if not any(tally.n for tally in found):
        raise _nothing_to_compare(chosen, target, value)

    lowest = 0 if target.endswith("_share") else -1
    estimates, differences = tables.uncorrected(groups.names, found, lowest)
    coding = None
    if coded:
        coding = _checked(coded, topics, groups, found)
        estimates, differences = tables.corrected(estimates, differences, found, coded, lowest)

    traits = unlike(found)
    if around and "coverage" not in traits and _gaps_differ(topics, start, around.moment, end):
        traits.insert(0, "coverage")
    cautions = [
        *(notes.UNLIKE[trait] for trait in traits),
        *notes.about_the_groups(chosen, groups, found),
        *notes.about_the_differences(differences, found, control),
        *notes.about_the_measure(topics, value),
        *(notes.about_the_codes(coding, estimates, differences) if coding else []),
    ]
    described: dict[object, str] = {name: groups.describe(name) + narrowed for name in groups.names}
    finding = sentence(target, estimates, differences, control, described, coding)
    return Comparison(target, estimates, differences, control, traits, cautions, finding, coding)


def _check_grouping(
    by: str | None, group: NamedWords | None, event: Moment | None, window: Duration | None
) -> None:
    if sum(way is not None for way in (by, group, event)) > 1:
        raise PulseError(
            "--by, --group and --event are three ways to make groups.", "Give one, and select with --where."
        )
    if window is not None and event is None:
        raise PulseError("--window is the time on either side of an event.", "Give its time with --event.")


def _in_words(selection: Selection, start: datetime | None, end: datetime | None) -> str:
    """What narrows every group, to follow its description."""
    clauses = [selection.in_words()] if selection else []
    if start:
        clauses.append(f"since {times.show(start)}")
    if end:
        clauses.append(f"before {times.show(end)}")
    return f" ({', '.join(clauses)})" if clauses else ""


def _nothing_to_compare(chosen: list[Selected], target: str, value: str) -> PulseError:
    by = chosen[0].by
    if by and not any(len(selected.groups.drop_null()) for selected in chosen):
        return PulseError(
            f"No selected comment has a value for {by}.",
            "Widen the period or the selection, or group by another column.",
        )
    remedy = "Widen the period or the selection, and check the groups."
    if value.removeprefix("p_") in POLAR_EMOTIONS:
        remedy += " Emotions are null in old comments until `weibo-pulse build --rescore`."
    return PulseError(f"No comment to compare has a value for {target}.", remedy)


def _target(comments: StoredComments, name: str) -> tuple[str, str]:
    """The target's own name, and the column of the comments whose mean it is."""
    targets = {f"{mean.prefix}_mean": mean.score for mean in MEANS} | comments.columns.shares
    for target, column in targets.items():
        if name.strip().lower() in (target.lower(), column.lower()):
            return target, column
    raise PulseError(f"{name[:80]!r} cannot be compared.", f"Choose --target from: {', '.join(targets)}.")


def _control(selected: Selected, name: str, groups: Groups) -> str:
    column = selected.comments.columns.usable(name)
    if isinstance(groups, Everything) or column == selected.by:
        raise PulseError(
            "--control compares groups within the values of another column.",
            "Make the groups with --by, --group or --event, and control for something else.",
        )
    return column


def _checked(coded: CodedSample, topics: list[StoredComments], groups: Groups, found: list[Tally]) -> Coding:
    """Refuse a sheet that cannot correct these groups, and else say what was taken from it."""
    members = [(tally.n, tally.sheet_rows[tally.sheet_rows >= 0]) for tally in found]
    coded.check(topics, dict(zip(groups.names, members, strict=True)))
    blank_lines = coded.sheet.lines[coded.blank_rows()].tolist()
    return Coding(
        file=str(coded.sheet.path),
        coders=list(coded.codes.by_coder),
        n_coded=int(coded.is_compared.sum()) - len(blank_lines),
        blank_lines=blank_lines,
        models=coded.codes.model_records,
        was_learned=coded.was_learned,
    )


def _gaps_differ(
    topics: list[StoredComments], start: datetime | None, event: datetime, end: datetime | None
) -> bool:
    """Whether one window has notably more missing bins than the other, or is notably shorter."""
    for comments in topics:
        series = comments.store.read_file(SERIES, comments.topic, columns=["bin_start", "status"])
        before = between(series, "bin_start", start, event)
        after = between(series, "bin_start", FINEST.start(FINEST.bin(event)), end)
        known = [np.count_nonzero(status_codes(side["status"]) != MISSING) for side in (before, after)]
        if max(known) - min(known) > max(NOTABLE * max(known), 1):
            return True
    return False
