"""FB-NN's inputs: the columns of the full feature table that correlate with the score."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from study.data.pool import Pool, Rows, Sample
from study.features.essay import EssayFeatures, FittedFeatures
from study.features.hardware import Hardware
from study.features.selection import selected
from study.scorers.neural.network import Start
from study.scorers.neural.settings import FeatureNetworkSettings
from study.scorers.neural.thresholds import best_for_new_prompts


@dataclass(frozen=True)
class Selection:
    features: FittedFeatures
    training: Rows | None  # None once saved.
    threshold: float
    columns: Rows

    def start(self, essays: Tensor, gold: Tensor) -> Start:
        return Start.of(essays, gold)


class FeatureTable:
    def __init__(self, pool: Pool, settings: FeatureNetworkSettings, hardware: Hardware) -> None:
        self.features = EssayFeatures(pool, settings, hardware)
        self._thresholds: dict[object, float] = {}  # The last choice, which every trial repeats.

    def encoding(self, sample: Sample, settings: FeatureNetworkSettings) -> Selection:
        fitted = self.features.fit(sample)
        assert fitted.relevance is not None
        key = fitted, tuple(np.atleast_1d(settings.threshold).tolist())
        if key not in self._thresholds:
            prompts = self.features.prompts(sample.rows)
            data = fitted.matrix, fitted.relevance, sample.scores, prompts
            self._thresholds = {key: best_for_new_prompts(key[1], *data)}
        threshold = self._thresholds[key]
        return Selection(fitted, sample.rows, threshold, selected(fitted.relevance, threshold))

    def to_saved(self, selection: Selection) -> Selection:
        return replace(selection, features=selection.features.to_saved(), training=None)

    def essays(self, selection: Selection, rows: Rows) -> Tensor:
        fitted = selection.features
        trained_on = rows is selection.training
        matrix = fitted.matrix if trained_on else self.features.transform(fitted, rows)
        return torch.from_numpy(matrix.take(selection.columns, axis=1))
