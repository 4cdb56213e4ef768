"""Choosing a scorer's settings and training it. Only the training sample is ever in reach."""

from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from study.metrics.scale import Floats, rescale
from study.scorers.contract import Rows, Sample, Scorer, Validation, holistic
from study.scorers.judging import Judge
from study.scorers.trials import TrialLog, search_by_tpe
from study.spec import Spec

CALIBRATION_FOLDS = 3
PATH_SETTINGS = ("parser", "encoder", "word_vectors")


class Tuning(Spec):
    method: Literal["grid", "tpe"] | None = None
    criterion: Literal["mse", "qwk"] | None = None
    folds: int = Field(3, ge=2, le=100)
    trials: int = Field(20, ge=1, le=10_000)
    startup_trials: int = Field(5, ge=0)
    pruning: Literal["median", "none"] = "median"
    seed: int = Field(12, ge=0, lt=2**32)

    def with_defaults(self, default_method: str) -> "Tuning":
        method = self.method or default_method
        criterion = self.criterion or ("mse" if method == "grid" else "qwk")
        return self.model_copy(update={"method": method, "criterion": criterion})


@dataclass(frozen=True)
class Recipe:
    """All that a design says about how to train one scorer."""

    kind: type[Scorer]
    settings: Spec
    search: dict[str, list[Any]]  # Keys in alphabetical order. Empty when there is no tuning.
    tuning: Tuning | None
    rescale: bool = False

    def resolved(self) -> dict[str, Any]:
        return {
            "settings": self.settings.model_dump(mode="json", exclude=set(self.search)),
            "search": self.search,
            "tuning": self.tuning.model_dump() if self.tuning else "none",
            "rescale": self.rescale,
        }

    def settings_with(self, chosen: dict[str, Any]) -> Spec:
        return self.kind.settings_type.model_validate(dict(self.settings) | chosen)

    def located(self, base: Path) -> "Recipe":
        """With the settings that name a file or folder under `base` made absolute."""
        named = {key: getattr(self.settings, key, None) for key in PATH_SETTINGS}
        paths = {key: base / name for key, name in named.items() if isinstance(name, str)}
        found = {key: str(path.resolve()) for key, path in paths.items() if path.exists()}
        return replace(self, settings=self.settings_with(found))

    def fixed_at(self, chosen: dict[str, Any]) -> "Recipe":
        return Recipe(self.kind, self.settings_with(chosen), {}, None, self.rescale)

    def grid(self) -> list[dict[str, Any]]:
        """In scikit-learn's order, which settles ties. With no search it has one empty point."""
        return [dict(zip(self.search, at, strict=True)) for at in product(*self.search.values())]

    @property
    def holds_out(self) -> bool:
        return self.kind.stops_early or (self.tuning is not None and self.tuning.method == "tpe")


@dataclass(frozen=True)
class Model:
    fitted: Any
    chosen: dict[str, Any]
    calibration: tuple[Floats, Floats] | None  # Human scores and held-out predictions.

    @classmethod
    def of(
        cls, fitted: Any, chosen: dict[str, Any], calibration: tuple[Floats, Floats] | None
    ) -> "Model":
        if calibration is not None and np.ptp(calibration[1]) < 1e-9:
            return cls(fitted, chosen | {"rescaled": "no: its predictions were constant"}, None)
        return cls(fitted, chosen, calibration)

    def predict(self, scorer: Scorer, rows: Rows) -> Floats:
        """Rows by outputs, the holistic score first."""
        predicted = np.array(scorer.predict(self.fitted, rows), float).reshape(len(rows), -1)
        if self.calibration is not None:
            predicted[:, 0] = rescale(predicted[:, 0], *self.calibration)
        return predicted


def train(
    scorer: Scorer,
    recipe: Recipe,
    sample: Sample,
    judge: Judge,
    seed: int,
    validation_share: float = 0.15,
    log: TrialLog | None = None,
) -> Model:
    """Folds and the validation set are stretches of the sample, so give it in random order."""
    if not recipe.holds_out:
        return _by_cross_validation(scorer, recipe, sample, judge, seed)
    positions = np.arange(len(sample.rows))
    n_held = max(2, round(validation_share * len(positions)))
    rest, held = sample.take(positions[:-n_held]), sample.take(positions[-n_held:])
    criterion = recipe.tuning.criterion if recipe.tuning else None

    def attempt(chosen: dict[str, Any], report: Any) -> tuple[float, tuple[Any, Floats]]:
        validation = Validation(held.rows, lambda predicted: judge.qwk(held, predicted), report)
        fitted = scorer.fit(rest, recipe.settings_with(chosen), seed, validation)
        predicted = holistic(scorer.predict(fitted, held.rows))
        return float(judge.merit(criterion, held, predicted[None])[0]), (fitted, predicted)

    if recipe.tuning and recipe.tuning.method == "tpe":
        chosen, outcome = search_by_tpe(attempt, recipe.search, recipe.tuning, log or TrialLog())
    else:
        tried = ((*attempt(point, lambda *_: None), point) for point in recipe.grid())
        _, outcome, chosen = max(tried, key=lambda each: each[0])
    fitted, predicted = outcome
    chosen = chosen | scorer.learnt_settings(fitted)
    return Model.of(fitted, chosen, (held.scores, predicted) if recipe.rescale else None)


def _by_cross_validation(
    scorer: Scorer, recipe: Recipe, sample: Sample, judge: Judge, seed: int
) -> Model:
    grid, tuning = recipe.grid(), recipe.tuning
    best, calibration = 0, None
    if len(grid) > 1 or recipe.rescale:
        n_folds = min(tuning.folds if tuning else CALIBRATION_FOLDS, len(sample.rows))
        folds = np.array_split(np.arange(len(sample.rows)), n_folds)
        candidates = [recipe.settings_with(point) for point in grid]
        predicted = scorer.predict_held_out(sample, folds, candidates, seed)
        if tuning:
            merits = [judge.merit(tuning.criterion, sample.take(f), predicted[:, f]) for f in folds]
            best = int(np.argmax(np.mean(merits, axis=0)))
        calibration = (sample.scores, predicted[best]) if recipe.rescale else None
    fitted = scorer.fit(sample, recipe.settings_with(grid[best]), seed, None)
    return Model.of(fitted, grid[best] | scorer.learnt_settings(fitted), calibration)
