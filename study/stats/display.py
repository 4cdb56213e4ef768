"""A model's summary, in lmerTest's order and words, for a terminal or a notebook."""

from __future__ import annotations

from collections.abc import Iterable
from html import escape
from textwrap import fill
from typing import TYPE_CHECKING

import pandas as pd

from study.stats.notes import METHOD_NAMES, held_at_zero

if TYPE_CHECKING:
    from study.stats.model import LinearMixedModel

Part = str | tuple[str, pd.DataFrame]
"""A line of text, or a heading and its table."""

_HEADERS = {
    "group": "Groups",
    "term": "Term",
    "variance": "Variance",
    "sd": "Std.Dev.",
    "other": "With",
    "covariance": "Covariance",
    "correlation": "Corr",
    "estimate": "Estimate",
    "std_error": "Std. Error",
    "statistic": "t value",
    "p_value": "Pr(>|t|)",
    "conf_low": "2.5 %",
    "conf_high": "97.5 %",
    "num_df": "NumDF",
    "den_df": "DenDF",
    "partial_eta_squared": "Partial eta^2",
}


def overview(model: LinearMixedModel, df: str, type: int) -> list[Part]:
    method, mixed = METHOD_NAMES[model.inference(df).name], bool(model.formula.random)
    criterion = "REML" if model.reml else "maximum likelihood"
    kind = f"Linear mixed model fit by {criterion}" if mixed else "Linear model"
    parts: list[Part] = [f"{kind}; tests use {method} df", f"Formula: {model.formula.text}"]
    if model.reml and mixed:
        parts.append(f"REML criterion at convergence: {model.reml_criterion:.2f}")
    parts.append(f"AIC: {model.aic:.2f}, BIC: {model.bic:.2f}, logLik: {model.log_likelihood:.2f}")
    groups = "; ".join(f"{name}, {count}" for name, count in model.n_groups.items())
    parts.append(f"Number of obs: {model.n_used}" + f", groups: {groups}" * mixed)
    shares = model.r_squared()
    fit = f"R-squared: {shares['marginal']:.3f}"
    parts.append(fit + f" marginal, {shares['conditional']:.3f} conditional" * mixed)
    if mixed:
        parts.append("ICC: " + "; ".join(f"{g}, {v:.3f}" for g, v in model.icc().to_numpy()))
    parts.append(("Random effects" if mixed else "Error variance", model.variances()))
    if len(correlations := model.correlations()):
        parts.append(("Correlations of random effects", correlations))
    parts.append(("Fixed effects", model.coefficients(df)))
    if len(tests := model.anova(df, type)):
        tests = tests.rename(columns={"statistic": "F value", "p_value": "Pr(>F)"})
        parts.append((f"Type {'I' * type} Analysis of Variance Table", tests))
    if model.references:
        named = ", ".join(f"{factor} = {level}" for factor, level in model.references.items())
        parts.append(f"Reference levels: {named}.")
    return [*parts, *held_at_zero(model.fixed), *model.notes]


def _spelled(table: pd.DataFrame) -> pd.DataFrame:
    table = table.rename(columns=_HEADERS)
    spelled = table.astype(object)
    for name in table.select_dtypes("number"):
        is_p = name.startswith("Pr(")
        form = ".3g" if is_p else ".6g" if name.lower().endswith("df") else "#.5g"
        spelled[name] = [
            "NA" if pd.isna(value) else "<2e-16" if is_p and value < 2e-16 else format(value, form)
            for value in table[name]
        ]
    return spelled


def _aligned(table: pd.DataFrame) -> str:
    columns = []
    for (name, cells), kind in zip(_spelled(table).items(), table.dtypes, strict=True):
        texts = [name, *map(str, cells)]
        pad = str.rjust if pd.api.types.is_numeric_dtype(kind) else str.ljust
        width = max(map(len, texts))
        columns.append([pad(text, width) for text in texts])
    return "\n".join(" " + "  ".join(row).rstrip() for row in zip(*columns, strict=True))


def as_text(parts: Iterable[Part]) -> str:
    lines = (
        fill(part, 100, subsequent_indent="  ", break_on_hyphens=False)
        if isinstance(part, str)
        else f"\n{part[0]}:\n{_aligned(part[1])}\n"
        for part in parts
    )
    return "\n".join(lines).replace("\n\n\n", "\n\n").rstrip()


def as_html(parts: Iterable[Part]) -> str:
    return "\n".join(
        f"<div>{escape(part)}</div>"
        if isinstance(part, str)
        else f"<h4>{escape(part[0])}</h4>{_spelled(part[1]).to_html(index=False, border=0)}"
        for part in parts
    )
