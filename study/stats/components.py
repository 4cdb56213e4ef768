"""Variance components, and the shares of variance that follow from them."""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from study.stats.formula import label

if TYPE_CHECKING:
    from study.stats.model import LinearMixedModel

RESIDUAL = "Residual"


def covariance(model: LinearMixedModel) -> np.ndarray:
    """The covariance of all the random effects, in the units of the data."""
    return model.point.variance * model.random.basis @ model.point.gamma @ model.random.basis.T


def variances(model: LinearMixedModel) -> pd.DataFrame:
    diagonal = np.maximum(np.diag(covariance(model)), 0)
    rows = [
        (label(block.term.group), column.name, variance)
        for block in model.random.blocks
        for column, variance in zip(block.columns, diagonal[block.span], strict=True)
    ]
    group, term, variance = zip(*rows, (RESIDUAL, "", model.point.variance), strict=True)
    return pd.DataFrame(
        {"group": group, "term": term, "variance": variance, "sd": np.sqrt(variance)}
    )


def correlations(model: LinearMixedModel) -> pd.DataFrame:
    matrix, rows = covariance(model), []
    for block in model.random.blocks:
        for (i, first), (j, second) in combinations(enumerate(block.columns, block.span.start), 2):
            scale = np.sqrt(max(matrix[i, i] * matrix[j, j], 0))
            correlation = np.clip(matrix[i, j] / scale, -1, 1) if scale else np.nan
            names = label(block.term.group), first.name, second.name
            rows.append((*names, matrix[i, j], correlation))
    return pd.DataFrame(rows, columns=["group", "term", "other", "covariance", "correlation"])


def _mean_variances(model: LinearMixedModel) -> np.ndarray:
    """Each grouping's variance averaged over the rows, relative to the error's (Johnson 2014).

    A term's whitened columns have unit mean squares and are orthogonal, which leaves a trace.
    """
    return np.array([np.trace(model.point.gamma[span, span]) for span in model.random.spans])


def icc(model: LinearMixedModel) -> pd.DataFrame:
    shares = _mean_variances(model)
    return pd.DataFrame({"group": list(model.n_groups), "icc": shares / (1 + shares.sum())})


def r_squared(model: LinearMixedModel) -> dict[str, float]:
    explained = np.var(model.fixed.q @ (model.fixed.r @ model.point.beta), ddof=1)
    if not model.formula.random:
        total = explained + model.point.residual_length**2 / (model.n_used - 1)
        return dict.fromkeys(("marginal", "conditional"), float(explained / total))
    between = _mean_variances(model).sum() * model.point.variance
    total = explained + between + model.point.variance
    return {
        "marginal": float(explained / total),
        "conditional": float((explained + between) / total),
    }
