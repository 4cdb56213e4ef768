"""Accuracy against true scores, which rater error does not cap (Loukina et al., 2020)."""

import numpy as np

from study.metrics.moments import Average, Value, plain_average, ratio
from study.metrics.scale import Floats


def true_score_statistics(
    ratings: Floats,
    system: Floats,
    error_variance: float | None = None,
    average: Average = plain_average,
    n: int | None = None,
) -> dict[str, Value]:
    """PRMSE and its parts. `ratings` has a column for each rater, NaN where there is no rating.

    An `error_variance` from another sample replaces the estimate.
    """
    by_rater = np.ascontiguousarray(ratings.T)
    given = ~np.isnan(by_rater)
    counts = given.sum(axis=0)
    origin = by_rater[given][0] if given.any() else 0
    shifted = np.where(given, by_rater - origin, 0)
    means = shifted.sum(axis=0) / np.maximum(counts, 1)
    within = (given * (shifted - means) ** 2).sum(axis=0)
    misses = counts * (means + origin - system) ** 2
    terms = [counts > 0, counts, counts**2, np.maximum(counts - 1, 0), within, misses]
    totals = average(np.stack([*terms, counts * means, counts * means**2])) * (n or len(system))
    rated, c, c_squared, repeats, within, misses, first, second = totals
    error = ratio(within, repeats) if error_variance is None else error_variance
    between = second - ratio(first**2, c)
    true_variance = ratio(between - (rated - 1) * error, c - ratio(c_squared, c))
    # Rounding error must not turn a variance of zero into a tiny denominator.
    true_variance = np.where(np.abs(true_variance) < 1e-12 * ratio(second, c), 0, true_variance)
    mse_true = ratio(misses - rated * error, c)
    return {
        "prmse": 1 - ratio(mse_true, true_variance),
        "mse_true": mse_true,
        "true_variance": true_variance,
        "error_variance": error,
    }
