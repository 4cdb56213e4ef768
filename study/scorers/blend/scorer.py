"""Kernel ridge on n-grams, key phrases, embeddings and length, calibrated out of fold."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from study.errors import StudyError
from study.features.embeddings import DEFAULT_ENCODER, encoder_version, fill_embeddings
from study.metrics.scale import Floats, Rescaling
from study.scorers.contract import Hardware, Pool, Rows, Sample, Scorer, Validation
from study.spec import Spec

if TYPE_CHECKING:
    from study.scorers.blend.ridge import Ridge

MOST_ROWS = 12_000  # Its matrices then take about 6 GB.
STRETCH = 1.05  # Clipping to the scale takes some of the spread back.
ROWS_PREDICTED_TOGETHER = 2000
NOISE_OF_TWO_RATINGS = 0.75  # Not a half: what the kernels cannot explain is noise too.


class BlendSettings(Spec):
    encoder: str | None = DEFAULT_ENCODER  # None needs no `neural` extra.
    penalty: float = Field(0.55, ge=1e-6, allow_inf_nan=False)
    second_ratings: bool = False  # Learn from the mean of two ratings, where there are two.
    calibrate: bool = True


@dataclass(frozen=True)
class FittedBlend:
    rows: Rows
    ridge: "Ridge"
    rescaling: Rescaling | None
    limits: tuple[float, float]


class Blend(Scorer[BlendSettings, FittedBlend]):
    settings_type = BlendSettings
    default_tuning = "grid"
    preparation_keys = ("encoder", "second_ratings")
    unit_scores = False
    releases_gil = True

    def __init__(self, pool: Pool, settings: BlendSettings, hardware: Hardware) -> None:
        from study.scorers.blend.views import Views

        super().__init__(pool, settings, hardware)
        self.views = Views(pool.texts, settings.encoder, hardware)

    @classmethod
    def resources(cls, settings: BlendSettings) -> dict[str, str]:
        return {"encoder": encoder_version(settings.encoder)} if settings.encoder else {}

    @classmethod
    def named_in_results(cls, settings: BlendSettings) -> dict[str, str]:
        return {"encoder": settings.encoder or "none"}

    @classmethod
    def reads_second_ratings(cls, settings: BlendSettings) -> bool:
        return settings.second_ratings

    @classmethod
    def bytes_needed(cls, n_train: int, n_test: int, characters: float) -> float:
        return 40 * n_train * (n_train + ROWS_PREDICTED_TOGETHER) + 200 * characters

    @classmethod
    def fill_caches(cls, pool: Pool, settings: BlendSettings, hardware: Hardware) -> None:
        if settings.encoder:
            fill_embeddings(pool.texts, settings.encoder, hardware.device)

    def fit(
        self, sample: Sample, settings: BlendSettings, seed: int, validation: Validation | None
    ) -> FittedBlend:
        from study.scorers.blend.ridge import Responses, Ridge, held_out

        if len(sample.rows) > MOST_ROWS:
            raise StudyError(
                f"blend trains on at most {MOST_ROWS:,} responses, not {len(sample.rows):,}.",
                "Lower the training sizes, or set max_per_prompt.",
            )
        training = Responses(self.views.kernel(sample.rows), self.views.phrases[sample.rows])
        lesson = *_labels(sample, settings), settings.penalty
        rescaling = _rescaling(*held_out(training, *lesson)) if settings.calibrate else None
        limits = sample.scores.min(), sample.scores.max()
        return FittedBlend(sample.rows, Ridge.fit(training, *lesson)[0], rescaling, limits)

    def predict(self, fitted: FittedBlend, rows: Rows) -> Floats:
        from study.scorers.blend.phrases import KeyPhrases
        from study.scorers.blend.ridge import Responses

        views, ridge = self.views, fitted.ridge
        key = KeyPhrases(views.phrases[fitted.rows], ridge.scores, ridge.first)
        predicted = np.concatenate(
            [
                ridge.predict(key, Responses(views.kernel(fitted.rows, some), views.phrases[some]))
                for some in np.array_split(rows, len(rows) // ROWS_PREDICTED_TOGETHER + 1)
            ]
        )
        if fitted.rescaling:
            predicted = fitted.rescaling.apply(predicted)
        return np.clip(predicted, *fitted.limits)

    def learnt_settings(self, fitted: FittedBlend) -> dict[str, Any]:
        return {"calibrated": "yes" if fitted.rescaling else "no"}


def _labels(sample: Sample, settings: BlendSettings) -> tuple[Floats, Floats]:
    """The scores to learn, and the relative noise in each."""
    if not settings.second_ratings:
        return sample.scores, np.ones(len(sample.scores))
    if sample.second_scores is None:
        remedy = "Pass `second_scores` to fit, with NaN where there is none."
        raise StudyError("`second_ratings` is on, but none were given.", remedy)
    twice = np.isfinite(sample.second_scores)
    means = np.where(twice, (sample.scores + sample.second_scores) / 2, sample.scores)
    return means, np.where(twice, NOISE_OF_TWO_RATINGS, 1)


def _rescaling(scores: Floats, held_out: Floats) -> Rescaling | None:
    """None when the held-out predictions show no skill, since stretching them would add noise."""
    if np.ptp(scores) == 0 or np.ptp(held_out) < 1e-9 or np.corrcoef(scores, held_out)[0, 1] <= 0:
        return None
    matched = Rescaling.of(scores, held_out)
    return replace(matched, human_sd=STRETCH * matched.human_sd)
