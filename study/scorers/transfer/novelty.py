"""How unlike the training prompts a new prompt's essays are."""

from collections.abc import Sequence

import numpy as np

from study.metrics.scale import Floats

# A prompt drawn like the training prompts lies at a distance of about 1.
FAMILIAR, FOREIGN = 2, 4


def novelty(centres: Sequence[Floats], features: Floats) -> float:
    """From 0 to 1. `centres` holds each training prompt's mean features."""
    # The mean of a few essays strays by chance, and that is not novelty.
    variance = np.var(centres, axis=0) + features.var(axis=0) / len(features)
    squares = (features.mean(axis=0) - np.mean(centres, axis=0)) ** 2
    varying = variance > 1e-12
    distance = np.mean(squares[varying] / variance[varying]) if varying.any() else 0
    return float(np.interp(distance, [FAMILIAR, FOREIGN], [0, 1]))
