"""`store.json`: the format version, the hashing key's fingerprint and what is known of each topic."""

import hashlib
import re
from datetime import date, datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from weibo_pulse.core.errors import PulseError

FORMAT_VERSION = 2

Origin = Literal["weibo", "replay"]
AuthorsBy = Literal["account", "name"] | None
KeptType = Literal["flag", "integer", "number", "time", "text"]
"""As text, a flag is `true` or `false`, and a time is `2020-03-01 06:00:00Z`."""


class Imported(BaseModel):
    """A file whose rows a topic holds."""

    path: str
    sha256: str
    copies: list[str] = []
    """The other paths from which the same content was imported."""
    rows: int = 0
    days: list[date] = []
    kept: dict[str, KeptType] = {}
    """The user's own columns, whose values lie as text in the comments' `kept`."""
    keep: dict[str, str] = {}
    """The column of the file that each of them came from. A constant has none."""
    header: str | None = None
    """A digest of its columns' names. Files that share it are parts of one collection."""
    authors_by: AuthorsBy = None
    """What its `author_key` is a hash of."""


class Measure(BaseModel):
    """A user's own question, as the topic's comments were measured."""

    version: str
    classes: list[str]
    class_weights: list[float] = []
    """A comment's class is the one whose probability is greatest times its weight. Rare classes have more."""
    model_labelled: bool = False
    """Whether a model gave the codes that it was learned from."""
    learned: str = ""
    """The comments that it was trained on: checksums of their ids, in hexadecimal, with spaces between them."""
    paused: bool = False
    """Whether the topic's settings have stopped naming it, so that newer comments lack it."""
    older_before: date | None = None
    """Before this day, comments whose text was erased keep the values of an earlier version."""


class Accuracy(BaseModel):
    """How well the classifier did on texts that it had not learned, as its card says."""

    texts: str
    """The name of a reference file. A user's own texts are `held_back` or `held_back_model_labelled`."""
    rows: int
    accuracy: float
    macro_f1: float


class Built(BaseModel):
    """The part of a topic's record that changes together with its tables."""

    scorer_version: str | None = None
    accuracy: list[Accuracy] = []
    """The accuracy of this scorer's classifier."""
    learned: str = ""
    """The comments that its classifier was trained on, as in `Measure.learned`."""
    days: dict[date, int] = {}
    """The comments stored for each UTC day."""
    erased_before: date | None = None
    """The age limit that the last build applied. An earlier, shorter limit may have erased later days too."""
    unexamined_from: datetime | None = None
    """From when the turning points are still to be found."""
    imports: dict[str, Imported] = {}
    """By `source`."""
    measures: dict[str, Measure] = {}
    """By name."""

    def measure_with(self, probability: str) -> tuple[str, Measure] | None:
        """The measure, with its name, that a column such as `p_stance_favor` belongs to."""
        for name, measure in self.measures.items():
            if probability in (f"p_{name}_{each}" for each in measure.classes):
                return name, measure
        return None


class TopicRecord(BaseModel):
    slug: str
    origin: Origin | None = None
    last_crawl_at: datetime | None = None
    last_error: str | None = None
    followed: bool = False
    """Whether a crawl without dates has been tried, even in vain."""
    last_finished_at: datetime | None = None
    """The time of the latest such crawl that ended without an error."""
    built: Built = Built()


class Catalog(BaseModel):
    format_version: int = FORMAT_VERSION
    key_fingerprint: str | None = None
    topics: dict[str, TopicRecord] = {}


def slug(topic: str) -> str:
    """A file name for any topic, on any file system."""
    words = "-".join(re.findall("[a-z0-9]+", topic.lower()))[:24].strip("-")
    return f"{words or 'topic'}-{hashlib.sha256(topic.encode('utf-8')).hexdigest()[:8]}"


class _Version(BaseModel):
    """All that every format's catalog is sure to have."""

    format_version: int


@lru_cache(maxsize=2)
def parse_catalog(content: bytes, path: Path) -> Catalog:
    """Every step asks for the catalog, which grows with the topics. So callers share it, and must not change it."""
    try:
        version = _Version.model_validate_json(content).format_version
        if version > FORMAT_VERSION:
            raise PulseError(
                f"{path.parent} has store format {version}, and this release reads format {FORMAT_VERSION}.",
                "Upgrade weibo-pulse. The store was not touched.",
            )
        return Catalog.model_validate_json(content)
    except ValueError:
        raise PulseError(
            f"{path} is damaged.", "Restore it from a backup. The tables are not affected."
        ) from None
