"""Two kernel ridge regressions: the first finds the key phrases, and the second scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from study.data.pool import Rows
from study.metrics.scale import Floats
from study.scorers.blend.constants import BLEND
from study.scorers.blend.kernels import RidgeInputs
from study.scorers.blend.phrases import KeyPhrases


@dataclass(frozen=True)
class Ridge:
    """It holds nothing that depends on the pool's numbering of phrases."""

    scores: Floats
    first: Floats
    second: Floats

    @classmethod
    def fit(
        cls, training: RidgeInputs, scores: Floats, noise: Floats, penalty: float
    ) -> tuple["Ridge", KeyPhrases]:
        """`noise` is each score's error variance, relative to that of a single rating."""
        first = _solve(training.kernel.copy(), scores, BLEND.first_penalty * noise)
        key = KeyPhrases(training.phrases, scores, first, training.device)
        kernel = BLEND.phrase_weight * key.kernel()
        kernel += training.kernel
        return cls(scores, first, _solve(kernel, scores, penalty * noise)), key

    def predict(self, key: KeyPhrases, new: RidgeInputs) -> Floats:
        kernel = new.kernel + BLEND.phrase_weight * key.kernel(new.phrases)
        return self.scores.mean() + (kernel + 1) @ self.second


def held_out(
    whole: RidgeInputs, scores: Floats, noise: Floats, penalty: float, folds: Sequence[Rows]
) -> Floats:
    """Predictions from the other folds, key phrases and all. NaN in folds that were not needed."""
    predicted = np.full(len(scores), np.nan)
    phrases = whole.phrases[:, np.flatnonzero(whole.phrases.sum(axis=0) >= BLEND.fewest_responses)]
    for held in folds[: math.ceil(len(folds) * BLEND.enough_held_out / len(scores))]:
        rest = np.delete(np.arange(len(scores)), held)
        training, new = (
            RidgeInputs(whole.kernel[at].take(rest, axis=1), phrases[at], whole.device)
            for at in (rest, held)
        )
        ridge, key = Ridge.fit(training, scores[rest], noise[rest], penalty)
        predicted[held] = ridge.predict(key, new)
    return predicted


def _solve(kernel: Floats, scores: Floats, penalties: Floats) -> Floats:
    """Dual coefficients. It overwrites `kernel`."""
    kernel += 1  # An intercept.
    kernel[np.diag_indices_from(kernel)] += penalties
    factor = cho_factor(kernel.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, scores - scores.mean(), check_finite=False)
