"""Let the teacher answer the questions. Several processes may share the work, and it can be resumed."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from filelock import FileLock, Timeout
from torch import Tensor, nn
from tqdm import tqdm

from recipes.teacher import LEARNED
from recipes.teacher.layers import Adapted
from recipes.teacher.network import MANNERS, Teacher
from recipes.teacher.packing import batches
from sentiment.classifier.outputs import EMOTION_OUTPUTS

TEXTS_A_FILE = 10_000
ROWS_A_BATCH = 8


class Int8Linear(nn.Module):
    """An adapted layer, merged and in 8 bits. Each token's values have a scale of their own."""

    def __init__(self, adapted: Adapted) -> None:
        super().__init__()
        self.weight, self.steps = _in_8_bits(adapted.merged_weight())
        self.weight, self.steps, self.bias = self.weight.T.contiguous(), self.steps.T, adapted.bias

    def forward(self, values: Tensor) -> Tensor:
        rounded, steps = _in_8_bits(values.flatten(0, -2).float())
        products = torch._int_mm(rounded, self.weight) * steps * self.steps + self.bias
        return products.to(values.dtype).unflatten(0, values.shape[:-1])


def _in_8_bits(rows: Tensor) -> tuple[Tensor, Tensor]:
    steps = rows.abs().amax(1, keepdim=True) / 127
    return (rows * steps.reciprocal()).round().to(torch.int8), steps


def label(work: Path) -> None:
    """Write the logits for `questions.parquet` to `answers/`, in columns such as `guide.anger`."""
    teacher = load_teacher(work)
    questions = pd.read_parquet(work / "questions.parquet")["text"]
    (folder := work / "answers").mkdir(exist_ok=True)
    for start in tqdm(range(0, len(questions), TEXTS_A_FILE), "Teacher, labelling"):
        path = folder / f"{start:07}.parquet"
        try:
            with FileLock(folder / f".{start}.lock", blocking=False):
                if not path.exists():
                    answers(teacher, questions[start : start + TEXTS_A_FILE].tolist()).to_parquet(
                        folder / f".{start}"
                    )
                    (folder / f".{start}").replace(path)
        except Timeout:  # another process has this part
            continue


def load_teacher(work: Path) -> Teacher:
    teacher = Teacher(pd.read_parquet(work / "labelled.parquet")["text"].tolist()).eval()
    teacher.load_state_dict(torch.load(LEARNED, weights_only=True), strict=False)
    for module in list(teacher.layers.modules()):
        for name, child in module.named_children():
            if isinstance(child, Adapted):
                setattr(module, name, Int8Linear(child))
    return teacher


def answers(teacher: Teacher, texts: list[str]) -> pd.DataFrame:
    logits = np.zeros((len(texts), len(MANNERS) * len(EMOTION_OUTPUTS)), np.float16)
    with torch.inference_mode():
        for batch in batches(teacher.encode(texts), ROWS_A_BATCH):
            logits[batch.indices] = teacher(batch.rows).flatten(1).numpy()
    columns = [f"{manner}.{emotion}" for manner in MANNERS for emotion in EMOTION_OUTPUTS]
    return pd.DataFrame(logits, pd.Index(texts, name="text"), columns)
