"""Rank each prompt's essays against one another, then estimate where they lie on its scale."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from study.data.pool import Pool, Rows, Sample
from study.features.encoders import ROBERTA
from study.features.essay import EncoderSettings
from study.features.hardware import Hardware
from study.features.layer_means import LAYER_MEANS, layer_means
from study.features.measurements import Measurements
from study.features.writing_systems import words_of
from study.metrics.scale import Floats
from study.scorers.contract import Description, Validation
from study.scorers.essay_scorer import EssayScorer
from study.scorers.transfer.constants import TRANSFER
from study.scorers.transfer.language import LanguageModel
from study.scorers.transfer.levels import Levels, PromptProfile, has_usual_length, profile_of
from study.scorers.transfer.linear import PooledRidge, Standardiser
from study.scorers.transfer.novelty import novelty_of
from study.scorers.trees import Tree, TreeEnsemble

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from study.features.ngrams import FeatureSets
    from study.scorers.transfer.ranking import Cohort, Ranker


class TransferSettings(EncoderSettings):
    encoder: str | None = ROBERTA
    length_weight: float | None = Field(None, ge=0, le=1)  # Under a rubric unlike the source's.

    @property
    def novel_length_weight(self) -> float:
        if self.length_weight is not None:
            return self.length_weight
        if self.encoder:
            return TRANSFER.novel_length_weight
        return TRANSFER.novel_length_weight_without_encoder

    def fill_caches(self, pool: Pool, hardware: Hardware) -> None:
        super().fill_caches(pool, hardware)
        if self.encoder:
            LAYER_MEANS.fill(pool.texts, self.encoder, hardware)


@dataclass(frozen=True)
class SavedEssays:
    """A training prompt's essays, among which later ones are ranked."""

    scores: Floats
    features: Floats
    terms: list["FeatureSets"]


@dataclass(frozen=True)
class WithinPrompts:
    ranker: "Ranker"
    levels: Levels
    centres: list[Floats]  # Each training prompt's mean features.
    novel_length_weight: float
    only_scale: tuple[float, ...] | None  # If all the training prompts have the same.
    known: Mapping[str, Sample | SavedEssays]  # By the prompt's name.
    known_language: Mapping[str, Floats]  # Their language columns, each made without its score.


@dataclass(frozen=True)
class FittedTransfer:
    is_count: NDArray[np.bool_]
    language: LanguageModel
    pooled: PooledRidge  # Scores an essay alone.
    within: WithinPrompts | None


