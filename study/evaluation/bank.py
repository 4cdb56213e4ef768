"""A bank of prompts judged as a whole: pooled statistics, and each prompt's shrunken QWK."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from study.evaluation import verdicts
from study.evaluation.agreement import CORRELATIONS, Row
from study.evaluation.cases import SystemScores
from study.evaluation.comparison import family_size, holm
from study.evaluation.settings import EvaluationSettings
from study.metrics.moments import ratio
from study.metrics.scale import Floats
from study.metrics.shrinkage import shrunken_qwk
from study.metrics.stratified import Estimate, Strata, WithinSums, rater_terms, system_terms

# With fewer prompts, the jackknife leaves out responses, and speaks of these prompts alone.
FEWEST_PROMPTS_SAMPLED = 10
UNKNOWN = Estimate(np.nan, np.nan, 0)


@dataclass(frozen=True, eq=False)
class PooledSystem:
    """One system's scores on all its prompts. Each scale is mapped onto 0 to 1."""

    keys: Row
    prompts: Sequence[SystemScores]
    settings: EvaluationSettings

    @cached_property
    def strata(self) -> Strata:
        return _strata([scored.n for scored in self.prompts])

    @cached_property
    def rounded(self) -> WithinSums:
        return self.strata.pooled(self._terms("rounded"))

    @cached_property
    def unrounded(self) -> WithinSums:
        return self.strata.pooled(self._terms("trimmed"))

    @cached_property
    def row(self) -> Row:
        rounded, unrounded = self.rounded, self.unrounded
        raters, as_rating, as_score = map(self.strata.pooled, self._double_scored())
        row = self.keys | {
            "n_prompts": sum(scored.n > 1 for scored in self.prompts),
            "n": int(rounded.n[0]),
            "n_double": int(raters.n[0]),
            "n_failed": sum(scored.n_failed for scored in self.prompts),
        }
        for name, values, n in [
            ("qwk", rounded.qwk, rounded.n),
            ("pearson", unrounded.pearson, unrounded.n),
            ("smd_pooled", unrounded.smd_pooled, unrounded.n),
            ("human_human_qwk", raters.qwk, raters.n),
            ("degradation_qwk", as_rating.qwk - raters.qwk, raters.n),
            ("degradation_pearson", as_score.pearson - raters.pearson, raters.n),
        ]:
            row |= self._with_limits(name, Estimate.of(values, n))
        return row

    @cached_property
    def checks(self) -> list[Row]:
        checks = verdicts.check_rows(self.row, self._subgroups(), self.settings)
        return [self.keys | {k: v for k, v in row.items() if k != "n_to_settle"} for row in checks]

    @property
    def verdict(self) -> str:
        return verdicts.overall([check["verdict"] for check in self.checks], self.row["n_failed"])

    def shrunken_rows(self) -> Iterator[Row]:
        pooled = Estimate.of(self.rounded.qwk, self.rounded.n)
        in_steps = [_terms_in_steps(scored) for scored in self.prompts]
        found = shrunken_qwk(self.strata, np.hstack(in_steps), pooled, self.settings.level)
        for scored, (qwk, low, high) in zip(self.prompts, found.T.tolist(), strict=True):
            side = "below" if high < pooled.value else "above" if low > pooled.value else ""
            limits = {"shrunken_qwk_low": low, "shrunken_qwk_high": high}
            yield scored.keys | {"n": scored.n, "shrunken_qwk": qwk, **limits, "stands_out": side}

    def less(self, baseline: "PooledSystem") -> Estimate:
        """The difference in pooled QWK, on the responses that both scored."""
        cases = [each.case for each in self.prompts if baseline.keys["system"] in each.case.systems]
        if not cases:
            return UNKNOWN
        one, other = (
            np.hstack([each._of_every_response[id(case)] for case in cases])
            for each in (self, baseline)
        )
        both = one[0] * other[0]
        strata = _strata([len(case.human) for case in cases])
        first, second = strata.pooled(one * both), strata.pooled(other * both)
        return Estimate.of(first.qwk - second.qwk, first.n)

    @cached_property
    def _of_every_response(self) -> dict[int, Floats]:
        """Each case's terms, with zeros for the responses that the system did not score."""
        found = {}
        for scored in self.prompts:
            terms = _unit_terms(scored, "rounded")
            found[id(scored.case)] = np.zeros((len(terms), len(scored.rows)))
            found[id(scored.case)][:, scored.rows] = terms
        return found

    def _terms(self, variant: str) -> Floats:
        return np.hstack([_unit_terms(scored, variant) for scored in self.prompts])

    def _double_scored(self) -> list[Floats]:
        """The raters, and the system against them, on the same responses."""
        parts = []
        for scored in self.prompts:
            scale, divisor = scored.case.rating_scale, scored.case.ratings_per_score
            pairs = replace(scored.pairs, values=scale.to_unit(scored.pairs.values))
            as_rating = scale.round(scored.predicted / divisor, self.settings.ties)
            system = [
                system_terms(pairs.targets, scale.to_unit(scores)) * pairs.multiple
                for scores in (as_rating, scored.trimmed / divisor)
            ]
            parts.append([rater_terms(pairs), *system])
        return [np.hstack(each) for each in zip(*parts, strict=True)]

    def _subgroups(self) -> Iterator[Row]:
        errors = np.concatenate(
            [
                each.case.scale.to_unit(each.trimmed) - each.case.scale.to_unit(each.human)
                for each in self.prompts
            ]
        )
        for variable in self.prompts[0].case.groups:
            labels = np.concatenate(
                [np.asarray(each.case.groups[variable])[each.rows] for each in self.prompts]
            )
            for group in np.unique(labels):
                rows = labels == group
                n, error = self.strata.jackknifed(np.stack([rows, rows * errors]))
                smd = Estimate.of(ratio(ratio(error, n), self.unrounded.pooled_sd), n)
                names = {"variable": variable, "group": group, "n": int(n[0])}
                yield names | self._with_limits("smd", smd)

    def _with_limits(self, name: str, estimate: Estimate) -> Row:
        limit = 1 if name in CORRELATIONS else np.inf
        low, high = np.clip(estimate.limits(self.settings.level), -limit, limit)
        if self.settings.bootstrap.is_degenerate(high - low, self.rounded.n[0]):
            low = high = np.nan
        return {name: estimate.value, f"{name}_low": low, f"{name}_high": high}


