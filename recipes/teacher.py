"""Step 3, the teacher: the lower layers of bert-base-chinese, fine-tuned on a CPU.

It needs only PyTorch and Transformers, and runs as `python -m recipes.teacher STEP WORK`.
Texts are packed into rows without padding, and the last layer is computed for [CLS] alone.
"""

import sys
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional
from tqdm import tqdm
from transformers import AutoTokenizer, BertModel

BERT = "google-bert/bert-base-chinese"
LAYERS, FROZEN = 9, 1
ROW, LONGEST = 96, 64
ROWS_PER_STEP = 10
RATE = 1.2e-4
SOURCES = ["comments", "other", "ewect_virus"]
BFLOAT16 = torch.cpu._is_avx512_bf16_supported()


class Teacher(nn.Module):
    """Gives six logits: three by the labelling guide, three in the manner of EWECT's annotators."""

    def __init__(self, texts: list[str]) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(BERT)
        known = self.tokenizer.get_vocab()
        self.known = len(known)
        counts = Counter("".join(texts).replace(" ", ""))
        added = sorted(sign for sign, count in counts.items() if count >= 3 and sign not in known)
        self.tokenizer.add_tokens(added)  # mostly emoji
        bert = BertModel.from_pretrained(BERT, num_hidden_layers=LAYERS, add_pooling_layer=False)
        self.embeddings, self.layers = bert.embeddings, bert.encoder.layer
        self.added = nn.Embedding(
            len(added) + 1, 768, padding_idx=0, _weight=torch.zeros(len(added) + 1, 768)
        )
        self.head, self.ewect = nn.Linear(768, 3), nn.Linear(768, 3)
        for parameter in [*self.head.parameters(), *self.ewect.parameters()]:
            nn.init.zeros_(parameter)
        self.embeddings.requires_grad_(False)
        self.layers[:FROZEN].requires_grad_(False)

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Token ids; a long text keeps its beginning and its end."""
        encoded = self.tokenizer(texts, verbose=False)["input_ids"]
        return [ids if len(ids) <= LONGEST else ids[: LONGEST - 24] + ids[-24:] for ids in encoded]

    def forward(self, rows: list[list[list[int]]]) -> Tensor:
        ids, position, owner = np.zeros((3, len(rows), ROW), np.int64)
        for row, texts in enumerate(rows):
            used = sum(map(len, texts))
            ids[row, :used] = np.concatenate(texts)
            position[row, :used] = np.concatenate([np.arange(len(text)) for text in texts])
            owner[row, :used] = np.cumsum(position[row, :used] == 0)
        tokens, owners = torch.from_numpy(ids), torch.from_numpy(owner)
        first = torch.from_numpy((position == 0) & (owner > 0))
        mask = owners[:, None, :, None] == owners[:, None, None, :]
        known = tokens.where(tokens < self.known, self.tokenizer.unk_token_id)
        with torch.autocast("cpu", enabled=BFLOAT16):
            hidden = self.embeddings(known, torch.zeros_like(known), torch.from_numpy(position))
            hidden = hidden.bfloat16() if BFLOAT16 else hidden
            for depth, layer in enumerate(self.layers):
                if depth == FROZEN:
                    hidden = hidden + self.added((tokens - self.known + 1).clamp(min=0)).to(hidden.dtype)
                attention = layer.attention.self
                query, key, value = (
                    part(hidden).unflatten(2, (12, 64)).transpose(1, 2)
                    for part in (attention.query, attention.key, attention.value)
                )
                mixed = (
                    functional.scaled_dot_product_attention(query, key, value, mask)
                    .transpose(1, 2)
                    .flatten(2)
                )
                if depth == LAYERS - 1:
                    mixed, hidden = mixed[first], hidden[first]
                hidden = layer.attention.output(mixed, hidden)
                hidden = layer.output(layer.intermediate(hidden), hidden)
        logits = self.head(hidden.float())
        return torch.cat([logits, logits + self.ewect(hidden.float())], 1)


def batches(
    encoded: list[list[int]], rows_per_batch: int
) -> Iterator[tuple[list[int], list[list[list[int]]]]]:
    """Pack the texts, in about their order, into rows; a row's last gap takes the longest text that fits."""
    waiting: dict[int, list[int]] = defaultdict(list)
    for index in reversed(range(len(encoded))):
        waiting[len(encoded[index])].append(index)
    indices, rows = [], []
    while heads := {size: queue[-1] for size, queue in waiting.items() if queue}:
        row, room = [], ROW
        while heads:
            size = min(heads, key=heads.__getitem__)
            if size > room:
                soon = [other for other in heads if other <= room and heads[other] < heads[size] + 500]
                if not soon:
                    break
                size = max(soon)
            indices.append(waiting[size].pop())
            row.append(encoded[indices[-1]])
            room -= size
            heads = {size: queue[-1] for size, queue in waiting.items() if queue}
        rows.append(row)
        if len(rows) == rows_per_batch:
            yield indices, rows
            indices, rows = [], []
    if rows:
        yield indices, rows


