"""`score`: both scores of texts, or of every row of a file."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flows.cli.common import (
    DEFAULT_DATA,
    Data,
    Json,
    Model,
    OwnWords,
    Profile,
    TextColumn,
    keep_inputs,
    note,
    print_json,
    print_table,
)
from weibo_pulse.core.errors import PulseError

if TYPE_CHECKING:
    import pyarrow as pa

    from sentiment.rules.explain import Explanation, Weight
    from sentiment.scorer import Scorer
    from weibo_pulse.core.settings import TopicSettings

    Parts = Iterable[tuple[pa.Table, Sequence[str | None]]]
    """Rows of the input, each part with its texts."""

app = typer.Typer()


@app.command()
def score(
    texts: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]...", show_default=False)] = None,
    source: Annotated[Path | None, typer.Option("--input", metavar="FILE", help="A table of texts.")] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every row and column, with the scores added.")
    ] = None,
    text_column: TextColumn = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show how the rule score comes about.")] = False,
    topic: Annotated[
        str | None, typer.Option(metavar="NAME", help="Use this topic's model, words and filters.")
    ] = None,
    model: Model = None,
    lexicon: OwnWords = None,
    profile: Profile = "default",
    data: Data = DEFAULT_DATA,
    as_json: Json = False,
) -> None:
    """Score texts, or every row of a file, with the classifier and the phrase patterns."""
    if bool(texts) == bool(source):
        raise PulseError(
            "Give either texts or --input, and not both." if texts else "There is nothing to score.",
            "Try: weibo-pulse score 武汉加油, or: weibo-pulse score --input texts.csv --output scores.csv",
        )
    exclude: tuple[str, ...] = ()
    if topic is not None:
        settings = _settings_of(topic, data)
        model, lexicon, exclude = model or settings.model, lexicon or settings.lexicon, settings.exclude
    keep_inputs(output, source, lexicon)

    from sentiment.scorer import load_scorer

    scorer = load_scorer(model, lexicon, exclude, profile)
    typed = [text.encode(errors="replace").decode() for text in texts or []]  # no undecodable bytes
    if output:
        import pyarrow as pa

        parts = _read(source, text_column) if source else [(pa.table({"text": typed}), typed)]
        _write(scorer, parts, output, explain, as_json)
    else:
        read = [text for _, part in _read(source, text_column) for text in part] if source else []
        _show(scorer, typed or read, explain, as_json)


def _settings_of(topic: str, data: Path) -> "TopicSettings":
    from weibo_pulse.core.settings import BUILT_IN_TOPIC, load_settings, settings_path
    from weibo_pulse.store import Store

    settings = load_settings()
    if topic not in (BUILT_IN_TOPIC, *settings.topics) and topic not in Store(data).catalog().topics:
        raise PulseError(
            f"There is no topic {topic!r} in {settings_path()} or in {data}.",
            "Check its spelling, or leave out --topic to score with the defaults.",
        )
    return settings.topic(topic)


def _read(source: Path, text_column: str | None) -> "Parts":
    from weibo_pulse.core.progress import progress
    from weibo_pulse.files import as_text, find_column, read_tables

    with progress("Rows scored") as advance:
        for rows in read_tables(source, [text_column]):
            yield rows, as_text(rows[find_column(rows, "text", text_column)]).to_pylist()
            advance(len(rows))


def _write(scorer: "Scorer", parts: "Parts", output: Path, explain: bool, as_json: bool) -> None:
    import pyarrow as pa

    from weibo_pulse.files import TableWriter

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
            names = names or {name: _free(name, taken) for name in scores.column_names}
            if clash := taken.intersection(names.values()):
                raise PulseError(f"Only later rows have a column {clash.pop()!r}.", "Rename it in the input.")
            for name, free in names.items():
                rows = rows.append_column(free, scores[name])
            writer.write(rows)
    for name, free in names.items():
        if name != free:
            note(f"The input's column {name!r} is kept as it is, so the scorer's is {free!r}.")
    if as_json:
        result = {"output": output, "rows": writer.rows, "skipped": skipped, "columns": names}
        print_json(result | {"scorer_version": scorer.version})
    else:
        print(f"Wrote {writer.rows:,} rows to {output}; {skipped:,} are skipped. Scorer {scorer.version}.")


def _free(name: str, taken: set[str]) -> str:
    return _free(f"predicted_{name}", taken) if name in taken else name


def _show(scorer: "Scorer", texts: Sequence[str | None], explain: bool, as_json: bool) -> None:
    rows = [{"text": text} | row for text, row in zip(texts, scorer.score(texts).to_pylist(), strict=True)]
    explanations = scorer.explanations(texts) if explain else [None] * len(texts)
    if as_json:
        for row, explanation in zip(rows, explanations, strict=True):
            row["scorer_version"] = scorer.version
            if explain:
                row["clauses"] = explanation.described() if explanation else None
        print_json(rows)
        return
    print_table(list(rows[0]) if rows else ["text"], (list(row.values()) for row in rows))
    for explanation in filter(None, explanations):
        print()
        _print_explanation(explanation)


def _print_explanation(explanation: "Explanation") -> None:
    rows: list[list[object]] = []
    for clause in explanation.clauses:
        terms = [
            [term.entry, term.kind, term.value, _listed(term.factors), explanation.adds(term)]
            for term in clause.terms
        ]
        for index, cells in enumerate(terms or [["", "", "", "", 0.0]]):
            rows.append([*(["", ""] if index else [clause.text, clause.sentence]), *cells])
    rows.append(["rule_score", "", "", "", "", f"all: {_listed(explanation.factors)}", explanation.score])
    print_table(["clause", "sentence", "word or pattern", "kind", "value", "factors", "adds"], rows)


def _one_line(explanation: "Explanation") -> str:
    terms = (term for clause in explanation.clauses for term in clause.terms)
    return "; ".join(f"{term.entry} {explanation.adds(term):+.3f}" for term in terms)


def _listed(factors: "list[Weight]") -> str:
    return ", ".join(f"{factor.word} {factor.name} ×{factor.value:.3g}".strip() for factor in factors)
