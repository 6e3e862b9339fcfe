"""`score`: both scores of texts, or of every row of a file."""

from collections.abc import Sequence
from dataclasses import asdict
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
    from flows.scoring import Scored
    from sentiment.rules.explain import Explanation, Weight
    from sentiment.scorer import Scorer
    from weibo_pulse.core.settings import TopicSettings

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
        str | None, typer.Option(metavar="NAME", help="Use this topic's model, measures, words and filters.")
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
    models = [model]
    if topic is not None:
        settings = _settings_of(topic, data)
        models = [settings.model, *settings.measures, model]
        lexicon, exclude = lexicon or settings.lexicon, settings.exclude
    keep_inputs(output, source, lexicon)

    from sentiment.measure import scorer_with_measures

    scorer = scorer_with_measures(list(filter(None, models)), lexicon, exclude, profile)
    typed = [text.encode(errors="replace").decode() for text in texts or []]  # no undecodable bytes
    if not source and not output:  # typed texts need no reader of files, which is slow to import
        _show(scorer, typed, explain, as_json)
        return

    from flows.scoring import read_texts, typed_texts, write_scores
    from weibo_pulse.store import Store

    parts = read_texts(source, text_column) if source else typed_texts(typed)
    if output:
        Store(data).refuse_as_output(output)
        _describe(write_scores(scorer, parts, output, explain), as_json)
    else:
        _show(scorer, [text for _, part in parts for text in part], explain, as_json)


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


def _describe(scored: "Scored", as_json: bool) -> None:
    for name, free in scored.columns.items():
        if name != free:
            note(f"The input's column {name!r} is kept as it is, so the scorer's is {free!r}.")
    if as_json:
        print_json(asdict(scored))
    else:
        print(
            f"Wrote {scored.rows:,} rows to {scored.output}; {scored.skipped:,} are skipped. "
            f"Scorer {scored.scorer_version}."
        )


def _show(scorer: "Scorer", texts: Sequence[str | None], explain: bool, as_json: bool) -> None:
    rows = [{"text": text} | row for text, row in zip(texts, scorer.score(texts).to_pylist(), strict=True)]
    explanations = scorer.explanations(texts) if explain else [None] * len(texts)
    if as_json:
        for row, explanation in zip(rows, explanations, strict=True):
            row["scorer_version"] = scorer.version
            if explain:
                row["clauses"] = explanation.described() if explanation else None
                row["threshold"] = explanation.threshold._asdict() if explanation else None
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
    if threshold := explanation.threshold.value:
        moved_by = ", ".join(
            f"{word} ×{factor:.3g}" for word, factor in explanation.threshold.factors.items()
        )
        rows.append(["threshold", "", "", "", threshold, moved_by, ""])
    rows.append(["rule_score", "", "", "", "", f"all: {_listed(explanation.factors)}", explanation.score])
    print_table(["clause", "sentence", "word or pattern", "kind", "value", "factors", "adds"], rows)


def _listed(factors: "list[Weight]") -> str:
    return ", ".join(f"{factor.word} {factor.name} ×{factor.value:.3g}".strip() for factor in factors)
