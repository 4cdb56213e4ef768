"""The parametric bootstrap: draw responses from the fitted model and fit each again."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from study.errors import StudyError
from study.stats.inference import check_level

if TYPE_CHECKING:
    from study.stats.model import LinearMixedModel

FEWEST_DRAWS, MOST_DRAWS = 20, 100_000


def simulate(model: LinearMixedModel, generator: np.random.Generator) -> np.ndarray:
    chart = model.optimum.chart
    root = chart.axes * chart.sd @ chart.axes.T
    noise = generator.standard_normal(model.n_used)
    for grouping, span in zip(model.random.groupings, model.random.spans, strict=True):
        effects = generator.standard_normal((grouping.n_levels, grouping.width)) @ root[span, span]
        noise += np.sum(grouping.values * effects[grouping.codes], axis=1)
    return (
        model.fixed.q @ (model.fixed.r @ model.point.beta) + np.sqrt(model.point.variance) * noise
    )


def _quantities(model: LinearMixedModel) -> dict[tuple[str, str, str], float]:
    """Values by their quantity, group and term."""
    fixed = zip(model.fixed.columns, model.point.beta, strict=True)
    return {
        **{("coefficient", "", column.name): value for column, value in fixed},
        **{("sd", r.group, r.term): r.sd for r in model.variances().itertuples()},
        **{
            ("correlation", r.group, f"{r.term}, {r.other}"): r.correlation
            for r in model.correlations().itertuples()
        },
        **{("icc", r.group, ""): r.icc for r in model.icc().itertuples()},
    }


def intervals(model: LinearMixedModel, draws: int, seed: int, level: float) -> pd.DataFrame:
    """Percentile intervals. `draws` in the result leaves out fits that failed or gave no value."""
    check_level(level)
    if not FEWEST_DRAWS <= draws <= MOST_DRAWS:
        raise StudyError(f"A bootstrap takes from {FEWEST_DRAWS} to {MOST_DRAWS:,} draws.")
    generator, observed = np.random.default_rng(seed), _quantities(model)
    refits = (model.refit(simulate(model, generator)) for _ in range(draws))
    found = [list(_quantities(refit).values()) for refit in refits if refit.converged]
    values = pd.DataFrame(found, columns=range(len(observed)), dtype=float)
    return pd.DataFrame(list(observed), columns=["quantity", "group", "term"]).assign(
        estimate=list(observed.values()),
        std_error=values.std(),
        conf_low=values.quantile((1 - level) / 2),
        conf_high=values.quantile((1 + level) / 2),
        draws=values.count(),
    )
