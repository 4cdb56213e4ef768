"""A kernel on the phrases that bear on the score.

A rubric credits a few ideas, which weigh little among all the n-grams. Here a phrase counts by the
geometric mean of two things: its correlation with the score, and its weight in a first ridge
regression, which discounts what other phrases already explain.
"""

import numpy as np
from scipy.sparse import csr_array

from study.features.products import inner_products
from study.metrics.scale import Floats
from study.scorers.blend.constants import BLEND
from study.scorers.blend.kernels import gaussian

# Squared weights are whole numbers up to this. Their sums are then exact in single precision, so
# nothing depends on how the rest of the pool happened to number the phrases.
LARGEST_WEIGHT = 2**24 // BLEND.most_phrases


class KeyPhrases:
    def __init__(self, phrases: csr_array, scores: Floats, first_fit: Floats, device: str) -> None:
        """`phrases` has a row for each training response, and `first_fit` its dual coefficient."""
        self._device = device
        importance = _importance(phrases, scores, first_fit)
        ranked = np.sort(importance[importance > 0])[::-1]
        cutoff = ranked[BLEND.most_phrases] if len(ranked) > BLEND.most_phrases else 0
        self.columns = np.flatnonzero(importance > cutoff)  # Ties at the cutoff all go.
        squares = (importance[self.columns] - BLEND.cutoff_subtracted * cutoff) ** 2
        self.weights = np.rint(LARGEST_WEIGHT * squares / squares.max(initial=0)).astype(np.float32)
        self._training = phrases[:, self.columns].toarray()
        self._norms = (self._training @ self.weights).astype(float)

    def kernel(self, phrases: csr_array | None = None) -> Floats:
        """Other responses, or the training responses themselves, by the training responses."""
        present = self._training if phrases is None else phrases[:, self.columns].toarray()
        weighted = present * self.weights
        products = inner_products(weighted, self._training, self._device).astype(float)
        norms = weighted.sum(axis=1, dtype=float)
        gamma = BLEND.phrase_gamma / max(self._norms.mean(), 1)
        return gaussian(products, norms, self._norms, gamma)


def _importance(phrases: csr_array, scores: Floats, first_fit: Floats) -> Floats:
    n = len(scores)
    sums = phrases.T @ np.column_stack([np.ones(n), scores - scores.mean(), first_fit])
    count, covariance, weight = sums.T
    variance = count / n * (1 - count / n)
    padded = np.sqrt((variance + 1 / n) * (variance + BLEND.added_variance))
    product = np.abs(covariance * weight) / padded
    return np.sqrt(product) * ((count >= BLEND.fewest_responses) & (count < n))
