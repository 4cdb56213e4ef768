"""Support vector regression on binary n-grams (Yao, Cahill and McCaffrey)."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from study.data.pool import Pool, Rows, Sample
from study.errors import StudyError, joined
from study.features.annotation import (
    DEFAULT_PARSER,
    fill_annotations,
    parser_version,
    refuse_other_scripts,
)
from study.features.hardware import Hardware
from study.features.products import FEWEST_RESPONSES
from study.features.writing_systems import LATIN, script_name, scripts_in_use
from study.metrics.scale import Floats
from study.scorers.contract import Description, Scorer, Validation
from study.spec import KeyFault, Positive, Spec
from study.threads import in_threads

if TYPE_CHECKING:
    from study.features.ngrams import FeatureSets

FeatureKind = Literal["char_ngrams", "word_ngrams", "dependencies", "length"]
Language = Literal[
    "arabic", "danish", "dutch", "english", "finnish", "french", "german", "hungarian",
    "italian", "norwegian", "portuguese", "romanian", "russian", "spanish", "swedish",
]  # fmt: skip
STEMMERS_SCRIPTS = {"arabic": "Arabic", "russian": "Cyrillic"}
FEATURE_NAMES = {
    "char_ngrams": "character 2- to 5-grams",
    "word_ngrams": "word 1- and 2-grams",
    "dependencies": "syntactic dependencies",
    "length": "bins of response length",
}


class SvrSettings(Spec):
    features: tuple[FeatureKind, ...] = Field(
        ("char_ngrams", "word_ngrams", "length"), min_length=1
    )
    parser: str = DEFAULT_PARSER
    stemmer: Language | None = None  # Snowball's, for word n-grams.
    C: Positive = 10
    gamma: Positive = 1e-3
    epsilon: float = Field(0.1, ge=0, allow_inf_nan=False)

    @model_validator(mode="after")
    def _has_words_to_stem(self) -> Self:
        if self.stemmer and "word_ngrams" not in self.features:
            cause = "A stemmer acts only on word_ngrams, which is not among the features."
            raise KeyFault("stemmer", cause, "Add it, or leave `stemmer` out.")
        return self


@dataclass(frozen=True)
class FittedSvr:
    rows: Rows
    beta: Floats
    bias: float
    gamma: float
    training: "FeatureSets | None" = None  # Once saved, `rows` are of these and not of the pool.


class NgramSvr(Scorer[SvrSettings, FittedSvr]):
    settings_type = SvrSettings
    default_search = {"C": [0.01, 0.1, 1, 10, 100], "gamma": [1e-5, 1e-4, 1e-3, 1e-2, 0.1]}
    added_settings = ("stemmer",)
    preparation_keys = ("features", "parser", "stemmer")
    unit_scores = "across_scales"
    reads_prompt_columns = False
    releases_gil = True

    def __init__(self, pool: Pool, settings: SvrSettings, hardware: Hardware) -> None:
        from study.features.shared_gram import SharedGram, content_features

        super().__init__(pool, settings, hardware)
        sets = content_features(
            pool.texts, settings.features, settings.parser, hardware.threads, settings.stemmer
        )
        self.gram = SharedGram(sets, hardware)

    @classmethod
    def describe(cls, settings: SvrSettings) -> Description:
        features = joined(FEATURE_NAMES[kind] for kind in dict.fromkeys(settings.features))
        method = "It is support vector regression with an RBF kernel on binary indicators of"
        language = (settings.stemmer or "").capitalize()
        stemmed = f" Words were cut by the {language} Snowball stemmer." if language else ""
        return Description("N-grams", "SVR", f"{method} {features}.{stemmed}")

    @classmethod
    def is_random(cls, settings: SvrSettings) -> bool:
        return False

    @classmethod
    def resources(cls, settings: SvrSettings) -> dict[str, str]:
        parses = "dependencies" in settings.features
        return {"parser": parser_version(settings.parser)} if parses else {}

    @classmethod
    def check_texts(cls, texts: Iterable[str], settings: SvrSettings) -> None:
        if "dependencies" in settings.features:
            refuse_other_scripts(texts)
        elif settings.stemmer:
            used = scripts_in_use(texts)
            if used and STEMMERS_SCRIPTS.get(settings.stemmer, LATIN) not in used:
                cause = f"The {settings.stemmer} stemmer cannot read {script_name(used[0])}."
                raise StudyError(cause, "Name the responses' language, or leave `stemmer` out.")

    @classmethod
    def borrows_device(cls, settings: SvrSettings, n_train: int) -> bool:
        return n_train >= FEWEST_RESPONSES

    @classmethod
    def bytes_needed(cls, n_train: int, n_test: int, characters: float) -> float:
        return 4 * n_train * (2 * n_train + n_test) + 30 * characters

    @classmethod
    def fill_caches(cls, pool: Pool, settings: SvrSettings, hardware: Hardware) -> None:
        if "dependencies" in settings.features:
            fill_annotations(pool.texts, settings.parser, hardware.threads)

    def fit(
        self, sample: Sample, settings: SvrSettings, seed: int, validation: Validation | None
    ) -> FittedSvr:
        from study.scorers.rbf import Side, kernel_matrix
        from study.scorers.smo import solve

        shared, at = self.gram.among(sample.rows)
        kernel = kernel_matrix(shared, Side(at, self.gram.norms[sample.rows]), settings.gamma)
        beta, bias = solve(kernel, sample.scores, [settings.C], settings.epsilon)
        return FittedSvr(sample.rows, beta, bias[0], settings.gamma)

    def predict(self, fitted: FittedSvr, rows: Rows) -> Floats:
        from study.features.gram import known_features
        from study.features.shared_gram import SharedGram
        from study.scorers.rbf import Side, kernel_products

        gram = self.gram
        if fitted.training is not None:
            gram = SharedGram(fitted.training.followed_by(gram.sets), self.hardware)
            rows = rows + len(fitted.rows)
        shared, at = gram.across(rows, fitted.rows)
        # A response's norm counts only the features that this training sample has.
        new = Side(np.arange(len(rows)), known_features(gram.sets, rows, fitted.rows))
        training = Side(at, gram.norms[fitted.rows])
        return kernel_products(shared, new, training, fitted.gamma, fitted.beta)[0] + fitted.bias

    @classmethod
    def saved_types(cls) -> Sequence[type]:
        from study.features.ngrams import FeatureSets

        return FittedSvr, FeatureSets

    def to_saved(self, fitted: FittedSvr) -> FittedSvr:
        training = self.gram.sets.take(fitted.rows)
        return replace(fitted, rows=np.arange(len(training)), training=training)

    def predict_held_out(
        self, sample: Sample, folds: Sequence[Rows], candidates: Sequence[SvrSettings], seed: int
    ) -> Floats:
        """The folds share the sample's vocabulary, and all values of C share a kernel."""
        from study.scorers.rbf import Side, kernel_matrix, kernel_products
        from study.scorers.smo import solve

        shared, at = self.gram.among(sample.rows)
        whole = Side(at, self.gram.norms[sample.rows])
        paths = defaultdict(list)
        for number, settings in enumerate(candidates):
            paths[settings.gamma, settings.epsilon].append(number)
        predicted = np.empty((len(candidates), len(at)))

        def follow(job: tuple[tuple[float, float], Rows]) -> None:
            (gamma, epsilon), held = job
            numbers, rest = paths[gamma, epsilon], np.delete(np.arange(len(at)), held)
            training, costs = whole.take(rest), [candidates[number].C for number in numbers]
            kernel = kernel_matrix(shared, training, gamma)
            beta, bias = solve(kernel, sample.scores[rest], costs, epsilon)
            products = kernel_products(shared, whole.take(held), training, gamma, beta)
            predicted[np.array(numbers)[:, None], held] = products + bias[:, None]

        in_threads(follow, product(paths, folds), self.hardware.threads)
        return predicted
