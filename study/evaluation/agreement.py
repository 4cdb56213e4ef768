"""One system's statistics on one prompt: with intervals, by score variant and by score point."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from study.evaluation.cases import Scored
from study.evaluation.settings import Settings
from study.metrics.agreement import confusion
from study.metrics.moments import Moments
from study.metrics.summary import accuracy, against_raters, summarize, why_undefined
from study.metrics.true_score import true_score_statistics

Row = dict[str, Any]
CORRELATIONS = ("qwk", "pearson", "human_human_qwk")
WITH_INTERVALS = (
    *CORRELATIONS,
    *("smd", "smd_pooled", "degradation_qwk", "degradation_pearson", "prmse"),
)
ROUNDED_ONLY = ("kappa", "exact_pct", "adjacent_pct")


def summary_row(scored: Scored, settings: Settings) -> Row:
    case = scored.case
    statistics = summarize(
        scored.human,
        scored.predicted,
        case.scale,
        scored.ratings,
        case.rating_scale,
        settings.ties,
        settings.trim_tolerance,
        settings.error_variance,
    )
    row: Row = {**scored.keys, "n": scored.n, **statistics}
    row |= {name: int(row[name]) for name in ("n_double", "n_multiple")}
    replicates = _replicates(scored, settings) if scored.n >= 2 else {}
    for name in WITH_INTERVALS:
        low, high = settings.bootstrap.interval(
            row[name], replicates.get(name, np.empty(0)), responses_behind(name, row)
        )
        limit = 1 if name in CORRELATIONS else np.inf
        row[f"{name}_low"], row[f"{name}_high"] = np.clip([low, high], -limit, limit)
    return row | {
        "n_failed": scored.n_failed,
        "n_left_out": sum(case.left_out.values()),
        "n_trimmed": int(np.count_nonzero(scored.trimmed != scored.predicted)),
        "undefined": "; ".join(why_undefined(statistics, scored.n)),
    }


def responses_behind(statistic: str, row: Row) -> int:
    """The smallest sample that a statistic rests on."""
    if statistic == "prmse":
        return row["n_multiple"] or row["n"]
    return row["n_double" if statistic.startswith(("human_human", "degradation")) else "n"]


def variant_rows(scored: Scored, settings: Settings) -> Iterator[Row]:
    """Every statistic on each of the three score variants, or six if there is rescaling."""
    case, scale = scored.case, scored.case.scale
    starts = {"raw": case.systems[scored.system][scored.rows]}
    if scored.system in case.rescalings:
        starts["rescaled"] = scored.predicted
    for start, scores in starts.items():
        rounded = scale.round(scores, settings.ties)
        for step, values in [
            ("", scores),
            (", trimmed", scale.trim(scores, settings.trim_tolerance)),
            (", trimmed, rounded", rounded),
        ]:
            row = accuracy(scored.human, values, rounded, scale) | against_raters(
                scored.ratings, values, rounded, scale, case.rating_scale, settings.error_variance
            )
            row["qwk"] = row.pop("qwk_unrounded")
            if values is not rounded:
                row |= _without_rounding(scored, values, row)
            yield {**scored.keys, "variant": start + step, "n": scored.n, **row}


def confusion_rows(scored: Scored) -> Iterator[Row]:
    scale = scored.case.scale
    counts = confusion(scored.human, scored.rounded, scale)
    points = scale.round(scale.points).tolist()
    for human, row in zip(points, counts.tolist(), strict=True):
        for system, n in zip(points, row, strict=True):
            yield {**scored.keys, "human_score": human, "system_score": system, "n": n}


def distribution_rows(scored: Scored) -> Iterator[Row]:
    scale = scored.case.scale
    shares = 100 * confusion(scored.human, scored.rounded, scale) / (scored.n or np.nan)
    for score, human, system in zip(
        scale.round(scale.points), shares.sum(axis=1), shares.sum(axis=0), strict=True
    ):
        yield {**scored.keys, "score": score, "human_pct": human, "system_pct": system}


def _without_rounding(scored: Scored, values: np.ndarray, row: Row) -> Row:
    """Unrounded scores have no agreement rates, and their own degradation in QWK."""
    changes = {
        prefix + name: np.nan
        for prefix in ("", "degradation_", "degradation_double_")
        for name in ROUNDED_ONLY
    }
    if not np.isnan(row["degradation_qwk"]):
        first, second = scored.ratings.T[:2]
        doubly_rated = np.where(np.isnan(second), np.nan, first)
        for prefix, rating in [("degradation", first), ("degradation_double", doubly_rated)]:
            changes[f"{prefix}_qwk"] = Moments.of(rating, values).qwk - row["human_human_qwk"]
    return changes


def _replicates(scored: Scored, settings: Settings) -> dict[str, np.ndarray]:
    ratings = scored.ratings
    resolved = not np.array_equal(scored.human, ratings[:, 0])
    humans = [scored.human, *ratings.T] if resolved else list(ratings.T)
    sample = settings.bootstrap.resample(np.column_stack([scored.trimmed, scored.rounded]), *humans)
    trimmed, rounded, human = sample.columns[:3]
    rated = sample.columns[-ratings.shape[1] :]

    def moments(first: np.ndarray, second: np.ndarray) -> Moments:
        return Moments.of(first, second, sample.average, sample.n)

    unrounded, qwk = moments(human, trimmed), moments(human, rounded).qwk
    replicates = {name: getattr(unrounded, name) for name in ("pearson", "smd", "smd_pooled")}
    replicates["qwk"] = qwk
    if len(rated) > 1 or settings.error_variance is not None:
        replicates["prmse"] = true_score_statistics(
            rated.T, trimmed, settings.error_variance, sample.average, sample.n
        )["prmse"]
    if len(rated) > 1:
        raters = moments(rated[0], rated[1])
        if resolved:
            unrounded, qwk = moments(rated[0], trimmed), moments(rated[0], rounded).qwk
        replicates["human_human_qwk"] = raters.qwk
        replicates["degradation_qwk"] = qwk - raters.qwk
        replicates["degradation_pearson"] = unrounded.pearson - raters.pearson
    return replicates
