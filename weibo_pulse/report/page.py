"""Putting the page together: its words, its data, and its scripts and styles inline."""

import base64
import hashlib
import tomllib
from collections.abc import Sequence
from datetime import UTC
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from weibo_pulse.core import atomic, times
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.grid import ORIGIN
from weibo_pulse.core.regions import ABROAD, regions
from weibo_pulse.core.times import Moment
from weibo_pulse.report.outlines import outlines
from weibo_pulse.report.topic import describe
from weibo_pulse.series.coverage import STATUSES
from weibo_pulse.store import Store

LANGUAGES = ("en", "zh")
MOST_TOPICS = 6
FEWEST = 30
"""A region with fewer scored comments is not coloured."""

_SCRIPTS = ("common.js", "timeline.js", "map.js")


class Accuracy(NamedTuple):
    """How a scorer did on one labelled set. It is shown for the topics that this version scored."""

    scorer_version: str
    dataset: str
    rows: int
    accuracy: float
    macro_f1: float


def write_report(
    output: str | Path,
    topics: str | Sequence[str] | None = None,
    data: str | Path | None = None,
    *,
    since: Moment | None = None,
    until: Moment | None = None,
    language: str = "en",
    quotes: bool = False,
    accuracy: Sequence[Accuracy] | None = None,
) -> Path:
    """Write the report of the bins that start in `[since, until)`, and return its path.

    Args:
        topics: one, or several to compare. May be left out if the store has only one.
        language: `en` or `zh`.
        quotes: quote posts and repeated comments. Without it the page holds single words only.
    """
    path, store = Path(output).expanduser().absolute(), Store(data)
    named = [topics] if isinstance(topics, str) else list(dict.fromkeys(topics or ()))
    names = [store.topic(name) for name in named] or [store.topic()]
    if path.suffix.lower() not in (".html", ".htm"):
        raise PulseError(
            f"A report is a web page, and {path.name} is not named as one.", "End its name in .html."
        )
    if language not in LANGUAGES:
        raise PulseError(f"The report is not written in {language!r}.", f"Choose {' or '.join(LANGUAGES)}.")
    if len(names) > MOST_TOPICS:
        raise PulseError(
            f"{len(names)} topics cannot be told apart in one chart.", f"Name at most {MOST_TOPICS}."
        )
    described = [describe(store, name, *times.period(since, until), quotes) for name in names]

    words = {key: texts[language] for key, texts in tomllib.loads(_asset("words.toml")).items()}
    places = {name: region.english if language == "en" else name for name, region in regions().items()}
    drawn = {
        "topics": [topic["drawn"] for topic in described],
        "words": words,
        "places": places | {ABROAD: words["abroad"]},
        "codes": {name: region.code for name, region in regions().items()},
        "outlines": outlines() if any(topic["located"] for topic in described) else None,
        "fewest": FEWEST,
        "statuses": STATUSES.to_pylist(),
        # Bin 0 on a clock that shows Beijing time, wherever the page is read.
        "origin": ORIGIN.astimezone(times.BEIJING).replace(tzinfo=UTC).timestamp() * 1000,
        "bin": times.BIN_SECONDS * 1000,
    }
    scripts = [get_plotlyjs(), "\n".join(map(_asset, _SCRIPTS))]
    page = (
        _environment()
        .get_template("page.html")
        .render(
            language=language,
            w=words,
            topics=described,
            drawn=drawn,
            quotes=quotes,
            accuracy=accuracy or (),
            scripts=scripts,
            hashes=[
                base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts
            ],
            version=version("weibo-pulse"),
            now=times.now(),
        )
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    atomic.write_text(path, page)
    return path


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _environment() -> Environment:
    loader = PackageLoader(__package__, "assets")
    environment = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.policies["json.dumps_kwargs"] = {
        "separators": (",", ":"),
        "ensure_ascii": False,
        "allow_nan": False,
    }
    environment.filters |= {"time": times.show, "count": "{:,.0f}".format, "mood": _mood, "share": _share}
    return environment


def _mood(value: float | None) -> str:
    return "–" if value is None else f"{value:+.2f}".replace("-", "−") if round(value, 2) else "0.00"


def _share(value: float) -> str:
    """Never 0% or 100% by rounding."""
    return "<1%" if 0 < value < 0.01 else ">99%" if 0.99 < value < 1 - 1e-9 else f"{value:.0%}"
