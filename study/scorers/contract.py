"""What every scorer must do.

A scorer prepares a pool of texts once, without seeing scores, then fits and predicts on row
numbers. Its results may depend only on the rows that it is handed, never on the rest of the pool,
so that a cell is the same whichever other cells it is computed with.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, Literal, TypeVar

import numpy as np

from study.data.pool import Pool, Prompt, Rows, Sample
from study.features.hardware import Hardware
from study.metrics.scale import Floats
from study.spec import Spec

SettingsT = TypeVar("SettingsT", bound=Spec)
FittedT = TypeVar("FittedT")


class Settings(Spec):
    """The base of a scorer's settings: a frozen pydantic model that refuses unknown keys."""


@dataclass(frozen=True)
class Usage:
    """NaN where it is not known."""

    tokens_in: float = 0
    tokens_out: float = 0
    cost: float = 0.0


@dataclass(frozen=True)
class Predictions:
    values: Floats  # One for each response, or responses by outputs with the holistic score first.
    failures: Mapping[int, str] = field(default_factory=dict)  # By position: why there is none.
    usage: Sequence[Usage] | None = None  # One for each response, whether it failed or not.

    @classmethod
    def checked(cls, given: "Floats | Predictions", count: int) -> "Predictions":
        """As responses by outputs, with NaN exactly where a reason is given."""
        given = given if isinstance(given, Predictions) else cls(given)
        values = np.array(given.values, float, ndmin=1)
        if len(values) != count:
            raise ValueError(f"The scorer gave {len(values):,} predictions for {count:,} texts.")
        values = values[:, None] if values.ndim == 1 else values
        failures = {int(position): reason for position, reason in given.failures.items()}
        if not np.isfinite(np.delete(values, list(failures), axis=0)).all():
            raise ArithmeticError("Some predictions are not finite.")
        values[list(failures)] = np.nan
        return cls(values, failures, given.usage)

    @property
    def scores(self) -> Floats:
        """The holistic ones."""
        return self.values if self.values.ndim == 1 else self.values[:, 0]


@dataclass(frozen=True)
class Description:
    """A scorer's row in the table of scorers, and its sentences in the Method section."""

    inputs: str = ""
    learner: str = ""
    method: str = ""


@dataclass(frozen=True)
class Validation:
    """Held-out training rows. Their scores stay outside the scorer."""

    rows: Rows
    quality: Callable[[Floats], float]  # Mean per-prompt QWK of holistic predictions for `rows`.
    # Call with each epoch's number and quality. It raises to prune a trial; let that pass.
    report: Callable[[int, float], None] = lambda step, quality: None


