"""Predicted random effects, fitted values, and intervals for old and new groups."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import sparse, special

from study.errors import StudyError
from study.stats.fixed_design import coded_matrix
from study.stats.formula import label
from study.stats.inference import Satterthwaite, check_level
from study.stats.random_design import Grouping, level_combinations, repeated
from study.stats.syntax import columns_in
from study.stats.variables import recode, require_columns

if TYPE_CHECKING:
    from study.stats.model import LinearMixedModel


def _prior(model: LinearMixedModel) -> sparse.csr_array:
    """Γ for every level of every grouping."""
    parts = [model.point.gamma[span, span] for span in model.random.spans]
    return repeated(parts, model.random.groupings)


def _conditional(model: LinearMixedModel, rows: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """For functions A of the random effects: AΓB, and their variance given y and β, over σ²."""
    weighted = rows @ _prior(model)
    variance = (weighted * rows).sum(axis=1) - model.point.inverse.quadratic(weighted)
    return weighted @ model.point.effects, np.maximum(variance, 0)


def random_effects(model: LinearMixedModel, level: float) -> pd.DataFrame:
    check_level(level)
    design = model.random
    if not design.blocks:
        raise StudyError("The model has no random terms.")
    names = [c.name for b in sorted(design.blocks, key=lambda b: b.span.start) for c in b.columns]
    labels = [
        (label(group), ":".join(each), name)
        for group, levels, span in zip(design.groups, design.levels, design.spans, strict=True)
        for each in levels
        for name in names[span]
    ]
    raw = repeated([design.basis[span, span] for span in design.spans], design.groupings)
    products, variance = _conditional(model, raw)
    estimate = products[:, -1] * model.point.residual_length
    error = np.sqrt(variance * model.point.variance)
    margin = special.ndtri((1 + level) / 2) * error
    return pd.DataFrame(labels, columns=["group", "level", "term"]).assign(
        estimate=estimate, std_error=error, conf_low=estimate - margin, conf_high=estimate + margin
    )


def residuals(model: LinearMixedModel) -> pd.DataFrame:
    point = model.point
    fitted = model.fixed.q @ (model.fixed.r @ point.beta)
    if model.random.blocks:
        z = sparse.hstack([grouping.matrix() for grouping in model.random.groupings])
        fitted += z @ (_prior(model) @ point.effects[:, -1]) * point.residual_length
    residual = model.likelihood.y - fitted
    columns = {"fitted": fitted, "residual": residual, "scaled": residual / np.sqrt(point.variance)}
    return pd.DataFrame(columns, index=model.frame.data.index)


def predict(
    model: LinearMixedModel, frame: pd.DataFrame, random: bool, level: float
) -> pd.DataFrame:
    check_level(level)
    needed = columns_in(*model.formula.predictors)
    require_columns(frame, needed)
    complete = np.flatnonzero(frame[needed].notna().all(axis=1))
    if not len(complete):
        raise StudyError("No row has a value for every predictor.")
    rows, point = frame.iloc[complete], model.point
    values = model.frame.encode(model.formula.predictors, rows)
    x = model.fixed.estimable(coded_matrix(model.fixed.coding, values, len(rows)))
    estimate, whitened = x @ point.beta, x @ point.to_whitened
    variance, df = np.zeros(len(rows)), np.full((2, len(rows)), model.n_used - model.fixed.rank)
    if model.random.blocks:
        known, new = _memberships(model, rows, model.random.whitened(values, len(rows)), random)
        products, variance = _conditional(model, known)
        estimate += products[:, -1] * point.residual_length
        whitened -= products[:, :-1]
        variance += np.sum(new @ point.gamma * new, axis=1)
    variance += np.sum(whitened**2, axis=1)
    both = np.array([variance, variance + 1])
    if model.random.blocks:
        # Satterthwaite's df, with a known group's conditional variance taken as a multiple of σ².
        rule = Satterthwaite(model.optimum)
        slopes = rule.slopes(whitened) + np.einsum(
            "ra,iab,rb->ri", new, model.random.directions, new
        )
        df = np.array([rule.df_of(slopes / each[:, None]) for each in both])
    errors = np.sqrt(both * model.inference().covariance[0, 0])
    mean_margin, margin = special.stdtrit(df, (1 + level) / 2) * errors
    columns = {
        "estimate": estimate,
        "std_error": errors[0],
        "df": df[0],
        "conf_low": estimate - mean_margin,
        "conf_high": estimate + mean_margin,
        "pred_low": estimate - margin,
        "pred_high": estimate + margin,
    }
    return pd.DataFrame(columns, index=complete).reindex(range(len(frame))).set_axis(frame.index)


def _memberships(
    model: LinearMixedModel, rows: pd.DataFrame, columns: np.ndarray, random: bool
) -> tuple[sparse.csr_array, np.ndarray]:
    """Z for the levels that the fit has seen, and the effects' columns for those it has not."""
    design, parts, new = model.random, [], columns.copy()
    for group, levels, span in zip(design.groups, design.levels, design.spans, strict=True):
        codes = np.full(len(rows), -1)
        if random and set(columns_in(*group)) <= set(rows):
            named = np.flatnonzero(rows[columns_in(*group)].notna().all(axis=1))
            factors = [model.frame.evaluator.grouping(node, rows, named) for node in group]
            codes[named] = recode(*level_combinations(factors), levels)
        new[codes >= 0, span] = 0
        own = columns[:, span] - new[:, span]
        parts.append(Grouping(np.maximum(codes, 0), len(levels), own).matrix())
    return sparse.hstack(parts, format="csr"), new
