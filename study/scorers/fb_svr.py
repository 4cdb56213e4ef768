"""Support vector regression with an RBF kernel on Ridley's 86 features."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from study.errors import StudyError
from study.features.essay import FeatureSettings, FittedFeatures
from study.features.scaling import Matrix
from study.metrics.scale import Floats
from study.scorers.contract import Rows, Sample, Validation
from study.scorers.feature_based import FeatureScorer

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
MOST_ROWS = 30_000  # The distances and the kernel then take 7 GB.
CELLS_PER_BLOCK = 2**16  # Rows are handled in blocks that fit the processor's cache.
ROWS_PER_PREDICTION = 128


class FeatureSvrSettings(FeatureSettings):
    C: Positive = 1
    gamma: Positive | Literal["scale", "auto"] = 0.1
    epsilon: float = Field(0.1, ge=0, allow_inf_nan=False)
    max_iter: Annotated[int, Field(ge=1)] | Literal[-1] = -1  # Pairs updated; -1 is no limit.


@dataclass(frozen=True)
class FittedFeatureSvr:
    features: FittedFeatures
    support: Floats
    beta: Floats
    bias: float
    gamma: float


class Kernels:
    """One matrix of squared distances, and the kernel for the gamma last asked for."""

    def __init__(self, features: FittedFeatures) -> None:
        self.features = features
        self._distances = _squared_distances(*[features.matrix - features.matrix.mean(axis=0)] * 2)
        np.fill_diagonal(self._distances, 0)
        self._kernel, self._gamma = np.empty_like(self._distances), np.nan

    def at(self, gamma: float) -> Matrix:
        if gamma != self._gamma:
            rows = max(1, CELLS_PER_BLOCK // len(self._kernel))
            for start in range(0, len(self._kernel), rows):
                block = self._kernel[start : start + rows]
                np.exp(np.multiply(self._distances[start : start + rows], -gamma, block), block)
            self._gamma = gamma
        return self._kernel


class FeatureSvr(FeatureScorer[FeatureSvrSettings, FittedFeatureSvr]):
    settings_type = FeatureSvrSettings
    default_search = {
        "C": [0.1, 1, 10],
        "max_iter": [500, 1000, 1500, -1],
        "gamma": [1, 0.1, 0.01, 0.001, 0.0001, "scale", "auto"],
    }
    _kernels: Kernels | None = None  # Shared by a search's trials, so fits must not overlap.

    def fit(
        self, sample: Sample, settings: FeatureSvrSettings, seed: int, validation: Validation | None
    ) -> FittedFeatureSvr:
        from study.scorers.smo import solve

        if len(sample.rows) > MOST_ROWS:
            raise StudyError(
                f"fb_svr trains on at most {MOST_ROWS:,} essays, not {len(sample.rows):,}.",
                "Set max_per_prompt for the corpus, or use fb_rf.",
            )
        features = self.features.fit(sample)
        if self._kernels is None or self._kernels.features is not features:
            self._kernels = None  # Free the old matrices first.
            self._kernels = Kernels(features)
        gamma = _gamma(settings.gamma, features.matrix)
        limit = None if settings.max_iter == -1 else settings.max_iter
        kernel = self._kernels.at(gamma)
        [beta], [bias] = solve(kernel, sample.scores, [settings.C], settings.epsilon, limit)
        support = features.matrix[beta != 0].astype(float)
        return FittedFeatureSvr(features, support, beta[beta != 0], bias, gamma)

    def predict(self, fitted: FittedFeatureSvr, rows: Rows) -> Floats:
        matrix = self.features.transform(fitted.features, rows).astype(float)
        predicted = np.empty(len(rows))
        for start in range(0, len(rows), ROWS_PER_PREDICTION):
            block = slice(start, start + ROWS_PER_PREDICTION)
            distances = _squared_distances(matrix[block], fitted.support)
            predicted[block] = np.exp(-fitted.gamma * distances) @ fitted.beta
        return np.clip(predicted + fitted.bias, 0, 1)


def _gamma(gamma: float | str, matrix: Matrix) -> float:
    """`scale` and `auto` as scikit-learn defines them."""
    if not isinstance(gamma, str):
        return gamma
    variance = float(matrix.var()) if gamma == "scale" else 1
    return 1 / (matrix.shape[1] * variance) if variance else 1


def _squared_distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """|a|² − 2ab + |b|² as a single matrix product."""
    left = np.column_stack([(first**2).sum(axis=1), -2 * first, np.ones(len(first), first.dtype)])
    right = np.column_stack([np.ones(len(second), first.dtype), second, (second**2).sum(axis=1)])
    return left @ right.T
