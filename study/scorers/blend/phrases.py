"""A kernel on the phrases that bear on the score.

A rubric credits a few ideas, and a kernel on all n-grams drowns them. Here a phrase counts by the
geometric mean of two things: its correlation with the score, and its weight in a first ridge
regression, which discounts what other phrases already explain.
"""

import numpy as np
from scipy.sparse import csr_array

from study.metrics.scale import Floats
from study.scorers.blend.views import gaussian

MOST_PHRASES = 2500
FEWEST_HOLDERS = 3
GAMMA = 0.3
# Squared weights are whole numbers up to this. Their sums are then exact in single precision, so
# nothing depends on how the rest of the pool happened to number the phrases.
LARGEST_WEIGHT = 2**24 // MOST_PHRASES


class KeyPhrases:
    def __init__(self, phrases: csr_array, scores: Floats, first_fit: Floats) -> None:
        """`phrases` has a row for each training response, and `first_fit` its dual coefficient."""
        importance = _importance(phrases, scores, first_fit)
        ranked = np.sort(importance[importance > 0])[::-1]
        cutoff = ranked[MOST_PHRASES] if len(ranked) > MOST_PHRASES else 0
        self.columns = np.flatnonzero(importance > cutoff)  # Ties at the cutoff all go.
        squares = (importance[self.columns] - 0.7 * cutoff) ** 2
        self.weights = np.rint(LARGEST_WEIGHT * squares / squares.max(initial=0)).astype(np.float32)
        self._training = phrases[:, self.columns].toarray()
        self._norms = (self._training @ self.weights).astype(float)

    def kernel(self, phrases: csr_array | None = None) -> Floats:
        """Other responses, or the training responses themselves, by the training responses."""
        present = self._training if phrases is None else phrases[:, self.columns].toarray()
        weighted = present * self.weights
        products = (weighted @ self._training.T).astype(float)
        norms = weighted.sum(axis=1, dtype=float)
        return gaussian(products, norms, self._norms, GAMMA / max(self._norms.mean(), 1))


def _importance(phrases: csr_array, scores: Floats, first_fit: Floats) -> Floats:
    n = len(scores)
    sums = phrases.T @ np.column_stack([np.ones(n), scores - scores.mean(), first_fit])
    holders, covariance, weight = sums.T
    variance = holders / n * (1 - holders / n)
    # The terms added to the variance keep rare phrases from winning by chance.
    product = np.abs(covariance * weight) / np.sqrt((variance + 1 / n) * (variance + 0.02))
    return np.sqrt(product) * ((holders >= FEWEST_HOLDERS) & (holders < n))
