"""All that the page says of one topic."""

from collections import Counter
from contextlib import suppress
from datetime import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from weibo_pulse.analysis.ranking import Ranked, ranked
from weibo_pulse.core import times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import FINEST
from weibo_pulse.forecasting import ShortHistoryError, forecast
from weibo_pulse.report import figures
from weibo_pulse.report.figures import plain
from weibo_pulse.schema import SERIES
from weibo_pulse.selection import StoredComments
from weibo_pulse.series.coverage import STATUSES, gaps, span_of, status_codes
from weibo_pulse.store import Store
from weibo_pulse.store.folder import between

SHOWN = {"mood": 6, "heat": 3}
"""How many turning points of each kind are explained. The rest are in the CSV."""
CAUSES = 6


def describe(
    store: Store, topic: str, since: datetime | None, until: datetime | None, quotes: bool
) -> dict[str, Any]:
    """`drawn` is for the page's script, and the rest for its template."""
    whole = store.read_file(SERIES, topic)
    series = between(whole, "bin_start", since, until)
    span, status = span_of(FINEST.bins(series["bin_start"])), status_codes(series["status"])
    start, end = FINEST.start(span.start), FINEST.start(span.stop)
    comments = StoredComments.of(store, topic)
    if not pc.sum(series["n"]).as_py():
        raise PulseError(
            f"Topic {topic!r} has no comments" + (" in that period." if since or until else " yet."),
            "`weibo-pulse status` shows what it holds, and `weibo-pulse build` merges what is waiting.",
        )
    points = ranked(store, topic, start, end)
    shown = [point for point in points if point.rank <= SHOWN[point.kind]]
    record = store.record(topic)
    versions = pc.unique(series["scorer_version"]).drop_null().to_pylist()
    reasons = Counter[str]()
    for gap in gaps(store, topic):
        if gap.reason and gap.start < end and gap.end > start:
            reasons[gap.reason] += (min(gap.end, end) - max(gap.start, start)) // times.BIN
    imported = pc.sum(series["n_imported"]).as_py()
    overall, regions = figures.overall(comments, span), figures.by_region(comments, span)
    located = figures.located(regions["all"])
    return {
        "name": topic,
        "start": start,
        "end": end,
        **overall,
        "threads": overall["threads"] or 0,
        "labels": {
            name: _share(series, name, overall["scored"]) for name in ("negative", "neutral", "positive")
        },
        "coverage": dict(
            zip(STATUSES.to_pylist(), np.bincount(status, minlength=4) / len(span), strict=True)
        ),
        "reasons": reasons.most_common(3),
        "sources": {record.origin or "weibo": overall["n"] - imported, "files": imported},
        "versions": sorted({version for joined in versions for version in joined.split("+")}),
        "located": located,
        "found": Counter(point.kind for point in points),
        "points": [
            (point, surge, point.explain(store, quotes=quotes, top=CAUSES)) for point, surge in _cards(shown)
        ],
        "drawn": {
            "name": topic,
            "span": [span.start, span.stop],
            "levels": figures.timeline(comments, span),
            "regions": {unit: figures.regions_drawn(table) for unit, table in regions.items()}
            if located
            else {},
            "points": [_drawn(point, point in shown) for point in points],
            "forecast": _forecast(store, topic)
            if series["bin_start"][-1] == whole["bin_start"][-1]
            else None,
        },
    }


def _cards(points: list[Ranked]) -> list[tuple[Ranked, Ranked | None]]:
    """Each turning point. A surge that began with a shift of mood is the same event, and shares its card."""
    surges, cards = [point for point in points if point.kind == "heat"], []
    for point in points:
        if point.kind == "mood":
            surge = next((surge for surge in surges if abs(surge.start - point.start) <= 2 * times.BIN), None)
            surges = [other for other in surges if other is not surge]
            cards.append((point, surge))
    return [*cards, *((surge, None) for surge in surges)]


def _drawn(point: Ranked, shown: bool) -> dict[str, Any]:
    before, after = plain(np.array([point.before, point.after]))
    bins = {name: FINEST.bin(getattr(point, name)) for name in ("start", "detected_at", "end")}
    return {
        "kind": point.kind,
        "rank": point.rank,
        **bins,
        "before": before,
        "after": after,
        "n": point.n,
        "shown": shown,
    }


def _forecast(store: Store, topic: str) -> dict[str, Any] | None:
    with suppress(ShortHistoryError):
        rows = forecast(topic, store.root)
        values = {name: plain(rows[name].to_numpy()) for name in ("forecast", "lower", "upper")}
        return {"first": FINEST.bin(rows["bin_start"].iloc[0].to_pydatetime()), **values}
    return None


def _share(series: pa.Table, label: str, scored: int) -> float:
    return pc.sum(series[f"n_{label}"]).as_py() / max(scored, 1)
