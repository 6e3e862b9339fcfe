"""`lexicon`: make a file of your own words for the phrase-pattern scorer."""

from pathlib import Path
from typing import Annotated

import typer

from flows.cli.common import Json, LabelColumn, Labels, TextColumn, keep_inputs, print_json, print_table
from flows.cli.help import Command, Group
from weibo_pulse.core.errors import PulseError

app = typer.Typer()
commands = typer.Typer(
    cls=Group, no_args_is_help=True, help="Learn or convert words for the phrase-pattern scorer."
)
app.add_typer(commands, name="lexicon")

Output = Annotated[Path, typer.Option("--output", metavar="FILE", help="The lexicon to write: .tsv or .csv.")]
HELD_BACK = 5
"""One text in this many is held back, to measure what learning gains."""


@commands.command(cls=Command)
def learn(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with a text and a label column.")],
    output: Output,
    lexicon: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Your own words, to start from.")
    ] = None,
    text_column: TextColumn = None,
    label_column: LabelColumn = None,
    labels: Labels = None,
    as_json: Json = False,
) -> None:
    """Learn pattern and word values from your own labelled texts."""
    import random

    from sentiment.labelled import read_labelled
    from sentiment.rules import learn as learning
    from sentiment.rules.lexicon import load_lexicon
    from sentiment.rules.rows import check_output, write_rows
    from weibo_pulse.core.progress import progress

    check_output(output)
    keep_inputs(output, file)
    base = load_lexicon(lexicon)
    labelled = read_labelled(file, text_column, label_column, labels)
    examples = list(learning.prepare(labelled.texts, labelled.labels.tolist()).values())
    if len(examples) < HELD_BACK or not {example.label for example in examples} >= {1, -1}:
        raise PulseError(
            f"{file} has {len(examples):,} distinct texts to learn from. They are too few, or all on one side.",
            "Give both positive and negative texts, some hundreds of each if you can.",
        )
    random.Random(0).shuffle(examples)
    held_back, training = examples[: len(examples) // HELD_BACK], examples[len(examples) // HELD_BACK :]
    with progress("Learning", 2 * learning.STEPS) as advance:
        trial = learning.learn(base, training, advance).lexicon
        learned = learning.learn(base, examples, advance)

    before, shipped = set(base.rows()), set(load_lexicon().rows())
    changed = [row for row in learned.lexicon.rows() if row not in shipped]
    rows = [
        (*row, "own" if row in before else "induced")
        for row in changed
        if row[0] not in learned.pattern_counts  # These are written below, with their counts.
    ]
    write_rows(output, [*rows, *learned.pattern_rows()], ("positive", "negative"))
    new = learned.lexicon.words.keys() - base.words.keys()
    result = {
        "output": output,
        "texts": len(examples),
        "patterns": len(learned.pattern_counts),
        "new_words": len(new),
        "refitted_words": sum(learned.lexicon.words[word] != item for word, item in base.words.items()),
        "held_back": len(held_back),
        "macro_f1_before": learning.macro_f1(base, held_back),
        "macro_f1_after": learning.macro_f1(trial, held_back),
    }
    if as_json:
        print_json(result | {"labels": labelled.meanings})
        return
    print(labelled.summary())
    print_table(["result", ""], ((name.replace("_", " "), value) for name, value in result.items()))
    _say_how_to_use(output)


@commands.command(cls=Command)
def convert(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Files of DUTIR, HowNet or NTUSD.")],
    output: Output,
    override: Annotated[bool, typer.Option("--override", help="Replace shipped words' values too.")] = False,
    as_json: Json = False,
) -> None:
    """Convert your own copy of the DUTIR, HowNet or NTUSD word lists."""
    from sentiment.rules import convert as converting
    from sentiment.rules.lexicon import load_lexicon
    from sentiment.rules.rows import check_output, write_rows

    check_output(output)
    keep_inputs(output, *files)
    rows, left_out = converting.convert(files, load_lexicon(), override)
    write_rows(output, rows)
    if as_json:
        print_json({"output": output, "entries": len(rows), "left_out": left_out})
        return
    print(
        f"Wrote {len(rows):,} entries, and left out {left_out:,} that are shipped already or have both signs."
    )
    _say_how_to_use(output)


def _say_how_to_use(output: Path) -> None:
    print(f"Use it with `score --lexicon {output}`, or as a topic's `lexicon` in weibo-pulse.toml.")
