"""Agreement between two sets of scores. An undefined statistic is NaN."""

import numpy as np
from numpy.typing import ArrayLike


def qwk(human: ArrayLike, machine: ArrayLike) -> float:
    """Quadratic weighted kappa, undefined when both are constant at the same value."""
    h, m = np.asarray(human, dtype=float), np.asarray(machine, dtype=float)
    if len(h) < 2 or np.ptp(np.concatenate([h, m])) == 0:
        return np.nan
    covariance = np.mean((h - h.mean()) * (m - m.mean()))
    return float(np.clip(2 * covariance / (h.var() + m.var() + (m.mean() - h.mean()) ** 2), -1, 1))


def pearson(human: ArrayLike, machine: ArrayLike) -> float:
    """Pearson's r, undefined when either is constant."""
    h, m = np.asarray(human, dtype=float), np.asarray(machine, dtype=float)
    if len(h) < 2 or np.ptp(h) == 0 or np.ptp(m) == 0:
        return np.nan
    return float(np.corrcoef(h, m)[0, 1])
