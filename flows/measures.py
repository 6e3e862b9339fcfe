"""Applying the user's measures in a build."""

from collections.abc import Collection, Sequence
from datetime import date, timedelta
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sentiment.filter import Filter
from sentiment.measure import Measure, load_measure
from sentiment.scorer import score_with
from weibo_pulse.core.arrays import mask, with_column
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import TopicSettings
from weibo_pulse.schema.comments import COMMENTS, MEASURES
from weibo_pulse.selection.columns import check_measure_names, kept_types
from weibo_pulse.store import Store, catalog
from weibo_pulse.store.catalog import Built


class MeasurePlan(NamedTuple):
    """What a build does about a topic's measures."""

    records: dict[str, catalog.Measure]
    """As the store will have them. Those that the settings no longer name are paused, and keep their values."""
    afresh: bool
    """Whether stored comments are to be measured, and not only new ones."""
    stale_keys: list[str]
    """The keys of the `measures` map that a replaced model wrote."""


def measures_for(settings: TopicSettings) -> list[Measure]:
    return [load_measure(folder) for folder in dict.fromkeys(settings.measures)]


def plan_measures(
    store: Store, topic: str, settings: TopicSettings, built: Built, rescore: bool
) -> MeasurePlan:
    """`built` is the topic as it is stored, with the imports that it is about to have."""
    named = measures_for(settings)
    records = {name: old.model_copy(update={"paused": True}) for name, old in built.measures.items()}
    afresh, stale_keys = False, []
    for measure in named:
        if sum(other.name == measure.name for other in named) > 1:
            raise PulseError(
                f"Topic {topic!r} has two measures called {measure.name!r}.",
                "Keep one of them in `measures`.",
            )
        new, old = measure.record(), built.measures.get(measure.name)
        is_same = old and (old.version, old.classes) == (new.version, new.classes)
        if old and is_same:
            new.older_before = old.older_before
        elif old and built.days:
            new.older_before = _erased_before(store, topic) if rescore else None
            _check_replacement(topic, measure.name, old, new, rescore)
            stale_keys += _keys(measure.name, old.classes)
        afresh |= not (old and is_same and not old.paused)
        records[measure.name] = new
    check_measure_names({name: record.classes for name, record in records.items()}, kept_types(built))
    return MeasurePlan(records, afresh, stale_keys)


def measured(
    rows: pa.Table, rescored: np.ndarray, plan: MeasurePlan, measures: Sequence[Measure], filter: Filter
) -> tuple[pa.Table, np.ndarray]:
    """The rows with each measure's probabilities, and which of them were measured. Erased rows keep theirs."""
    for measure in measures:
        if measure.version != plan.records[measure.name].version:
            raise PulseError(
                f"A worker has another version of the measure {measure.name!r} than the build began with.",
                "Give every worker the same folders, and build again.",
            )
    stored = rows[MEASURES.name].combine_chunks()
    keys = [key for measure in measures for key in _keys(measure.name, measure.classes)]
    due = rescored | bool(plan.stale_keys)
    for key in keys:
        due |= mask(pc.map_lookup(stored, key, "first").is_null()) & mask(rows["skipped"].is_null())
    due &= mask(rows["text"].is_valid())
    if not due.any():
        return rows, due
    scores = score_with(measures, filter, rows["text"].filter(due).to_pylist())
    is_scored = mask(scores["skipped"].is_null())
    values = np.column_stack([scores[f"p_{key}"].to_numpy() for key in keys])[is_scored]
    entries = pa.table(
        {
            "row": np.repeat(np.flatnonzero(due)[is_scored], len(keys)),
            "key": pa.array(keys).take(np.tile(np.arange(len(keys)), len(values))),
            "value": values.ravel(),
        }
    )
    kept = _entries_without(stored, due, [*keys, *plan.stale_keys])
    return with_column(rows, MEASURES.name, _as_maps(pa.concat_tables([kept, entries]), len(rows))), due


def _erased_before(store: Store, topic: str) -> date | None:
    """The day after the last one with an erased text. The age limit cannot tell, since it may have been lifted."""
    for day in reversed(store.days(COMMENTS, topic)):
        if store.read_file(COMMENTS, topic, day, ["text"])["text"].null_count:
            return day + timedelta(days=1)
    return None


def _check_replacement(
    topic: str, name: str, old: catalog.Measure, new: catalog.Measure, rescore: bool
) -> None:
    """Refuse to replace a measure unasked, or where erased comments would be left with other classes."""
    if not rescore:
        raise PulseError(
            f"Topic {topic!r} has the measure {name!r} in version {old.version}, but its settings name "
            f"version {new.version}. New rows wait in the inbox.",
            "Run `weibo-pulse build --rescore` to apply the new one to what is stored, or undo the change.",
        )
    if new.older_before and set(old.classes) != set(new.classes):
        raise PulseError(
            f"The new measure {name!r} has other classes, and comments whose text is erased cannot be measured again.",
            "Train it under another name, so that their values are kept.",
        )


def _keys(name: str, classes: Collection[str]) -> list[str]:
    return [f"{name}_{each}" for each in classes]


def _entries_without(maps: pa.MapArray, rows: np.ndarray, keys: list[str]) -> pa.Table:
    """The entries of the maps, but for these keys in these rows."""
    lists = maps.cast(pa.list_(pa.struct([maps.type.key_field, maps.type.item_field])))
    holders, (names, values) = pc.list_parent_indices(lists).to_numpy(), lists.flatten().flatten()
    replaced = rows[holders] & mask(pc.is_in(names, pa.array(keys)))
    return pa.table({"row": holders, "key": names, "value": values}).filter(~replaced)


def _as_maps(entries: pa.Table, count: int) -> pa.MapArray:
    entries = entries.sort_by([("row", "ascending"), ("key", "ascending")])
    sizes = np.bincount(entries["row"], minlength=count)
    offsets = pa.array(np.append(0, sizes.cumsum()), pa.int32())
    keys, values = (entries[name].combine_chunks() for name in ("key", "value"))
    return pa.MapArray.from_arrays(offsets, keys, values, MEASURES.type, mask=pa.array(sizes == 0))
