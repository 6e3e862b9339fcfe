"""`evaluate`: both scorers against the user's labels."""

from pathlib import Path
from typing import Annotated, Any

import typer

from flows.cli.common import (
    Json,
    LabelColumn,
    Labels,
    Model,
    OwnWords,
    Profile,
    TextColumn,
    print_json,
    print_table,
)

app = typer.Typer()

MEASURES = {
    "accuracy": "accuracy",
    "macro_recall": "macro recall",
    "macro_f1": "macro F1",
    "roc_auc": "ROC AUC",
}


@app.command()
def evaluate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with a text and a label column.")],
    model: Model = None,
    lexicon: OwnWords = None,
    profile: Profile = "default",
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    as_json: Json = False,
) -> None:
    """Measure both scorers on your own labelled texts."""
    from sentiment import evaluation
    from sentiment.labelled import read_labelled
    from sentiment.scorer import load_scorer

    scorer = load_scorer(model, lexicon, profile=profile)
    labelled = read_labelled(file, text_column, label_column, labels)
    result = evaluation.evaluate(scorer, labelled.texts, labelled.labels)
    if as_json:
        columns = {"text_column": labelled.cells.text_column, "label_column": labelled.cells.label_column}
        print_json(columns | {"labels": labelled.meanings, "unlabelled": labelled.unlabelled} | result)
        return
    print(labelled.summary())
    if result["skipped"]:
        print(
            f"{result['skipped']:,} texts get no score (empty, a bare repost or spam) and count as neutral."
        )
    if "neutral" not in labelled.meanings.values():
        print("With no neutral label, the sign of a score is its answer, and a score of 0 is a wrong one.")
    print_comparison({name: result[name] for name in ("classifier", "rules")})
    if "calibration_error" in (figures := result["classifier"]):
        print(
            f"\nThe classifier's expected calibration error is {figures['calibration_error']:.3f}.\n"
            f"The mean score of 50 texts lies {figures['mean_of_50_rmse']:.3f} from their mean label "
            f"(root mean square; bias {figures['mean_bias']:+.3f})."
        )


def print_comparison(results: dict[str, dict[str, Any]]) -> None:
    """Print results of `sentiment.evaluation.measure` side by side, then each one's classes."""
    print()
    rows = ([title, *(_interval(each[key]) for each in results.values())] for key, title in MEASURES.items())
    print_table(["with 95% intervals", *results], rows)
    for name, result in results.items():
        print()
        print_table(
            ["", "negative", "neutral", "positive", "precision", "recall", "F1"],
            (
                [label, *result["confusion"][label].values()]
                + [_interval(rates[key]) for key in ("precision", "recall", "f1")]
                for label, rates in result["classes"].items()
            ),
            f"{name} (a row for each of your labels, a column for each answer)",
        )


def _interval(estimate: dict[str, float] | None) -> str | None:
    return "{value:.3f} ({low:.2f}-{high:.2f})".format(**estimate) if estimate else None
