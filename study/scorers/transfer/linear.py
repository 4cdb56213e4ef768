"""Standard scores and ridge regression."""

from dataclasses import dataclass

import numpy as np

from study.metrics.scale import Floats

PENALTY = 3000
PENALTY_PER_ESSAY = 0.5  # A small sample gets this instead, or it would learn only length.
FARTHEST = 3  # Standard deviations. One runaway feature must not decide a score.


@dataclass(frozen=True)
class Standard:
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, values: Floats) -> "Standard":
        """A column that is constant, rounding aside, becomes 0."""
        sd = values.std(axis=0)
        return cls(values.mean(axis=0), np.where(sd > 1e-9, sd, np.inf))

    def exact(self, values: Floats) -> Floats:
        return (values - self.mean) / self.sd

    def clipped(self, values: Floats) -> Floats:
        return np.clip(self.exact(values), -FARTHEST, FARTHEST)


@dataclass(frozen=True)
class Linear:
    """A ridge regression whose predictions have the mean and spread of its training scores."""

    features: Standard
    weights: Floats
    output: Standard
    mean: float
    sd: float

    @classmethod
    def fit(cls, features: Floats, scores: Floats) -> "Linear":
        standard = Standard.of(features)
        design = standard.clipped(features)
        weights = ridge(design, standardised(scores))
        return cls(standard, weights, Standard.of(design @ weights), scores.mean(), scores.std())

    def predict(self, features: Floats) -> Floats:
        raw = self.features.clipped(features) @ self.weights
        return self.mean + self.sd * self.output.exact(raw)


def standardised(values: Floats) -> Floats:
    return Standard.of(values).exact(values)


def ridge(design: Floats, scores: Floats) -> Floats:
    penalty = min(PENALTY, PENALTY_PER_ESSAY * len(scores)) * np.eye(design.shape[1])
    return np.linalg.solve(design.T @ design + penalty, design.T @ scores).astype(float)
