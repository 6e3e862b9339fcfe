"""Rebuild the shipped classifier. A step whose result exists already is not repeated."""

import argparse
import subprocess
import sys
from pathlib import Path

from benchmarks.data import reference
from recipes import card, corpus, questions, student
from recipes.teacher import LEARNED
from sentiment.classifier.card import SHIPPED


def main() -> None:
    parser = argparse.ArgumentParser("python -m recipes", description=__doc__)
    parser.add_argument("work", type=Path, help="a folder for 3 GB of intermediate files")
    parser.add_argument("--output", type=Path, default=SHIPPED, help="default: the shipped model's folder")
    parser.add_argument(
        "--torch-python", default=sys.executable, help="a Python with PyTorch and Transformers"
    )
    arguments = parser.parse_args()
    work, data = arguments.work.resolve(), reference("labelled").parent
    work.mkdir(parents=True, exist_ok=True)

    def teacher(step: str) -> None:
        subprocess.run([arguments.torch_python, "-m", "recipes.teacher", step, work], check=True)

    if not (work / "unlabelled.parquet").exists():
        corpus.gather(data, work)
    if not LEARNED.exists():
        teacher("learn")
    if not (work / "questions.parquet").exists():
        questions.choose(data, work)
    teacher("label")
    if not (work / "fasttext.bin").exists():
        student.learn_vectors(work)
    card.publish(student.distil(work), work, arguments.output)
    print(f"Wrote the model to {arguments.output}.")


if __name__ == "__main__":
    main()
