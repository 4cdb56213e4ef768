"""How good each essay is beside the others on its prompt, in standard deviations.

A first ridge regression reads features standardised within the prompt. A second adds how the first
rated the essays that use the same words, which picks up the prompt's content without any of its
scores. Boosted trees then learn what straight lines miss.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from study.metrics.scale import Floats
from study.scorers.transfer.linear import Standard, ridge, standardised
from study.scorers.transfer.peers import coverage, opinions

EMPHASIS = 3  # On the few columns that sum up many, so that the penalty spares them.
TREES = {"max_iter": 150, "max_depth": 4, "learning_rate": 0.06, "max_features": 0.2}


@dataclass(frozen=True)
class Cohort:
    """One prompt's essays. The first `n_peers` set the standard, and the rest are judged by it."""

    features: Floats
    terms: Sequence[csr_array]
    n_peers: int

    def exact(self, values: Floats) -> Floats:
        return Standard.of(values[: self.n_peers]).exact(values)

    def clipped(self, values: Floats) -> Floats:
        return Standard.of(values[: self.n_peers]).clipped(values)

    def described(self) -> Floats:
        covered = [coverage(each, self.n_peers) for each in self.terms]
        return self.clipped(np.hstack([self.features, *covered]))

    def with_opinions(self, described: Floats, first: Floats) -> Floats:
        merits = self.exact(described @ first)
        held = np.hstack([opinions(each, merits[: self.n_peers]) for each in self.terms])
        return np.column_stack([described, EMPHASIS * merits, EMPHASIS * self.clipped(held)])

    def with_merits(self, design: Floats, second: Floats) -> Floats:
        return np.column_stack([self.exact(design @ second), design])


@dataclass(frozen=True)
class Ranker:
    first: Floats
    second: Floats
    slope: float
    trees: HistGradientBoostingRegressor

    @classmethod
    def fit(cls, cohorts: Sequence[Cohort], scores: Sequence[Floats]) -> "Ranker":
        ranks = np.concatenate([standardised(each) for each in scores])
        designs = [each.described() for each in cohorts]
        first = ridge(np.vstack(designs), ranks)
        designs = [c.with_opinions(d, first) for c, d in zip(cohorts, designs, strict=True)]
        second = ridge(np.vstack(designs), ranks)
        full = np.vstack([c.with_merits(d, second) for c, d in zip(cohorts, designs, strict=True)])
        slope = float(np.mean(full[:, 0] * ranks))
        trees = HistGradientBoostingRegressor(
            **TREES, max_bins=32, early_stopping=False, random_state=0
        )
        with threadpool_limits(1, "openmp"):  # Its sums depend on the number of threads.
            trees.fit(full, ranks - slope * full[:, 0])
        return cls(first, second, slope, trees)

    def rank(self, cohort: Cohort) -> Floats:
        full = cohort.with_merits(cohort.with_opinions(cohort.described(), self.first), self.second)
        return cohort.exact(self.slope * full[:, 0] + self.trees.predict(full))
