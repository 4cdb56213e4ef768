"""ProTACT (Do, Kim and Lee, 2023): CTS with prompt attention and a trait-similarity loss."""

import numpy as np
import torch
from torch import Tensor, nn

from study.scorers.neural import layers
from study.scorers.neural.batching import Essays
from study.scorers.neural.losses import masked_mse, trait_similarity
from study.scorers.neural.network import Network, Start
from study.scorers.neural.settings import ProtactSettings


class Stage(nn.Module):
    """Attention and an LSTM, with the pool that goes after them."""

    def __init__(self, copies: int, inputs: int, units: int) -> None:
        super().__init__()
        self.attention = layers.MultiHeadAttention(copies, inputs)
        self.lstm = layers.Lstm(copies, layers.ATTENTION_WIDTH, units)
        self.pool = layers.AttentionPool(copies, units)

    def states(self, queries: Tensor, keys: Tensor, mask: Tensor) -> Tensor:
        return self.lstm(self.attention(queries, keys, mask))


class PromptEncoder(nn.Module):
    def __init__(self, start: Start, settings: ProtactSettings) -> None:
        super().__init__()
        self.words = layers.embedding(start.word_vectors)
        self.tags = layers.tag_embedding()
        self.encoder = layers.SegmentEncoder(settings)
        self.stage = Stage(1, settings.filters, settings.lstm_units)

    def forward(self, essays: Essays) -> Tensor:
        """A vector for each essay. Each prompt in the batch is encoded once."""
        distinct, prompt_of = np.unique(essays.prompt_of, return_inverse=True)
        prompts = essays.prompts.take(distinct)
        segments = self.encoder(self.words(prompts.words) + self.tags(prompts.tags), prompts)
        mask = prompts.segments_by_text.mask
        return self.stage.pool(self.stage.states(segments, segments, mask), mask)[:, prompt_of]


class ProtactNetwork(Network):
    def __init__(self, start: Start, settings: ProtactSettings) -> None:
        super().__init__(start)
        self.settings, units = settings, settings.lstm_units
        self.tags = layers.tag_embedding()
        self.encoder = layers.SegmentEncoder(settings)
        self.essay = Stage(start.outputs, settings.filters, units)
        self.prompted = Stage(start.outputs, units, units)
        self.output = layers.TraitOutputs(start.outputs, units + len(start.mean_features))
        self.prompt = PromptEncoder(start, settings) if settings.reads_words else None

    def logits(self, essays: Essays) -> Tensor:
        mask = essays.texts.segments_by_text.mask
        segments = self.encoder(self.tags(essays.texts.tags), essays.texts)
        keys = self.essay.states(segments, segments, mask)
        if self.prompt is None:
            # As released: the pooled essay is the only key, so any query gives the same result.
            keys, mask = self.essay.pool(keys, mask)[:, :, None], mask[:, :1]
            query = torch.zeros_like(keys[:1])
        else:
            query = self.prompt(essays)[:, :, None]
        # One query makes a sequence of one step, which is its own pool.
        vectors = self.prompted.lstm.first_step(self.prompted.attention(query, keys, mask)[:, :, 0])
        return self.output(vectors, self.centred(essays.features))

    def loss(self, predicted: Tensor, gold: Tensor) -> Tensor:
        weight = self.settings.mse_weight
        similarity = trait_similarity(predicted, gold, self.settings.similarity_threshold)
        return weight * masked_mse(predicted, gold) + (1 - weight) * similarity
