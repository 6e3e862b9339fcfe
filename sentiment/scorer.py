"""Both scorers behind one cleaning, filtering and segmenting step, with one version."""

import gc
import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sentiment.classifier import Classifier
from sentiment.filter import Filter
from sentiment.rules.engine import ENGINE_VERSION, Engine
from sentiment.rules.explain import Explanation, explain
from sentiment.rules.lexicon import load_lexicon
from weibo_pulse.core import lexicons
from weibo_pulse.core.text import CLEANING_VERSION, segment

if TYPE_CHECKING:
    import pyarrow as pa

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


class Scorer:
    """Scores texts. `version` changes whenever the same text could get another result."""

    def __init__(self, classifier: Classifier, rules: Engine, filter: Filter) -> None:
        self.classifier, self.rules, self.filter = classifier, rules, filter
        parts = (CLEANING_VERSION, ENGINE_VERSION, rules.lexicon.digest(), filter.content, classifier.version)
        self.version = hashlib.sha256(ascii(parts).encode()).hexdigest()[:12]

    def score(self, texts: Sequence[str | None]) -> "pa.Table":
        """One row a text. Where `skipped` is set, all scores are null."""
        import pyarrow as pa  # building a table loads pandas too, which `records` spares a quick command

        distinct: dict[str | None, int] = {}
        rows = np.array([distinct.setdefault(text, len(distinct)) for text in texts], np.intp)
        reasons, places, columns = self._score(distinct)
        place = np.array(places, np.intp)[rows]
        scores = pa.table(columns).take(pa.array(place, mask=place < 0))
        return scores.append_column("skipped", pa.array(reasons, pa.string()).take(rows))

    def records(self, texts: Sequence[str | None]) -> list[dict[str, Any]]:
        """The same as `score`, as one dictionary a text."""
        reasons, places, columns = self._score(texts)
        return [
            {name: None if reason else column[place].item() for name, column in columns.items()}
            | {"skipped": reason}
            for reason, place in zip(reasons, places, strict=True)
        ]

    def explanations(self, texts: Sequence[str | None]) -> list[Explanation | None]:
        """How each text's `rule_score` comes about; None for a text that is skipped."""
        filtered = list(map(self.filter, texts))
        explained = iter(explain(self.rules, segment([text for skipped, text in filtered if not skipped])))
        return [None if skipped else next(explained) for skipped, _ in filtered]

    @collector_paused()
    def _score(
        self, texts: Iterable[str | None]
    ) -> tuple[list[str | None], list[int], dict[str, np.ndarray]]:
        """Why each text is skipped, its place in the columns (-1 if it is), and the columns of scores."""
        reasons, places, kept = [], [], dict[str, int]()
        for reason, text in map(self.filter, texts):
            reasons.append(reason)
            places.append(-1 if reason else kept.setdefault(text, len(kept)))
        cleaned = list(kept)
        probabilities = np.empty((len(cleaned), 3), np.float32)
        rule_scores = np.empty(len(cleaned), np.float32)
        chunk_of = np.cumsum([len(text) for text in cleaned]) // CHUNK_CHARACTERS
        for start, stop in pairwise([*np.unique(chunk_of, return_index=True)[1], len(cleaned)]):
            tokens = segment(cleaned[start:stop])
            probabilities[start:stop] = self.classifier.probabilities(tokens)
            rule_scores[start:stop] = self.rules.scores(tokens)
        negative, neutral, positive = probabilities.T
        columns = {
            "score": positive - negative,
            "label": self.classifier.labels(probabilities),
            "p_positive": positive,
            "p_neutral": neutral,
            "p_negative": negative,
            "rule_score": rule_scores,
        }
        return reasons, places, columns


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