class Int8Linear(nn.Module):
    """A linear layer in 8 bits: labelling gets a third faster and no worse."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        self.steps, self.bias = linear.weight.detach().abs().amax(1) / 127, linear.bias.detach()
        rounded = (linear.weight.detach() / self.steps[:, None]).round().to(torch.int8)
        self.packed = torch.ops.onednn.qlinear_prepack(rounded, [ROW * 8, linear.in_features])
        self.zeros = torch.zeros(linear.out_features, dtype=torch.long)

    def forward(self, values: Tensor) -> Tensor:
        wide = values.float()
        low, high = map(float, torch.aminmax(wide))
        step = (high - low) / 255
        zero = round(-low / step)
        rounded = torch.quantize_per_tensor(wide, step, zero, torch.quint8).int_repr()
        return torch.ops.onednn.qlinear_pointwise(
            rounded,
            step,
            zero,
            self.packed,
            self.steps,
            self.zeros,
            self.bias,
            1.0,
            0,
            values.dtype,
            "none",
            [],
            "",
        )


def load(work: Path) -> tuple[Teacher, pd.DataFrame]:
    labelled = pd.read_parquet(work / "labelled.parquet").query("source in @SOURCES")
    teacher = Teacher(labelled["text"].tolist()).eval()  # one pass needs no dropout
    return teacher, labelled


def learn(work: Path) -> None:
    """Make one pass over the labelled texts."""
    torch.manual_seed(0)
    teacher, labelled = load(work)
    table = labelled[~labelled["dev"]].sample(frac=1, random_state=0)
    labels = torch.tensor(table["label"].to_numpy(np.int64) + 1)
    ewect = torch.tensor((table["source"] == "ewect_virus").to_numpy())[:, None]
    groups = [
        {"params": layer.parameters(), "lr": RATE * 0.9 ** (LAYERS - 1 - depth)}
        for depth, layer in enumerate(teacher.layers)
        if depth >= FROZEN
    ]
    groups.append({"params": [*teacher.head.parameters(), *teacher.ewect.parameters()], "lr": 5e-4})
    groups.append({"params": teacher.added.parameters(), "lr": 2e-2})
    optimizer = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=1e-6, weight_decay=0.01, fused=True)
    steps = list(batches(teacher.encode(table["text"].tolist()), ROWS_PER_STEP))
    schedule = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda n: min((n + 1) / 60, 1 - n / len(steps)))
    for indices, rows in tqdm(steps, "Teacher, learning"):
        logits = teacher(rows)
        logits = logits[:, 3:].where(ewect[indices], logits[:, :3])
        (functional.cross_entropy(logits, labels[indices], reduction="sum") / (4 * ROWS_PER_STEP)).backward()
        optimizer.step()
        optimizer.zero_grad()
        schedule.step()
    torch.save(teacher.state_dict(), work / "teacher.pt")


def label(work: Path) -> None:
    """Answer `questions.parquet`, a file in `answers/` for each part, so that it can be resumed."""
    teacher, _ = load(work)
    teacher.load_state_dict(torch.load(work / "teacher.pt", weights_only=True))
    for module in list(teacher.layers.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Int8Linear(child))
    teacher.layers.to(torch.bfloat16 if BFLOAT16 else torch.float32)
    questions = pd.read_parquet(work / "questions.parquet")["text"].tolist()
    (work / "answers").mkdir(exist_ok=True)
    for start in tqdm(range(0, len(questions), 10_000), "Teacher, labelling"):
        if not (path := work / f"answers/{start:07}.parquet").exists():
            texts = questions[start : start + 10_000]
            logits = np.zeros((len(texts), 6), np.float32)
            with torch.inference_mode():
                for indices, rows in batches(teacher.encode(texts), 8):
                    logits[indices] = teacher(rows).numpy()
            pd.DataFrame(logits, pd.Index(texts, name="text")).rename(columns=str).to_parquet(path)


if __name__ == "__main__":
    {"learn": learn, "label": label}[sys.argv[1]](Path(sys.argv[2]))
