"""Networks that look for the rubric's ideas anywhere in a response, in whatever words.

One is trained without each fold. Together they score new responses, and alone each gives its
fold's held-out predictions, so calibration needs no further training.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from study.data.pool import Rows
from study.features.encoding.windows import directions
from study.features.readings import Reading
from study.metrics.scale import Floats, Singles
from study.scorers.blend.constants import BLEND
from study.scorers.blend.descent import Weights, descend, share_passed
from study.threads import in_threads, one_thread

RESPONSES_PROJECTED_TOGETHER = 32


@dataclass(frozen=True)
class PrincipalComponents:
    """Onto the principal components of the training responses' word pieces."""

    centre: Singles
    axes: Singles

    @classmethod
    def of(cls, readings: Sequence[Reading]) -> "PrincipalComponents":
        stride = math.ceil(sum(len(each.pieces) for each in readings) / BLEND.pieces_for_components)
        some = [each.pieces[at % stride :: stride] for at, each in enumerate(readings)]
        pieces = directions(np.concatenate(some))
        centre = pieces.mean(axis=0)
        pieces -= centre
        axes = np.linalg.eigh(pieces.T @ pieces)[1][:, ::-1][:, : BLEND.components]
        return cls(centre, np.ascontiguousarray(axes))

    def apply(self, readings: Sequence[Reading]) -> tuple[Singles, Rows]:
        """All the pieces, with coordinates of about 1, and where each response's begin."""
        starts = np.cumsum([0, *(len(each.pieces) for each in readings)])
        pieces = np.empty((starts[-1], self.axes.shape[1]), np.float32)
        for first in range(0, len(readings), RESPONSES_PROJECTED_TOGETHER):
            some = readings[first : first + RESPONSES_PROJECTED_TOGETHER]
            centred = directions(np.concatenate([each.pieces for each in some])) - self.centre
            projected = centred @ self.axes
            for own in np.split(projected, starts[first + 1 : first + len(some)] - starts[first]):
                own += uniform_filter1d(own, BLEND.context, axis=0)
            pieces[starts[first] : starts[first + len(some)]] = directions(projected)
        pieces *= math.sqrt(pieces.shape[1])
        return pieces, starts


@dataclass(frozen=True)
class Detectors:
    components: PrincipalComponents
    networks: list[Weights]
    lowest: float
    span: float

    @classmethod
    @one_thread
    def fit(
        cls,
        readings: Sequence[Reading],
        scores: Floats,
        noise: Floats,
        folds: Sequence[Rows],
        seed: int,
        threads: int = 1,
    ) -> tuple["Detectors", Floats]:
        """Also gives each response's prediction from the network that did not learn it."""
        components = PrincipalComponents.of(readings)
        pieces, starts = components.apply(readings)
        targets, weights = _cuts_passed(scores), (1 / noise).astype(np.float32)
        held_out = np.empty(len(scores))

        def without(fold: int) -> Weights:
            rng = np.random.default_rng([seed, fold])
            rest = np.delete(np.arange(len(scores)), folds[fold])
            network = _untrained(pieces.shape[1], targets[rest], rng)
            descend(pieces, starts, targets, weights, _batches(rest, rng), network, BLEND)
            held_out[folds[fold]] = share_passed(pieces, starts, folds[fold], network, BLEND)
            return network

        networks = in_threads(without, range(len(folds)), threads)
        fitted = cls(components, networks, scores.min(), np.ptp(scores))
        return fitted, fitted.lowest + fitted.span * held_out

    @one_thread
    def predict(self, readings: Sequence[Reading]) -> Floats:
        projected, rows = self.components.apply(readings), np.arange(len(readings))
        shares = [share_passed(*projected, rows, network, BLEND) for network in self.networks]
        return self.lowest + self.span * np.mean(shares, axis=0)


def _cuts_passed(scores: Floats) -> Singles:
    """Responses by evenly spaced cuts. A score between two points passes one of them in part."""
    cuts = np.clip(len(np.unique(scores)) - 1, 1, BLEND.most_cuts)
    places = cuts * (scores - scores.min()) / (np.ptp(scores) or 1)
    return np.clip(places[:, None] - np.arange(cuts), 0, 1).astype(np.float32)


def _untrained(width: int, targets: Singles, rng: np.random.Generator) -> Weights:
    patterns = rng.normal(0, BLEND.pattern_sd / math.sqrt(width), (BLEND.detectors, width))
    output = np.zeros((2 + targets.shape[1], BLEND.detectors), np.float32)
    output[1] = rng.normal(0, BLEND.output_sd / math.sqrt(BLEND.detectors), BLEND.detectors)
    passing = np.clip(targets.mean(axis=0), BLEND.rarest_side, 1 - BLEND.rarest_side)
    cuts = np.log(passing / (1 - passing))
    return patterns.astype(np.float32), output, cuts.astype(np.float32)


def _batches(rows: Rows, rng: np.random.Generator) -> Rows:
    shown = BLEND.batch * max(BLEND.fewest_steps, BLEND.epochs * len(rows) // BLEND.batch)
    epochs = [rng.permutation(rows) for _ in range(math.ceil(shown / len(rows)))]
    return np.concatenate(epochs)[:shown].reshape(-1, BLEND.batch)
