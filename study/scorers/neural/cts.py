"""CTS (Ridley, He, Dai, Huang and Chen, 2021): PAES for every trait, with trait attention."""

from torch import Tensor

from study.scorers.neural.batching import Essays
from study.scorers.neural.layers import SegmentReader, TraitOutputs, tag_embedding
from study.scorers.neural.network import Network, Start
from study.scorers.neural.settings import SequenceSettings


class CtsNetwork(Network):
    def __init__(self, start: Start, settings: SequenceSettings) -> None:
        super().__init__(start)
        self.tags = tag_embedding()
        self.reader = SegmentReader(start.outputs, settings)
        self.output = TraitOutputs(start.outputs, settings.lstm_units + len(start.mean_features))

    def logits(self, essays: Essays) -> Tensor:
        vectors = self.reader(self.tags(essays.texts.tags), essays.texts)
        return self.output(vectors, self.centred(essays.features))
