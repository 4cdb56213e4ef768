"""Learning curves that level off below the raters' ceiling, and the noise in measuring them."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from study.metrics.scale import Floats

ANCHOR = 400  # The training size at which a curve's height is a parameter.
MOST_RESPONSES = 100_000  # A target that needs more is not reachable.
SHARED = 0.6  # The share of a test set's sampling variance that all sizes have in common.
MISFIT = 0.01  # How far, as an SD, a true curve may stray from the formula.


@dataclass(frozen=True)
class Curves:
    """QWK(n) = plateau / (1 + shortfall × (ANCHOR / n)^rate). Each field is an array of draws."""

    ceiling: Floats
    plateau: Floats
    shortfall: Floats
    rate: Floats
    instability: Floats  # How much QWK varies between training samples.
    spread: Floats  # The SD of the human scores, in steps of the scale.

    @classmethod
    def of(cls, free: Floats, ceiling: Floats, spread: Floats) -> "Curves":
        """From four unbounded parameters on the last axis, so that 0 < plateau < ceiling."""
        height, headroom, log_rate, log_instability = np.moveaxis(free, -1, 0)
        at_anchor = ceiling * expit(height)
        gain = (ceiling - at_anchor) * expit(headroom)
        parts = at_anchor + gain, gain / at_anchor, np.exp(log_rate), np.exp(log_instability)
        return cls(*np.broadcast_arrays(ceiling, *parts, spread))

    def __getitem__(self, at: Any) -> "Curves":
        return Curves(*(getattr(self, field.name)[at] for field in fields(self)))

    def qwk(self, size: Floats | float) -> Floats:
        """The mean over training samples, on unlimited test responses."""
        return self.plateau / (1 + self.shortfall * (ANCHOR / size) ** self.rate)

    def size_for(self, target: float) -> Floats:
        """Infinite where the target is not reachable."""
        room = np.maximum(self.plateau / target - 1, 0)
        with np.errstate(divide="ignore", over="ignore"):
            size = np.ceil(ANCHOR * (self.shortfall / room) ** (1 / self.rate))
        return np.where(size <= MOST_RESPONSES, np.maximum(size, 1), np.inf)

    def measured(self, size: float, n_test: float, rng: np.random.Generator) -> Floats:
        """What one scorer, trained on a new sample, would show on a new test set."""
        qwk = self.qwk(size)
        variance = unit_variance(qwk, self.spread) * (self.instability**2 / size + 1 / n_test)
        return np.minimum(rng.normal(qwk, np.sqrt(variance + MISFIT**2)), 1)


def unit_variance(qwk: Floats, spread: Floats) -> Floats:
    """The sampling variance of a QWK, times the number of responses.

    It is that of a correlation or, where most responses get the same score, the larger one of
    Cohen's kappa for two categories.
    """
    of_kappa = (1 - qwk) * ((1 - qwk) * (1 - 2 * qwk) + qwk * (2 - qwk) / (2 * spread**2))
    return np.maximum((1 - qwk**2) ** 2, of_kappa)


def ceiling_of(agreement: Floats, ratings: Floats) -> Floats:
    """The correlation with a score made of so many ratings that the true score itself has."""
    return np.sqrt(ratings * agreement / (1 + (ratings - 1) * agreement))


class Points:
    """Measured points of curves, as arrays of prompts by sizes.

    A row of `frame` has the mean `qwk` at a `train_size`, and what it is worth in independent
    training `samples`, test responses (`n_test`) and `test_sets`. Replicates add their
    `scatter` (a sum of squares) with its `df`, and the `overlap` of their training samples.
    """

    def __init__(self, frame: pd.DataFrame, prompt_of: Any) -> None:
        frame = pd.DataFrame({"test_sets": 1, "scatter": 0, "df": 0, "overlap": 0} | dict(frame))
        place = np.asarray(prompt_of), frame.groupby(prompt_of).cumcount().to_numpy()

        def grid(values: Any, padding: float) -> Floats:
            filled = np.full([at.max() + 1 for at in place], padding, float)
            filled[place] = values
            return filled

        self.seen, self.qwk = grid(1, 0), grid(frame.qwk, 0)
        self.size, self.samples = grid(frame.train_size, 1), grid(frame.samples, 1)
        self.own_test = grid((1 - SHARED) / frame.n_test, 1)
        self.common_test = grid(SHARED / frame.n_test / frame.test_sets, 0)
        self.redrawn_test = grid(SHARED / frame.n_test * (frame.test_sets > 1), 0)
        self.scatter, self.df = grid(frame.scatter, 0), grid(frame.df, 0)
        self.fresh = grid(1 - frame.overlap, 1)

    def log_likelihood(self, curves: Curves) -> Floats:
        """Errors are normal: one for each size, and one that a prompt's test set gives them all."""
        curves = curves[..., None]
        qwk = curves.qwk(self.size)
        unit = unit_variance(qwk, curves.spread)
        one_sample = unit * (curves.instability**2 / self.size + self.own_test)
        own, loading = one_sample / self.samples + MISFIT**2, np.sqrt(unit * self.common_test)
        between = one_sample * self.fresh + unit * self.redrawn_test + 1e-6
        error = self.seen * (self.qwk - qwk)
        apart = error**2 / own + self.seen * np.log(own)
        apart += self.scatter / between + self.df * np.log(between)
        precision = 1 + (loading**2 / own).sum(-1)
        together = np.log(precision) - (loading * error / own).sum(-1) ** 2 / precision
        return -(apart.sum(-1) + together) / 2
