"""Both scorers behind one cleaning, filtering and segmenting step, with one version."""

import gc
import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Protocol

import numpy as np
import pyarrow as pa

from sentiment.classifier import Classifier
from sentiment.filter import Filter
from sentiment.rules.engine import ENGINE_VERSION, Engine
from sentiment.rules.explain import Explanation, explain
from sentiment.rules.lexicon import load_lexicon
from weibo_pulse.core import lexicons
from weibo_pulse.core.arrays import taken
from weibo_pulse.core.text import CLEANING_VERSION, segment
from weibo_pulse.schema import Column, with_schema
from weibo_pulse.schema.scores import RULE_COLUMNS

CHUNK_CHARACTERS = 400_000
"""About this much text is held as tokens at a time, however long the input or its texts."""


@contextmanager
def collector_paused() -> Iterator[None]:
    """Scoring makes no cycles, and the garbage collector would walk its tokens again and again."""
    running = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if running:
            gc.enable()


class Part(Protocol):
    """One of the scorers."""

    columns: tuple[Column, ...]

    @property
    def version(self) -> str: ...

    def score(self, tokens: Sequence[list[str]]) -> dict[str, np.ndarray]:
        """Its columns for segmented texts. Those that it leaves out are null."""


class Rules:
    """The phrase-pattern engine as a scorer."""

    columns: tuple[Column, ...] = RULE_COLUMNS

    def __init__(self, engine: Engine) -> None:
        self.engine, self.version = engine, f"{ENGINE_VERSION}/{engine.lexicon.digest()}"

    def score(self, tokens: Sequence[list[str]]) -> dict[str, np.ndarray]:
        return {self.columns[0].name: self.engine.scores(tokens)}


class Scorer:
    """Scores texts. `version` changes whenever the same text could get another result.

    A user's `measures` add their columns. They have versions of their own, and leave this one as it is.
    """

    def __init__(
        self, classifier: Classifier, rules: Engine, filter: Filter, measures: Sequence[Part] = ()
    ) -> None:
        self.classifier, self.rules, self.filter = classifier, rules, filter
        scorers: list[Part] = [classifier, Rules(rules)]
        versions = (CLEANING_VERSION, filter.content, *(part.version for part in scorers))
        self.version = hashlib.sha256(ascii(versions).encode()).hexdigest()[:12]
        self._parts = [*scorers, *measures]

    def score(self, texts: Sequence[str | None]) -> pa.Table:
        """One row a text. Where `skipped` is set, all scores are null."""
        return score_with(self._parts, self.filter, texts)

    def explanations(self, texts: Sequence[str | None]) -> list[Explanation | None]:
        """How each text's `rule_score` comes about; None for a text that is skipped."""
        filtered = list(map(self.filter, texts))
        explained = iter(explain(self.rules, segment([text for skipped, text in filtered if not skipped])))
        return [None if skipped else next(explained) for skipped, _ in filtered]


@collector_paused()
def score_with(parts: Sequence[Part], filter: Filter, texts: Sequence[str | None]) -> pa.Table:
    """The parts' columns and `skipped`, one row a text. Texts that are alike after cleaning are scored once."""
    distinct: dict[str | None, int] = {}
    rows = np.array([distinct.setdefault(text, len(distinct)) for text in texts], np.intp)
    reasons, places, kept = [], [], dict[str, int]()
    for reason, text in map(filter, distinct):
        reasons.append(reason)
        places.append(-1 if reason else kept.setdefault(text, len(kept)))

    scores = taken(_score_cleaned(parts, list(kept)), np.array(places, np.intp)[rows])
    return scores.append_column("skipped", pa.array(reasons, pa.string()).take(rows))


def _score_cleaned(parts: Sequence[Part], cleaned: list[str]) -> pa.Table:
    """The parts' columns for cleaned texts, which are segmented a chunk at a time."""
    schema = pa.schema((column.name, column.type) for part in parts for column in part.columns)
    chunk_of_text = np.cumsum([len(text) for text in cleaned]) // CHUNK_CHARACTERS
    _, starts = np.unique(chunk_of_text, return_index=True)
    chunks = [schema.empty_table()]
    for start, stop in pairwise([*starts, len(cleaned)]):
        tokens = segment(cleaned[start:stop])
        columns = {name: values for part in parts for name, values in part.score(tokens).items()}
        chunks.append(with_schema(pa.table(columns), schema))
    return pa.concat_tables(chunks)


def load_scorer(
    model: Path | None = None,
    lexicon: Path | None = None,
    exclude: Sequence[str] = (),
    profile: str = "default",
) -> Scorer:
    """The scorer for a topic's settings. It is loaded once a process, and again after a file changes."""
    files = [*lexicons.FOLDER.rglob("*.tsv"), *(model.glob("*") if model else ()), lexicon]
    state = tuple((file.resolve(), *_state(file)) for file in files if file and file.is_file())
    return _load(model, lexicon, (exclude,) if isinstance(exclude, str) else tuple(exclude), profile, state)


def _state(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_mtime_ns, status.st_size


@lru_cache(maxsize=8)
def _load(
    model: Path | None, lexicon: Path | None, exclude: tuple[str, ...], profile: str, _files: object
) -> Scorer:
    words = load_lexicon(lexicon, profile)
    return Scorer(Classifier.load(model), Engine(words), Filter(exclude, words.added))
