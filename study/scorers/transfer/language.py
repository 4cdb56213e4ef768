"""How well an essay is written, from an encoder's mean vectors. It never sees the length.

Ridge regression learns only from differences within a prompt, so it cannot learn a topic's mean.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cholesky, solve_triangular

from study.data.pool import Rows
from study.metrics.scale import Floats, Singles
from study.scorers.transfer.constants import TRANSFER
from study.scorers.transfer.linear import standardised

ROWS_TOGETHER = 2000


@dataclass(frozen=True)
class LanguageModel:
    """Its two columns predict the z score, and what length leaves of it. With no encoder, none."""

    weights: Floats

    @classmethod
    def fit(
        cls, vectors: NDArray[Any], scores: Floats, lengths: Floats, groups: Rows
    ) -> tuple["LanguageModel", Floats]:
        """Also gives each essay's columns as if it had been left out."""
        if not vectors.shape[1]:
            return cls(np.empty((0, 0))), np.empty((len(scores), 0))
        design, targets = vectors.astype(np.float32), np.empty((len(scores), 2))
        for group in np.unique(groups):
            at = groups == group
            design[at] -= design[at].mean(axis=0)
            z_scores, roots = standardised(scores[at]), standardised(np.sqrt(lengths[at]))
            beyond = z_scores - np.mean(z_scores * roots) * roots
            targets[at] = np.column_stack([z_scores, beyond])
        sd = design.std(axis=0)
        sd[sd < 1e-6] = np.inf
        design /= sd
        weights, leverages = _ridge(design, targets, TRANSFER.language_penalty * len(sd))
        model = cls(weights / sd[:, None])
        own_pull = (leverages / (1 - leverages))[:, None] * (targets - design @ weights)
        return model, model.columns(vectors) - own_pull

    def columns(self, vectors: NDArray[Any]) -> Floats:
        parts = np.array_split(vectors, len(vectors) // ROWS_TOGETHER + 1)
        return np.vstack([part @ self.weights for part in parts])


def _ridge(design: Singles, targets: Floats, penalty: float) -> tuple[Singles, Singles]:
    """The weights and each row's leverage, by whichever square matrix is smaller."""
    is_wide = len(design) < design.shape[1]
    square = design @ design.T if is_wide else design.T @ design
    square[np.diag_indices_from(square)] += penalty
    lower, wanted = cholesky(square, lower=True, check_finite=False), targets.astype(np.float32)
    if is_wide:
        inverse = solve_triangular(lower, np.eye(len(lower), dtype=np.float32), lower=True)
        return design.T @ (inverse.T @ (inverse @ wanted)), 1 - penalty * (inverse**2).sum(axis=0)
    whitened = solve_triangular(lower, design.T, lower=True, check_finite=False)
    weights = solve_triangular(lower.T, whitened @ wanted)
    return weights, np.einsum("ij,ij->j", whitened, whitened)