class Transfer(EssayScorer[TransferSettings, FittedTransfer]):
    version = 3
    settings_type = TransferSettings
    preparation_keys = TransferSettings.preparation_keys

    def __init__(self, pool: Pool, settings: TransferSettings, hardware: Hardware) -> None:
        super().__init__(pool, settings, hardware)
        measured = Measurements(pool.texts, settings.parser, hardware.threads)
        self.measures = np.hstack([measured.ridley, measured.uto]).astype(float)
        self.lengths = measured.uto[:, 0].astype(float)
        self.vectors = np.empty((len(pool.texts), 0), np.float16)
        if settings.encoder:
            self.vectors = layer_means(pool.texts, settings.encoder, hardware)

    @classmethod
    def describe(cls, settings: TransferSettings) -> Description:
        inputs, read = "Ridley's and Uto's features", "Ridley's and Uto's essay features"
        if settings.encoder:
            inputs += ", encoder"
            read += ", on a rating of the language from a frozen encoder's mean vectors,"
        if settings.scaling != "per_prompt":
            method = f"It is ridge regression on {read.rstrip(',')}."
            return Description(inputs, "Ridge regression", method)
        return Description(
            f"{inputs}, stems",
            "Ridge regression, boosted trees",
            f"It ranks each prompt's essays by ridge regression and boosted trees on {read} and "
            "on word stems, standardised within the prompt. The mean and SD of a new prompt's "
            "scores are estimated from its essays and its scale. It thus reads a test prompt's "
            "essays together, though none of their scores.",
        )

    @classmethod
    def is_random(cls, settings: TransferSettings) -> bool:
        return False

    @classmethod
    def borrows_device(cls, settings: TransferSettings, n_train: int) -> bool:
        return settings.encoder is not None

    @classmethod
    def bytes_needed(cls, n_train: int, n_test: int, characters: float) -> float:
        return 50_000 * n_train + 15_000 * n_test + 30 * characters

    @cached_property
    def term_sets(self) -> list["FeatureSets"]:
        """Stems and pairs of them. Only cohorts read these, and `source_only` has none."""
        from study.features.ngrams import stems

        stemmed = stems(map(words_of, self.pool.texts))
        return [stemmed.ngrams(order, order) for order in (1, 2)]

    @cached_property
    def terms(self) -> list["csr_array"]:
        return [each.matrix() for each in self.term_sets]

    def fit(
        self, sample: Sample, settings: TransferSettings, seed: int, validation: Validation | None
    ) -> FittedTransfer:
        measures, rows = self.measures[sample.rows], sample.rows
        is_count = (measures == measures.round()).all(axis=0)
        owners = self.pool.prompt_of[rows]
        groups = np.where(np.bincount(owners)[owners] >= TRANSFER.smallest_cohort, owners, -1)
        model, language = LanguageModel.fit(
            self.vectors[rows], sample.scores, self.lengths[rows], groups
        )
        alone = np.hstack([self._features(rows, is_count), language])
        pooled = PooledRidge.fit(alone, sample.scores, emphasised=language.shape[1])
        parts = {prompt: (sample.take(at), language[at]) for prompt, at in self._by_prompt(rows)}
        within = self._within_prompts(is_count, parts, settings) if parts else None
        return FittedTransfer(is_count, model, pooled, within)

    def _within_prompts(
        self,
        is_count: NDArray[np.bool_],
        parts: Mapping[int, tuple[Sample, Floats]],
        settings: TransferSettings,
    ) -> WithinPrompts:
        """From each training prompt's essays and their language columns."""
        from study.scorers.transfer.ranking import Ranker

        known, columns, cohorts, profiles, moments, centres = {}, {}, [], [], [], []
        for prompt, (sample, language) in parts.items():
            name, rows = self.pool.prompts[prompt].name, sample.rows
            known[name], columns[name] = sample, language
            cohorts.append(self._cohort(is_count, rows, language, len(rows)))
            usual = has_usual_length(self.lengths[rows])
            profiles.append(self._profile(rows[usual], language[usual]))
            moments.append((sample.scores[usual].mean(), sample.scores[usual].std()))
            centres.append(cohorts[-1].features[usual].mean(axis=0))
        ranker = Ranker.fit(cohorts, [each.scores for each in known.values()])
        levels = Levels(profiles, *np.transpose(moments))
        scales = {astuple(self.pool.prompts[prompt].scale) for prompt in parts}
        only_scale = scales.pop() if len(scales) == 1 else None
        return WithinPrompts(
            ranker, levels, centres, settings.novel_length_weight, only_scale, known, columns
        )

    def predict(self, fitted: FittedTransfer, rows: Rows) -> Floats:
        language, within = fitted.language.columns(self.vectors[rows]), fitted.within
        alone = np.hstack([self._features(rows, fitted.is_count), language])
        predicted = fitted.pooled.predict(alone)
        if within is None:
            return np.clip(predicted, 0, 1)
        for prompt, at in self._by_prompt(rows, smallest=1):
            name = self.pool.prompts[prompt].name
            if known := within.known.get(name):
                both = np.vstack([within.known_language[name], language[at]])
                cohort = self._among_known(known, fitted.is_count, rows[at], both)
                ranks = within.ranker.rank(cohort)[cohort.n_peers :]
                predicted[at] = known.scores.mean() + known.scores.std() * ranks
                continue
            usual = has_usual_length(self.lengths[rows[at]])
            if usual.sum() >= TRANSFER.smallest_cohort:
                at = np.append(at[usual], at[~usual])
                cohort = self._cohort(fitted.is_count, rows[at], language[at], int(usual.sum()))
                predicted[at] = self._on_new_prompt(within, cohort, rows[at])
        return np.clip(predicted, 0, 1)

    @classmethod
    def saved_types(cls) -> Sequence[type]:
        from study.features.ngrams import FeatureSets
        from study.scorers.transfer.ranking import Ranker

        within = WithinPrompts, Ranker, Tree, TreeEnsemble, Levels, PromptProfile
        alone = FittedTransfer, LanguageModel, PooledRidge, Standardiser
        return *alone, *within, SavedEssays, FeatureSets

    def to_saved(self, fitted: FittedTransfer) -> FittedTransfer:
        if (within := fitted.within) is None:
            return fitted
        known = {
            name: SavedEssays(
                each.scores,
                self._features(each.rows, fitted.is_count),
                [sets.take(each.rows) for sets in self.term_sets],
            )
            for name, each in within.known.items()
            if isinstance(each, Sample)
        }
        ranker = replace(within.ranker, trees=TreeEnsemble.of_boosting(within.ranker.trees))
        return replace(fitted, within=replace(within, ranker=ranker, known=known))

    def _among_known(
        self, known: Sample | SavedEssays, is_count: NDArray[np.bool_], rows: Rows, language: Floats
    ) -> "Cohort":
        from study.scorers.transfer.ranking import Cohort

        if isinstance(known, Sample):
            return self._cohort(is_count, np.append(known.rows, rows), language, len(known.rows))
        pairs = zip(known.terms, self.term_sets, strict=True)
        terms = [saved.followed_by(sets.take(rows)).matrix() for saved, sets in pairs]
        features = np.vstack([known.features, self._features(rows, is_count)])
        return Cohort(features, language, terms, len(known.scores))

    def _on_new_prompt(self, within: WithinPrompts, cohort: "Cohort", rows: Rows) -> Floats:
        """The less the essays resemble the source's, the less its rubric can be assumed."""
        peers = slice(cohort.n_peers)
        scale = self.pool.prompts[self.pool.prompt_of[rows[0]]].scale
        # Learners' essays look like anyone's, so only the scale shows a rubric for proficiency.
        other_rubric = self.settings.encoder and within.only_scale not in (None, astuple(scale))
        novelty = 1 if other_rubric else novelty_of(within.centres, cohort.features[peers])
        ranks = within.ranker.rank(cohort)
        if self.settings.encoder:
            share = novelty * TRANSFER.novel_language_share
            ranks += share * (cohort.clipped(cohort.language)[:, 0] - ranks)
        share = novelty * within.novel_length_weight
        ranks = cohort.exact(ranks + share * (cohort.exact(np.sqrt(self.lengths[rows])) - ranks))
        profile = self._profile(rows[peers], cohort.language[peers])
        mean, sd = within.levels.estimate(profile, novelty)
        return mean + sd * ranks

    def _cohort(
        self, is_count: NDArray[np.bool_], rows: Rows, language: Floats, n_peers: int
    ) -> "Cohort":
        from study.scorers.transfer.ranking import Cohort

        terms = [each[rows] for each in self.terms]
        terms = [each[:, np.flatnonzero(each.sum(axis=0))] for each in terms]  # Only those in use.
        return Cohort(self._features(rows, is_count), language, terms, n_peers)

    def _features(self, rows: Rows, is_count: NDArray[np.bool_]) -> Floats:
        """Square roots of the measures, and of the counts among them per word."""
        measures = self.measures[rows]
        rates = measures[:, is_count] / (self.lengths[rows, None] + TRANSFER.rate_padding)
        both = np.hstack([measures, rates])
        return np.sign(both) * np.sqrt(np.abs(both))

    def _by_prompt(
        self, rows: Rows, smallest: int = TRANSFER.smallest_cohort
    ) -> Iterator[tuple[int, Rows]]:
        """Each prompt that has enough of these rows, with their positions."""
        if self.settings.scaling == "per_prompt":
            owners = self.pool.prompt_of[rows]
            for prompt in np.flatnonzero(np.bincount(owners) >= smallest):
                yield int(prompt), np.flatnonzero(owners == prompt)

    def _profile(self, rows: Rows, language: Floats) -> PromptProfile:
        scale = self.pool.prompts[self.pool.prompt_of[rows[0]]].scale
        return profile_of(self.lengths[rows], len(scale.points) - 1, language)
