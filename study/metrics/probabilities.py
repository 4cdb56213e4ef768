"""The probability of each score point given a prediction, and what follows from it.

The model is log-linear: a point's log probability is a weighted sum of terms in the point, the
prediction and the response's length. The weights are fitted to held-out predictions by Newton's
method, and drawn towards normal errors of the held-out size. The terms and priors were chosen on
the odd prompts of ASAP-SAS.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from study.metrics.scale import Floats, Scale, Ties

DEFAULT_COVERAGE = 0.9
SET_ENDS = ("set_min", "set_max")
PRIOR_PRECISION, WEIGHT_OF_NORMAL_ERRORS = 12, -0.5
N_SHARED, N_OF_PROMPT = 6, 4  # The terms of any prompt, and the further ones of a known prompt.
# Up to these numbers of points, each has its own intercept, and its own three slopes.
MOST_OWN_POINTS, MOST_SLOPED_POINTS = 101, 13
FARTHEST_LENGTH = 2.5  # In standard deviations.
MOST_ENTRIES = (
    5_000_000  # Responses by points by terms. Past it, evenly spaced responses are fitted.
)
NEWTON_STEPS, TOLERANCE = 50, 0.01


class HeldOut(NamedTuple):
    """One prompt's human scores, and predictions made without them. NaN marks none."""

    scale: Scale
    human: Floats
    predicted: Floats
    words: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "HeldOut":
        return HeldOut(self.scale, self.human[rows], self.predicted[rows], self.words[rows])

    def present(self) -> "HeldOut":
        return self.take(np.isfinite(self.predicted))


