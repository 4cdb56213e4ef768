"""How well human raters agree with each other."""

import numpy as np

from study.metrics.agreement import agreement_rates
from study.metrics.moments import Moments, ratio
from study.metrics.scale import Floats, Scale

# The statistics on which a system is set against a second human.
COMPARED = ("qwk", "pearson", "kappa", "exact_pct", "adjacent_pct")


def human_agreement(first: Floats, second: Floats, scale: Scale) -> dict[str, float]:
    """The agreement of two ratings of the same responses; undefined for fewer than two."""
    if len(first) < 2:
        return dict.fromkeys([*COMPARED, "smd_pooled"], np.nan)
    moments = Moments.of(first, second)
    return {
        "qwk": moments.qwk,
        "pearson": moments.pearson,
        **agreement_rates(first, second, scale),
        "smd_pooled": moments.smd_pooled,
    }


def intraclass_correlations(ratings: Floats) -> dict[str, float]:
    """Shrout and Fleiss's ICC(2,1) and ICC(2,k), on the responses that every rater scored."""
    given = ~np.isnan(ratings)
    raters = given.any(axis=0)
    complete = ratings[given[:, raters].all(axis=1)][:, raters]
    n, k = complete.shape
    if n < 2 or k < 2 or np.ptp(complete) == 0:
        return {"icc": np.nan, "icc_average": np.nan}
    centred = complete - complete.mean()
    by_response, by_rater = centred.mean(axis=1, keepdims=True), centred.mean(axis=0)
    responses = k * np.sum(by_response**2) / (n - 1)
    error = np.sum((centred - by_response - by_rater) ** 2) / ((n - 1) * (k - 1))
    severity = (n * np.sum(by_rater**2) / (k - 1) - error) / n
    return {
        "icc": ratio(responses - error, responses + (k - 1) * error + k * severity),
        "icc_average": ratio(responses - error, responses + severity),
    }
