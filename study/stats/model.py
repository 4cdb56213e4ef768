"""Linear mixed models: `lmer` and the fitted model that it returns."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from study.errors import StudyError, suggestion
from study.stats import bootstrap, components, display, marginal_means, notes, prediction
from study.stats.comparison import compare
from study.stats.contrasts import Weights, coefficient_rows, pairwise, weighted
from study.stats.elimination import System
from study.stats.fixed_design import FixedDesign, independent_columns
from study.stats.formula import Formula, Term, label, parse_formula
from study.stats.hypotheses import at_covariate_means, type2, type3
from study.stats.inference import METHODS, Residual
from study.stats.likelihood import Likelihood
from study.stats.marginal_means import At, Names, Per
from study.stats.optimize import minimise
from study.stats.random_design import RandomDesign
from study.stats.variables import ModelFrame, Reference, model_frame
from study.threads import one_thread

DEFAULT_DF = "satterthwaite"


@one_thread
def lmer(
    formula: str, frame: pd.DataFrame, reml: bool = True, reference: Reference = "first"
) -> "LinearMixedModel":
    """Fit a formula in lme4's notation, with or without random terms.

    Text, booleans and categoricals are factors. Rows with a missing value are left out and
    counted. `reference` is "first", "last" or a mapping such as {"dataset": "Other"}.
    """
    parsed = parse_formula(formula)
    data = model_frame(parsed, pd.DataFrame(frame), reference)
    fixed = FixedDesign(parsed.fixed, data.values, len(data.response))
    system = System(RandomDesign(parsed.random, data))
    return LinearMixedModel(parsed, data, Likelihood(fixed, system, data.response, reml))


class LinearMixedModel:
    """A fitted model. Wherever a method takes `df`, that is "satterthwaite", "kenward_roger" or
    "containment"; without random terms all three give the exact residual df."""

    def __init__(
        self, formula: Formula, frame: ModelFrame, likelihood: Likelihood, restarts: bool = True
    ) -> None:
        self.formula, self.frame, self.likelihood = formula, frame, likelihood
        self.fixed, self.random = likelihood.fixed, likelihood.system.design
        self.optimum = minimise(likelihood, restarts)
        self.point = self.optimum.point
        self.reml = likelihood.reml
        self.converged = self.optimum.converged
        self.is_singular = self.optimum.is_singular
        self.n_used, self.n_dropped = self.fixed.n, frame.n_dropped
        self.dropped_columns = [column.name for column in self.fixed.dropped]
        self.n_parameters = self.fixed.rank + len(self.random.rows) + 1
        self._inference: dict[str, Residual] = {}

    @one_thread
    def refit(
        self, response: ArrayLike | None = None, reml: bool | None = None, restarts: bool = True
    ) -> "LinearMixedModel":
        """The same design with another response (one value per row used) or criterion.

        Without `restarts`, the first minimum found is taken, which is quicker for simulations.
        """
        y = self.likelihood.y if response is None else np.asarray(response, dtype=float)
        if y.shape != (self.n_used,) or not np.isfinite(y).all():
            raise StudyError(f"The response must be {self.n_used:,} numbers, one per row used.")
        method = self.reml if reml is None else reml
        likelihood = Likelihood(self.fixed, self.likelihood.system, y, method)
        return LinearMixedModel(self.formula, self.frame, likelihood, restarts)

    @cached_property
    def by_ml(self) -> "LinearMixedModel":
        return self.refit(reml=False) if self.reml else self

    @cached_property
    def reml_criterion(self) -> float:
        """−2 × the greatest restricted log likelihood."""
        return (self if self.reml else self.refit(reml=True)).point.criterion

    @property
    def log_likelihood(self) -> float:
        """As in R: restricted after REML, unless the model has no random terms."""
        return -(self if self.formula.random else self.by_ml).point.criterion / 2

    @property
    def aic(self) -> float:
        return 2 * self.n_parameters - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return float(np.log(self.n_used) * self.n_parameters - 2 * self.log_likelihood)

    @property
    def levels(self) -> dict[str, list[str]]:
        """Each factor's levels, in order."""
        return {str(node): list(factor.levels) for node, factor in self.frame.factors.items()}

    @property
    def references(self) -> dict[str, str]:
        return {str(node): f.levels[f.reference] for node, f in self.frame.factors.items()}

    @property
    def n_groups(self) -> dict[str, int]:
        pairs = zip(self.random.groups, self.random.levels, strict=True)
        return {label(group): len(levels) for group, levels in pairs}

    @cached_property
    def empty_cells(self) -> dict[str, list[str]]:
        """For each interaction of factors, the combinations of levels that no row has."""
        return notes.empty_cells(self.fixed)

    @cached_property
    def notes(self) -> list[str]:
        """What a reader of the tables needs to know about this fit."""
        return notes.fit_notes(self)

    def inference(self, df: str = DEFAULT_DF) -> Residual:
        name = str(df).lower().replace("-", "_")
        if name not in METHODS:
            raise StudyError(f"'{df}' is not a method for the df.", suggestion(df, METHODS))
        name = name if self.formula.random else Residual.name
        if name not in self._inference:
            self._inference[name] = METHODS[name](self.optimum)
        return self._inference[name]

    @one_thread
    def coefficients(self, df: str = DEFAULT_DF, level: float = 0.95) -> pd.DataFrame:
        estimates = self.inference(df).estimates(np.eye(self.fixed.rank), level)
        return pd.DataFrame({"term": [column.name for column in self.fixed.columns], **estimates})

    def vcov(self, df: str = DEFAULT_DF) -> pd.DataFrame:
        """The covariance of the coefficients; Kenward-Roger's is the adjusted one."""
        names, root = [column.name for column in self.fixed.columns], self.point.to_whitened
        return pd.DataFrame(root @ self.inference(df).covariance @ root.T, names, names)

    def variances(self) -> pd.DataFrame:
        return components.variances(self)

    def correlations(self) -> pd.DataFrame:
        """The covariance and correlation of each pair of effects within a random term."""
        return components.correlations(self)

    def icc(self) -> pd.DataFrame:
        """Each grouping factor's share of the variance that the fixed terms leave."""
        return components.icc(self)

    def r_squared(self) -> dict[str, float]:
        """Nakagawa and Schielzeth's marginal and conditional R²."""
        return components.r_squared(self)

    @cached_property
    def _type3(self) -> dict[Term, np.ndarray]:
        return type3(self.fixed)

    def hypotheses(self, type: int = 3, covariates: str = "zero") -> dict[Term, np.ndarray]:
        """Each term's matrix L, with a column for each row of `coefficients()`."""
        if type not in (2, 3) or covariates not in ("zero", "mean"):
            raise StudyError("Tests are of type 2 or 3, with covariates at 'zero' or their 'mean'.")
        if covariates == "mean":
            return at_covariate_means(self.fixed, type3 if type == 3 else type2)
        return self._type3 if type == 3 else type2(self.fixed)

    @one_thread
    def anova(self, df: str = DEFAULT_DF, type: int = 3, covariates: str = "zero") -> pd.DataFrame:
        """An F test of each term.

        As in R and SAS, a term that interacts with a covariate is tested where that is zero;
        `covariates="mean"` tests it at the covariate's mean.
        """
        inference, hypotheses = self.inference(df), self.hypotheses(type, covariates)
        tests = [inference.test(rows, term) for term, rows in hypotheses.items()]
        return _f_table([label(term) for term in hypotheses], tests)

    def test(self, weights: Weights | ArrayLike, df: str = DEFAULT_DF) -> pd.DataFrame:
        """The joint F test that several weighted sums of the coefficients are all zero."""
        _, rows = coefficient_rows(self.fixed, weights)
        independent, _ = independent_columns((rows @ self.point.to_whitened).T)
        return _f_table(["joint"], [self.inference(df).test(rows[independent])])

    def emmeans(
        self,
        factor: Names = (),
        by: Names = (),
        *,
        at: At | None = None,
        df: str = DEFAULT_DF,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Marginal means: other factors weighted equally, covariates at their means or `at`."""
        return marginal_means.grid(self, factor, by, at).table(self.inference(df), level)

    def emtrends(
        self,
        factor: Names,
        covariate: str,
        by: Names = (),
        *,
        per: Per = 1,
        at: At | None = None,
        df: str = DEFAULT_DF,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Marginal slopes, `per` so many units of the covariate or per "doubling" of its column."""
        grid = marginal_means.grid(self, factor, by, at, covariate, per)
        return grid.table(self.inference(df), level)

    def pairs(
        self,
        factor: Names,
        by: Names = (),
        *,
        trend: str | None = None,
        per: Per = 1,
        adjust: str = "tukey",
        at: At | None = None,
        df: str = DEFAULT_DF,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Every difference of marginal means, or of the slopes on `trend`, within each `by`."""
        grid = marginal_means.grid(self, factor, by, at, trend, per)
        return pairwise(grid, self.inference(df), adjust, level)

    def contrast(
        self,
        weights: Weights | ArrayLike,
        factor: Names = (),
        by: Names = (),
        *,
        trend: str | None = None,
        per: Per = 1,
        adjust: str = "none",
        at: At | None = None,
        df: str = DEFAULT_DF,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """Weighted sums of a factor's marginal means or slopes; with no factor, of coefficients.

        For example `{"new - old": {"blend": 1, "svr": -1}}`.
        """
        grid = marginal_means.coefficient_grid(self.fixed)
        if factor:
            grid = marginal_means.grid(self, factor, by, at, trend, per)
        return weighted(grid, weights, self.inference(df), adjust, level)

    def random_effects(self, level: float = 0.95) -> pd.DataFrame:
        """Each level's predicted effects, with lme4's conditional standard errors."""
        return prediction.random_effects(self, level)

    def predict(
        self, frame: pd.DataFrame | None = None, *, random: bool = True, level: float = 0.95
    ) -> pd.DataFrame:
        """Predictions, with intervals for the group's mean and for one more observation.

        A level that the fit has not seen, or a missing grouping column, stands for a new group,
        whose variance widens both. `random=False` treats every group as new.
        """
        return prediction.predict(self, self.frame.data if frame is None else frame, random, level)

    def residuals(self) -> pd.DataFrame:
        """Fitted values, random effects included, with raw and scaled residuals."""
        return prediction.residuals(self)

    def simulate(self, seed: int | np.random.Generator = 1) -> np.ndarray:
        """A new response from the fitted model, with new random effects."""
        return bootstrap.simulate(self, np.random.default_rng(seed))

    def bootstrap(self, draws: int = 1000, seed: int = 1, level: float = 0.95) -> pd.DataFrame:
        """Parametric bootstrap intervals of the coefficients, standard deviations and ICCs."""
        return bootstrap.intervals(self, draws, seed, level)

    def compare(self, *others: "LinearMixedModel") -> pd.DataFrame:
        """Likelihood-ratio tests, AIC and BIC of this model and others, all by ML."""
        return compare(self, *others)

    def summary(self, df: str = DEFAULT_DF, type: int = 3) -> str:
        return display.as_text(display.overview(self, df, type))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return display.as_html(display.overview(self, DEFAULT_DF, 3))


def _f_table(
    terms: Sequence[str], tests: Sequence[tuple[int, float, float, float]]
) -> pd.DataFrame:
    num_df, den_df, statistic, p_value = np.reshape(tests, (-1, 4)).T
    columns: Mapping[str, Any] = {
        "term": terms,
        "num_df": num_df.astype(int),
        "den_df": den_df,
        "statistic": statistic,
        "p_value": p_value,
        "partial_eta_squared": statistic * num_df / (statistic * num_df + den_df),
    }
    return pd.DataFrame(columns)
