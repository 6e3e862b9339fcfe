"""Rebuild the induced parts of `lexicons/`: python -m recipes.rule_lexicon [--hold-back]

It starts from the `written` column of `words.tsv`, so the result does not depend on earlier runs.
With `--hold-back` it writes nothing, and measures on a tenth of the training rows that it left out.
"""

import argparse
from dataclasses import replace

import pandas as pd

from benchmarks.data import reference
from sentiment.rules.learn import STEPS, Example, learn, macro_f1, prepare
from sentiment.rules.lexicon import load_lexicon
from sentiment.rules.rows import write_rows
from weibo_pulse.core import lexicons
from weibo_pulse.core.progress import progress
from weibo_pulse.core.text import clean

SOURCES = {"comments": 1.0, "other": 1.2, "ewect_virus": 1.5, "ewect_usual": 0.6}
"""How much a text from each training file counts."""


def training_examples() -> dict[str, list[Example]]:
    """Each source's examples. No text occurs twice, or in an eval file."""
    seen = {
        clean(text)
        for path in reference("labelled").glob("*_eval.parquet")
        for text in pd.read_parquet(path)["text"]
    }
    sources = {}
    for name, weight in SOURCES.items():
        table = pd.read_parquet(reference(f"labelled/{name}_train.parquet")).dropna(subset="label")
        examples = prepare(table["text"].tolist(), table["label"].tolist(), weight)
        sources[name] = [example for text, example in examples.items() if text not in seen]
        seen.update(examples)
    return sources


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hold-back", action="store_true")
    hold_back = parser.parse_args().hold_back
    written = {
        row[0]: (float(row[4]), row[2]) for row in lexicons.rows("words.tsv") if row[4:] not in ([], [""])
    }
    base = replace(load_lexicon(), words=written, patterns={})
    sources = training_examples()
    examples = [
        example for part in sources.values() for n, example in enumerate(part) if n % 10 or not hold_back
    ]
    with progress("Learning", STEPS) as advance:
        learned = learn(base, examples, advance, dictionary_only=True)

    if hold_back:
        for name, part in sources.items():
            print(f"{name}: macro-F1 {macro_f1(learned.lexicon, part[::10]):.3f}")
        return

    def origin(word: str, value: float) -> tuple[object, ...]:
        if word not in written:
            return ("induced",)
        return "model-written" if value == written[word][0] else "model-written, fitted", written[word][0]

    write_rows(
        lexicons.FOLDER / "words.tsv",
        [(word, value, kind, *origin(word, value)) for word, (value, kind) in learned.lexicon.words.items()],
        ("written",),
    )
    weights = [(name, value, "weight", "model-written") for name, value in base.weights.items()]
    write_rows(
        lexicons.FOLDER / "profiles/default.tsv",
        [*learned.pattern_rows(), *weights],
        ("positive", "negative"),
    )


if __name__ == "__main__":
    main()