def baseline_of(rivals: Sequence[PooledSystem]) -> PooledSystem | None:
    """The system that was named, or else the one with the highest pooled QWK."""
    if (named := rivals[0].settings.baseline) is not None:
        return next((each for each in rivals if each.keys["system"] == named), None)
    return max(rivals, key=lambda each: np.nan_to_num(each.rounded.qwk[0], nan=-2))


def pooled_rows(rivals: Sequence[PooledSystem]) -> Iterator[Row]:
    """Of systems that were evaluated under the same conditions."""
    baseline, settings = baseline_of(rivals), rivals[0].settings
    others = [each for each in rivals if each is not baseline]
    gaps = [each.less(baseline) if baseline else UNKNOWN for each in others]
    size = max(family_size(len(rivals), settings), len(gaps))
    adjusted = holm([gap.p_value for gap in gaps], size)
    compared = dict(zip(others, zip(gaps, adjusted, strict=True), strict=True))
    for each in rivals:
        gap, p_holm = compared.get(each, (UNKNOWN, np.nan))
        low, high = gap.limits(settings.level)
        yield each.row | {
            "verdict": each.verdict,
            "baseline": baseline.keys["system"] if baseline else None,
            "difference": gap.value,
            "conf_low": low,
            "conf_high": high,
            "p_value": gap.p_value,
            "p_holm": p_holm,
        }


def _strata(sizes: Sequence[int]) -> Strata:
    is_sampled = sum(size > 1 for size in sizes) >= FEWEST_PROMPTS_SAMPLED
    return Strata(np.repeat(np.arange(len(sizes)), sizes), len(sizes), is_sampled)


def _unit_terms(scored: SystemScores, variant: str) -> Floats:
    human = scored.case.scale.round(scored.human) if variant == "rounded" else scored.human
    system = scored.case.scale.to_unit(getattr(scored, variant))
    return system_terms(scored.case.scale.to_unit(human)[:, None], system)


def _terms_in_steps(scored: SystemScores) -> Floats:
    steps = scored.case.scale.positions(np.stack([scored.human, scored.rounded])).astype(float)
    return system_terms(steps[0][:, None], steps[1])
