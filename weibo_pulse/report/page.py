"""Putting the page together: its words, its data, and its scripts and styles inline."""

import base64
import hashlib
from collections.abc import Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from weibo_pulse.analysis.window import BINS_AN_HOUR
from weibo_pulse.core import atomic, times
from weibo_pulse.core.classes import POLAR_EMOTIONS
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import ORIGIN
from weibo_pulse.core.regions import regions
from weibo_pulse.core.times import Moment
from weibo_pulse.report import wording
from weibo_pulse.report.events import Event, Events, read_events
from weibo_pulse.report.figures import level_sizes
from weibo_pulse.report.outlines import outlines
from weibo_pulse.report.topic import EXPLAINED, Accuracy, Options, TopicReport, describe, span_within
from weibo_pulse.report.wording import Wording
from weibo_pulse.selection import Mentions, Selection, StoredComments
from weibo_pulse.series.coverage import STATUSES
from weibo_pulse.store import Store

LANGUAGES = ("en", "zh")
MOST_TOPICS, MOST_GROUPS = 6, 50
FEWEST_ON_THE_MAP = 30
"""A region with fewer scored comments is not coloured."""

_SCRIPTS = ("common.js", "chart.js", "timeline.js", "periods.js", "map.js", "terms.js")


def write_report(
    output: str | Path,
    topics: str | Sequence[str] | None = None,
    data: str | Path | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    where: str | None = None,
    mentions: Mentions | None = None,
    by: str | None = None,
    top: int | None = None,
    once_per_campaign: bool = False,
    events: Events = (),
    language: str = "en",
    quotes: bool = False,
    accuracy: Sequence[Accuracy] | None = None,
) -> Path:
    """Write the report of the bins that start in `[since, until)`, and return its path.

    Args:
        topics: one, or several to compare. May be left out if the store has only one.
        by, top: also show the `top` largest groups of this column; six by default.
        events: your own events to mark, as in `{"2020-01-23 10:00": "Lockdown"}`.
        language: `en` or `zh`.
        quotes: quote posts, campaigns and repeated comments. Without it the page holds no sentence of theirs.
        accuracy: figures to show in place of those that the build recorded for its scorer.

    `where`, `mentions` and `once_per_campaign` select comments as in `load_series`.
    """
    path, store = Path(output).expanduser().absolute(), Store(data)
    stored = [StoredComments.of(store, name) for name in store.chosen_topics(topics)]
    _check(path, language, len(stored), by, top)
    store.refuse_as_output(path)
    selection, marked = Selection.of(where, mentions, None, once_per_campaign), read_events(events)
    spans = [span_within(comments, *times.period(since, until)) for comments in stored]
    bins = max(span.stop for span in spans) - min(span.start for span in spans)
    options = Options(selection, by, top, quotes, level_sizes(bins))
    reports = [describe(comments, span, options) for comments, span in zip(stored, spans, strict=True)]
    page = _render(reports, options, marked, language, accuracy)
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write_text(path, page)
    return path


def _check(path: Path, language: str, topics: int, by: str | None, top: int | None) -> None:
    if path.suffix.lower() not in (".html", ".htm"):
        raise PulseError(
            f"A report is a web page, and {path.name} is not named as one.", "End its name in .html."
        )
    if language not in LANGUAGES:
        raise PulseError(f"The report is not written in {language!r}.", f"Choose {' or '.join(LANGUAGES)}.")
    if topics > MOST_TOPICS:
        raise PulseError(
            f"{topics} topics cannot be told apart in one chart.", f"Name at most {MOST_TOPICS}."
        )
    if top is not None and (by is None or not 1 <= top <= MOST_GROUPS):
        raise PulseError(
            "`top` keeps the largest groups of `by`.", f"Give `by`, and a `top` from 1 to {MOST_GROUPS}."
        )


def _render(
    reports: list[TopicReport],
    options: Options,
    events: list[Event],
    language: str,
    accuracy: Sequence[Accuracy] | None,
) -> str:
    say, assets = Wording(language), files(__package__).joinpath("assets")
    script = "\n".join(assets.joinpath(name).read_text(encoding="utf-8") for name in _SCRIPTS)
    template = _environment().get_template("page.html")
    return template.render(
        language=language,
        say=say,
        topics=reports,
        numbers={report.name: number for number, report in enumerate(reports)},
        options=options,
        events=events,
        accuracy=accuracy,
        data=_for_the_script(reports, options, events, say),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        version=version("weibo-pulse"),
        now=times.now(),
    )


def _for_the_script(
    reports: list[TopicReport], options: Options, events: list[Event], say: Wording
) -> dict[str, object]:
    """What the page's script draws. As JSON, a record becomes an object, and a time a number of bins."""
    topics = [
        {
            "name": topic.name,
            "span": [topic.span.start, topic.span.stop],
            "levels": topic.levels,
            "forecast": topic.forecast,
            "points": topic.points,
            "groups": [
                {"name": group.name, "label": say.group(str(options.by), group.name), "levels": group.levels}
                for group in topic.groups
                if group.levels
            ],
            "regions": topic.regions and topic.regions.periods,
            "terms": topic.terms,
        }
        for topic in reports
    ]
    return {
        "topics": topics,
        "selection": say.selection(options.selection),
        "by": options.by,
        "events": events,
        "explained": EXPLAINED,
        "emotions": POLAR_EMOTIONS,
        "words": say.words,
        "places": say.places,
        "codes": {name: region.code for name, region in regions().items()},
        "outlines": outlines() if any(topic.regions for topic in reports) else None,
        "fewest": FEWEST_ON_THE_MAP,
        "statuses": STATUSES.to_pylist(),
        # Bin 0 on a clock that shows Beijing time, wherever the page is read.
        "origin": ORIGIN.astimezone(times.BEIJING).replace(tzinfo=UTC).timestamp() * 1000,
        "bin": times.BIN_SECONDS * 1000,
    }


def _as_json(value: object) -> object:
    return (value - ORIGIN) / times.BIN if isinstance(value, datetime) else vars(value)


def _environment() -> Environment:
    loader = PackageLoader(__package__, "assets")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "ensure_ascii": False,
        "allow_nan": False,
        "default": _as_json,
    }
    environment.filters |= {
        "time": times.show,
        "count": wording.count,
        "signed": wording.signed,
        "percent": wording.percent,
        "margin": wording.margin,
        "hourly": lambda in_a_bin: wording.count(in_a_bin * BINS_AN_HOUR),
    }
    return environment
