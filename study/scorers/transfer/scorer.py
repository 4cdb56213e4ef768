"""Rank each prompt's essays against one another, then estimate where they lie on its scale."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from study.features.essay import FeatureSettings
from study.features.measurements import Measurements
from study.metrics.scale import Floats
from study.scorers.contract import Hardware, Pool, Rows, Sample, Scorer, Validation
from study.scorers.feature_based import FeatureScorer
from study.scorers.transfer.levels import Levels, describe
from study.scorers.transfer.novelty import novelty
from study.scorers.transfer.ranking import Cohort, Linear, Ranker, standardised

SMALLEST_COHORT = 10  # Fewer essays say too little about their prompt's mean and spread.
LENGTH_SHARE = 0.6  # Of a ranking on a wholly novel prompt. Length matters under any rubric.
RATE_PADDING = 20  # Words added to an essay's length, so that a very short one has no wild rates.


@dataclass(frozen=True)
class WithinPrompts:
    ranker: Ranker
    levels: Levels
    known: dict[str, tuple[Cohort, float, float]]  # Training prompts, with their mean and SD.


@dataclass(frozen=True)
class FittedTransfer:
    is_count: NDArray[np.bool_]
    pooled: Linear  # Scores an essay alone.
    within: WithinPrompts | None


class Transfer(FeatureScorer[FeatureSettings, FittedTransfer]):
    settings_type = FeatureSettings

    def __init__(self, pool: Pool, settings: FeatureSettings, hardware: Hardware) -> None:
        from study.features.ngrams import Characters

        Scorer.__init__(self, pool, settings, hardware)  # It scales the features in its own way.
        measured = Measurements(pool.texts, settings.parser, hardware.threads)
        self.measures = np.hstack([measured.ridley, measured.uto]).astype(float)
        self.lengths = measured.uto[:, 0].astype(float)
        self.words = Characters(pool.texts).word_ngrams(1, 1).matrix()

    def fit(
        self, sample: Sample, settings: FeatureSettings, seed: int, validation: Validation | None
    ) -> FittedTransfer:
        measures = self.measures[sample.rows]
        is_count = (measures == measures.round()).all(axis=0)
        features = self._features(sample.rows, is_count)
        pooled = Linear.fit(features, sample.scores)
        prompts = list(self._cohorts(sample.rows))
        if not prompts:
            return FittedTransfer(is_count, pooled, None)
        samples = {prompt: sample.take(at) for prompt, at in prompts}
        ranker, cohorts = Ranker.fit(
            self.words, [features[at] for _, at in prompts], list(samples.values())
        )
        moments = np.array([(each.scores.mean(), each.scores.std()) for each in samples.values()])
        descriptions = np.array([self._described(at, each.rows) for at, each in samples.items()])
        known = {
            self.pool.prompts[at].name: (cohort, mean, sd)
            for at, cohort, (mean, sd) in zip(samples, cohorts, moments, strict=True)
        }
        within = WithinPrompts(ranker, Levels(descriptions, *moments.T), known)
        return FittedTransfer(is_count, pooled, within)

    def predict(self, fitted: FittedTransfer, rows: Rows) -> Floats:
        features = self._features(rows, fitted.is_count)
        predicted, within = fitted.pooled.predict(features), fitted.within
        if within is None:
            return np.clip(predicted, 0, 1)
        for prompt, at in self._cohorts(rows, smallest=1):
            if known := within.known.get(self.pool.prompts[prompt].name):
                cohort, mean, sd = known
                ranks = within.ranker.against(cohort, self.words, features[at], rows[at])
                predicted[at] = mean + sd * ranks
            elif len(at) >= SMALLEST_COHORT:
                predicted[at] = self._on_new_prompt(within, prompt, features[at], rows[at])
        return np.clip(predicted, 0, 1)

    def _on_new_prompt(
        self, within: WithinPrompts, prompt: int, features: Floats, rows: Rows
    ) -> Floats:
        """The less the essays resemble the source's, the less its rubric can be assumed."""
        centres = [cohort.peers.features.mean for cohort, _, _ in within.known.values()]
        strangeness = novelty(centres, features)
        learnt = within.ranker.among(self.words, features, rows)
        share = LENGTH_SHARE * strangeness
        ranks = (1 - share) * learnt + share * standardised(np.sqrt(self.lengths[rows]))
        mean, sd = within.levels.estimate(self._described(prompt, rows), strangeness)
        return mean + sd * standardised(ranks)

    def _features(self, rows: Rows, is_count: NDArray[np.bool_]) -> Floats:
        """Square roots of the measures, and of the counts among them per word."""
        measures = self.measures[rows]
        rates = measures[:, is_count] / (self.lengths[rows, None] + RATE_PADDING)
        both = np.hstack([measures, rates])
        return np.sign(both) * np.sqrt(np.abs(both))

    def _cohorts(self, rows: Rows, smallest: int = SMALLEST_COHORT) -> Iterator[tuple[int, Rows]]:
        """Each prompt that has enough of these rows, with their positions."""
        if self.settings.scaling == "per_prompt":
            owners = self.pool.prompt_of[rows]
            for prompt in np.flatnonzero(np.bincount(owners) >= smallest):
                yield int(prompt), np.flatnonzero(owners == prompt)

    def _described(self, prompt: int, rows: Rows) -> Floats:
        return describe(self.lengths[rows], self.pool.prompts[prompt].steps)
