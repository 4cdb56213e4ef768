"""The layers that the networks share.

A layer with `copies` holds that many independent sets of weights, one for each output of a
multi-task network, and runs them together. Its input and output have the copies on the first
axis; an input with 1 there goes to every copy. Weights start as in Keras, which the published
models used.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from study.features.word_vectors import PADDING
from study.features.word_vectors import WIDTH as EMBEDDING_WIDTH
from study.scorers.neural.batching import TAGS, Texts
from study.scorers.neural.ragged import Ragged
from study.scorers.neural.settings import SequenceSettings

ATTENTION_WIDTH = 100
ATTENTION_HEADS = 2


def glorot(*shape: int, fans: int) -> nn.Parameter:
    bound = math.sqrt(6 / fans)
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


def embedding(vectors: Tensor) -> nn.Embedding:
    """A table that is trained from these vectors. Padding embeds to zero."""
    start = vectors.clone()
    start[PADDING] = 0
    return nn.Embedding.from_pretrained(start, freeze=False, padding_idx=PADDING)


def tag_embedding() -> nn.Embedding:
    return embedding(torch.empty(TAGS, EMBEDDING_WIDTH).uniform_(-0.05, 0.05))


class Dropout(nn.Module):
    """Ten times as fast as torch's on a CPU, and with the same masks on every device."""

    LEVELS = 2**16

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.threshold = int(rate * self.LEVELS)
        self.gain = np.float32(self.LEVELS / (self.LEVELS - self.threshold))
        self.bits = np.random.PCG64(int(torch.randint(2**62, ())))

    def mask(self, shape: tuple[int, ...]) -> NDArray[np.float32]:
        size = math.prod(shape)
        draws = self.bits.random_raw(math.ceil(size / 4)).view(np.uint16)[:size]
        return (draws.reshape(shape) >= self.threshold) * self.gain

    def forward(self, inputs: Tensor) -> Tensor:
        if not self.training:
            return inputs
        return inputs * torch.from_numpy(self.mask(inputs.shape)).to(inputs.device)


