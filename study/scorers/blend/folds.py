"""Folds of the training sample, and what is learnt from predictions held out of them."""

from dataclasses import dataclass

import numpy as np

from study.data.pool import Rows
from study.metrics.scale import Floats
from study.scorers.blend.constants import BLEND


def stratified_folds(scores: Floats) -> list[Rows]:
    """Dealt in order of score, the folds are alike however the sample is sorted."""
    order = np.argsort(scores, kind="stable")
    return [np.sort(order[fold :: BLEND.folds]) for fold in range(min(BLEND.folds, len(scores)))]


def detectors_share(scores: Floats, by_ridge: Floats, by_detectors: Floats) -> float:
    """The least-squares mixture of two predictions, shrunk towards the prior share."""
    if (by_detectors - by_detectors.mean()) @ scores <= 0:  # They would only add noise.
        return 0.0
    difference = by_detectors - by_ridge
    errors = scores - by_ridge - BLEND.prior_share * difference
    precision = difference @ difference + errors.var() / BLEND.prior_share_sd**2
    return float(np.clip(BLEND.prior_share + difference @ errors / (precision or 1), 0, 1))


@dataclass(frozen=True)
class Calibration:
    """An increasing map that takes each cut point to the boundary between two scores."""

    cuts: Floats
    boundaries: Floats
    slope: float  # Beyond the outer cuts.

    @classmethod
    def of(cls, scores: Floats, held_out: Floats) -> "Calibration | None":
        """None when the predictions show no skill, since stretching them would add noise."""
        if np.ptp(scores) == 0 or np.ptp(held_out) < 1e-9:
            return None
        if np.corrcoef(scores, held_out)[0, 1] <= 0:
            return None
        points, counts = np.unique(scores, return_counts=True)
        boundaries = (points[:-1] + points[1:]) / 2
        slope = BLEND.stretch * scores.std() / held_out.std()
        by_moments = held_out.mean() + (boundaries - scores.mean()) / slope
        by_counts = np.quantile(held_out, np.cumsum(counts)[:-1] / len(scores))
        weight = len(scores) / (len(scores) + BLEND.half_weight_size)
        return cls(by_moments + weight * (by_counts - by_moments), boundaries, slope)

    def apply(self, predicted: Floats) -> Floats:
        within = np.clip(predicted, self.cuts[0], self.cuts[-1])
        return np.interp(within, self.cuts, self.boundaries) + self.slope * (predicted - within)
