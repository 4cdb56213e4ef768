"""Every statistic of one scorer on one prompt."""

from collections.abc import Mapping

import numpy as np

from study.metrics.agreement import agreement_rates
from study.metrics.moments import Moments, ratio
from study.metrics.raters import COMPARED, human_agreement, intraclass_correlations
from study.metrics.scale import TRIM_TOLERANCE, Floats, Scale, Ties
from study.metrics.true_score import true_score_statistics


def summarize(
    human: Floats,
    predicted: Floats,
    scale: Scale,
    ratings: Floats | None = None,
    rating_scale: Scale | None = None,
    ties: Ties = "even",
    trim_tolerance: float = TRIM_TOLERANCE,
    error_variance: float | None = None,
) -> dict[str, float]:
    """The statistics of raw predictions, `qwk` first.

    QWK, kappa and agreement rates use rounded scores; the rest use trimmed, unrounded ones.
    `ratings` has a column for each independent rating, NaN where there is none.
    """
    human, predicted = np.asarray(human, dtype=float), np.asarray(predicted, dtype=float)
    if not np.isfinite(predicted).all():
        raise ValueError("some predictions are not finite numbers")
    trimmed, rounded = scale.trim(predicted, trim_tolerance), scale.round(predicted, ties)
    statistics = accuracy(human, trimmed, rounded, scale)
    if ratings is not None:
        statistics |= against_raters(ratings, trimmed, rounded, scale, rating_scale, error_variance)
    return statistics


def accuracy(human: Floats, scores: Floats, rounded: Floats, scale: Scale) -> dict[str, float]:
    moments = Moments.of(human, scores)
    return _floats(
        qwk=Moments.of(scale.round(human), rounded).qwk,
        qwk_unrounded=moments.qwk,
        pearson=moments.pearson,
        mse=moments.mse,
        rmse=np.sqrt(moments.mse),
        r2=moments.r2,
        smd=moments.smd,
        smd_pooled=moments.smd_pooled,
        sd_ratio=ratio(moments.system_sd, moments.human_sd),
        **agreement_rates(human, rounded, scale),
        human_mean=moments.human_mean,
        human_sd=moments.human_sd,
        system_mean=moments.system_mean,
        system_sd=moments.system_sd,
    )


def against_raters(
    ratings: Floats,
    scores: Floats,
    rounded: Floats,
    scale: Scale,
    rating_scale: Scale | None = None,
    error_variance: float | None = None,
) -> dict[str, float]:
    """Human agreement, degradation and PRMSE. The system is set against the first rating.

    If ratings have a scale of their own, whatever involves the system is undefined.
    """
    rating_scale = rating_scale or scale
    first, second = np.column_stack([ratings, np.full(len(ratings), np.nan)]).T[:2]
    double = ~np.isnan(first + second)
    humans = human_agreement(first[double], second[double], rating_scale)
    if rating_scale != scale:
        scores = np.full(len(scores), np.nan)

    def system_on(rows: np.ndarray) -> dict[str, float]:
        rows = rows & ~np.isnan(scores)
        return {
            "qwk": Moments.of(first[rows], rounded[rows]).qwk,
            "pearson": Moments.of(first[rows], scores[rows]).pearson,
            **agreement_rates(first[rows], rounded[rows], scale),
        }

    on_all = system_on(~np.isnan(first))
    on_double = on_all if double.all() else system_on(double)
    return _floats(
        n_double=double.sum(),
        n_multiple=(np.sum(~np.isnan(ratings), axis=1) > 1).sum(),
        **{f"human_human_{name}": value for name, value in humans.items()},
        **intraclass_correlations(ratings),
        **{f"degradation_{name}": on_all[name] - humans[name] for name in COMPARED},
        **{f"degradation_double_{name}": on_double[name] - humans[name] for name in COMPARED},
        disattenuated_r=ratio(on_all["pearson"], np.sqrt(np.maximum(humans["pearson"], 0))),
        **true_score_statistics(ratings, scores, error_variance),
    )


def why_undefined(statistics: Mapping[str, float], n: int) -> list[str]:
    """The reasons for the NaNs in a result of `summarize` on `n` responses."""

    def undefined(name: str) -> bool:
        return name in statistics and bool(np.isnan(statistics[name]))

    if n < 2:
        return ["there are fewer than two scored responses"]
    few_doubles = statistics.get("n_double", 2) < 2
    reasons = {
        "every human score is the same": statistics["human_sd"] == 0,
        "every system score is the same": statistics["system_sd"] == 0,
        "every rounded score is the same": undefined("qwk") and statistics["system_sd"] > 0,
        "fewer than two responses have a second rating": few_doubles,
        "a rater's scores are all the same": undefined("human_human_pearson") and not few_doubles,
        "fewer than two responses were scored by every rater": undefined("icc")
        and "human_human_qwk" in statistics
        and not undefined("human_human_qwk"),
        "the raters' correlation is not positive": statistics.get("human_human_pearson", 1) <= 0,
        "the true-score variance is not positive": statistics.get("true_variance", 1) <= 0,
        "single ratings are not on the system's scale": undefined("mse_true")
        and not undefined("error_variance"),
    }
    return [reason for reason, applies in reasons.items() if applies]


def _floats(**statistics: float) -> dict[str, float]:
    return {name: float(value) for name, value in statistics.items()}
