"""Likelihood-ratio tests and information criteria."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special

from study.errors import StudyError

if TYPE_CHECKING:
    from study.stats.model import LinearMixedModel


def compare(*models: LinearMixedModel) -> pd.DataFrame:
    """Models by ML, smallest first, each tested against the one before if that is nested in it.

    As in R, the p value of a variance is from χ², which is conservative at the boundary.
    """
    if len(models) < 2:
        raise StudyError("A comparison needs two models or more.")
    for other in models[1:]:
        if not np.array_equal(other.likelihood.y, models[0].likelihood.y):
            raise StudyError(
                f"'{models[0].formula.text}' ({models[0].n_used:,} rows) and "
                f"'{other.formula.text}' ({other.n_used:,} rows) have different responses.",
                "Give both the same response and the same rows, without missing values.",
            )
    fits = sorted((model.by_ml for model in models), key=lambda fit: fit.n_parameters)
    table = pd.DataFrame(
        {
            "formula": [fit.formula.text for fit in fits],
            **{
                name: [getattr(fit, name) for fit in fits]
                for name in ("n_parameters", "aic", "bic", "log_likelihood", "converged")
            },
            "nested": [False, *map(_is_nested, fits, fits[1:])],
        }
    )
    statistic = (2 * table.log_likelihood.diff()).clip(lower=0).where(table.nested)
    df = table.n_parameters.diff().where(table.nested)
    return table.assign(statistic=statistic, df=df, p_value=special.chdtrc(df, statistic))


def _is_nested(small: LinearMixedModel, large: LinearMixedModel) -> bool:
    overlap = np.sum((large.fixed.q.T @ small.fixed.q) ** 2)
    covered = all(
        any(
            set(own.group) == set(other.group)
            and set(map(frozenset, own.terms)) <= set(map(frozenset, other.terms))
            for other in large.formula.random
        )
        for own in small.formula.random
    )
    smaller = small.n_parameters < large.n_parameters
    return bool(smaller and covered and small.fixed.rank - overlap < 1e-6)