def affine(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    flat = inputs.flatten(1, -2).expand(len(weight), -1, -1)
    return torch.baddbmm(bias, flat, weight).unflatten(1, inputs.shape[1:-1])


class Linear(nn.Module):
    def __init__(self, copies: int, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = glorot(copies, inputs, outputs, fans=inputs + outputs)
        self.bias = nn.Parameter(torch.zeros(copies, 1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return affine(inputs, self.weight, self.bias)


class Convolution(nn.Module):
    """Dropout, then one window from every token, with no activation."""

    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        self.width, filters = settings.kernel_size, settings.filters
        self.dropout = Dropout(settings.dropout)
        fans = self.width * (EMBEDDING_WIDTH + filters)
        self.weight = glorot(self.width * EMBEDDING_WIDTH, filters, fans=fans)
        self.bias = nn.Parameter(torch.zeros(filters))

    def forward(self, embedded: Tensor, layout: Ragged) -> Tensor:
        windows = layout.windows(self.dropout(embedded), self.width)
        return torch.addmm(self.bias, windows, self.weight)


class AttentionPool(nn.Module):
    """The mean of a sequence's vectors x, weighted by the softmax of v·tanh(Wx)."""

    def __init__(self, copies: int, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(0.01 * torch.randn(copies, width, width))
        self.vector = nn.Parameter(0.01 * torch.randn(copies, width, 1))

    def energies(self, vectors: Tensor) -> Tensor:
        # tanh(z) is 2·sigmoid(2z) − 1. The sigmoid is three times as fast, and a softmax
        # ignores the constant.
        return torch.bmm(torch.bmm(vectors, 2 * self.weight).sigmoid_(), 2 * self.vector)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        energies = self.energies(states.flatten(1, 2)).view(states.shape[:3])
        weights = torch.where(mask, energies, -torch.inf).softmax(2)
        return (weights[..., None] * states).sum(2)


class SegmentEncoder(nn.Module):
    """From embedded tokens to one vector for each segment."""

    def __init__(self, settings: SequenceSettings) -> None:
        super().__init__()
        self.convolution = Convolution(settings)
        self.pool = AttentionPool(1, settings.filters)

    def forward(self, embedded: Tensor, texts: Texts) -> Tensor:
        """One copy, by texts, by segments."""
        tokens = texts.tokens_by_segment
        windows = self.convolution(embedded, tokens)
        weights = tokens.softmax(self.pool.energies(windows[None]).flatten())
        return texts.segments_by_text.pad(tokens.sum(weights[:, None] * windows))[None]


class Lstm(nn.Module):
    """It runs forwards only, so padding at the end cannot reach the state of a real step."""

    def __init__(self, copies: int, inputs: int, units: int) -> None:
        super().__init__()
        self.copies = nn.ModuleList(self._start(inputs, units) for _ in range(copies))

    @staticmethod
    def _start(inputs: int, units: int) -> nn.LSTM:
        lstm = nn.LSTM(inputs, units, batch_first=True)
        from_input, from_state, bias, second_bias = lstm.parameters()
        nn.init.xavier_uniform_(from_input)
        nn.init.orthogonal_(from_state)
        nn.init.zeros_(bias)
        nn.init.zeros_(second_bias)
        nn.init.ones_(bias[units : 2 * units])  # The forget gate.
        return lstm

    @torch.no_grad()
    def spread_memories(self, longest: int) -> None:
        """Start the units' memories at lengths up to this (Tallec and Ollivier, 2018)."""
        for lstm in self.copies:
            _, _, bias, _ = lstm.parameters()
            admit, forget, _, _ = bias.chunk(4)
            admit.copy_(-forget.uniform_(1, longest).log_())

    def forward(self, inputs: Tensor) -> Tensor:
        each = inputs.expand(len(self.copies), -1, -1, -1)
        return torch.stack([lstm(own)[0] for lstm, own in zip(self.copies, each, strict=True)])

    def first_step(self, inputs: Tensor) -> Tensor:
        """The state after a single step, when there is nothing yet to recall or forget."""
        weights = zip(*(lstm.parameters() for lstm in self.copies), strict=True)
        from_input, _, bias, second_bias = weights
        biases = torch.stack(bias) + torch.stack(second_bias)
        gates = affine(inputs, torch.stack(from_input).mT, biases[:, None])
        admit, _, candidate, release = gates.chunk(4, dim=-1)
        return release.sigmoid() * (admit.sigmoid() * candidate.tanh()).tanh()


class MultiHeadAttention(nn.Module):
    """Scaled dot-product attention, with no residual, normalisation or position code."""

    def __init__(self, copies: int, inputs: int) -> None:
        super().__init__()
        self.query = Linear(copies, inputs, ATTENTION_WIDTH)
        self.key = Linear(copies, inputs, ATTENTION_WIDTH)
        self.value = Linear(copies, inputs, ATTENTION_WIDTH)
        self.output = Linear(copies, ATTENTION_WIDTH, ATTENTION_WIDTH)

    def forward(self, queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        """Keys are never projected: the weights are multiplied together instead, once a batch.

        The key's bias drops out of the softmax, and the value's passes through it.
        """
        query, query_bias, key, value = (
            each.unflatten(2, (ATTENTION_HEADS, -1)).transpose(1, 2)
            for each in (self.query.weight, self.query.bias, self.key.weight, self.value.weight)
        )
        to_keys = ((each @ key.mT).transpose(1, 2).flatten(2) for each in (query, query_bias))
        # The heads now share their keys, so each head's query is just one more query.
        asked = affine(queries, *to_keys).unflatten(3, (ATTENTION_HEADS, -1)).flatten(2, 3)
        keys = keys.expand(len(asked), -1, -1, -1)
        mixed = functional.scaled_dot_product_attention(
            asked, keys, keys, attn_mask=mask[None, :, None], scale=key.shape[3] ** -0.5
        )
        to_output = value @ self.output.weight.unflatten(1, (ATTENTION_HEADS, -1))
        by_query = mixed.unflatten(2, (-1, ATTENTION_HEADS)).flatten(3)
        return affine(by_query, to_output.flatten(1, 2), self.output(self.value.bias))


class SegmentReader(nn.Module):
    """From embedded tokens to `copies` vectors for each text: segment encoder, LSTM and pool."""

    def __init__(self, copies: int, settings: SequenceSettings) -> None:
        super().__init__()
        self.encoder = SegmentEncoder(settings)
        self.lstm = Lstm(copies, settings.filters, settings.lstm_units)
        self.pool = AttentionPool(copies, settings.lstm_units)

    def forward(self, embedded: Tensor, texts: Texts) -> Tensor:
        return self.pool(self.lstm(self.encoder(embedded, texts)), texts.segments_by_text.mask)


class TraitOutputs(nn.Module):
    """Each output's logit, from its own vector and its attention over the other outputs'."""

    def __init__(self, outputs: int, width: int) -> None:
        super().__init__()
        self.linear = Linear(outputs, 2 * width, 1)

    def forward(self, vectors: Tensor, features: Tensor) -> Tensor:
        # The features are appended to every vector, so they add the same amount to all of an
        # essay's dot products and come out of the attention as they went in.
        own = vectors.transpose(0, 1)
        itself = torch.eye(len(vectors), dtype=torch.bool, device=vectors.device)
        others = (own @ own.mT).masked_fill(itself, -torch.inf).softmax(2) @ own
        shared = features.expand(len(vectors), -1, -1)
        joined = torch.cat([vectors, shared, others.transpose(0, 1), shared], dim=2)
        return self.linear(joined)[..., 0].T
