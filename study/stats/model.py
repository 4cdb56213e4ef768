"""Linear mixed models: `lmer` and the fitted model that it returns."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse, special

from study.errors import StudyError, suggestion
from study.stats import display
from study.stats.bootstrap import Quantities
from study.stats.components import Components
from study.stats.denominator_df import METHODS, LogSD, Residual, Satterthwaite, Welch
from study.stats.dispersion import ErrorDesign
from study.stats.fitted import DEFAULT_DF, FittedModel
from study.stats.fixed_design import FixedDesign
from study.stats.formula import Formula, parse_formula, variables_in, without_factor
from study.stats.likelihood import Likelihood, linear_system
from study.stats.notes import METHOD_NAMES
from study.stats.optimize import Optimum, fit_progress, minimise, minimise_near
from study.stats.prediction import Conditional
from study.stats.random_design import Grouping, RandomDesign
from study.stats.variables import ModelFrame, Reference, model_frame
from study.threads import one_thread


@one_thread
def lmer(
    formula: str,
    frame: pd.DataFrame,
    reml: bool = True,
    reference: Reference = "first",
    *,
    weights: str | None = None,
    dispersion: str | None = None,
) -> "LinearMixedModel":
    """Fit a formula in lme4's notation, with or without random terms.

    Text, booleans and categoricals are factors. Rows with a missing value are left out and
    counted. `reference` is "first", "last" or a mapping such as {"dataset": "Other"}. A row's
    error variance is divided by its value in the column `weights`. `dispersion`, such as
    "~ log(train_size)", is a linear model for the log of the error's SD.
    """
    parsed = parse_formula(formula, weights, dispersion)
    data = model_frame(parsed, pd.DataFrame(frame), reference)
    likelihood = _likelihood(parsed, data, reml)
    with fit_progress(likelihood) as report:
        model = LinearMixedModel(parsed, data, minimise(likelihood, report=report))
    if not model.converged and model.optimum.has_vanishing_error:
        where = model.errors.where(int(np.argmax(model.precisions)))
        raise StudyError(
            f"The fit has no optimum: the error variance falls to zero {where}.",
            "The data are too few for this dispersion. Give it fewer terms, or leave it out.",
        )
    return model


def _likelihood(formula: Formula, frame: ModelFrame, reml: bool) -> Likelihood:
    fixed = FixedDesign(formula.fixed, frame.values, len(frame.response))
    system = linear_system(RandomDesign(formula.random, frame), ErrorDesign(formula, frame))
    return Likelihood(fixed, system, frame.response, reml)


class LinearMixedModel(FittedModel):
    """A fitted model. Wherever a method takes `df`, that is "satterthwaite", "kenward_roger" or
    "containment"; for a model of least squares all three give the exact residual df."""

    family, link = "gaussian", "identity"

    def __init__(self, formula: Formula, frame: ModelFrame, optimum: Optimum) -> None:
        self.optimum, self.point, chart = optimum, optimum.point, optimum.chart
        self.likelihood = likelihood = chart.likelihood
        self.reml, self.errors = likelihood.reml, likelihood.system.errors
        variance = self.point.variance
        self.precisions = self.errors.precisions(self.point.delta)
        root = np.sqrt(variance) * chart.axes * chart.sd @ chart.axes.T
        error = variance * float(np.mean(1 / self.precisions))
        residual = error if self.errors.width else variance * self.errors.mean_weight
        components = Components(chart.design, root, error, residual)
        super().__init__(
            formula, frame, likelihood.fixed, likelihood.y, components, optimum.converged
        )
        self.n_parameters = self.fixed.rank + likelihood.n_parameters + 1
        self._inference: dict[str, Residual] = {}

    @one_thread
    def on_resample(self, frame: pd.DataFrame) -> "LinearMixedModel":
        """The same formula fitted to other rows, starting from this fit's variances."""
        data = model_frame(self.formula, frame, "first")
        optimum = minimise_near(_likelihood(self.formula, data, self.reml), self.point.gamma)
        return LinearMixedModel(self.formula, data, optimum)

    @one_thread
    def refit(
        self, response: ArrayLike | None = None, reml: bool | None = None, restarts: bool = True
    ) -> "LinearMixedModel":
        """The same design with another response (one value per row used) or criterion.

        Without `restarts`, the first minimum found is taken, which is quicker for simulations.
        """
        y = self.response if response is None else np.asarray(response, dtype=float)
        if y.shape != (self.n_used,) or not np.isfinite(y).all():
            raise StudyError(f"The response must be {self.n_used:,} numbers, one per row used.")
        method = self.reml if reml is None else reml
        likelihood = Likelihood(self.fixed, self.likelihood.system, y, method)
        return LinearMixedModel(self.formula, self.frame, minimise(likelihood, restarts))

    def fit_to(self, frame: ModelFrame) -> "LinearMixedModel":
        likelihood = _likelihood(self.formula, frame, self.reml)
        return LinearMixedModel(self.formula, frame, minimise(likelihood))

    @cached_property
    def by_ml(self) -> "LinearMixedModel":
        return self.refit(reml=False) if self.reml else self

    @cached_property
    def reml_criterion(self) -> float:
        """−2 × the greatest restricted log likelihood."""
        return (self if self.reml else self.refit(reml=True)).point.criterion

    @property
    def log_likelihood(self) -> float:
        """As in R: restricted after REML, unless the model is one of least squares."""
        return -(self if self.likelihood.n_parameters else self.by_ml).point.criterion / 2

    def inference(self, df: str = DEFAULT_DF) -> Residual:
        name = str(df).lower().replace("-", "_")
        if name not in METHODS:
            raise StudyError(f"'{df}' is not a method for the df.", suggestion(df, METHODS))
        name = name if self.likelihood.n_parameters else Residual.name
        if name not in self._inference:
            rule = Welch if name == Satterthwaite.name and self._is_one_way else METHODS[name]
            self._inference[name] = rule(self.optimum)
        return self._inference[name]

    @property
    def _is_one_way(self) -> bool:
        """Whether each level of one factor has a mean and a variance, and the model no more."""
        variables, spread = variables_in(self.formula.fixed), variables_in(self.formula.dispersion)
        return (
            self.reml
            and not self.formula.random
            and len(variables) == 1
            and {*variables, *spread} <= set(self.frame.factors)
            and [without_factor(variables[0])] == list(map(without_factor, spread))
        )

    @one_thread
    def dispersion(self, level: float = 0.95) -> pd.DataFrame:
        """The coefficients of the log of the error's SD at a weight of 1, with t tests."""
        if not (design := self.errors.design):
            raise StudyError(
                "The model has no dispersion formula.", 'Fit it with dispersion="~ group", say.'
            )
        rule = LogSD(design, self._log_sd, Satterthwaite(self.optimum))
        estimates = rule.estimates(np.eye(design.rank), level)
        return pd.DataFrame({"term": [column.name for column in design.columns], **estimates})

    @property
    def _log_sd(self) -> np.ndarray:
        constant = np.log(self.point.variance * self.errors.mean_weight) / 2
        return self.errors.to_coefficients @ np.append(constant, self.point.delta)

    def quantities(self) -> Quantities:
        if not (design := self.errors.design):
            return super().quantities()
        own = zip(design.columns, self._log_sd, strict=True)
        return super().quantities() | {("dispersion", "", c.name): value for c, value in own}

    def estimate_tables(self, df: str) -> list[display.Part]:
        tables = super().estimate_tables(df)
        if self.errors.design:
            tables.insert(0, ("Log of the error's SD", display.estimates(self.dispersion())))
        return tables

    def covers_errors_of(self, smaller: FittedModel) -> bool:
        return isinstance(smaller, LinearMixedModel) and self.errors.covers(smaller.errors)

    def _is_identified(self) -> bool:
        """Whether the parameters move the covariance of the residuals in independent ways."""
        probes = np.random.default_rng(0).random((self.n_used, self.likelihood.n_parameters + 6))
        probes -= 0.5
        errors = np.column_stack([np.ones(self.n_used), self.errors.slopes])
        whole, left = (
            np.hstack([self.random.forms(u), u.T**2 / self.errors.weights @ errors])
            for u in (probes, probes - self.fixed.q @ (self.fixed.q.T @ probes))
        )
        lengths = np.linalg.norm(whole, axis=0) + np.finfo(float).tiny
        return bool(np.linalg.svdvals(left / lengths)[-1] > 1e-10)

    def doubts(self) -> list[str]:
        found = []
        if not self.converged:
            found.append(
                "The fit did not converge, so its estimates and tests are not reliable. The random "
                "terms may leave no error variance, or may be more than the data can support."
            )
        if self.likelihood.n_parameters and not self._is_identified():
            found.append(
                "The data cannot tell all the variances apart: a random term repeats a fixed term "
                "or another random term. Their estimates, and tests that rest on them, are "
                "arbitrary."
            )
        if self.optimum.has_vanishing_error:
            found.append(
                "The error variance is estimated as zero "
                f"{self.errors.where(int(np.argmax(self.precisions)))}, so the dispersion's "
                "coefficients mean nothing, and tests may be too liberal. Give it fewer terms."
            )
        if len(np.unique(self.response)) == 2:
            found.append(
                f"The outcome {self.formula.response} has only two values, for which a linear "
                "model's tests can be far off. Fit a binomial model with study.glmer."
            )
        return found + super().doubts()

    def r_squared(self) -> dict[str, float]:
        if self.formula.random:
            return super().r_squared()
        fitted = self.fixed.times(self.point.beta)
        explained = self.precisions @ (fitted - np.average(fitted, weights=self.precisions)) ** 2
        share = explained / (explained + self.point.residual_length**2)
        return dict.fromkeys(("marginal", "conditional"), float(share))

    def conditional(self, rows: sparse.csr_array) -> Conditional:
        point, size = self.point, rows.shape[1]
        products = rows @ (self.random.repeated(point.gamma) @ point.effects[:size])
        return Conditional(
            products[:, -1] * point.residual_length,
            point.inverse.conditional_variances(rows) * point.variance,
            -products[:, :-1] @ point.root[:-1, :-1].T @ self.fixed.r,
        )

    def predict(
        self, frame: pd.DataFrame | None = None, *, random: bool = True, level: float = 0.95
    ) -> pd.DataFrame:
        """Predictions, with intervals for the group's mean and for one more observation.

        A level that the fit has not seen, or a missing grouping column, stands for a new group,
        whose variance widens both. `random=False` treats every group as new. The second interval
        needs the columns of the weights and the dispersion too.
        """
        frame = self.frame.data if frame is None else frame
        mean, rule = self.linear_predictor(frame, random), self.inference()
        weights, spread = self.errors.on_rows(frame.iloc[mean.complete])
        error = rule.variance / weights * np.exp(2 * spread @ self.point.delta)
        both = np.array([mean.variance, mean.variance + error])
        df = np.full(both.shape, rule.residual_df)
        if isinstance(rule, Satterthwaite):
            # A known group's conditional variance is taken as a multiple of σ².
            of_new = np.einsum("ra,iab,rb->ri", mean.new, self.random.directions, mean.new)
            of_mean = rule.slopes(mean.slopes @ rule.root)
            of_mean[:, : of_new.shape[1]] += rule.variance * of_new
            of_value = of_mean + np.hstack([0 * of_new, 2 * spread * error[:, None]])
            df = np.array([rule.df_of(s) for s in np.array([of_mean, of_value]) / both[..., None]])
        margin = special.stdtrit(df[1], (1 + level) / 2) * np.sqrt(both[1])
        low, high = mean.estimate - margin, mean.estimate + margin
        return mean.table(df[0], level, pred_low=low, pred_high=high)

    def residuals(self) -> pd.DataFrame:
        """Fitted values, random effects included, with raw and scaled residuals."""
        point, design = self.point, self.random
        fitted = self.fixed.times(point.beta)
        if design.blocks:
            z = design.matrix() @ design.repeated(point.gamma)
            fitted += z @ point.effects[: z.shape[1], -1] * point.residual_length
        residual = self.response - fitted
        table = pd.DataFrame({"fitted": fitted, "residual": residual}, self.frame.data.index)
        return table.assign(scaled=residual * np.sqrt(self.precisions / point.variance))

    def simulate(self, seed: int | np.random.Generator = 1) -> np.ndarray:
        rows = np.argsort(self.frame.ranks)
        groupings = [grouping.of(rows) for grouping in self.random.groupings]
        deviations = self.deviations(np.random.default_rng(seed), rows, groupings)
        return self.fixed.times(self.point.beta) + deviations[self.frame.ranks]

    def deviations(
        self, generator: np.random.Generator, rows: np.ndarray, groupings: Iterable[Grouping]
    ) -> np.ndarray:
        """New errors and random effects for copies of `rows`, grouped as given."""
        sd = np.sqrt(self.point.variance / self.precisions[rows])
        errors = sd * generator.standard_normal(len(rows))
        return errors + self.components.draw(generator, groupings)

    def heading(self, df: str) -> list[str]:
        criterion = "REML" if self.reml else "maximum likelihood"
        kind = "Linear mixed model" if self.formula.random else "Linear model"
        if self.likelihood.n_parameters:
            kind += f" fit by {criterion}"
        lines = [f"{kind}; tests use {METHOD_NAMES[self.inference(df).name]} df"]
        lines.append(f"Formula: {self.formula.text}")
        if self.formula.weights:
            lines.append(f"Weights: {self.formula.weights}, which divide the error variance")
        if self.errors.width:
            terms = self.formula.dispersion_text
            lines.append(f"Dispersion: {terms}; Residual is the rows' mean error variance")
        if self.reml and self.likelihood.n_parameters:
            lines.append(f"REML criterion at convergence: {self.reml_criterion:.2f}")
        return lines