class Scorer(ABC, Generic[SettingsT, FittedT]):
    """Designs are checked against these classes, so their modules import heavy libraries on use."""

    version: ClassVar[int] = 1  # Raise it when predictions change, so that stored cells are redone.
    description: ClassVar[Description] = Description()  # Or `describe`, if settings change it.
    settings_type: ClassVar[type[Spec]] = Settings  # Every setting, with its default.
    # Settings newer than stored cells. At their defaults they stay out of a cell's key.
    added_settings: ClassVar[tuple[str, ...]] = ()
    default_search: ClassVar[Mapping[str, Sequence[Any]]] = {}
    default_tuning: ClassVar[str] = "grid"
    default_rescale: ClassVar[bool] = False
    preparation_keys: ClassVar[tuple[str, ...]] = ()  # Settings read by __init__: never searched.
    operating_settings: ClassVar[tuple[str, ...]] = ()  # They change no prediction, and so no key.
    path_settings: ClassVar[tuple[str, ...]] = ("parser", "encoder", "word_vectors")
    # When scores come and go from 0 to 1, and not on their prompt's own scale.
    unit_scores: ClassVar[Literal["never", "across_scales", "always"]] = "never"
    reads_prompt_columns: ClassVar[bool] = True  # If so, editing the prompts file redoes its cells.
    stops_early: ClassVar[bool] = False  # `fit` always gets a Validation.
    needs_traits: ClassVar[bool] = False
    uses_device: ClassVar[bool] = False  # It trains on a GPU if there is one.
    fits_on_a_gpu: ClassVar[int] = 1  # How many of its cells may train on one card at once.
    releases_gil: ClassVar[bool] = False  # Its tasks gain from threads as much as from processes.

    def __init__(self, pool: Pool, settings: SettingsT, hardware: Hardware) -> None:
        self.pool, self.settings, self.hardware = pool, settings, hardware

    @classmethod
    def describe(cls, settings: SettingsT) -> Description:
        return cls.description

    @classmethod
    def is_random(cls, settings: SettingsT) -> bool:
        """Whether another seed gives other predictions from the same sample."""
        return True

    @classmethod
    def needs_training(cls, settings: SettingsT) -> bool:
        """If not, `fit` may get an empty sample."""
        return True

    @classmethod
    def runs(cls, settings: SettingsT) -> int:
        """How many times it scores each response after one training. See `predict_run`."""
        return 1

    @classmethod
    def resources(cls, settings: SettingsT) -> dict[str, str]:
        """The versions or hashes of the parser, encoder and files that predictions depend on.

        Quick, since planning calls it. Raises StudyError if one is missing.
        """
        return {}

    @classmethod
    def secrets(cls) -> list[str]:
        """Any that its own code holds, to be taken out of its errors before they are written."""
        return []

    @classmethod
    def check_texts(cls, texts: Iterable[str], settings: SettingsT) -> None:
        """Raise StudyError if it cannot read one prompt's responses. Planning calls it."""

    @classmethod
    def check_prompt(cls, prompt: Prompt, settings: SettingsT) -> None:
        """Raise StudyError if the prompt lacks something that it reads. Planning calls it."""

    @classmethod
    def named_in_results(cls, settings: SettingsT) -> dict[str, str]:
        """What a reader of any result must be told, such as the scaling or the word vectors."""
        return {}

    @classmethod
    def reads_prompts(cls, settings: SettingsT) -> bool:
        """Whether it reads a prompt's wording, or its title where the wording is not known."""
        return False

    @classmethod
    def reads_further_ratings(cls, settings: SettingsT) -> bool:
        return False

    @classmethod
    def borrows_device(cls, settings: SettingsT, n_train: int) -> bool:
        """Whether it trains on the CPU, but has an encoder or products for a GPU to speed up."""
        return False

    @classmethod
    def bytes_needed(cls, n_train: int, n_test: int, characters: float) -> float:
        """Roughly the memory of one cell. `characters` is the length of all its texts."""
        return 30 * characters

    @classmethod
    def fill_caches(cls, pool: Pool, settings: SettingsT, hardware: Hardware) -> None:
        """Parse and embed texts on all cores, once, before tasks are shared out."""

    @abstractmethod
    def fit(
        self, sample: Sample, settings: SettingsT, seed: int, validation: Validation | None
    ) -> FittedT:
        """Train. The result must also serve a scorer whose pool extends this one's."""

    @abstractmethod
    def predict(self, fitted: FittedT, rows: Rows) -> Floats | Predictions:
        """Raw scores. A scorer with traits gives rows by outputs, the holistic score first."""

    def predict_run(self, fitted: FittedT, rows: Rows, run: int) -> Floats | Predictions:
        """One of several repeated runs, counted from 1."""
        return self.predict(fitted, rows)

    def learnt_settings(self, fitted: FittedT) -> dict[str, Any]:
        """What `fit` chose for itself. Results show it beside the tuned hyperparameters."""
        return {}

    def held_out(self, fitted: FittedT) -> Floats | None:
        """For each row of the sample, a prediction made without its score, if `fit` made any.

        NaN where there is none. Probabilities are calibrated on these.
        """
        return None

    @classmethod
    def check_saving(cls, settings: SettingsT) -> None:
        """Raise StudyError if what it learns cannot be saved. Called before training."""

    @classmethod
    def saved_types(cls) -> Sequence[type]:
        """The dataclasses and named tuples in `to_saved`. A saved folder can name no others."""
        return ()

    @classmethod
    def saved_settings(cls, settings: SettingsT) -> SettingsT:
        """Without the files that only training reads, which a saved scorer must not ask for."""
        return settings

    def to_saved(self, fitted: FittedT) -> Any:
        """As `study.files.state` can write it, with no response's text and no need of this pool."""
        return fitted

    @classmethod
    def from_saved(cls, saved: Any, settings: SettingsT) -> FittedT:
        """What `predict` takes, on a pool of new responses alone. `settings` are as tuned."""
        return saved

    def predict_held_out(
        self, sample: Sample, folds: Sequence[Rows], candidates: Sequence[SettingsT], seed: int
    ) -> Floats:
        """Candidates by responses: each fold of the sample, predicted from the other folds."""
        predicted = np.empty((len(candidates), len(sample.rows)))
        for held in folds:
            rest = sample.take(np.delete(np.arange(len(sample.rows)), held))
            for each, settings in zip(predicted, candidates, strict=True):
                given = self.predict(self.fit(rest, settings, seed, None), sample.rows[held])
                each[held] = Predictions.checked(given, len(held)).scores
        return predicted
