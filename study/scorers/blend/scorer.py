"""Kernel ridge regression and idea detectors, mixed and calibrated out of fold."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import Field, model_validator

from study.data.pool import Pool, Rows, Sample
from study.errors import StudyError
from study.features.encoders import MPNET, ROBERTA
from study.features.encoding.scripts import refuse_unknown_script
from study.features.encoding.windows import formatted_version
from study.features.hardware import Hardware
from study.features.products import FEWEST_RESPONSES
from study.features.readings import READINGS, Reading, read
from study.metrics.scale import Floats
from study.scorers.blend.constants import BLEND
from study.scorers.blend.folds import Calibration, detectors_share, stratified_folds
from study.scorers.contract import Description, Scorer, Validation
from study.spec import KeyFault, Spec

if TYPE_CHECKING:
    from study.scorers.blend.detectors import Detectors
    from study.scorers.blend.kernels import ResponseFeatures, ResponseKernels
    from study.scorers.blend.ridge import Ridge

MOST_ROWS = 12_000  # Its matrices then take about 6 GB.
ROWS_PREDICTED_TOGETHER = 2000


class BlendSettings(Spec):
    encoder: str | None = MPNET  # None needs no extra.
    second_encoder: str | None = None  # RoBERTa, unless `encoder` is named.
    penalty: float = Field(0.55, ge=1e-6, allow_inf_nan=False)
    second_ratings: bool = False  # Learn from the mean of all the ratings that a response has.
    calibrate: bool = True

    @model_validator(mode="before")
    @classmethod
    def _named_encoder_stands_alone(cls, given: Any) -> Any:
        """Whoever names one wants it for its language or its cost, and the second has neither."""
        by_default = isinstance(given, Mapping) and "encoder" not in given
        return {"second_encoder": ROBERTA, **given} if by_default else given

    @model_validator(mode="after")
    def _second_has_a_first(self) -> Self:
        if self.second_encoder and not self.encoder:
            raise KeyFault("second_encoder", "There is no first encoder.", "Name it as `encoder`.")
        return self

    @property
    def encoders(self) -> dict[str, str]:
        """By setting."""
        named = {"encoder": self.encoder, "second_encoder": self.second_encoder}
        return {key: name for key, name in named.items() if name}


@dataclass(frozen=True)
class FittedBlend:
    rows: Rows
    ridge: "Ridge"
    detectors: list["Detectors"]  # For each encoder.
    share: float  # The detectors', of a prediction.
    calibration: Calibration | None
    limits: tuple[float, float]
    held_out: Floats | None  # Mixed and calibrated like any other prediction.
    training: "ResponseFeatures | None" = None  # Once saved, `rows` are of these.


class Blend(Scorer[BlendSettings, FittedBlend]):
    version = 2
    settings_type = BlendSettings
    added_settings = ("second_encoder",)
    preparation_keys = ("encoder", "second_encoder", "second_ratings")
    path_settings = ("encoder", "second_encoder")
    unit_scores = "across_scales"
    reads_prompt_columns = False
    releases_gil = True

    def __init__(self, pool: Pool, settings: BlendSettings, hardware: Hardware) -> None:
        from study.scorers.blend.kernels import ResponseFeatures

        super().__init__(pool, settings, hardware)
        self.readings = [read(pool.texts, each, hardware) for each in settings.encoders.values()]
        self.features = ResponseFeatures.of(pool.texts, next(iter(self.readings), []))

    @cached_property
    def kernels(self) -> "ResponseKernels":
        from study.scorers.blend.kernels import ResponseKernels

        return ResponseKernels(self.features, self.hardware)

    @classmethod
    def describe(cls, settings: BlendSettings) -> Description:
        method = "It is kernel ridge regression on character and word n-grams"
        if settings.encoder:
            method += (
                " and sentence embeddings, averaged with small networks that detect ideas in "
                "the word vectors of frozen encoders; the weights of the two are fitted out of fold"
            )
        method += "."
        if settings.calibrate:
            method += " Out-of-fold predictions calibrate it to the spread of the human scores."
        if settings.encoder:
            return Description("N-grams, embeddings", "Kernel ridge, idea detectors", method)
        return Description("N-grams", "Kernel ridge", method)

    @classmethod
    def is_random(cls, settings: BlendSettings) -> bool:
        return settings.encoder is not None

    @classmethod
    def resources(cls, settings: BlendSettings) -> dict[str, str]:
        return {key: formatted_version(name) for key, name in settings.encoders.items()}

    @classmethod
    def check_texts(cls, texts: Iterable[str], settings: BlendSettings) -> None:
        texts = list(texts) if settings.second_encoder else texts
        for name in settings.encoders.values():
            refuse_unknown_script(texts, name)

    @classmethod
    def named_in_results(cls, settings: BlendSettings) -> dict[str, str]:
        return {"encoder": "none"} | settings.encoders

    @classmethod
    def reads_further_ratings(cls, settings: BlendSettings) -> bool:
        return settings.second_ratings

    @classmethod
    def borrows_device(cls, settings: BlendSettings, n_train: int) -> bool:
        return settings.encoder is not None or n_train >= FEWEST_RESPONSES

    @classmethod
    def bytes_needed(cls, n_train: int, n_test: int, characters: float) -> float:
        return 40 * n_train * (n_train + ROWS_PREDICTED_TOGETHER) + 800 * characters

    @classmethod
    def fill_caches(cls, pool: Pool, settings: BlendSettings, hardware: Hardware) -> None:
        for name in settings.encoders.values():
            READINGS.fill(pool.texts, name, hardware)

    def fit(
        self, sample: Sample, settings: BlendSettings, seed: int, validation: Validation | None
    ) -> FittedBlend:
        from study.scorers.blend.detectors import Detectors
        from study.scorers.blend.ridge import Ridge, held_out

        if len(sample.rows) > MOST_ROWS:
            raise StudyError(
                f"blend trains on at most {MOST_ROWS:,} responses, not {len(sample.rows):,}.",
                "Lower the training sizes, or set max_per_prompt.",
            )
        scores, noise = _labels(sample, settings)
        folds = stratified_folds(scores)
        training = self.kernels.inputs(sample.rows)
        ridge, _ = Ridge.fit(training, scores, noise, settings.penalty)
        detectors: list[Detectors] = []
        share, calibration = 0.0, None
        limits = sample.scores.min(), sample.scores.max()
        if not (settings.encoder or settings.calibrate):
            return FittedBlend(sample.rows, ridge, detectors, share, calibration, limits, None)
        predicted = held_out(training, scores, noise, settings.penalty, folds)
        done = np.isfinite(predicted)
        if settings.encoder:
            fits = [
                Detectors.fit(each, scores, noise, folds, seed, self.hardware.threads)
                for each in self._readings(sample.rows)
            ]
            detectors, detected = (
                [fit[0] for fit in fits],
                np.mean([fit[1] for fit in fits], axis=0),
            )
            share = detectors_share(scores[done], predicted[done], detected[done])
            predicted += share * (detected - predicted)
        if settings.calibrate:  # To look like single ratings, whatever was learnt from.
            calibration = Calibration.of(sample.scores[done], predicted[done])
        predicted = np.clip(calibration.apply(predicted) if calibration else predicted, *limits)
        return FittedBlend(sample.rows, ridge, detectors, share, calibration, limits, predicted)

    def predict(self, fitted: FittedBlend, rows: Rows) -> Floats:
        from study.scorers.blend.kernels import ResponseKernels
        from study.scorers.blend.phrases import KeyPhrases

        if fitted.training is None:
            kernels, first = self.kernels, 0
        else:
            features = fitted.training.followed_by(self.features)
            kernels, first = ResponseKernels(features, self.hardware), len(fitted.rows)
        ridge = fitted.ridge
        key = KeyPhrases(kernels.phrases[fitted.rows], ridge.scores, ridge.first, kernels.device)

        def mixed(some: Rows) -> Floats:
            raw = ridge.predict(key, kernels.inputs(fitted.rows, first + some))
            if fitted.detectors:
                pairs = zip(fitted.detectors, self._readings(some), strict=True)
                detected = np.mean([each.predict(readings) for each, readings in pairs], axis=0)
                raw += fitted.share * (detected - raw)
            return raw

        parts = np.array_split(rows, len(rows) // ROWS_PREDICTED_TOGETHER + 1)
        predicted = np.concatenate([mixed(some) for some in parts])
        if fitted.calibration:
            predicted = fitted.calibration.apply(predicted)
        return np.clip(predicted, *fitted.limits)

    def learnt_settings(self, fitted: FittedBlend) -> dict[str, Any]:
        return {"calibrated": "yes" if fitted.calibration else "no"}

    def held_out(self, fitted: FittedBlend) -> Floats | None:
        return fitted.held_out

    @classmethod
    def saved_types(cls) -> Sequence[type]:
        from study.features.ngrams import FeatureSets
        from study.scorers.blend.detectors import Detectors, PrincipalComponents
        from study.scorers.blend.kernels import ResponseFeatures
        from study.scorers.blend.ridge import Ridge

        learnt = Ridge, Detectors, PrincipalComponents, Calibration
        return FittedBlend, *learnt, ResponseFeatures, FeatureSets

    def to_saved(self, fitted: FittedBlend) -> FittedBlend:
        training = self.features.take(fitted.rows)
        return replace(fitted, rows=np.arange(len(fitted.rows)), held_out=None, training=training)

    def _readings(self, rows: Rows) -> list[list[Reading]]:
        return [[readings[row] for row in rows] for readings in self.readings]


def _labels(sample: Sample, settings: BlendSettings) -> tuple[Floats, Floats]:
    """The scores to learn, and the relative noise in each."""
    if not settings.second_ratings:
        return sample.scores, np.ones(len(sample.scores))
    if sample.further_ratings is None:
        remedy = "Pass `second_scores` to fit, with NaN where there is none."
        raise StudyError("`second_ratings` is on, but none were given.", remedy)
    ratings = np.column_stack([sample.scores, np.sort(sample.further_ratings, axis=1)])
    counts = np.isfinite(ratings).sum(axis=1)
    return np.nanmean(ratings, axis=1), 1 - BLEND.rater_variance * (1 - 1 / counts)
