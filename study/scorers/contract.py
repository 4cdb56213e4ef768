"""What every scorer is given and must do.

A scorer prepares a pool of texts once, without seeing scores, then fits and predicts on row
numbers. Its results may depend only on the rows that it is handed, never on the rest of the pool,
so that a cell is the same whichever other cells it is computed with.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from study.metrics.scale import Floats
from study.spec import Spec

Rows = NDArray[np.intp]
SettingsT = TypeVar("SettingsT", bound=Spec)
FittedT = TypeVar("FittedT")


@dataclass(frozen=True)
class Prompt:
    name: str  # As results spell it: `asap_aes/1`.
    title: str  # As its corpus spells it: `1`, `Distance learning`.
    text: str = ""  # Empty when the wording is not known.
    steps: int | None = None  # From the lowest to the highest score of its declared scale.


@dataclass(frozen=True)
class Pool:
    texts: Sequence[str]
    prompt_of: Rows  # For each text, its position in `prompts`.
    prompts: Sequence[Prompt]


@dataclass(frozen=True)
class Sample:
    """Rows of the pool with their scores."""

    rows: Rows
    scores: Floats
    traits: Floats | None = None  # Rows by traits, from 0 to 1; NaN where a prompt lacks one.
    second_scores: Floats | None = None  # On the scale of `scores`; NaN where there is none.

    def take(self, positions: Rows) -> "Sample":
        optional = (
            None if each is None else each[positions] for each in (self.traits, self.second_scores)
        )
        return Sample(self.rows[positions], self.scores[positions], *optional)


@dataclass(frozen=True)
class Validation:
    """Held-out training rows. Their scores stay outside the scorer."""

    rows: Rows
    quality: Callable[[Floats], float]  # Mean per-prompt QWK of holistic predictions for `rows`.
    # Call with each epoch's number and quality. It raises to prune a trial; let that pass.
    report: Callable[[int, float], None] = lambda step, quality: None


@dataclass(frozen=True)
class Hardware:
    threads: int = 1
    device: str = "cpu"  # As torch spells it, once `auto` has been resolved.


class Scorer(ABC, Generic[SettingsT, FittedT]):
    """Designs are checked against these classes, so their modules import heavy libraries on use."""

    version: ClassVar[int] = 1  # Raise it when predictions change, so that stored cells are redone.
    settings_type: ClassVar[type[Spec]]  # Every setting, with its default.
    default_search: ClassVar[Mapping[str, Sequence[Any]]] = {}
    default_tuning: ClassVar[str] = "tpe"
    default_rescale: ClassVar[bool] = False
    preparation_keys: ClassVar[tuple[str, ...]] = ()  # Settings read by __init__: never searched.
    unit_scores: ClassVar[bool] = True  # Scores run from 0 to 1 even within one prompt.
    stops_early: ClassVar[bool] = False  # `fit` always gets a Validation.
    needs_traits: ClassVar[bool] = False
    uses_device: ClassVar[bool] = False
    releases_gil: ClassVar[bool] = False  # Its tasks gain from threads as much as from processes.

    def __init__(self, pool: Pool, settings: SettingsT, hardware: Hardware) -> None:
        self.pool, self.settings, self.hardware = pool, settings, hardware

    @classmethod
    def resources(cls, settings: SettingsT) -> dict[str, str]:
        """The versions or hashes of the parser, encoder and files that predictions depend on.

        Quick, since planning calls it. Raises StudyError if one is missing.
        """
        return {}

    @classmethod
    def named_in_results(cls, settings: SettingsT) -> dict[str, str]:
        """What a reader of any result must be told, such as the scaling or the word vectors."""
        return {}

    @classmethod
    def reads_prompts(cls, settings: SettingsT) -> bool:
        """Whether it reads a prompt's wording, or its title where the wording is not known."""
        return False

    @classmethod
    def reads_second_ratings(cls, settings: SettingsT) -> bool:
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
    def predict(self, fitted: FittedT, rows: Rows) -> Floats:
        """Raw scores. A scorer with traits gives rows by outputs, the holistic score first."""

    def learnt_settings(self, fitted: FittedT) -> dict[str, Any]:
        """What `fit` chose for itself. Results show it beside the tuned hyperparameters."""
        return {}

    def predict_held_out(
        self, sample: Sample, folds: Sequence[Rows], candidates: Sequence[SettingsT], seed: int
    ) -> Floats:
        """Candidates by responses: each fold of the sample, predicted from the other folds."""
        predicted = np.empty((len(candidates), len(sample.rows)))
        for held in folds:
            rest = sample.take(np.delete(np.arange(len(sample.rows)), held))
            for each, settings in zip(predicted, candidates, strict=True):
                fitted = self.fit(rest, settings, seed, None)
                each[held] = holistic(self.predict(fitted, sample.rows[held]))
        return predicted


def holistic(predicted: Floats) -> Floats:
    return predicted if predicted.ndim == 1 else predicted[:, 0]
