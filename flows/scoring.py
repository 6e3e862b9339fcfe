"""Scoring the rows of a user's table, and writing them with their scores."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from sentiment.rules.explain import Explanation
from sentiment.scorer import Scorer
from weibo_pulse.core.errors import PulseError
from weibo_pulse.core.progress import progress
from weibo_pulse.files import TableWriter, as_text
from weibo_pulse.files.reading import read_roles

Part = tuple[pa.Table, Sequence[str | None]]
"""Rows of the input, and their texts."""


@dataclass(frozen=True)
class Scored:
    output: Path
    rows: int
    skipped: int
    columns: dict[str, str]
    """What each of the scorer's columns is called in the output."""
    scorer_version: str


def read_texts(source: Path, text_column: str | None) -> Iterator[Part]:
    with progress("Rows scored") as advance:
        for block, columns in read_roles(source, text=text_column):
            yield block.rows, as_text(block.rows[columns["text"]]).to_pylist()
            advance(len(block.rows))


def typed_texts(texts: Sequence[str]) -> list[Part]:
    return [(pa.table({"text": texts}), texts)]


def write_scores(scorer: Scorer, parts: Iterable[Part], output: Path, explain: bool = False) -> Scored:
    """Write every row and column with the scores added. No column of the input is overwritten."""
    names: dict[str, str] = {}
    skipped = 0
    with TableWriter(output) as writer:
        for rows, texts in parts:
            scores = scorer.score(texts)
            skipped += scores["score"].null_count
            if explain:
                lines = [_one_line(found) if found else None for found in scorer.explanations(texts)]
                scores = scores.append_column("rule_explanation", pa.array(lines, pa.string()))
            taken = {name.lower() for name in rows.column_names}
            names = names or {name: _free_name(name, taken) for name in scores.column_names}
            if clash := taken.intersection(names.values()):
                raise PulseError(f"Only later rows have a column {clash.pop()!r}.", "Rename it in the input.")
            for name, free in names.items():
                rows = rows.append_column(free, scores[name])
            writer.write(rows)
    return Scored(output, writer.rows, skipped, names, scorer.version)


def _free_name(name: str, taken: set[str]) -> str:
    return _free_name(f"predicted_{name}", taken) if name in taken else name


def _one_line(explanation: Explanation) -> str:
    terms = (term for clause in explanation.clauses for term in clause.terms)
    return "; ".join(f"{term.entry} {explanation.adds(term):+.3f}" for term in terms)
