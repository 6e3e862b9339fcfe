"""Turning points in order of weight, judged with hindsight."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from weibo_pulse.analysis.causes import Explanation, explain
from weibo_pulse.analysis.window import SERIES_COLUMNS, Bins
from weibo_pulse.core.grid import FINEST
from weibo_pulse.schema import SERIES, TURNING_POINTS
from weibo_pulse.series.coverage import MISSING
from weibo_pulse.store import Store
from weibo_pulse.store.folder import between

FOLLOWED = 15
"""Bins after its detection for which a turning point is followed."""


@dataclass(frozen=True)
class Ranked:
    """A turning point, followed up to the `end` at which it stands out most."""

    topic: str
    kind: str
    rank: int
    """Among its kind, from 1."""
    baseline_start: datetime
    start: datetime
    detected_at: datetime
    end: datetime
    before: float
    after: float
    n: int

    def explain(self, store: Store, **options: Any) -> Explanation:
        options |= {"since": self.start, "until": self.end, "baseline_since": self.baseline_start}
        return explain(self.topic, store.root, kind=self.kind, **options)


def ranked(store: Store, topic: str, since: datetime | None, until: datetime | None) -> list[Ranked]:
    """The turning points of a period, weightiest first: by the change times the root of its duration.

    A shift of mood lasts for so many comments, and a surge for so many bins.
    """
    points = between(store.read_file(TURNING_POINTS, topic), "bin_start", since, until).to_pylist()
    if not points:
        return []
    series, found = Bins(store.read_file(SERIES, topic, columns=SERIES_COLUMNS)), []
    for point in points:
        start, detected = FINEST.bin(point["bin_start"]), FINEST.bin(point["detected_at"])
        status, _, n, scored, sums = series.cut(start, detected + FOLLOWED)
        known = status != MISSING
        mood = point["kind"] == "mood"
        counts, sizes, totals = np.cumsum([scored, scored, sums] if mood else [n, known, n], axis=1)
        after = totals / np.maximum(sizes, 1)
        weights = (after - point["before"]) * np.sign(point["after"] - point["before"]) * np.sqrt(sizes)
        weights[np.cumsum(known & (status != status[0])) > 0] = 0  # no further than the coverage is the same
        last = detected - start - 1
        last += int(weights[last:].argmax())
        times = (
            point["baseline_start"],
            point["bin_start"],
            point["detected_at"],
            FINEST.start(start + last + 1),
        )
        values = (point["before"], float(after[last]), int(counts[last]))
        found.append((weights[last], point["kind"], times, values))
    found.sort(key=lambda entry: -entry[0])
    return [
        Ranked(topic, kind, rank, *times, *values)
        for kind in ("mood", "heat")
        for rank, (_, _, times, values) in enumerate((entry for entry in found if entry[1] == kind), 1)
    ]
