"""BertSumAbs in plain PyTorch: the reference for nlptrain's arithmetic and the peer for its speed.

Parameters have the names that nlptrain exports, so a run's `model/` loads as it is.
"""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional
from transformers import BertConfig, BertModel, PreTrainedTokenizerBase

from peers.stories import Story

BEGIN, END, NEXT_SENTENCE = "[unused0]", "[unused1]", "[unused2]"
NORM_EPSILON = 1e-6
NO_LABEL = -100


@dataclass(frozen=True)
class Example:
    source: list[int]
    segments: list[int]
    target: list[int]  # With both markers.


def encode_story(
    story: Story, tokenizer: PreTrainedTokenizerBase, max_length: int, max_target_length: int
) -> Example:
    def ids(text: str) -> list[int]:
        return list(tokenizer.encode(text, add_special_tokens=False, verbose=False))

    def marker(token: str) -> int:
        number = tokenizer.convert_tokens_to_ids(token)
        assert isinstance(number, int)
        return number

    source: list[int] = []
    segments: list[int] = []
    for number, words in enumerate(filter(None, map(ids, story["article"]))):
        room = max_length - len(source) - 2
        if room < 1:
            break
        sentence = [marker("[CLS]"), *words[:room], marker("[SEP]")]
        source += sentence
        segments += [number % 2] * len(sentence)

    summary: list[int] = []
    for words in filter(None, map(ids, story["highlights"])):
        summary += [marker(NEXT_SENTENCE), *words] if summary else words
    summary = summary[: max_target_length - 2]
    # The end marker comes directly after a word.
    if summary[-1:] == [marker(NEXT_SENTENCE)]:
        summary.pop()
    return Example(source, segments, [marker(BEGIN), *summary, marker(END)])


def pad(rows: Sequence[list[int]], value: int) -> Tensor:
    longest = max(map(len, rows))
    return torch.tensor([row + [value] * (longest - len(row)) for row in rows])


class Batch:
    """Padded only to its own longest source and target."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.source = pad([example.source for example in examples], 0)
        self.segments = pad([example.segments for example in examples], 0)
        self.decoder_input = pad([example.target[:-1] for example in examples], 0)
        self.labels = pad([example.target[1:] for example in examples], NO_LABEL)
        is_real = pad([[1] * len(example.source) for example in examples], 0).bool()
        # A mask that hides nothing would only slow attention down.
        self.source_mask = None if is_real.all() else is_real
        self.source_tokens = int(is_real.sum())
        self.target_tokens = int((self.labels != NO_LABEL).sum())


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    exponents = -torch.arange(0, width, 2, dtype=torch.float64, device=device) / width
    angles = torch.arange(length, device=device)[:, None] * 10000.0**exponents
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


class BertSumAbs(nn.Module):
    def __init__(
        self, encoder: BertConfig, layers: int, heads: int, ff: int, dropout: float
    ) -> None:
        super().__init__()
        width = encoder.hidden_size
        self.bert = BertModel(encoder, add_pooling_layer=False)
        layer = nn.TransformerDecoderLayer(
            width,
            heads,
            ff,
            dropout,
            activation="gelu",
            layer_norm_eps=NORM_EPSILON,
            batch_first=True,
            norm_first=True,
        )
        self.decoder = nn.TransformerDecoder(layer, layers, nn.LayerNorm(width, NORM_EPSILON))
        self.target_embeddings = nn.Embedding(encoder.vocab_size, width)
        self.output_bias = nn.Parameter(torch.zeros(encoder.vocab_size))
        self.dropout = nn.Dropout(dropout)

    def encode(self, batch: Batch) -> Tensor:
        memory: Tensor = self.bert(
            input_ids=batch.source, token_type_ids=batch.segments, attention_mask=batch.source_mask
        ).last_hidden_state
        return memory

    def decode(self, tokens: Tensor, memory: Tensor, source_mask: Tensor | None = None) -> Tensor:
        length, width = tokens.shape[1], memory.shape[2]
        positions = sinusoids(length, width, memory.device).to(memory.dtype)
        causal = nn.Transformer.generate_square_subsequent_mask(length, memory.device, memory.dtype)
        # Targets are padded on the right, where the causal mask already hides the padding.
        hidden: Tensor = self.decoder(
            self.dropout(self.target_embeddings(tokens) * math.sqrt(width) + positions),
            memory,
            tgt_mask=causal,
            tgt_is_causal=True,
            memory_key_padding_mask=None if source_mask is None else ~source_mask,
        )
        return hidden

    def logits(self, hidden: Tensor) -> Tensor:
        return functional.linear(hidden, self.target_embeddings.weight, self.output_bias)

    def forward(self, batch: Batch, label_smoothing: float = 0.0) -> Tensor:
        """The mean loss over the target tokens. Padding gets no logits."""
        hidden = self.decode(batch.decoder_input, self.encode(batch), batch.source_mask)
        real = batch.labels != NO_LABEL
        return functional.cross_entropy(
            self.logits(hidden[real]), batch.labels[real], label_smoothing=label_smoothing
        )


def load_model(folder: Path) -> BertSumAbs:
    """Loads an exported summariser, with its dropout rates, in training mode."""
    settings = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    decoder = settings.pop("decoder")
    model = BertSumAbs(
        BertConfig(**settings),
        layers=decoder["layers"],
        heads=decoder["heads"],
        ff=decoder["ff"],
        dropout=decoder["dropout"],
    )
    model.load_state_dict(load_file(folder / "model.safetensors"))
    return model


def make_optimizer(
    model: BertSumAbs,
    betas: tuple[float, float] = (0.9, 0.999),
    epsilon: float = 1e-9,
    weight_decay: float = 0.0,
) -> torch.optim.AdamW:
    """An encoder and a decoder group, each cut in two because biases and norms do not decay."""
    groups = [
        {
            "params": [
                parameter
                for name, parameter in model.named_parameters()
                if name.startswith("bert.") == is_encoder and (parameter.dim() > 1) == decays
            ],
            "weight_decay": weight_decay if decays else 0.0,
            "is_encoder": is_encoder,
        }
        for is_encoder in (True, False)
        for decays in (True, False)
    ]
    return torch.optim.AdamW(groups, betas=betas, eps=epsilon, fused=True)


def set_learning_rates(optimizer: torch.optim.AdamW, encoder: float, decoder: float) -> None:
    for group in optimizer.param_groups:
        group["lr"] = encoder if group["is_encoder"] else decoder


def noam(rate: float, warmup_steps: int, step: int) -> float:
    """`step` counts from 1."""
    return rate * min(math.pow(step, -0.5), step * math.pow(warmup_steps, -1.5))