@dataclass(frozen=True)
class ScoreProbabilities:
    # Of held-out errors and of human scores, where a scale runs from 0 to 1.
    error: float
    mean: float
    sd: float
    lengths: tuple[float, float] | None  # The mean and SD of one prompt's log lengths.
    weights: Floats  # Those of `_terms`, then any of each point's own.
    conformities: Floats  # Of one prompt's held-out human scores, in rising order.

    @classmethod
    def fit(cls, held_out: HeldOut) -> Self:
        """For more responses to the same prompt."""
        scale, human, predicted, words = held_out = held_out.present()
        logs, points = np.log1p(words), len(scale.points)
        lengths = float(logs.mean()), max(float(logs.std()), 0.1)
        fitted = cls._fitted([held_out], lengths, N_SHARED + N_OF_PROMPT + points * _n_own(points))
        curves = _conformity(fitted.of(predicted, words, scale), _positions(predicted, scale))
        conformities = curves[np.arange(len(human)), _positions(human, scale)]
        return replace(fitted, conformities=np.sort(conformities))

    @classmethod
    def for_new_prompts(cls, prompts: Sequence[HeldOut]) -> Self:
        """On any scale. A scorer may miss the level of a whole prompt, so these probabilities only
        rank its responses, and there are no sets."""
        return cls._fitted([each.present() for each in prompts], None, N_SHARED)

    @classmethod
    def _fitted(
        cls, prompts: Sequence[HeldOut], lengths: tuple[float, float] | None, n_weights: int
    ) -> Self:
        human = np.concatenate([each.scale.to_unit(each.human) for each in prompts])
        predicted = np.concatenate([p.scale.to_unit(p.scale.trim(p.predicted)) for p in prompts])
        # Rounding to the scale adds this variance, which keeps a perfect fit from being certain.
        rounding = max(1 / (12 * (len(each.scale.points) - 1) ** 2) for each in prompts)
        error, sd = np.sqrt(rounding + np.array([np.mean((human - predicted) ** 2), human.var()]))
        prior = np.append(WEIGHT_OF_NORMAL_ERRORS, np.zeros(n_weights - 1))
        start = cls(float(error), float(human.mean()), float(sd), lengths, prior, np.empty(0))
        entries = n_weights * sum(len(each.human) * len(each.scale.points) for each in prompts)
        stride = slice(None, None, entries // MOST_ENTRIES + 1)
        tables = [start._table(each.take(stride)) for each in prompts]
        return replace(start, weights=_posterior_mode(tables, prior))

    def of(self, predicted: Floats, words: np.ndarray, scale: Scale) -> Floats:
        """Responses by score points. A missing prediction gives a row of NaN."""
        terms, covariates = self._terms(predicted, words, scale)
        logits = covariates @ self.weights[len(terms) :].reshape(-1, len(scale.points))
        for weight, term in zip(self.weights, terms, strict=False):
            logits += weight * term
        return _softmax(logits)

    def columns(
        self,
        predicted: Floats,
        words: np.ndarray,
        scale: Scale,
        ties: Ties,
        coverage: float = DEFAULT_COVERAGE,
    ) -> dict[str, Floats]:
        """`p_` for each point; `risk`, the expected squared error of the rounded score; and for a
        known prompt the ends of the split-conformal set, an interval that holds that score."""
        probabilities, points = self.of(predicted, words, scale), scale.round(scale.points)
        missing, scores = np.isnan(predicted), scale.round(predicted, ties)
        found = dict(zip(map(probability_column, points), probabilities.T, strict=True))
        found["risk"] = (probabilities * (points - scores[:, None]) ** 2).sum(axis=1)
        if not len(self.conformities):
            return found
        rank = int((1 - coverage) * (len(self.conformities) + 1) + 1e-9)
        positions = scale.positions(np.where(missing, scale.min, scores))
        inside = _conformity(probabilities, positions) >= np.append(0, self.conformities)[rank]
        ends = points[inside.argmax(axis=1)], points[::-1][inside[:, ::-1].argmax(axis=1)]
        return found | dict(zip(SET_ENDS, np.where(missing, np.nan, ends), strict=True))

    def _terms(
        self, predicted: Floats, words: np.ndarray, scale: Scale
    ) -> tuple[list[Floats], Floats]:
        """Those with one weight, each as responses by points; and those with one for each point."""
        points, place = scale.to_unit(scale.points), scale.to_unit(scale.trim(predicted))[:, None]
        distances, scores = np.abs(points - place) / self.error, (points - self.mean) / self.sd
        terms = [distances**2, distances, scores, scores**2, points == 0, points == 1]
        if self.lengths is None:
            return terms, np.empty((len(place), 0))
        length = (np.log1p(words)[:, None] - self.lengths[0]) / self.lengths[1]
        length, level = (
            length.clip(-FARTHEST_LENGTH, FARTHEST_LENGTH),
            (place - self.mean) / self.sd,
        )
        terms += [
            scores * length,
            terms[0] * length,
            distances * (place <= 0),
            distances * (place >= 1),
        ]
        covariates = np.hstack([np.ones_like(level), level, level**2, length])
        return terms, covariates[:, : _n_own(len(points))]

    def _table(self, held_out: HeldOut) -> tuple[Floats, np.ndarray]:
        """Weights by points by responses, and the point that each response got."""
        scale, human, predicted, words = held_out
        terms, covariates = self._terms(predicted, words, scale)
        own = covariates.T[:, None, None] * np.eye(len(scale.points))[:, :, None]
        shared = np.array([each.T for each in np.broadcast_arrays(*terms)])
        return np.vstack([shared, own.reshape(-1, *shared.shape[1:])]), _positions(human, scale)


def calibration_error(probabilities: Floats, occurred: np.ndarray, groups: int = 10) -> float:
    """The mean distance between probability and frequency, over groups between its quantiles."""
    edges = np.quantile(probabilities, np.arange(1, groups) / groups)
    surplus = np.bincount(np.searchsorted(edges, probabilities), occurred - probabilities)
    return float(np.abs(surplus).sum() / len(probabilities))


def probability_column(point: float) -> str:
    return f"p_{point + 0:.10g}"


def probability_columns(scales: Sequence[Scale]) -> list[str]:
    """For every point of any of the scales, in rising order."""
    points = {point for scale in scales for point in scale.round(scale.points).tolist()}
    return list(map(probability_column, sorted(points)))


def _positions(scores: Floats, scale: Scale) -> np.ndarray:
    return scale.positions(scale.round(scores))


def _softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return odds / odds.sum(axis=1, keepdims=True)


def _conformity(probabilities: Floats, reported: np.ndarray) -> Floats:
    """The least single-peaked curve above the probabilities that is 1 at the reported score."""
    peaked = probabilities.copy()
    peaked[np.arange(len(peaked)), reported] = 1
    from_above = np.maximum.accumulate(peaked[:, ::-1], axis=1)[:, ::-1]
    return np.minimum(np.maximum.accumulate(peaked, axis=1), from_above)


def _n_own(points: int) -> int:
    return 4 if points <= MOST_SLOPED_POINTS else 1 if points <= MOST_OWN_POINTS else 0


def _posterior_mode(tables: list[tuple[Floats, np.ndarray]], prior: Floats) -> Floats:
    observed = sum(terms[:, given, np.arange(len(given))].sum(axis=1) for terms, given in tables)

    def at(weights: Floats) -> tuple[float, list[Floats]]:
        """The log posterior, and each table's probabilities."""
        total, found = observed @ weights - PRIOR_PRECISION * np.sum((weights - prior) ** 2) / 2, []
        for terms, _ in tables:
            logits = np.tensordot(weights, terms, 1)
            odds = np.exp(logits - (highest := logits.max(axis=0)))
            found.append(odds / (sums := odds.sum(axis=0)))
            total -= highest.sum() + np.log(sums).sum()
        return float(total), found

    weights, (reached, probabilities) = prior, at(prior)
    for _ in range(NEWTON_STEPS):
        gradient = observed + PRIOR_PRECISION * (prior - weights)
        information = PRIOR_PRECISION * np.eye(len(prior))
        for (terms, _given), each in zip(tables, probabilities, strict=True):
            expected = np.einsum("wpr,pr->wr", terms, each)
            scaled = (terms * np.sqrt(each)).reshape(len(prior), -1)
            gradient -= expected.sum(axis=1)
            information += scaled @ scaled.T - expected @ expected.T
        step = np.linalg.solve(information, gradient)
        if gradient @ step < TOLERANCE:
            return weights + step
        while (proposed := at(weights + step))[0] < reached:
            step /= 2
        weights, (reached, probabilities) = weights + step, proposed
    return weights
