"""Let the teacher answer the questions. Several processes may share the work, and it can be resumed."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from filelock import FileLock, Timeout
from torch import Tensor, nn
from tqdm import tqdm

from recipes.teacher.network import BFLOAT16, MANNERS, Teacher
from recipes.teacher.packing import ROW, batches
from sentiment.classifier.outputs import EMOTION_OUTPUTS

TEXTS_A_FILE = 10_000
ROWS_A_BATCH = 8


class Int8Linear(nn.Module):
    """A linear layer in 8 bits: labelling gets a third faster and no worse."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.steps, self.bias = linear.weight.detach().abs().amax(1) / 127, linear.bias.detach()
        rounded = (linear.weight.detach() / self.steps[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, [ROW * ROWS_A_BATCH, linear.in_features])
        self.zeros = torch.zeros(linear.out_features, dtype=torch.long)

    def forward(self, values: Tensor) -> Tensor:
        wide = values.float()
        low, high = map(float, torch.aminmax(wide))
        step = (high - low) / 255
        zero = round(-low / step)
        rounded = torch.quantize_per_tensor(wide, step, zero, torch.quint8).int_repr()
        weights = (self.packed, self.steps, self.zeros, self.bias)
        return torch.ops.onednn.qlinear_pointwise(
            rounded, step, zero, *weights, 1.0, 0, values.dtype, "none", [], ""
        )


def label(work: Path, seed: int) -> None:
    """Write the logits for `questions.parquet` to `answers-SEED/`, in columns such as `guide.anger`."""
    teacher = load_teacher(work, seed)
    questions = pd.read_parquet(work / "questions.parquet")["text"]
    (folder := work / f"answers-{seed}").mkdir(exist_ok=True)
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


def load_teacher(work: Path, seed: int) -> Teacher:
    teacher = Teacher(pd.read_parquet(work / "labelled.parquet")["text"].tolist()).eval()
    teacher.load_state_dict(torch.load(work / f"teacher-{seed}.pt", weights_only=True))
    for module in list(teacher.layers.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child))
    teacher.layers.to(torch.bfloat16 if BFLOAT16 else torch.float32)
    return teacher


def answers(teacher: Teacher, texts: list[str]) -> pd.DataFrame:
    logits = np.zeros((len(texts), len(MANNERS) * len(EMOTION_OUTPUTS)), np.float32)
    with torch.inference_mode():
        for batch in batches(teacher.encode(texts), ROWS_A_BATCH):
            logits[batch.indices] = teacher(batch.rows).flatten(1).numpy()
    columns = [f"{manner}.{emotion}" for manner in MANNERS for emotion in EMOTION_OUTPUTS]
    return pd.DataFrame(logits, pd.Index(texts, name="text"), columns)
