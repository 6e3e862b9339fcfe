"""Writing one of a topic's tables to a file, with its data sheet beside it."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd

from weibo_pulse.core import atomic, times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.export.contents import Contents
from weibo_pulse.export.sheet import data_sheet
from weibo_pulse.files import TableWriter
from weibo_pulse.schema import NUMBER, REGIONS, SERIES, SMOOTHED, TEXT, Column
from weibo_pulse.selection import Selected, Selection, StoredComments
from weibo_pulse.series import ScorerChangeWarning, load_regions, load_series
from weibo_pulse.series.comments import comment_columns, comment_parts
from weibo_pulse.series.frames import as_frame
from weibo_pulse.store import Store

_SELECTING = ("since", "until", "where", "mentions", "once_per_campaign")
_GROUPING = ("by", "top")
_SHAPING = ("smoothed", "fill", "long", "target")
OPTIONS = {
    "series": (*_SELECTING, *_GROUPING, "freq", "as_of", "lag", "region", *_SHAPING),
    "comments": (*_SELECTING, *_GROUPING, "as_of", "region"),
    "regions": (*_SELECTING, *_GROUPING, "freq"),
}


@dataclass(frozen=True)
class Exported:
    output: Path
    data_sheet: Path
    rows: int


def export_table(
    output: str | Path,
    topic: str | Sequence[str] | None = None,
    data: str | Path | None = None,
    table: str = "series",
    **options: Any,
) -> Exported:
    """Write the `series`, the `comments` or the `regions` in the format that the file's ending names.

    The options are those of `load_series`. For `regions`, `freq` is `day`, `week`, `month` or `all`.
    """
    store, writer, table = Store(data), TableWriter(output), table.lower()
    topics = store.chosen_topics(topic)
    options = {name: value for name, value in options.items() if value is not None and value is not False}
    _check_options(table, options)
    store.refuse_as_output(writer.path)

    contents, meanings = list[Contents](), dict[str, str]()
    with writer:
        for name in topics:
            comments = StoredComments.of(store, name)
            plain = _plain_series(table, options)
            series = load_series(name, store.root, **plain)
            described = Contents.of(comments, _selection(plain), series, plain)
            contents.append(replace(described, selection=_selection(options)))
            is_that_series = table == "series" and plain == options
            with warnings.catch_warnings(action="ignore", category=ScorerChangeWarning):  # the series gave it
                for part in [series] if is_that_series else _parts(comments, table, options):
                    writer.write(part)
                    meanings |= _meanings(comments, table, list(part.columns), options)
    sheet = writer.path.with_name(f"{writer.path.name}.datasheet.md")
    atomic.write_text(sheet, data_sheet(table, writer.rows, options, contents, meanings))
    return Exported(writer.path, sheet, writer.rows)


def _check_options(table: str, options: Mapping[str, object]) -> None:
    if table not in OPTIONS:
        raise PulseError(f"There is no table {table!r} to export.", f"Choose from: {', '.join(OPTIONS)}.")
    if unfit := [name for name in options if name not in OPTIONS[table]]:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in OPTIONS[table])
        raise PulseError(
            f"--{unfit[0].replace('_', '-')} does not apply to the {table}.", f"They take {flags}."
        )
    if "target" in options and "long" not in options:
        raise PulseError("--target chooses the `y` of the long form.", "Add --long, or leave it out.")


def _plain_series(table: str, options: dict[str, Any]) -> dict[str, Any]:
    """The options of a series that holds the exported comments, however those are grouped and shaped."""
    plain = _without(options, *_GROUPING, *_SHAPING, *([] if table == "series" else ["freq"]))
    return plain | _bins_around_the_period(options) if table == "comments" else plain


def _bins_around_the_period(options: dict[str, Any]) -> dict[str, Any]:
    """A series takes whole bins, but comments are cut at the very moment.

    So the series starts with the bin of `since`, and its `where` leaves out the rest of a bin that is cut.
    """
    since, until = times.period(options.get("since"), options.get("until"))
    changed: dict[str, Any] = {"since": _bin_start(since)} if since else {}
    cuts = [
        f"created_at {sign} '{moment.isoformat()}'"
        for sign, moment in ((">=", since), ("<", until))
        if moment and moment != _bin_start(moment)
    ]
    if cuts:
        own = [f"(\n{options['where']}\n)"] if "where" in options else []  # it may end in an SQL comment
        changed["where"] = " and ".join(own + cuts)
    return changed


def _bin_start(moment: datetime) -> datetime:
    return FINEST.start(FINEST.bin(moment))


def _parts(comments: StoredComments, table: str, options: dict[str, Any]) -> Iterator[pd.DataFrame]:
    topic, data = comments.topic, comments.store.root
    if table == "series":
        yield load_series(topic, data, **options)
    elif table == "regions":
        yield load_regions(topic, data, options.get("freq", "day"), **_without(options, "freq"))
    else:
        period = times.period(options.get("since"), options.get("until"))
        as_of = times.moment(options["as_of"]) if "as_of" in options else None
        selected = Selected(
            comments, _selection(options), *period, options.get("by"), options.get("top"), as_of
        )
        yield from map(as_frame, comment_parts(selected, comment_columns(selected)))


def _selection(options: dict[str, Any]) -> Selection:
    where, mentions, region = (options.get(name) for name in ("where", "mentions", "region"))
    return Selection.of(where, mentions, region, "once_per_campaign" in options)


def _without(options: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name not in names}


def _meanings(
    comments: StoredComments, table: str, names: list[str], options: dict[str, Any]
) -> dict[str, str]:
    columns = [
        *(Column(name, TEXT, f"A {name} that the comments hold.") for name in ("hashtag", "word")),
        *comments.columns.declared.values(),
        *(
            Column(name, NUMBER, f"The mean `{of}`. {comments.columns.declared[of].meaning}")
            for name, of in comments.columns.shares.items()
        ),
        *{"series": (*SERIES.columns, SMOOTHED), "regions": REGIONS.columns, "comments": ()}[table],
    ]
    known = {column.name: column.meaning for column in columns}
    if "long" in options:
        target = options.get("target", "score_mean")
        return {
            "unique_id": "The topic's name, and the group's if there are groups.",
            "ds": "The bin's start.",
            "y": f"`{target}`. {known[target]}",
        }
    return {name: known[name] for name in names}
