"""Any of our scorers as a scikit-learn regressor on raw texts."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from study.data.pool import Pool, Prompt, Sample
from study.design.document import Document
from study.design.imports import Imported
from study.design.scorers import read_scorer
from study.errors import StudyError
from study.features.hardware import Hardware
from study.metrics.scale import Floats, Scale
from study.scorers.contract import Predictions
from study.scorers.recipe import Recipe
from study.scorers.trained import train

SMALLEST_SAMPLE = 3
MOST_INFERRED_STEPS = 1000


def scorer(model: str, **keys: Any) -> "TextScorer":
    """A regressor on raw texts. It takes the keys of a design's scorer, such as `features`."""
    own = {key: keys.pop(key) for key in TextScorer().get_params() if key in keys}
    if keys:
        own["settings"] = {**own.get("settings", {}), **keys}
    estimator = TextScorer(model, **own)
    estimator.recipe()  # A mistake is reported here and not at the first fit.
    estimator.declared_scale()
    return estimator


class TextScorer(RegressorMixin, BaseEstimator):
    """`scale` is (min, max) or (min, max, step); without it the training scores span the scale.

    `prompt` is a row of a prompts file, as in {"prompt_text": ..., "rubric": ...}.
    """

    def __init__(
        self,
        model: str = "ngram_svr",
        *,
        scale: Sequence[float] | Mapping[str, float] | None = None,
        prompt: Mapping[str, str] | None = None,
        settings: dict[str, Any] | None = None,
        search: dict[str, list[Any]] | None = None,
        tuning: dict[str, Any] | str | None = None,
        rescale: bool | None = None,
        n_jobs: int | None = None,
        device: str = "auto",
        random_state: int = 1,
    ) -> None:
        self.model, self.scale, self.prompt = model, scale, prompt
        self.settings, self.search, self.tuning, self.rescale = settings, search, tuning, rescale
        self.n_jobs, self.device, self.random_state = n_jobs, device, random_state

    def recipe(self) -> Recipe:
        keys = ("model", "settings", "search", "tuning", "rescale")
        block = {key: getattr(self, key) for key in keys if getattr(self, key) is not None}
        designed = read_scorer(Document(block), ())
        if isinstance(designed, Imported):
            raise StudyError("Imported predictions cannot be fitted.", "Use them in a design.")
        return designed.recipe

    def declared_scale(self) -> Scale | None:
        if self.scale is None:
            return None
        try:
            return Scale(**self.scale) if isinstance(self.scale, Mapping) else Scale(*self.scale)
        except (TypeError, ValueError):
            remedy = "Give (min, max) or (min, max, step), with a whole number of steps between."
            raise StudyError(f"{self.scale!r} is not a scale.", remedy) from None

    def fit(
        self,
        X: Iterable[str],
        y: ArrayLike,
        traits: ArrayLike | None = None,
        second_scores: ArrayLike | None = None,
    ) -> Self:
        """The order of the rows changes nothing.

        `traits` has a column for each trait, from 0 to 1. `second_scores` has any number of
        columns of further ratings, in no order, with NaN where there is none.
        """
        recipe, texts = self.recipe(), _texts(X)
        sample = _sample(len(texts), y, traits, second_scores)
        if recipe.needs_training and len(texts) < SMALLEST_SAMPLE:
            raise StudyError(f"Training takes at least {SMALLEST_SAMPLE} texts.")
        if recipe.kind.needs_traits and traits is None:
            raise StudyError(f"{self.model} learns trait scores.", "Pass `traits` to fit.")
        recipe.resources()
        recipe.check_texts(texts)
        scale = self.declared_scale()
        if scale:
            _refuse_off_scale(sample, scale)
        columns = dict(self.prompt or {})
        wording = columns.pop("prompt_text", "")
        prompt = Prompt("texts", "texts", scale or _spanned(sample.scores), wording, columns)
        texts, sample = _shuffled(texts, sample, self.random_state)
        pool = Pool(texts, np.zeros(len(texts), int), [prompt])
        prepared = recipe.prepare(pool, self._hardware(recipe, len(texts)))
        self.trained_ = train(prepared, recipe, sample, self.random_state)
        self.best_params_ = self.trained_.chosen
        return self

    def predict(self, X: Iterable[str]) -> Floats:
        """Unrounded scores; NaN where the scorer gives none."""
        return self.predictions(X).scores

    def predictions(self, X: Iterable[str], run: int = 1) -> Predictions:
        """The scores with any traits, the reason for each missing score, and what they cost."""
        check_is_fitted(self)
        texts, trained = _texts(X), self.trained_
        if not texts:
            return Predictions(np.empty((0, 1)))
        trained.recipe.check_texts(texts)
        return trained.predict(texts, trained.pool.prompts[0], self._hardware(trained.recipe), run)

    def _hardware(self, recipe: Recipe, n_train: int = 0) -> Hardware:
        return recipe.hardware(self.n_jobs, self.device, n_train)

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


def _sample(
    count: int, y: ArrayLike, traits: ArrayLike | None, further: ArrayLike | None
) -> Sample:
    scores = _columns("y", y, count)
    if scores.shape[1] != 1 or not np.isfinite(scores).all():
        raise StudyError(f"There must be one finite score for each of the {count} texts.")
    return Sample(
        np.arange(count),
        scores[:, 0],
        None if traits is None else _columns("traits", traits, count),
        None if further is None else np.sort(_columns("second_scores", further, count), axis=1),
    )


def _columns(name: str, given: ArrayLike, count: int) -> Floats:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError) as error:
        remedy = "Give numbers, with NaN for a missing rating or trait."
        raise StudyError(f"`{name}` is not numeric: {error}.", remedy) from None
    if values.ndim not in (1, 2) or len(values) != count:
        cause = f"`{name}` has the shape {values.shape}."
        raise StudyError(cause, f"Give one row of scores for each of the {count} texts.")
    return values[:, None] if values.ndim == 1 else values


def _refuse_off_scale(sample: Sample, scale: Scale) -> None:
    off = sample.scores[~scale.holds(sample.scores)]
    if (further := sample.further_ratings) is not None:
        off = np.append(off, further[(further < scale.min) | (further > scale.max)])
    if len(off):
        remedy = "Correct `scale` or the scores. A missing further rating is NaN."
        raise StudyError(f"The score {off[0]:g} is not on the scale {scale}.", remedy)


def _shuffled(texts: list[str], sample: Sample, seed: int) -> tuple[list[str], Sample]:
    """In a random order that depends only on what the rows hold, since folds are stretches."""
    given = (sample.scores, sample.traits, sample.further_ratings)
    numbers = np.nan_to_num(np.column_stack([each for each in given if each is not None]), nan=-1e9)
    by_content = sorted(range(len(texts)), key=lambda row: (texts[row], *numbers[row]))
    order = np.random.default_rng(seed).permutation(np.array(by_content, np.intp))
    return [texts[row] for row in order], replace(sample.take(order), rows=sample.rows)


def _spanned(scores: Floats) -> Scale:
    """A grid from the lowest to the highest score, in the smallest step between two of them."""
    points = np.unique(scores)
    if not len(points):
        raise StudyError("With no training scores the scale is not known.", "Give `scale`.")
    if len(points) == 1:
        return Scale(points[0], points[0] + 1)
    steps = min(round(np.ptp(points) / np.diff(points).min()), MOST_INFERRED_STEPS)
    return Scale(points[0], points[-1], np.ptp(points) / steps)
