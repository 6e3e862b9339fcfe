"""`evaluate`: the scorers against the user's labels, and the coders against each other."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from flows.cli.common import (
    Json,
    LabelColumn,
    Labels,
    Model,
    OwnWords,
    Profile,
    TextColumn,
    note,
    print_json,
    print_table,
)

if TYPE_CHECKING:
    from sentiment.classifier.card import Card
    from sentiment.labelled import Labelled
    from weibo_pulse.coding.agreement import Agreement

app = typer.Typer()

METRICS = {
    "accuracy": "accuracy",
    "macro_recall": "macro recall",
    "macro_f1": "macro F1",
    "roc_auc": "ROC AUC",
}


@app.command()
def evaluate(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A coded sheet, or texts with their labels.")],
    model: Model = None,
    measure: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The codes are your own classes: compare only their coders."),
    ] = None,
    lexicon: OwnWords = None,
    profile: Profile = "default",
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    as_json: Json = False,
) -> None:
    """Measure both scorers, or your own measure, on labelled texts or a coded sheet, and compare its coders."""
    from sentiment import evaluation
    from sentiment.classifier.card import is_measure
    from sentiment.labelled import read_labelled, read_measured
    from sentiment.measure import load_measure
    from sentiment.scorer import load_scorer

    result: dict[str, Any] = {}
    learned = 0
    if model and is_measure(model):
        own = load_measure(model)
        labelled = read_measured(file, measure or own.name, own.classes, text_column, label_column)
        rows, learned = _to_measure_on(labelled, own.card)
        result = evaluation.evaluate_measure(own, rows.texts, rows.classes, rows.weights)
        measure = own.name
    elif measure:
        labelled = read_measured(file, measure, None, text_column, label_column)
    else:
        scorer = load_scorer(model, lexicon, profile=profile)
        labelled = read_labelled(file, text_column, label_column, labels)
        rows, learned = _to_measure_on(labelled, scorer.classifier.card)
        result = evaluation.evaluate(scorer, rows.texts, rows.labels, rows.emotions, rows.weights)
    agreement = labelled.agreement(measure)
    if as_json:
        coders = {question: list(map(asdict, pairs)) for question, pairs in agreement.items()}
        print_json(
            _how_read(labelled) | result | {"rows": labelled.count, "learned": learned, "coders": coders}
        )
    else:
        _print_evaluation(labelled, agreement, result, measure)


def _print_evaluation(
    labelled: "Labelled", agreement: dict[str, list["Agreement"]], result: dict[str, Any], measure: str | None
) -> None:
    print(labelled.summary())
    if labelled.is_weighted:
        print("The rows are weighted, so the figures stand for all the comments that they were drawn from.")
    if labelled.is_weighted and labelled.unlabelled:
        print(
            "Rows that coders pass over are often the hard ones. Code them too, or the figures may flatter."
        )
    for question, pairs in agreement.items():
        _print_coders(question, pairs)
    if agreement and result:
        print(
            "\nBelow, a row's code is that of most coders. In a tie, each code counts for its part of the row."
        )
    if "classifier" in result:
        _print_scorers(result, labelled)
    elif result:
        if result["skipped"]:
            print(
                f"{result['skipped']:,} texts get no score (empty, a repost, spam or foreign) and are left out."
            )
        print_comparison({str(measure): result["measure"]})
    elif not agreement:
        print(
            "No two coders have coded the same row. To check a trained measure, give its folder with --model."
        )


def print_comparison(results: dict[str, dict[str, Any]]) -> None:
    """Print results of `sentiment.metrics.agreement` side by side, then each one's classes and emotions."""
    print()
    rows = (
        [title, *(_interval(each[key]) for each in results.values())]
        for key, title in METRICS.items()
        if all(key in each for each in results.values())
    )
    print_table(["with 95% intervals", *results], rows)
    for name, result in results.items():
        print()
        rates = ("precision", "recall", "f1")
        rows = (
            [
                label,
                *map(_count, answers.values()),
                *(_interval(result["classes"][label][key]) for key in rates),
            ]
            for label, answers in result["confusion"].items()
        )
        header = ["", *next(iter(result["confusion"].values())), "precision", "recall", "F1"]
        print_table(header, rows, f"{name} (a row for each of your labels, a column for each answer)")
    if emotions := {
        f"{name}: emotions": each["emotions"] for name, each in results.items() if "emotions" in each
    }:
        print_comparison(emotions)


def _to_measure_on(labelled: "Labelled", card: "Card") -> tuple["Labelled", int]:
    """The rows that the model has not learned, if there are any, and the number of those that it has."""
    unseen = labelled.unseen_by(card)
    learned = labelled.count - unseen.count
    if not unseen.count:
        note(
            "The model was trained on every one of these comments. The figures show how well it remembers them, "
            "and are not its accuracy. To measure that, code a sheet from `sample` with another --seed."
        )
        return labelled, learned
    if learned:
        note(
            f"The model was trained on {learned:,} of these comments, so it is measured on the other {unseen.count:,}."
        )
    return unseen, learned


def _how_read(labelled: "Labelled") -> dict[str, object]:
    return {
        "text_column": labelled.text_column,
        "label_column": ", ".join(labelled.codes.by_coder),
        "labels": labelled.meanings,
        "unlabelled": labelled.unlabelled,
        "weighted": labelled.is_weighted,
        "models": labelled.codes.model_records,
    }


def _print_coders(question: str, pairs: list["Agreement"]) -> None:
    print()
    rows = (
        [each.coder, each.against, each.rows, each.agreement, each.kappa, each.low, each.high]
        for each in pairs
    )
    header = ["coder", "against", "rows", "agreement", "Cohen's kappa", "lower", "upper"]
    print_table(header, rows, f"How far the coders agree: {question}")


def _print_scorers(result: dict[str, Any], labelled: "Labelled") -> None:
    figures = result["classifier"]
    if result["skipped"]:
        print(
            f"{result['skipped']:,} texts get no score (empty, a repost, spam or foreign) and count as neutral."
        )
    if 0 not in labelled.labels:
        print("With no neutral label, the sign of a score is its answer, and a score of 0 is a wrong one.")
    if set(labelled.emotions) - {None, "neutral"} and "emotions" not in figures:
        print("This model gives no emotions, so only their polarities are compared.")
    print_comparison({name: result[name] for name in ("classifier", "rules")})
    if "calibration_error" in figures:
        print(
            f"\nThe classifier's expected calibration error is {figures['calibration_error']:.3f}.\n"
            f"The mean score of 50 texts lies {figures['mean_of_50_rmse']:.3f} from their mean label "
            f"(root mean square; bias {figures['mean_bias']:+.3f})."
        )


def _count(rows: float) -> str:
    """Weighted rows need not be whole."""
    return f"{rows:.1f}".removesuffix(".0")


def _interval(estimate: dict[str, float] | None) -> str | None:
    return "{value:.3f} ({low:.2f}-{high:.2f})".format(**estimate) if estimate else None
