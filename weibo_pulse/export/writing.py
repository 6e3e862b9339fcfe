"""Writing one of a topic's tables to a file, with its data sheet beside it."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

import pandas as pd

from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.core.times import day_start
from weibo_pulse.export.by_region import REGION_COLUMNS, load_regions
from weibo_pulse.export.sheet import data_sheet
from weibo_pulse.files import TableWriter
from weibo_pulse.schema import COMMENTS, SERIES
from weibo_pulse.series import ScorerChangeWarning, load_comments, load_series
from weibo_pulse.series.shape import to_long
from weibo_pulse.store import Store

OPTIONS = {
    "series": ("since", "until", "freq", "as_of", "lag", "region", "fill", "long", "target"),
    "comments": ("since", "until", "as_of", "region"),
    "regions": ("since", "until", "freq"),
}


@dataclass(frozen=True)
class Exported:
    output: Path
    data_sheet: Path
    rows: int


def export_table(
    output: str | Path,
    topic: str | None = None,
    data: str | Path | None = None,
    table: str = "series",
    **options: Any,
) -> Exported:
    """Write the `series`, the `comments` or the `regions` in the format that the file's ending names.

    The options are those of `load_series`. For `regions`, `freq` is `day`, `week`, `month` or `all`.
    """
    store, writer, table = Store(data), TableWriter(output), table.lower()
    topic = store.topic(topic)
    options = {name: value for name, value in options.items() if value is not None and value is not False}
    _check(store, writer.path, table, options)

    def only(*names: str) -> dict[str, Any]:
        return {name: options[name] for name in names if name in options}

    meanings = {column.name: column.meaning for column in SERIES.columns}
    if table == "series":
        series = load_series(topic, data, **only("since", "until", "freq", "as_of", "lag", "region", "fill"))
        parts: Any = [series]
        if options.get("long"):
            target = options.get("target", "score_mean")
            parts = [to_long(series, target, filled="fill" in options)]
            meanings = {
                "unique_id": meanings["topic"],
                "ds": "The bin's start.",
                "y": f"`{target}`. {meanings[target]}",
            }
    else:
        series = load_series(topic, data, **only("since", "until", "as_of"))
        if table == "comments":
            parts = _comments_by_day(store, topic, **options)
            meanings = {column.name: column.meaning for column in COMMENTS.columns}
        else:
            parts = [load_regions(topic, data, options.get("freq", "day"), **only("since", "until"))]
            meanings = REGION_COLUMNS
    with writer:
        for part in parts:
            writer.write(part)
    sheet = writer.path.with_name(f"{writer.path.name}.datasheet.md")
    content = data_sheet(store, topic, table, options, series, meanings, writer.rows)
    sheet.write_text(content, encoding="utf-8")
    return Exported(writer.path, sheet, writer.rows)


def _check(store: Store, output: Path, table: str, options: dict[str, Any]) -> None:
    if table not in OPTIONS:
        raise PulseError(f"There is no table {table!r} to export.", f"Choose from: {', '.join(OPTIONS)}.")
    if unfit := [name for name in options if name not in OPTIONS[table]]:
        flags = ", ".join(f"--{name.replace('_', '-')}" for name in OPTIONS[table])
        raise PulseError(
            f"--{unfit[0].replace('_', '-')} does not apply to the {table}.", f"They take {flags}."
        )
    if "target" in options and "long" not in options:
        raise PulseError("--target chooses the `y` of the long form.", "Add --long, or leave it out.")
    place = output.resolve()
    if (
        place == store.root.resolve() / "store.json"
        or (store.root.resolve() in place.parents[1:] and place.suffix.lower() == ".parquet")
        or any(place.is_relative_to(store.root.resolve() / own.name) for own in (SERIES, COMMENTS))
    ):
        raise PulseError(f"{output} would lie among the store's own tables.", "Write it outside the store.")


def _comments_by_day(
    store: Store,
    topic: str,
    since: times.Moment | None = None,
    until: times.Moment | None = None,
    **view: Any,
) -> Iterator[pd.DataFrame]:
    first, last = times.period(since, until)
    days = [day_start(day) for day in store.record(topic).built.days]
    spans: list[tuple[Any, Any]] = [
        (max(day, first or day), min(day + timedelta(1), last or day + timedelta(1))) for day in days
    ]
    spans = [(start, end) for start, end in spans if start < end] or [(since, until)]
    with progress("Exporting days", len(spans)) as advance, warnings.catch_warnings():
        warnings.simplefilter("ignore", ScorerChangeWarning)  # the series has given it for the whole period
        for start, end in spans:
            yield load_comments(topic, store.root, since=start, until=end, **view)
            advance(1)
