"""The mean and spread of a prompt's scores, estimated without any of them.

The training prompts are the observations. Each of a prompt's descriptions is tried alone in a
Gaussian process, at several strengths, and the results are averaged by how well they account for
the training prompts. So a description counts only where the source shows that it matters.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from study.metrics.scale import Floats

REACH = 3  # The kernel's length scale, in standard deviations of a description.
STRENGTHS = (0, 0.3, 1, 3, 10)  # The variance of its slope, over that of what it leaves out.
FEWEST_PROMPTS = 3
SMALLEST_SD = 0.01
BEARING_ON_MEAN, BEARING_ON_SD = [0], [1, 2]  # Positions in a description.


def describe(lengths: Floats, steps: int | None) -> Floats:
    """How long a prompt's essays are, how much that varies, and how fine its scale is."""
    logs = np.log1p(lengths)
    return np.array([logs.mean(), np.log(max(logs.std(), SMALLEST_SD)), np.log(steps or 1)])


@dataclass(frozen=True)
class Levels:
    descriptions: Floats  # Prompts by descriptions.
    means: Floats
    sds: Floats

    def estimate(self, description: Floats, novelty: float) -> tuple[float, float]:
        """At a novelty of 1, what held among the training prompts is not trusted at all."""

        def guess(observed: Floats, columns: list[int]) -> float:
            fitted = _averaged(self.descriptions[:, columns], observed, description[columns])
            return novelty * observed.mean() + (1 - novelty) * fitted

        log_sds = np.log(np.maximum(self.sds, SMALLEST_SD))
        return guess(self.means, BEARING_ON_MEAN), float(np.exp(guess(log_sds, BEARING_ON_SD)))


def _averaged(known: Floats, observed: Floats, new: Floats) -> float:
    varying = np.flatnonzero(np.ptp(known, axis=0) > 1e-9)
    if len(observed) < FEWEST_PROMPTS or np.ptp(observed) < 1e-9 or not len(varying):
        return float(observed.mean())
    fits = [
        _process(known[:, column], observed, new[column], strength)
        for column, strength in product(varying, STRENGTHS)
    ]
    estimates, evidence = np.array(fits).T
    return float(np.average(estimates, weights=np.exp(evidence - evidence.max())))


def _process(known: Floats, observed: Floats, new: float, strength: float) -> tuple[float, float]:
    """The posterior mean at `new`, and the log evidence with mean and variance integrated out."""
    points = np.append(known, new) / (REACH * known.std())
    kernel = strength * REACH**2 * np.exp(-(np.subtract.outer(points, points[:-1]) ** 2) / 2)
    covariance = kernel[:-1] + np.eye(len(known))
    precision = np.linalg.inv(covariance)
    mean = precision.sum(axis=0) @ observed / precision.sum()
    pull = precision @ (observed - mean)
    deviance = np.linalg.slogdet(covariance)[1] + np.log(precision.sum())
    deviance += (len(known) - 1) * np.log(pull @ (observed - mean))
    return mean + kernel[-1] @ pull, -deviance / 2
