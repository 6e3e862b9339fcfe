"""`train`: a classifier fitted to the user's labels."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from flows.cli.common import Json, LabelColumn, Labels, TextColumn, note, print_json
from flows.cli.evaluate import print_comparison
from weibo_pulse.core.errors import PulseError

app = typer.Typer()


@app.command()
def train(
    files: Annotated[
        list[Path], typer.Argument(metavar="FILE...", help="Tables with a text and a label column.")
    ],
    output: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the model.")],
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
    """Fine-tune the classifier on your own labelled texts, or train a new one."""
    import pandas as pd

    from sentiment.labelled import read_labelled
    from weibo_pulse.files import read_columns

    tables = []
    for file in files:
        labelled = read_labelled(file, text_column, label_column, labels)
        note(labelled.summary())
        tables.append(
            pd.DataFrame({"text": pd.Series(labelled.texts, dtype=object), "label": labelled.labels})
        )
    examples = pd.concat(tables, ignore_index=True)
    if classes == 2:
        examples = examples[examples["label"] != 0]
    elif classes == 3 and (examples["label"] != 0).all():
        raise PulseError(
            "Three classes need neutral texts, and there are none.", "Label some, or use --classes 2."
        )
    extra = [
        text for file in unlabelled or [] for text in read_columns(file, text=text_column)["text"].to_pylist()
    ]

    from sentiment.training import (
        train as training,
    )  # TensorFlow takes seconds, so bad files are refused first

    options = training.Options(
        model, architecture if fresh or architecture == "paper" else None, epochs, seed
    )
    card = training.train(examples, extra, output, options, [file.name for file in files])
    figures = card["figures"]
    if as_json:
        print_json({"output": output, "version": card["version"], "classes": card["classes"]} | figures)
        return
    print(
        "Learned from {learn:,} rows, chose when to stop on {check:,}, and held back {test:,} for these figures. "
        "Left out {left_out:,} repeated or unscorable rows.".format(**figures["rows"])
    )
    print_comparison({name: figures[name] for name in ("before", "after")})
    print(f"\nWrote model {card['version']}, with {card['classes']} classes, to {output}.")
    if figures["after"]["macro_f1"]["value"] <= figures["before"]["macro_f1"]["value"]:
        print(
            "It does no better than before on the held-back rows. Keep the earlier model, or label more texts."
        )
    else:
        print("Use it with --model, or as `model` in a topic's settings followed by `build --rescore`.")
