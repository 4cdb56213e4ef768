"""Hi-att (Dong, Zhang and Yang, 2017): words to segments to essay, by attention."""

from torch import Tensor

from study.scorers.neural.batching import Essays
from study.scorers.neural.layers import Linear, SegmentReader, embedding
from study.scorers.neural.network import Network, Start
from study.scorers.neural.settings import SequenceSettings


class HiAttNetwork(Network):
    def __init__(self, start: Start, settings: SequenceSettings) -> None:
        super().__init__(start)
        self.words = embedding(start.word_vectors)
        self.reader = SegmentReader(1, settings)
        self.output = Linear(1, settings.lstm_units, 1)

    def logits(self, essays: Essays) -> Tensor:
        vectors = self.reader(self.words(essays.texts.words), essays.texts)
        return self.output(vectors)[0]
