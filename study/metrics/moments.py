"""The means, variances and covariance of two sets of scores, and the statistics made of them.

Each formula serves a sample and its bootstrap replicates alike: only the way of averaging differs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from study.metrics.scale import Floats

# A number, or an array that holds it for each bootstrap replicate.
Value = Any
# Averages each row of a matrix whose columns are responses.
Average = Callable[[Floats], Floats]

# Scores that differ by no more than rounding error are constant.
CONSTANT_WITHIN = 1e-12


def plain_average(values: Floats) -> Floats:
    return values.sum(axis=1) / (values.shape[1] or np.nan)


def ratio(top: Value, bottom: Value) -> Value:
    """NaN, rather than infinite, where the denominator is not positive."""
    return top / np.where(bottom > 0, bottom, np.nan)


@dataclass(frozen=True)
class Moments:
    """Variances and the covariance divide by n; standard deviations by n − 1."""

    n: int
    human_mean: Value
    system_mean: Value
    human_variance: Value
    system_variance: Value
    covariance: Value
    mse: Value

    @classmethod
    def of(
        cls, human: Floats, system: Floats, average: Average = plain_average, n: int | None = None
    ) -> "Moments":
        """The moments of the responses that have both scores."""
        both = ~np.isnan(human + system)
        (h_origin, h), (m_origin, m) = _shifted(human, both), _shifted(system, both)
        error = np.where(both, human - system, 0)
        sums = average(np.stack([both, h, m, h * h, m * m, h * m, error**2]))
        h1, m1, h2, m2, hm, mse = ratio(sums[1:], sums[0])
        n = int(both.sum()) if n is None else n
        spread = (h2 - h1**2, m2 - m1**2, hm - h1 * m1) if n >= 2 else (h1 * np.nan,) * 3
        return cls(n, h_origin + h1, m_origin + m1, *spread, mse)

    @property
    def bias(self) -> Value:
        return self.system_mean - self.human_mean

    @property
    def human_sd(self) -> Value:
        return np.sqrt(ratio(self.human_variance * self.n, self.n - 1))

    @property
    def system_sd(self) -> Value:
        return np.sqrt(ratio(self.system_variance * self.n, self.n - 1))

    @property
    def pooled_sd(self) -> Value:
        return np.sqrt((self.human_sd**2 + self.system_sd**2) / 2)

    @property
    def qwk(self) -> Value:
        """Haberman's (2019) form. On an evenly spaced scale it is Cohen's weighted kappa."""
        chance = self.human_variance + self.system_variance + self.bias**2
        return np.clip(ratio(2 * self.covariance, chance), -1, 1)

    @property
    def pearson(self) -> Value:
        spread = np.sqrt(self.human_variance * self.system_variance)
        return np.clip(ratio(self.covariance, spread), -1, 1)

    @property
    def r2(self) -> Value:
        return 1 - ratio(self.mse, self.human_variance)

    @property
    def smd(self) -> Value:
        return ratio(self.bias, self.human_sd)

    @property
    def smd_pooled(self) -> Value:
        return ratio(self.bias, self.pooled_sd)


def _shifted(scores: Floats, kept: Any) -> tuple[float, Floats]:
    """Measured from one of their own, constant scores have a variance of exactly zero."""
    origin = float(scores[kept.argmax()]) if kept.any() else 0.0
    distances = np.where(kept, scores - origin, 0)
    distances[np.abs(distances) <= CONSTANT_WITHIN * abs(origin)] = 0
    return origin, distances
