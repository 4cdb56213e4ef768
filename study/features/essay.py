"""From a pool of essays and a training sample to scaled matrices of features."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from study.data.pool import Pool, Rows, Sample
from study.features.adherence import adherence
from study.features.annotation import DEFAULT_PARSER, fill_annotations, parser_version
from study.features.encoders import DEFAULT_ENCODER, encoder_version
from study.features.hardware import Hardware
from study.features.measurements import Measurements, fill_measurements, measurements_version
from study.features.scaling import Range, Scaler, Scaling
from study.features.selection import relevance
from study.features.terms import TermTable, Vocabulary
from study.metrics.scale import Floats, Singles
from study.spec import Spec


class ParserSettings(Spec):
    parser: str = DEFAULT_PARSER

    def resources(self) -> dict[str, str]:
        return {"parser": parser_version(self.parser)}

    def named_in_results(self) -> dict[str, str]:
        return {}

    def fill_caches(self, pool: Pool, hardware: Hardware) -> None:
        fill_annotations(pool.texts, self.parser, hardware.threads)


class FeatureSettings(ParserSettings):
    """A scorer whose settings extend these gets Ridley's 86 features."""

    preparation_keys: ClassVar[tuple[str, ...]] = ("parser", "scaling")
    scaling: Scaling = "per_prompt"

    def resources(self) -> dict[str, str]:
        return {"features": measurements_version(self.parser)}

    def named_in_results(self) -> dict[str, str]:
        return {"scaling": self.scaling}

    def fill_caches(self, pool: Pool, hardware: Hardware) -> None:
        fill_measurements(pool.texts, self.parser, hardware.threads)


class EncoderSettings(FeatureSettings):
    preparation_keys = (*FeatureSettings.preparation_keys, "encoder")
    encoder: str | None = DEFAULT_ENCODER  # None leaves out the features that come from it.

    def resources(self) -> dict[str, str]:
        encoder = {"encoder": encoder_version(self.encoder)} if self.encoder else {}
        return super().resources() | encoder

    def named_in_results(self) -> dict[str, str]:
        return super().named_in_results() | {"encoder": self.encoder or "none"}


class AllFeatureSettings(EncoderSettings):
    """A scorer whose settings extend these gets Uto's and Li and Ng's features too."""

    def fill_caches(self, pool: Pool, hardware: Hardware) -> None:
        super().fill_caches(pool, hardware)
        self.adherence(pool, np.arange(len(pool.texts)), hardware)

    def adherence(self, pool: Pool, rows: Rows, hardware: Hardware) -> Singles:
        if not self.encoder:
            return np.empty((len(rows), 0), np.float32)
        prompts = [pool.prompts[at].text or pool.prompts[at].title for at in pool.prompt_of[rows]]
        texts = [pool.texts[row] for row in rows]
        return adherence(texts, prompts, self.parser, self.encoder, hardware)


@dataclass(frozen=True, eq=False)
class FittedFeatures:
    """What was learnt from a training sample. It serves any pool."""

    vocabulary: Vocabulary | None
    scaler: Scaler
    matrix: Singles = field(repr=False)  # The sample's rows, scaled.
    relevance: Floats | None  # With all features: each column's correlation with the score.

    def to_saved(self) -> "FittedFeatures":
        return replace(self, matrix=self.matrix[:0])


SAVED_FEATURES = (FittedFeatures, Vocabulary, Scaler, Range)


class EssayFeatures:
    """Keeps its last fit and its last transform, which every trial of a search repeats."""

    def __init__(self, pool: Pool, settings: FeatureSettings, hardware: Hardware) -> None:
        self._pool, self._settings, self._hardware = pool, settings, hardware
        self._measured = Measurements(pool.texts, settings.parser, hardware.threads)
        self._prompt_names = np.array([prompt.name for prompt in pool.prompts])
        self._fitted: dict[bytes, FittedFeatures] = {}
        self._transformed: dict[tuple[FittedFeatures, bytes], Singles] = {}

    def prompts(self, rows: Rows) -> NDArray[np.str_]:
        """The name of each row's prompt, as a `Scaler` takes them."""
        return self._prompt_names[self._pool.prompt_of[rows]]

    def fit(self, sample: Sample) -> FittedFeatures:
        key = sample.rows.tobytes() + sample.scores.tobytes()
        if (fitted := self._fitted.get(key)) is None:
            everything = isinstance(self._settings, AllFeatureSettings)
            vocabulary = self._terms.vocabulary(sample.rows) if everything else None
            raw, prompts = self._raw(vocabulary, sample.rows), self.prompts(sample.rows)
            scaler = Scaler.fit(raw, prompts, self._settings.scaling)
            relevances = relevance(raw, sample.scores, prompts) if everything else None
            fitted = FittedFeatures(vocabulary, scaler, scaler.transform(raw, prompts), relevances)
            self._fitted = {key: fitted}
        return fitted

    def transform(self, fitted: FittedFeatures, rows: Rows) -> Singles:
        key = fitted, rows.tobytes()
        if (scaled := self._transformed.get(key)) is None:
            scaled = fitted.scaler.transform(self._raw(fitted.vocabulary, rows), self.prompts(rows))
            self._transformed = {key: scaled}
        return scaled

    @cached_property
    def _terms(self) -> TermTable:
        return TermTable(self._measured.terms())

    def _raw(self, vocabulary: Vocabulary | None, rows: Rows) -> Singles:
        blocks = [self._measured.ridley[rows]]
        if vocabulary and isinstance(self._settings, AllFeatureSettings):
            blocks += [
                self._measured.uto[rows],
                self._settings.adherence(self._pool, rows, self._hardware),
                self._terms.matrix(vocabulary, rows),
            ]
        return np.hstack(blocks)
