"""The mean and spread of a prompt's scores, estimated without any of them.

The training prompts are the observations. With scores from 0 to 1 and w = 1 + 1 / steps,

    mean = 0.5 + w f(position, length, language),    SD = 1.1 w exp g(their spreads, log steps).

f and g are additive Gaussian processes, averaged over a grid of variances by marginal likelihood.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from study.metrics.scale import Floats
from study.scorers.transfer.constants import TRANSFER


class PromptProfile(NamedTuple):
    length: float  # The mean log length.
    position: float  # Of the mean root length in its range, from -0.5 to 0.5.
    length_spread: float  # The log of the SD of log lengths.
    log_steps: float  # The log of the number of steps on the scale.
    half_step: float  # Half a step, where the scale runs from 0 to 1.
    language: float = 0  # The mean of the language model's predictions,
    language_spread: float = 0  # and the log of their SD.


def has_usual_length(lengths: Floats) -> NDArray[np.bool_]:
    """Which essays are peers. Blank and endless ones must not move other essays' scores."""
    if not lengths.any():
        return np.ones(len(lengths), bool)
    middle = np.quantile(lengths[lengths > 0], 0.5, method="higher")
    return (lengths >= middle / TRANSFER.usual_length) & (lengths <= middle * TRANSFER.usual_length)


def profile_of(lengths: Floats, steps: int, language: Floats) -> PromptProfile:
    """A rubric is fitted to the range of essays, so those bunched near the longest score high."""
    n = len(lengths)
    tail = min(max(TRANSFER.tail, TRANSFER.fewest_in_tail / n), 0.5)
    trimmed = np.clip(lengths, *np.quantile(lengths, [tail, 1 - tail]))
    logs, roots = np.log1p(trimmed), np.sqrt(trimmed)
    span = max(np.ptp(roots), TRANSFER.smallest_sd)
    position = (roots.mean() - (roots.min() + roots.max()) / 2) / span
    position *= n / (n + TRANSFER.half_weight_size)
    length_spread = np.log(max(logs.std(), TRANSFER.smallest_sd))
    profile = PromptProfile(logs.mean(), position, length_spread, np.log(steps), 0.5 / steps)
    if not language.shape[1]:
        return profile
    spread = np.log(max(language[:, 0].std(), TRANSFER.smallest_sd))
    return profile._replace(language=language[:, 0].mean(), language_spread=spread)


@dataclass(frozen=True)
class Levels:
    profiles: Sequence[PromptProfile]
    means: Floats
    sds: Floats

    def estimate(self, new: PromptProfile, novelty: float) -> tuple[float, float]:
        """At a novelty of 1, f is a line in position, which has no unit, and g is a constant."""
        every = PromptProfile(*np.transpose([*self.profiles, new]))
        # A score stands for a band of quality, so a coarse scale's ends lie well inside the range.
        widths = 1 + 2 * np.asarray(every.half_step)

        offsets = (self.means - 0.5) / widths[:-1]
        offset = novelty * _along_a_line(np.asarray(every.position), offsets)
        log_sds = np.log(np.maximum(self.sds, TRANSFER.smallest_sd) / widths[:-1])
        log_sd = novelty * log_sds.mean()
        if novelty < 1:
            levels = every.position, every.length, every.language
            spreads = every.length_spread, every.language_spread, every.log_steps
            offset += (1 - novelty) * _averaged(np.array(levels), offsets)
            log_sd += (1 - novelty) * _averaged(np.array(spreads), log_sds)
        mean = 0.5 + widths[-1] * offset
        return float(mean), float(TRANSFER.stretch * widths[-1] * np.exp(log_sd))


def _along_a_line(predictor: Floats, observed: Floats) -> float:
    """The last value's prediction. A slope that the prompts leave in doubt shrinks to 0."""
    centred, deviations = predictor - predictor[:-1].mean(), observed - observed.mean()
    if len(observed) < TRANSFER.fewest_prompts or np.ptp(observed) < 1e-9:
        return float(observed.mean())
    precision = centred[:-1] @ centred[:-1] + observed.var() / TRANSFER.slope_sd**2
    return float(observed.mean() + centred[-1] * (centred[:-1] @ deviations) / precision)


def _averaged(predictors: Floats, observed: Floats) -> float:
    """Each predictor has a value for each training prompt, then one for the new prompt."""
    kernels = [_kernel(each) for each in predictors if np.ptp(each[:-1]) > 1e-9]
    if len(observed) < TRANSFER.fewest_prompts or np.ptp(observed) < 1e-9 or not kernels:
        return float(observed.mean())
    fits = [
        _process(np.tensordot(ratios, kernels, 1), observed)
        for ratios in product(TRANSFER.variance_ratios, repeat=len(kernels))
    ]
    estimates, likelihoods = np.array(fits).T
    return float(np.average(estimates, weights=np.exp(likelihoods - likelihoods.max())))


def _kernel(predictor: Floats) -> Floats:
    points = predictor / (TRANSFER.length_scale * predictor[:-1].std())
    return TRANSFER.length_scale**2 * np.exp(-(np.subtract.outer(points, points[:-1]) ** 2) / 2)


def _process(kernel: Floats, observed: Floats) -> tuple[float, float]:
    """The last row's posterior mean, and the log marginal likelihood.

    The constant and the error variance are integrated out.
    """
    covariance = kernel[:-1] + np.eye(len(observed))
    precision = np.linalg.inv(covariance)
    mean = precision.sum(axis=0) @ observed / precision.sum()
    weights = precision @ (observed - mean)
    deviance = np.linalg.slogdet(covariance)[1] + np.log(precision.sum())
    deviance += (len(observed) - 1) * np.log(weights @ (observed - mean))
    return mean + kernel[-1] @ weights, -deviance / 2
