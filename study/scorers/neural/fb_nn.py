"""FB-NN (Li and Ng, 2024): two hidden layers on selected features."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn

from study.scorers.contract import Rows
from study.scorers.neural.layers import Dropout
from study.scorers.neural.network import Adam, Network, Start
from study.scorers.neural.settings import FeatureNetworkSettings


class FeedForwardNetwork(Network):
    optimiser = Adam(beta1=0.9, beta2=0.999, eps=1e-8, weight_decay=0.01)  # torch's AdamW.
    essays_predicted_together = 4096

    def __init__(self, start: Start, settings: FeatureNetworkSettings) -> None:
        super().__init__(start)
        features, units = len(start.mean_features), settings.hidden_units
        self.first, self.second = nn.Linear(features, units), nn.Linear(units, units)
        self.output = nn.Linear(units, 1)
        self.dropout = Dropout(settings.dropout)

    def lengths(self, essays: Tensor) -> Rows:
        return np.ones(len(essays), np.intp)

    def logits(self, essays: Tensor) -> Tensor:
        hidden = self.dropout(self.first(self.centred(essays)).relu())
        return self.output(self.dropout(self.second(hidden).relu()))

    def gradients(self, weights: Sequence[Tensor], essays: Tensor, gold: Tensor) -> list[Tensor]:
        """On a CPU, by the chain rule: in so small a network autograd costs most of the time."""
        if not essays.is_cpu:
            return super().gradients(weights, essays, gold)
        w1, b1, w2, b2, w3, b3 = (each.numpy(force=True) for each in weights)
        inputs = self.centred(essays).numpy()
        first = inputs @ w1.T + b1
        first_gate = (first > 0) * self.dropout.mask(first.shape)
        first *= first_gate
        second = first @ w2.T + b2
        second_gate = (second > 0) * self.dropout.mask(second.shape)
        second *= second_gate
        scores = expit(second @ w3.T + b3 + self.mean_logits.numpy())

        at_output = (2 / len(scores)) * (scores - gold.numpy()) * scores * (1 - scores)
        at_second = at_output * w3 * second_gate
        at_first = (at_second @ w2) * first_gate
        return [
            torch.from_numpy(gradient)
            for slope, below in ((at_first, inputs), (at_second, first), (at_output, second))
            for gradient in (slope.T @ below, slope.sum(0))
        ]
