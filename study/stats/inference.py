"""t and F tests of linear functions of the fixed effects, under each rule for the error df."""

from functools import cached_property

import numpy as np
from scipy import special

from study.errors import StudyError
from study.stats.containment import containment_df
from study.stats.formula import Term
from study.stats.optimize import FLAT, Optimum


class Residual:
    """Exact tests, for a model without random terms. The other rules change the df or the
    covariance; all work on whitened effects, whose unadjusted covariance is σ²I."""

    name = "residual"

    def __init__(self, optimum: Optimum) -> None:
        self.optimum, self.point = optimum, optimum.point
        self.fixed = self.point.likelihood.fixed

    @cached_property
    def covariance(self) -> np.ndarray:
        mixed = self.point.likelihood.system.design.width
        df = self.point.likelihood.df if mixed else self.fixed.n - self.fixed.rank
        return self.point.residual_length**2 / df * np.eye(self.fixed.rank)

    def single_df(self, units: np.ndarray, terms: list[list[Term]]) -> np.ndarray:
        """The df of each row of `units`, which concerns the terms in the same row of `terms`."""
        return np.full(len(units), float(self.fixed.n - self.fixed.rank))

    def joint_df(self, units: np.ndarray, terms: list[Term]) -> tuple[float, float]:
        """The df of a test of orthonormal rows, and a factor for its F."""
        return float(self.single_df(units[:1], [terms])[0]), 1.0

    @cached_property
    def _relative_errors(self) -> np.ndarray:
        return np.linalg.norm(self.point.to_whitened, axis=1)

    def _concerned(self, row: np.ndarray) -> list[Term]:
        size = np.abs(row) * self._relative_errors
        return [self.fixed.columns[i].term for i in np.flatnonzero(size > 1e-9 * size.max())]

    def estimates(
        self, rows: np.ndarray, level: float, term: Term | None = None
    ) -> dict[str, np.ndarray]:
        """Each row's estimate, t test and interval. A row of NaN, not estimable, gives NaN."""
        check_level(level)
        whitened = rows @ self.point.to_whitened
        lengths = np.linalg.norm(whitened, axis=1)
        varies = lengths > 0
        terms = [self._concerned(row) if term is None else [term] for row in rows[varies]]
        df = np.full(len(rows), np.nan)
        df[varies] = self.single_df(whitened[varies] / lengths[varies, None], terms)
        estimate = rows @ self.point.beta
        error = np.sqrt(np.sum(whitened @ self.covariance * whitened, axis=1))
        statistic = estimate / np.where(varies, error, np.nan)
        margin = special.stdtrit(df, (1 + level) / 2) * error
        return {
            "estimate": estimate,
            "std_error": error,
            "df": df,
            "statistic": statistic,
            "p_value": 2 * special.stdtr(df, -np.abs(statistic)),
            "conf_low": estimate - margin,
            "conf_high": estimate + margin,
        }

    def test(self, rows: np.ndarray, term: Term | None = None) -> tuple[int, float, float, float]:
        """Numerator df, denominator df, F and p for the hypothesis that independent rows are 0."""
        count = len(rows)
        if not count:
            return 0, np.nan, np.nan, np.nan
        left, lengths, units = np.linalg.svd(rows @ self.point.to_whitened, full_matrices=False)
        estimate = left.T @ (rows @ self.point.beta) / lengths
        terms = [t for row in rows for t in self._concerned(row)] if term is None else [term]
        df, factor = self.joint_df(units, terms)
        wald = estimate @ np.linalg.solve(units @ self.covariance @ units.T, estimate)
        statistic = float(factor * wald / count)
        return count, df, statistic, float(special.fdtrc(count, df, statistic))


class Containment(Residual):
    name = "containment"

    @cached_property
    def by_term(self) -> dict[Term, int]:
        return containment_df(self.fixed, self.point.likelihood.system.design)

    def single_df(self, units: np.ndarray, terms: list[list[Term]]) -> np.ndarray:
        return np.array([min(self.by_term[term] for term in each) for each in terms], dtype=float)


