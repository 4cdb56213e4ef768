"""FB-NN's inputs: the columns of the full feature table that correlate with the score."""

from dataclasses import dataclass

import torch
from torch import Tensor

from study.features.essay import EssayFeatures, FittedFeatures
from study.features.selection import selected
from study.scorers.contract import Hardware, Pool, Rows, Sample
from study.scorers.neural.network import Start
from study.scorers.neural.settings import FeatureNetworkSettings


@dataclass(frozen=True)
class Selection:
    features: FittedFeatures
    training: Rows
    columns: Rows

    def start(self, essays: Tensor, gold: Tensor) -> Start:
        return Start.of(essays, gold)


class FeatureTable:
    def __init__(self, pool: Pool, settings: FeatureNetworkSettings, hardware: Hardware) -> None:
        self.features, self.device = EssayFeatures(pool, settings, hardware), hardware.device

    def encoding(self, sample: Sample, settings: FeatureNetworkSettings) -> Selection:
        fitted = self.features.fit(sample)
        assert fitted.relevance is not None
        return Selection(fitted, sample.rows, selected(fitted.relevance, settings.threshold))

    def essays(self, selection: Selection, rows: Rows) -> Tensor:
        fitted = selection.features
        trained_on = rows is selection.training
        matrix = fitted.matrix if trained_on else self.features.transform(fitted, rows)
        return torch.from_numpy(matrix.take(selection.columns, axis=1)).to(self.device)
