"""`train`: a classifier, or a measure, fitted to the user's labels."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from flows.cli.common import Json, LabelColumn, Labels, TextColumn, note, print_json
from flows.cli.evaluate import print_comparison
from weibo_pulse.core.errors import PulseError

if TYPE_CHECKING:
    import pandas as pd

    from sentiment.classifier.card import Card
    from sentiment.labelled import Labelled

app = typer.Typer()

MODEL_LABELLED = (
    "The rows were model-labelled, so these figures show agreement with that model, and not with people."
)


@app.command()
def train(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Coded sheets, or texts with their labels.")
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the model.")],
    measure: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Learn your own classes, from this column or from a sheet's codes."
        ),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The model to fine-tune and compare with. Default: the shipped one."
        ),
    ] = None,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="Start from nothing instead of fine-tuning.")
    ] = False,
    architecture: Annotated[
        Literal["extended", "paper"],
        typer.Option(help="`paper` is the paper's exact network, and starts afresh."),
    ] = "extended",
    classes: Annotated[
        int | None,
        typer.Option(min=2, max=3, metavar="N", help="2 leaves neutral rows out. Default: as labelled."),
    ] = None,
    unlabelled: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="More texts for FastText to learn words from. May be repeated."),
    ] = None,
    epochs: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="The most passes to make.")
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, max=2**31, metavar="N", help="Fixes the split and the training.")
    ] = 0,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    as_json: Json = False,
) -> None:
    """Fine-tune the classifier on your own labelled texts, train a new one, or learn your own question."""
    from sentiment.labelled import read_labelled, read_measured
    from weibo_pulse.files import read_columns
    from weibo_pulse.selection.columns import check_measure_names

    starts_afresh = fresh or architecture == "paper"
    if measure is not None and any([starts_afresh, classes, unlabelled, epochs, labels]):
        raise PulseError(
            "A measure learns its classes as they are, on top of the classifier's network.",
            "Leave out --fresh, --architecture, --classes, --unlabelled, --epochs and --labels.",
        )
    if measure is not None:
        check_measure_names({measure: []})
    sources = []
    for file in files:
        if measure is None:
            sources.append(read_labelled(file, text_column, label_column, labels))
        else:
            sources.append(read_measured(file, measure, None, text_column, label_column))
        note(sources[-1].summary())
    if measure is not None:
        _train_measure(sources, measure, output, model, seed, as_json)
        return

    examples = _examples(sources, classes)
    extra = [
        text for file in unlabelled or [] for text in read_columns(file, text=text_column)["text"].to_pylist()
    ]

    # TensorFlow takes seconds to load, so bad files are refused first.
    from sentiment.training import train as training

    options = training.Options(model, architecture if starts_afresh else None, epochs, seed)
    card = training.train(examples, extra, output, options, sources)
    figures, labelled_by = card["figures"], card["training_data"][-1]["labelled_by"]
    has_emotions = "joy" in card["outputs"]
    if not has_emotions and not examples["emotion"].dropna().eq("neutral").all():
        note("This model gives no emotions, so it has learned only their polarities.")
    elif options.architecture and examples["emotion"].eq("happy").any():
        note("The label `happy` does not tell joy from support, so trust only the sum of their two shares.")
    if as_json:
        facts = {name: card[name] for name in ("version", "classes", "outputs")}
        print_json({"output": output, **facts, "labelled_by": labelled_by} | figures)
    else:
        _print_classifier(card, output)


def _examples(sources: list["Labelled"], classes: int | None) -> "pd.DataFrame":
    import pandas as pd

    tables = ({"text": each.texts, "label": each.labels, "emotion": each.emotions} for each in sources)
    examples = pd.concat(map(pd.DataFrame, tables), ignore_index=True)
    if classes == 2:
        examples = examples[examples["label"] != 0]
    elif classes == 3 and (examples["label"] != 0).all():
        raise PulseError(
            "Three classes need neutral texts, and there are none.", "Label some, or use --classes 2."
        )
    return examples


def _print_classifier(card: "Card", output: Path) -> None:
    figures = card["figures"]
    print(
        "Learned from {learn:,} rows, chose when to stop on {check:,}, and held back {test:,} for these figures. "
        "Left out {left_out:,} repeated or unscorable rows.".format(**figures["rows"])
    )
    print_comparison({name: figures[name] for name in ("before", "after")})
    emotions = " and their emotions" if "joy" in card["outputs"] else ""
    print(f"\nWrote model {card['version']}, with {card['classes']} classes{emotions}, to {output}.")
    if card["training_data"][-1]["labelled_by"] == "model":
        print(MODEL_LABELLED)
    if figures["after"]["macro_f1"]["value"] <= figures["before"]["macro_f1"]["value"]:
        print(
            "It does no better than before on the held-back rows. Keep the earlier model, or label more texts."
        )
    else:
        print("Use it with --model, or as `model` in a topic's settings followed by `build --rescore`.")


def _train_measure(
    sources: list["Labelled"], name: str, output: Path, start: Path | None, seed: int, as_json: bool
) -> None:
    from sentiment.training.measure import FOLDS, train_measure

    card = train_measure(sources, name, output, start, seed)
    figures = card["figures"]
    if as_json:
        facts = {key: card[key] for key in ("version", "measure", "labelled_by")}
        print_json({"output": output, **facts, "classes": card["outputs"]} | figures)
        return
    print(
        "Learned from {learn:,} rows, and left out {left_out:,} unscorable ones. ".format(**figures["rows"])
        + f"The figures are from {FOLDS}-fold cross-validation. Expect less on other threads."
    )
    print_comparison({name: figures["cross_validated"]})
    print(f"\nWrote the measure {name}, version {card['version']}, to {output}.")
    if card["labelled_by"] == "model":
        print(MODEL_LABELLED)
    print(f'Use it with `score --model`, or as measures = ["{output.as_posix()}"] in a topic\'s settings.')
