"""PAES (Ridley, He, Dai, Huang and Chen, 2020): tags in place of words, and features."""

import torch
from torch import Tensor

from study.scorers.neural.batching import Essays
from study.scorers.neural.layers import Linear, SegmentReader, tag_embedding
from study.scorers.neural.network import Network, Start
from study.scorers.neural.settings import SequenceSettings


class PaesNetwork(Network):
    def __init__(self, start: Start, settings: SequenceSettings) -> None:
        super().__init__(start)
        self.tags = tag_embedding()
        self.reader = SegmentReader(1, settings)
        self.output = Linear(1, settings.lstm_units + len(start.mean_features), 1)

    def logits(self, essays: Essays) -> Tensor:
        vectors = self.reader(self.tags(essays.texts.tags), essays.texts)
        return self.output(torch.cat([vectors, self.centred(essays.features)[None]], dim=2))[0]
