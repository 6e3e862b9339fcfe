"""BERT over packed rows, with one answer for each way of labelling."""

import re
from collections import Counter

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoTokenizer, BertModel

from recipes.teacher.layers import PRECISION, Layer
from recipes.teacher.packing import ROW
from sentiment.classifier.outputs import EMOTION_OUTPUTS

BERT = "google-bert/bert-base-chinese"
WIDTH = 768
DROPOUT = 0.1
LONGEST, TAIL = 72, 28
"""A longer text keeps its beginning, and so many tokens of its end."""
EMOTIONS = len(EMOTION_OUTPUTS)
MANNERS = ["guide", "early", "ewect"]
"""Who labelled: a model by today's guide, a model before the guide made greetings neutral, or people."""

_REPEATED = re.compile(r"(\[[^\[\]]{1,8}\]|\D)\1{3,}")


class Teacher(nn.Module):
    """Gives each text six logits in each of the `MANNERS`."""

    def __init__(self, texts: list[str]) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(BERT)
        known = self.tokenizer.get_vocab()
        self.known = len(known)
        counts = Counter("".join(texts).replace(" ", ""))
        added = sorted(sign for sign, count in counts.items() if count >= 3 and sign not in known)
        self.tokenizer.add_tokens(added)  # mostly emoji
        bert = BertModel.from_pretrained(BERT, add_pooling_layer=False)
        self.embeddings = bert.embeddings.requires_grad_(False)
        self.layers = nn.ModuleList(Layer(layer) for layer in bert.encoder.layer)
        for layer in self.layers:
            layer.compile(dynamic=False)
        self.added = nn.Embedding(len(added) + 1, WIDTH, padding_idx=0)
        self.head = nn.Linear(WIDTH, EMOTIONS)
        self.manners = nn.Linear(WIDTH, EMOTIONS * (len(MANNERS) - 1))  # how the others differ from the guide
        for module in (self.added, self.head, self.manners):
            for parameter in module.parameters():
                nn.init.zeros_(parameter)

    def learned(self) -> dict[str, Tensor]:
        """The weights that are not BERT's own."""
        return {name: weights for name, weights in self.named_parameters() if weights.requires_grad}

    def encode(self, texts: list[str]) -> list[list[int]]:
        """Token ids. A character or an emoticon counts at most three times in a row."""
        shortened = [_REPEATED.sub(r"\1\1\1", text) for text in texts]
        encoded = self.tokenizer(shortened, verbose=False)["input_ids"]
        return [ids if len(ids) <= LONGEST else ids[: LONGEST - TAIL] + ids[-TAIL:] for ids in encoded]

    def forward(self, rows: list[list[list[int]]]) -> Tensor:
        """Logits, as text × manner × emotion."""
        summary = self._summaries(rows).float()
        differences = self.manners(summary).unflatten(1, (-1, EMOTIONS))
        return self.head(summary)[:, None] + functional.pad(differences, (0, 0, 1, 0))

    def _summaries(self, rows: list[list[list[int]]]) -> Tensor:
        """Each text's [CLS] vector. The last layer is computed for that token alone."""
        tokens, positions, owners = _laid_out(rows)
        first = (positions == 0) & (owners > 0)
        same_text = owners[:, None, :, None] == owners[:, None, None, :]
        known = tokens.where(tokens < self.known, self.tokenizer.unk_token_id)
        mask = torch.where(same_text, 0.0, -torch.inf)
        hidden = self.embeddings(known, torch.zeros_like(known), positions)
        hidden = (hidden + self.added((tokens - self.known + 1).clamp(min=0))).to(PRECISION)
        *lower, last = self.layers
        for layer in lower:
            hidden = layer(hidden, mask, self._dropout(ROW))
        return last.feed_forward(hidden[first], last.attend(hidden, mask)[first], self._dropout(1))

    def _dropout(self, tokens: int) -> Tensor:
        """All rows share the random numbers, which would otherwise take a fifth of a step's time."""
        return functional.dropout(torch.ones(2, tokens, WIDTH), DROPOUT, self.training)


def _laid_out(rows: list[list[list[int]]]) -> Tensor:
    """Each place's token, its position in its text, and the number of that text in its row (0 for none)."""
    tokens, positions, owners = laid_out = np.zeros((3, len(rows), ROW), np.int64)
    for row, texts in enumerate(rows):
        used = sum(map(len, texts))
        tokens[row, :used] = np.concatenate(texts)
        positions[row, :used] = np.concatenate([np.arange(len(text)) for text in texts])
        owners[row, :used] = np.cumsum(positions[row, :used] == 0)
    return torch.from_numpy(laid_out)
