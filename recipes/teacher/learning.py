"""Fine-tune the teacher on every label. A run that is interrupted goes on from its last checkpoint."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor
from tqdm import tqdm

from recipes.corpus import allowed_emotions
from recipes.teacher import LEARNED
from recipes.teacher.network import MANNERS, Teacher
from recipes.teacher.packing import Batch, batches

PASSES = [
    ["wide", "comments", "other", "ewect_virus", "ewect_usual"],
    ["wide", "comments", "other", "ewect_virus"],
    ["wide", "other"],
]
"""The sources of each pass. The last one leaves the teacher closest to the topics that users bring."""
ROWS_PER_STEP = 12
USUAL_TEXTS_PER_ROW = 4
RATE, RATE_PER_LAYER_DOWN = 7e-4, 0.92
WARM_UP_STEPS = 150
LARGEST_GRADIENT = 2.0
STEPS_PER_CHECKPOINT = 150


def learn(work: Path) -> None:
    """Write the weights to `LEARNED`."""
    torch.manual_seed(0)
    labelled = pd.read_parquet(work / "labelled.parquet")
    teacher = Teacher(labelled["text"].tolist())
    table = pd.concat(
        labelled[~labelled["dev"] & labelled["source"].isin(sources)].sample(frac=1, random_state=100 * n)
        for n, sources in enumerate(PASSES)
    )
    first_pass = int((~labelled["dev"]).sum())
    allowed, manners = torch.tensor(allowed_emotions(table)), _manners(table)
    steps = list(batches(teacher.encode(table["text"].tolist()), ROWS_PER_STEP))
    optimizer = _optimizer(teacher)
    rates = [group["lr"] for group in optimizer.param_groups]

    checkpoint, done = work / "checkpoint.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, weights_only=True)
        teacher.load_state_dict(saved["teacher"], strict=False)
        optimizer.load_state_dict(saved["optimizer"])
        done = saved["done"]
    losses = []
    for step in (bar := tqdm(range(done, len(steps)), "Teacher, learning", mininterval=30)):
        torch.manual_seed(step)
        teacher.train(steps[step].indices[0] >= first_pass)  # texts that are new need no dropout
        for group, rate in zip(optimizer.param_groups, rates, strict=True):
            group["lr"] = rate * min((step + 1) / WARM_UP_STEPS, 1 - step / len(steps))
        loss = _loss(teacher, steps[step], allowed, manners)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(teacher.learned().values(), LARGEST_GRADIENT)
        optimizer.step()
        optimizer.zero_grad()
        losses.append(loss.item())
        bar.set_postfix(loss=np.mean(losses[-STEPS_PER_CHECKPOINT:]), refresh=False)
        if (step + 1) % STEPS_PER_CHECKPOINT == 0:
            state = {"teacher": teacher.learned(), "optimizer": optimizer.state_dict(), "done": step + 1}
            _save(state, checkpoint)
    _save({name: weights.detach().half() for name, weights in teacher.learned().items()}, LEARNED)
    checkpoint.unlink(missing_ok=True)


def _loss(teacher: Teacher, batch: Batch, allowed: Tensor, manners: Tensor) -> Tensor:
    """The negative log probability of the emotions that each label allows, in the manner of its labeller."""
    logits = teacher(batch.rows)[torch.arange(len(batch.indices)), manners[batch.indices]]
    log_probabilities = logits.log_softmax(1).masked_fill(~allowed[batch.indices], -torch.inf)
    return -log_probabilities.logsumexp(1).sum() / (USUAL_TEXTS_PER_ROW * ROWS_PER_STEP)


def _manners(table: pd.DataFrame) -> Tensor:
    names = np.where(table["source"] == "wide", "guide", "early")
    names[table["source"].str.startswith("ewect")] = "ewect"
    return torch.tensor([MANNERS.index(name) for name in names])


def _optimizer(teacher: Teacher) -> torch.optim.Optimizer:
    top = len(teacher.layers) - 1
    groups = [
        {"params": layer.parameters(), "lr": RATE * RATE_PER_LAYER_DOWN ** (top - depth)}
        for depth, layer in enumerate(teacher.layers)
    ]
    groups.append({"params": teacher.head.parameters(), "lr": 4e-4})
    groups.append({"params": teacher.manners.parameters(), "lr": 1e-4})
    groups.append({"params": teacher.added.parameters(), "lr": 1e-2})
    return torch.optim.AdamW(groups, betas=(0.9, 0.99), eps=1e-6, weight_decay=0.01, fused=True)


def _save(state: dict, path: Path) -> None:
    torch.save(state, path.with_suffix(".tmp"))
    path.with_suffix(".tmp").replace(path)
