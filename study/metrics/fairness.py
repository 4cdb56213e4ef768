"""Subgroup differences, and the three regressions of Loukina, Madnani and Zechner (2019)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from study.metrics.moments import Moments, Value, ratio
from study.metrics.scale import Floats

Codes = NDArray[np.intp]
SMALLEST_SD = 1e-7


def dsm(group: Moments, everyone: Moments) -> Value:
    """The difference of standardised means."""
    if not (everyone.human_sd >= SMALLEST_SD and everyone.system_sd >= SMALLEST_SD):
        return np.nan
    system = (group.system_mean - everyone.system_mean) / everyone.system_sd
    return system - (group.human_mean - everyone.human_mean) / everyone.human_sd


def subgroup_smd(group: Moments, everyone: Moments) -> Value:
    return ratio(group.bias, everyone.pooled_sd)


@dataclass(frozen=True)
class GroupEffect:
    """What group adds to a base model. The arrays hold each group less the reference group."""

    estimates: Floats
    std_errors: Floats
    effect: float = np.nan  # The gain in adjusted R².
    statistic: float = np.nan
    num_df: float = np.nan
    den_df: float = np.nan
    undefined: str = ""


def fairness_regressions(
    human: Floats, system: Floats, groups: Codes, reference: int
) -> dict[str, GroupEffect]:
    error, everyone = system - human, np.zeros(len(human), dtype=np.intp)
    by_score = np.unique(human, return_inverse=True)[1]
    return {
        "overall score accuracy": group_effect(error**2, everyone, groups, reference),
        "overall score difference": group_effect(error, everyone, groups, reference),
        "conditional score difference": group_effect(error, by_score, groups, reference),
    }


def group_effect(outcome: Floats, strata: Codes, groups: Codes, reference: int) -> GroupEffect:
    """Least squares of `outcome` on strata and group, both numbered from zero without gaps.

    The strata are absorbed, so the work is one pass over the data and one small matrix.
    """
    n, n_groups = len(outcome), groups.max() + 1
    counts = np.zeros((strata.max() + 1, n_groups))
    np.add.at(counts, (strata, groups), 1)
    sizes = counts.sum(axis=1)
    residuals = outcome - (np.bincount(strata, outcome) / sizes)[strata]
    eigenvalues, vectors = np.linalg.eigh(np.diag(counts.sum(axis=0)) - counts.T / sizes @ counts)
    kept = eigenvalues > 1e-11 * n
    num_df, base_df = int(kept.sum()), n - len(sizes)
    den_df = base_df - num_df
    for applies, reason in [
        (n_groups == 1, "there is only one group"),
        (np.ptp(outcome) < 1e-12, "the outcome is constant"),
        (num_df == 0, "group is determined by the human score"),
        (den_df == 0, "no degrees of freedom are left"),
        (np.abs(residuals).max() < 1e-12, "the error is determined by the human score"),
    ]:
        if applies:
            unknown = np.full(n_groups, np.nan)
            return GroupEffect(unknown, unknown, undefined=reason)

    contrasts = vectors - vectors[reference]
    estimable = np.abs(contrasts[:, ~kept]).max(axis=1) < 1e-6
    whitened = contrasts[:, kept] / np.sqrt(eigenvalues[kept])
    scores = np.bincount(groups, residuals) @ vectors[:, kept] / np.sqrt(eigenvalues[kept])
    base_rss, explained = residuals @ residuals, scores @ scores
    variance = max(base_rss - explained, 0) / den_df
    return GroupEffect(
        estimates=np.where(estimable, whitened @ scores, np.nan),
        std_errors=np.where(estimable, np.sqrt(variance * np.sum(whitened**2, axis=1)), np.nan),
        effect=(base_rss / base_df - variance) / outcome.var(ddof=1),
        statistic=explained / num_df / variance if variance > 0 else np.inf,
        num_df=num_df,
        den_df=den_df,
    )