class Satterthwaite(Residual):
    """Satterthwaite's df, and Fai and Cornelius's (1996) rule for several rows."""

    name = "satterthwaite"

    def df_of(self, log_slopes: np.ndarray) -> np.ndarray:
        """The df of variances σ²v, from the derivatives of log v by the parameters (columns)."""
        chart = self.optimum.chart
        values, vectors = chart.curvature
        # σ² is profiled out, so it moves with the parameters and has its own error besides.
        slopes = (log_slopes - self.point.first[:, -1, -1]) @ chart.jacobian.T @ vectors
        spread = np.sum(slopes[:, values > FLAT] ** 2 / values[values > FLAT], axis=1)
        return 1 / (1 / self.point.likelihood.df + spread)

    def slopes(self, whitened: np.ndarray) -> np.ndarray:
        """The derivatives of each row's variance, relative to σ²."""
        return np.sum(whitened @ self.point.first[:, :-1, :-1] * whitened, axis=2).T

    def single_df(self, units: np.ndarray, terms: list[list[Term]]) -> np.ndarray:
        return self.df_of(self.slopes(units))

    def joint_df(self, units: np.ndarray, terms: list[Term]) -> tuple[float, float]:
        df = self.single_df(units, [])
        if np.ptp(df) < 1e-8:
            return float(df.mean()), 1.0
        return (2.0 if df.min() <= 2 else float(2 + len(df) / np.sum(1 / (df - 2)))), 1.0


class KenwardRoger(Residual):
    """Kenward and Roger (1997), for a covariance that is linear in its parameters."""

    name = "kenward_roger"

    def __init__(self, optimum: Optimum) -> None:
        super().__init__(optimum)
        if not self.point.likelihood.reml:
            raise StudyError(
                "Kenward-Roger tests need a REML fit.", "Fit by REML, or use Satterthwaite's df."
            )
        self.weights = self.point.information_inverse[0]
        # The first parameter scales the whole covariance.
        self.slopes = np.concatenate([[np.eye(self.fixed.rank)], self.point.first[:, :-1, :-1]])

    @cached_property
    def covariance(self) -> np.ndarray:
        weights, slopes = self.weights[1:, 1:], self.slopes[1:]
        left, right = (each[..., :-1] for each in self.point.directed)
        bias = left.mT @ np.tensordot(weights, right, 1) - slopes @ np.tensordot(weights, slopes, 1)
        return self.point.variance * (np.eye(self.fixed.rank) + 2 * bias.sum(axis=0))

    def single_df(self, units: np.ndarray, terms: list[list[Term]]) -> np.ndarray:
        traces = np.sum(units @ self.slopes * units, axis=2)
        return 2 / np.sum(self.weights @ traces * traces, axis=0)

    def joint_df(self, units: np.ndarray, terms: list[Term]) -> tuple[float, float]:
        q = len(units)
        parts = units @ self.slopes @ units.T
        traces, flat = np.einsum("iaa->i", parts), parts.reshape(len(parts), -1)
        a1, a2 = traces @ self.weights @ traces, np.sum(self.weights * (flat @ flat.T))
        if np.isclose(a1, q * a2, rtol=1e-9, atol=0):
            # The test is an exact F here, and the general formulas are 0/0 at 2 df.
            return float(2 * q / a2), 1.0
        b = (a1 + 6 * a2) / (2 * q)
        g = ((q + 1) * a1 - (q + 4) * a2) / ((q + 2) * a2)
        c1, c2, c3 = np.array([g, q - g, q + 2 - g]) / (3 * q + 2 * (1 - g))
        mean = 1 / (1 - a2 / q)
        variance = 2 / q * (1 + c1 * b) / ((1 - c2 * b) ** 2 * (1 - c3 * b))
        df = 4 + (q + 2) / (q * variance / (2 * mean**2) - 1)
        return float(df), 1.0 if abs(df - 2) < 0.01 else float(df / (mean * (df - 2)))


METHODS = {each.name: each for each in (Satterthwaite, KenwardRoger, Containment, Residual)}


def check_level(level: float) -> None:
    if not 0 < level < 1:
        raise StudyError(f"The confidence level {level} is not between 0 and 1.", "Use, say, 0.95.")
