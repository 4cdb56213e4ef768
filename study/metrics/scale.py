"""A declared score scale, and the steps from a raw prediction to a reported score."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Ties = Literal["even", "up"]

# Just short of half a step, so that a trimmed score always rounds onto the scale.
TRIM_TOLERANCE = 0.4998
GRID_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Scale:
    min: float
    max: float
    step: float = 1

    def __post_init__(self) -> None:
        steps = (self.max - self.min) / self.step if self.step > 0 else 0
        if not (0.5 < steps < np.inf and abs(steps - round(steps)) < GRID_TOLERANCE):
            raise ValueError(f"the scale {self} does not hold a positive whole number of steps")

    def __str__(self) -> str:
        by = "" if self.step == 1 else f" by {self.step:g}"
        return f"{self.min:g} to {self.max:g}{by}"

    @property
    def points(self) -> Floats:
        return np.linspace(self.min, self.max, round((self.max - self.min) / self.step) + 1)

    def holds(self, scores: ArrayLike) -> NDArray[np.bool_]:
        """Which scores are points of the scale."""
        values = np.asarray(scores, dtype=float)
        return np.abs(values - self.round(values)) < GRID_TOLERANCE * self.step

    def positions(self, scores: Floats) -> NDArray[np.intp]:
        """How many steps each score point lies above the lowest."""
        return np.rint((scores - self.min) / self.step).astype(np.intp)

    def convert(self, scores: Floats, to: "Scale") -> Floats:
        """Scores at the same place between the limits of another scale."""
        if to == self:
            return scores
        return to.min + (scores - self.min) * (to.max - to.min) / (self.max - self.min)

    def to_unit(self, scores: Floats) -> Floats:
        """From 0 at the lowest score to 1 at the highest."""
        return (scores - self.min) / (self.max - self.min)

    def trim(self, scores: ArrayLike, tolerance: float = TRIM_TOLERANCE) -> Floats:
        margin = tolerance * self.step
        return np.clip(np.asarray(scores, dtype=float), self.min - margin, self.max + margin)

    def round(self, scores: ArrayLike, ties: Ties = "even") -> Floats:
        """The nearest score points."""
        from_zero = self.min / self.step
        origin = 0 if abs(from_zero - round(from_zero)) < GRID_TOLERANCE else self.min
        steps = (self.trim(scores) - origin) / self.step
        # Division must not turn a tie such as 0.35 / 0.1 into a near miss, nor 3 * 0.1 miss 0.3.
        steps = np.round(steps, 12)
        nearest = np.rint(steps) if ties == "even" else np.floor(steps + 0.5)
        return np.round(origin + self.step * nearest, 12)


@dataclass(frozen=True)
class Rescaling:
    """The means and standard deviations of a calibration sample, never of the evaluation set."""

    system_mean: float
    system_sd: float
    human_mean: float
    human_sd: float

    @classmethod
    def of(cls, human: ArrayLike, predicted: ArrayLike) -> "Rescaling":
        h, m = np.asarray(human, dtype=float), np.asarray(predicted, dtype=float)
        return cls(m.mean(), m.std(ddof=1) if np.ptp(m) > 0 else 0, h.mean(), h.std(ddof=1))

    def apply(self, predicted: ArrayLike) -> Floats:
        gain = self.human_sd / self.system_sd if self.system_sd > 0 else np.nan
        return self.human_mean + gain * (np.asarray(predicted, dtype=float) - self.system_mean)


def rescale(predicted: ArrayLike, human: ArrayLike, calibration: ArrayLike) -> Floats:
    """Give predictions the mean and spread of the human scores in a calibration sample.

    `calibration` holds the predictions for that sample. If they are constant the result is NaN.
    """
    return Rescaling.of(human, calibration).apply(predicted)
