"""How good each essay is beside the others on its prompt, in standard deviations.

A first ridge regression reads features standardised within the prompt. A second adds the first's
predictions for the essays that use the same words, which picks up the prompt's content without any
of its scores. Boosted trees are then fitted to the residuals.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array
from sklearn.ensemble import HistGradientBoostingRegressor
from threadpoolctl import threadpool_limits

from study.metrics.scale import Floats
from study.scorers.transfer.constants import TRANSFER
from study.scorers.transfer.linear import Standardiser, ridge, standardised
from study.scorers.transfer.peers import coverage, neighbour_scores
from study.scorers.trees import TreeEnsemble


@dataclass(frozen=True)
class Cohort:
    """One prompt's essays. The first `n_peers` set the standard, and the rest are judged by it."""

    features: Floats
    language: Floats
    terms: Sequence[csr_array]
    n_peers: int

    def exact(self, values: Floats) -> Floats:
        return Standardiser.of(values[: self.n_peers]).exact(values)

    def clipped(self, values: Floats) -> Floats:
        return Standardiser.of(values[: self.n_peers]).clipped(values)

    def design(self) -> Floats:
        covered = [coverage(each, self.n_peers) for each in self.terms]
        plain = self.clipped(np.hstack([self.features, *covered]))
        return np.hstack([plain, TRANSFER.emphasis * self.clipped(self.language)])

    def with_neighbours(self, design: Floats, first: Floats) -> Floats:
        z_scores = self.exact(design @ first)
        peers, weight = z_scores[: self.n_peers], TRANSFER.emphasis
        neighbours = np.hstack([neighbour_scores(each, peers) for each in self.terms])
        return np.column_stack([design, weight * z_scores, weight * self.clipped(neighbours)])

    def with_fitted(self, design: Floats, second: Floats) -> Floats:
        return np.column_stack([self.exact(design @ second), design])


@dataclass(frozen=True)
class Ranker:
    first: Floats
    second: Floats
    slope: float
    trees: HistGradientBoostingRegressor | TreeEnsemble  # The latter once saved.

    @classmethod
    def fit(cls, cohorts: Sequence[Cohort], scores: Sequence[Floats]) -> "Ranker":
        ranks = np.concatenate([standardised(each) for each in scores])
        designs = [each.design() for each in cohorts]
        first = ridge(np.vstack(designs), ranks)
        designs = [c.with_neighbours(d, first) for c, d in zip(cohorts, designs, strict=True)]
        second = ridge(np.vstack(designs), ranks)
        full = np.vstack([c.with_fitted(d, second) for c, d in zip(cohorts, designs, strict=True)])
        slope = float(np.mean(full[:, 0] * ranks))
        trees = HistGradientBoostingRegressor(
            max_iter=TRANSFER.trees,
            max_depth=TRANSFER.tree_depth,
            learning_rate=TRANSFER.tree_rate,
            max_features=TRANSFER.tree_features,
            max_bins=TRANSFER.tree_bins,
            early_stopping=False,
            random_state=0,
        )
        with threadpool_limits(1, "openmp"):  # Its sums depend on the number of threads.
            trees.fit(full, ranks - slope * full[:, 0])
        return cls(first, second, slope, trees)

    def rank(self, cohort: Cohort) -> Floats:
        full = cohort.with_fitted(cohort.with_neighbours(cohort.design(), self.first), self.second)
        return cohort.exact(self.slope * full[:, 0] + self.trees.predict(full))
