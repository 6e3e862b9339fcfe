"""The report, with the measured accuracy of the scorers behind it."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from flows.day import scorer_for
from sentiment.classifier import read_card
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.settings import Settings, TopicSettings, load_settings
from weibo_pulse.report import Accuracy, write_report
from weibo_pulse.store import Store


def report(
    output: Path, topics: Sequence[str], data: Path, settings: Settings | None = None, **options: Any
) -> Path:
    """`write_report`, with the figures on the cards of the topics' models."""
    settings, accuracy = settings or load_settings(), list[Accuracy]()
    for topic in topics or [Store(data).topic()]:
        with suppress(PulseError):  # stored scores can be shown when their model is gone
            accuracy += _measured(settings.topic(topic))
    return write_report(output, topics, data, accuracy=list(dict.fromkeys(accuracy)), **options)


def _measured(settings: TopicSettings) -> list[Accuracy]:
    """The shipped card has figures for each public set, and a trained model's for its held-back rows."""
    figures, version = read_card(settings.model).get("figures", {}), scorer_for(settings).version
    if held := figures.get("after"):
        rows = figures["rows"]["test"]
        return [Accuracy(version, "held_back", rows, held["accuracy"]["value"], held["macro_f1"]["value"])]
    return [
        Accuracy(version, name, row["rows"], row["accuracy"], row["macro_f1"]["value"])
        for name, row in figures.items()
        if name.endswith("_eval")
    ]
