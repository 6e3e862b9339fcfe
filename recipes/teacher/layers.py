"""BERT's layers with low-rank adapters (LoRA: Hu and others, 2021).

BERT's own weights stay as they are. That halves the time of a step, and what is learned fits in 7 MB.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

PRECISION = torch.bfloat16 if torch.cpu._is_avx512_bf16_supported() else torch.float32
ATTENTION_HEADS = 12
RANK, ADAPTER_SCALE = 20, 1.6


class Adapted(nn.Module):
    """Fixed linear layers side by side, and the correction of low rank that is learned."""

    def __init__(self, *parts: nn.Linear) -> None:
        super().__init__()
        for name in ("weight", "bias"):
            joined = torch.cat([getattr(part, name).detach() for part in parts])
            self.register_buffer(name, joined.to(PRECISION), persistent=False)
        outputs, inputs = self.weight.shape
        self.down = nn.Parameter(torch.empty(RANK, inputs).uniform_(-1, 1) / inputs**0.5)
        self.up = nn.Parameter(torch.zeros(outputs, RANK))

    def forward(self, values: Tensor) -> Tensor:
        narrowed = functional.linear(values, self.down.to(PRECISION))
        correction = functional.linear(narrowed, (self.up * ADAPTER_SCALE).to(PRECISION))
        return functional.linear(values, self.weight, self.bias) + correction

    def merged_weight(self) -> Tensor:
        return (self.weight + ADAPTER_SCALE * self.up @ self.down).detach()


class Layer(nn.Module):
    """One encoder layer. Its attention and the rest are two steps, so that the rest can skip tokens."""

    def __init__(self, bert_layer: nn.Module) -> None:
        super().__init__()
        attention = bert_layer.attention
        self.query_key_value = Adapted(attention.self.query, attention.self.key, attention.self.value)
        self.join_heads, self.first_norm = Adapted(attention.output.dense), attention.output.LayerNorm
        self.widen, self.narrow = Adapted(bert_layer.intermediate.dense), Adapted(bert_layer.output.dense)
        self.second_norm = bert_layer.output.LayerNorm

    def forward(self, hidden: Tensor, mask: Tensor, kept: Tensor) -> Tensor:
        """`kept` holds the factors of the layer's two dropouts."""
        return self.feed_forward(hidden, self.attend(hidden, mask), kept)

    def attend(self, hidden: Tensor, mask: Tensor) -> Tensor:
        """The mask is added to the scores, as row × 1 × token × token."""
        parts = self.query_key_value(hidden).unflatten(2, (3, ATTENTION_HEADS, -1))
        query, key, value = parts.permute(2, 0, 3, 1, 4)
        scores = (query @ key.mT).float() / query.shape[-1] ** 0.5 + mask
        return (scores.softmax(-1).to(PRECISION) @ value).transpose(1, 2).flatten(2)

    def feed_forward(self, hidden: Tensor, attended: Tensor, kept: Tensor) -> Tensor:
        hidden = self.first_norm(hidden + self.join_heads(attended) * kept[0]).to(PRECISION)
        change = self.narrow(functional.gelu(self.widen(hidden)))
        return self.second_norm(hidden + change * kept[1]).to(PRECISION)
