"""The kernels on n-grams, length and embeddings. None of them reads a score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from study.data.pool import Rows
from study.features.hardware import Hardware
from study.features.ngrams import Characters, FeatureSets, side_by_side, stems
from study.features.products import inner_products
from study.features.readings import Reading
from study.features.shared_gram import SharedGram
from study.features.writing_systems import words_of
from study.metrics.scale import Floats
from study.scorers.blend.constants import BLEND


@dataclass(frozen=True)
class ResponseFeatures:
    # Character n-grams, unordered pairs of stems, stem n-grams, and ordered pairs.
    blocks: Sequence[FeatureSets]
    lengths: Floats
    summaries: np.ndarray  # Responses by dimensions, of which there are none without an encoder.

    @classmethod
    def of(cls, texts: Sequence[str], readings: Sequence[Reading]) -> "ResponseFeatures":
        words = [words_of(text) for text in texts]
        stemmed = stems(words)
        letters = Characters([f" {' '.join(each)} " for each in words]).ngrams(2, 5)
        near = stemmed.pairs(BLEND.unordered_window, ordered=False)
        far = stemmed.pairs(BLEND.ordered_window, ordered=True)
        summaries = np.array([each.summary for each in readings]).reshape(len(texts), -1)
        lengths = np.log1p([[len(text)] for text in texts])
        return cls([letters, near, stemmed.ngrams(1, 2), far], lengths, summaries)

    def take(self, rows: Rows) -> "ResponseFeatures":
        blocks = [block.take(rows) for block in self.blocks]
        return ResponseFeatures(blocks, self.lengths[rows], self.summaries[rows])

    def followed_by(self, later: "ResponseFeatures") -> "ResponseFeatures":
        return ResponseFeatures(
            list(map(FeatureSets.followed_by, self.blocks, later.blocks)),
            np.vstack([self.lengths, later.lengths]),
            np.vstack([self.summaries, later.summaries]),
        )


@dataclass(frozen=True)
class RidgeInputs:
    """Some responses as the regressions read them."""

    kernel: Floats  # Their similarity to each training response.
    phrases: csr_array
    device: str = "cpu"  # For large products.


class ResponseKernels:
    def __init__(self, features: ResponseFeatures, hardware: Hardware) -> None:
        self.device = hardware.device
        self.phrases = side_by_side(features.blocks).matrix()
        self._grams = [SharedGram(sets, hardware) for sets in features.blocks[:2]]
        self._lengths, self._summaries = features.lengths, features.summaries

    def inputs(self, training: Rows, rows: Rows | None = None) -> RidgeInputs:
        phrases = self.phrases[training if rows is None else rows]
        return RidgeInputs(self.kernel(training, rows), phrases, self.device)

    def kernel(self, training: Rows, rows: Rows | None = None) -> Floats:
        """The similarity of `rows`, or of the training rows themselves, to each training row."""
        compared = training if rows is None else rows
        kernel = _rbf(self._lengths, compared, training, BLEND.length_gamma, "cpu")
        kernel *= BLEND.length_weight
        if self._summaries.size:
            alike = _rbf(self._summaries, compared, training, BLEND.embedding_gamma, self.device)
            kernel += BLEND.embedding_weight * alike
        for gram in self._grams:
            shared, at = gram.among(training) if rows is None else gram.across(rows, training)
            counts = (shared[at] if rows is None else shared)[:, at]
            scales = np.sqrt(BLEND.cosine_weight / np.maximum(gram.norms, 1))
            kernel += counts * scales[compared, None] * scales[training]
        return kernel


def _rbf(points: np.ndarray, rows: Rows, training: Rows, gamma: float, device: str) -> Floats:
    """Distances are in units of the training rows' own spread."""
    left, right = points[rows].astype(float), points[training].astype(float)
    spread = max(right.var(axis=0).sum(), 1e-6)
    products = inner_products(left, right, device)
    return gaussian(products, (left**2).sum(axis=1), (right**2).sum(axis=1), gamma / spread)


def gaussian(products: Floats, row_norms: Floats, column_norms: Floats, gamma: float) -> Floats:
    """The RBF kernel from inner products and squared norms. It overwrites `products`."""
    products *= 2 * gamma
    products -= gamma * row_norms[:, None]
    products -= gamma * column_norms
    return np.exp(products, out=products)
