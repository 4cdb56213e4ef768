"""Any of our scorers as a scikit-learn regressor on raw texts."""

from collections.abc import Iterable
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from study.design.document import Document
from study.design.scorers import Trained, read_scorer
from study.errors import StudyError
from study.metrics.scale import Floats, Scale
from study.scorers.contract import Hardware, Pool, Prompt, Sample, Scorer
from study.scorers.judging import Judge
from study.scorers.tuning import Recipe, train

SMALLEST_SAMPLE = 3


def scorer(model: str, **keys: Any) -> "TextScorer":
    """A regressor on raw texts. It takes the keys of a design's scorer, such as `features`."""
    own = {key: keys.pop(key) for key in TextScorer().get_params() if key in keys}
    if keys:
        own["settings"] = {**own.get("settings", {}), **keys}
    estimator = TextScorer(model, **own)
    estimator.recipe()  # A mistake is reported here and not at the first fit.
    return estimator


class TextScorer(RegressorMixin, BaseEstimator):
    """Folds are consecutive stretches of the texts, as in GridSearchCV, so shuffle sorted data."""

    def __init__(
        self,
        model: str = "ngram_svr",
        *,
        settings: dict[str, Any] | None = None,
        search: dict[str, list[Any]] | None = None,
        tuning: dict[str, Any] | str | None = None,
        rescale: bool | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        random_state: int = 1,
    ) -> None:
        self.model, self.settings, self.search, self.tuning = model, settings, search, tuning
        self.rescale, self.n_jobs, self.device = rescale, n_jobs, device
        self.random_state = random_state

    def recipe(self) -> Recipe:
        keys = ("model", "settings", "search", "tuning", "rescale")
        block = {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
        designed = read_scorer(Document(block), ())
        if not isinstance(designed, Trained):
            raise StudyError("Imported predictions cannot be fitted.", "Use them in a design.")
        return designed.recipe

    def fit(
        self,
        X: Iterable[str],
        y: ArrayLike,
        traits: ArrayLike | None = None,
        second_scores: ArrayLike | None = None,
    ) -> Self:
        """`traits` has a column for each trait, from 0 to 1, for the scorers that need them."""
        recipe, texts, scores = self.recipe(), _texts(X), np.asarray(y, dtype=float)
        if scores.shape != (len(texts),) or not np.isfinite(scores).all():
            raise StudyError(f"There must be one finite score for each of the {len(texts)} texts.")
        if len(texts) < SMALLEST_SAMPLE:
            raise StudyError(f"Training takes at least {SMALLEST_SAMPLE} texts.")
        if recipe.kind.needs_traits and traits is None:
            raise StudyError(f"{self.model} learns trait scores.", "Pass `traits` to fit.")
        recipe.kind.resources(recipe.settings)
        self.texts_, self.recipe_ = texts, recipe
        self.judge_ = Judge(np.zeros(len(texts), int), [_spanned(scores)], recipe.kind.unit_scores)
        rows = np.arange(len(texts))
        second = None if second_scores is None else np.asarray(second_scores, dtype=float)
        given = None if traits is None else np.asarray(traits, dtype=float).reshape(len(rows), -1)
        sample = self.judge_.for_training(Sample(rows, scores, given, second))
        if recipe.holds_out:
            sample = sample.take(np.random.default_rng(self.random_state).permutation(rows))
        self.model_ = train(self._prepared(texts), recipe, sample, self.judge_, self.random_state)
        self.best_params_ = self.model_.chosen
        return self

    def predict(self, X: Iterable[str]) -> Floats:
        """Unrounded scores."""
        check_is_fitted(self)
        texts = _texts(X)
        if not texts:
            return np.empty(0)
        rows = len(self.texts_) + np.arange(len(texts))
        predicted = self.model_.predict(self._prepared(self.texts_ + texts), rows)[:, 0]
        return self.judge_.on_own_scale(np.zeros(len(texts), int), predicted)

    def _prepared(self, texts: list[str]) -> Scorer:
        kind, settings, device = self.recipe_.kind, self.recipe_.settings, "cpu"
        if kind.uses_device:
            from study.scorers.neural.devices import resolve

            device = resolve(self.device)[0]
        hardware = Hardware(joblib.effective_n_jobs(self.n_jobs or -1), device)
        return kind(
            Pool(texts, np.zeros(len(texts), int), [Prompt("texts", "texts")]), settings, hardware
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _texts(given: Iterable[str]) -> list[str]:
    texts = np.asarray(given if hasattr(given, "shape") else list(given), dtype=object)
    if isinstance(given, str) or texts.shape[1:] not in ((), (1,)):
        raise StudyError("Give a list or a column of texts.")
    for position, text in enumerate(np.ravel(texts)):
        if not isinstance(text, str):
            cause = f"Text {position} is {text!r}, which is not a string."
            raise StudyError(cause, "With pandas, read the file with keep_default_na=False.")
    return np.ravel(texts).tolist()


def _spanned(scores: Floats) -> Scale:
    """No scale is declared here, so validation rounds to a grid that spans the training scores."""
    points = np.unique(scores)
    if len(points) == 1:
        return Scale(points[0], points[0] + 1)
    steps = min(round(np.ptp(points) / np.diff(points).min()), 1000)
    return Scale(points[0], points[-1], np.ptp(points) / steps)
