"""Every statistic of one scorer on one prompt."""

import numpy as np

from study.metrics.agreement import pearson, qwk
from study.metrics.scale import Floats, Scale, Ties


def summarize(
    human: Floats,
    predicted: Floats,
    scale: Scale,
    ratings: Floats | None = None,
    rating_scale: Scale | None = None,
    ties: Ties = "even",
) -> dict[str, float]:
    """The statistics of raw predictions, `qwk` first.

    `ratings` has a column for each independent rating, NaN where there is none.
    """
    trimmed = scale.trim(predicted)
    return {
        "qwk": qwk(human, scale.round(predicted, ties)),
        "pearson": pearson(human, trimmed),
        "mse": float(np.mean((human - trimmed) ** 2)),
    }
