"""Standard scores and ridge regression."""

from dataclasses import dataclass

import numpy as np

from study.metrics.scale import Floats
from study.scorers.transfer.constants import TRANSFER


@dataclass(frozen=True)
class Standardiser:
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, values: Floats) -> "Standardiser":
        """A column that is constant, rounding aside, becomes 0."""
        sd = values.std(axis=0)
        return cls(values.mean(axis=0), np.where(sd > 1e-9, sd, np.inf))

    def exact(self, values: Floats) -> Floats:
        return (values - self.mean) / self.sd

    def clipped(self, values: Floats) -> Floats:
        return np.clip(self.exact(values), -TRANSFER.clip, TRANSFER.clip)


@dataclass(frozen=True)
class PooledRidge:
    """A ridge regression whose predictions have the mean and spread of its training scores."""

    features: Standardiser
    weights: Floats
    output: Standardiser
    mean: float
    sd: float

    @classmethod
    def fit(cls, features: Floats, scores: Floats, emphasised: int = 0) -> "PooledRidge":
        """The penalty spares the last `emphasised` columns."""
        standard = Standardiser.of(features)
        design, emphasis = standard.clipped(features), np.ones(features.shape[1])
        emphasis[len(emphasis) - emphasised :] = TRANSFER.emphasis
        weights = emphasis * ridge(design * emphasis, standardised(scores))
        output = Standardiser.of(design @ weights)
        return cls(standard, weights, output, scores.mean(), scores.std())

    def predict(self, features: Floats) -> Floats:
        raw = self.features.clipped(features) @ self.weights
        return self.mean + self.sd * self.output.exact(raw)


def standardised(values: Floats) -> Floats:
    return Standardiser.of(values).exact(values)


def ridge(design: Floats, scores: Floats) -> Floats:
    penalty = min(TRANSFER.penalty, TRANSFER.penalty_per_essay * len(scores))
    gram = design.T @ design + penalty * np.eye(design.shape[1])
    return np.linalg.solve(gram, design.T @ scores).astype(float)
