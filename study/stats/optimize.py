"""Newton's method on a square root of Γ, so that a variance can reach zero but not pass it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from study.progress import progress_bar
from study.stats.elimination import is_costly
from study.stats.likelihood import Likelihood, Point
from study.stats.random_design import RandomDesign

MOST_STEPS, MOST_QUICK_STEPS = 200, 25
# The fall in the criterion that one more step promises, and that step's length.
TOLERANCE, QUICK_TOLERANCE = (1e-11, 1e-5), (1e-8, 1e-4)
ROUNDING = 1e-5  # a promise this small counts as converged if rounding keeps it from being met
ZERO = 1e-4  # a standard deviation below this share of its level's standard error is zero
FLAT = 1e-7
LONGEST_STEP = 2.0
LARGEST_RATIO = 1e14  # of a variance to the error's; past it the error variance is rounding
# The least curvature at a minimum: above the first no other is looked for, below the second harder.
WELL_DETERMINED, POORLY_DETERMINED = 50, 3
MANY_ROWS, MANY_LEVELS = 1000, 50

Report = Callable[[float], None]
"""Is told the fall that each step promises."""


class Chart:
    """Coordinates around one Γ = U diag(sd)² U': the lower triangle of L in U L L' U'; then δ.

    Each step starts from the principal axes, largest first. A fixed Cholesky factor would leave
    a curved valley wherever its first variance is near zero.
    """

    def __init__(
        self,
        likelihood: Likelihood,
        gamma: np.ndarray,
        delta: np.ndarray | None = None,
        floor: float = 0,
    ) -> None:
        self.likelihood = likelihood
        self.design = design = likelihood.system.design
        self.axes, variances = np.eye(design.width), np.diag(gamma).copy()
        for block in design.blocks:
            if len(block.columns) > 1:
                values, vectors = np.linalg.eigh(gamma[block.span, block.span])
                variances[block.span] = np.where(values > 1e-15 * values[-1], values, 0)[::-1]
                self.axes[block.span, block.span] = vectors[:, ::-1]
        noise = design.level_counts / design.n
        variances = np.clip(variances, floor * noise, LARGEST_RATIO)
        variances[variances < ZERO**2 * noise] = 0
        self.sd = np.sqrt(variances)
        self.units = np.sqrt(variances + noise)[design.rows]
        self.point: Point = likelihood.at(self.axes * variances @ self.axes.T, delta)

    def moved(self, step: np.ndarray) -> "Chart":
        lower, count = np.diag(self.sd), len(self.units)
        lower[self.design.rows, self.design.cols] += step[:count] * self.units
        root = self.axes @ lower
        return Chart(self.likelihood, root @ root.T, self.point.delta + step[count:])

    @cached_property
    def jacobian(self) -> np.ndarray:
        """The derivative of the parameters (columns) by each coordinate (rows)."""
        rows, cols = self.design.rows, self.design.cols
        left, right = self.axes.T[rows], (self.axes * self.sd).T[cols]
        change = left[:, rows] * right[:, cols] + left[:, cols] * right[:, rows]
        jacobian = np.eye(len(rows) + len(self.point.delta))
        jacobian[: len(rows), : len(rows)] = change * self.units[:, None]
        return jacobian

    @cached_property
    def curvature(self) -> tuple[np.ndarray, np.ndarray]:
        """The eigenvalues and eigenvectors of the Hessian in these coordinates."""
        return self._principal(self.point.hessian)

    @cached_property
    def quick_curvature(self) -> tuple[np.ndarray, np.ndarray]:
        """The same from the average information, where the Hessian would be costly."""
        if self.likelihood.system.exact_steps:
            return self.curvature
        return self._principal(self.point.average_information)

    def _principal(self, hessian: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, cols = self.design.rows, self.design.cols
        slope = np.zeros_like(self.axes)
        slope[rows, cols] = self.point.gradient[: len(rows)]
        slope = self.axes.T @ (slope + slope.T) @ self.axes
        units = np.outer(self.units, self.units)
        bend = slope[rows[:, None], rows] * (cols[:, None] == cols) * units
        hessian = self.jacobian @ hessian @ self.jacobian.T
        hessian[: len(rows), : len(rows)] += bend
        values, vectors = np.linalg.eigh(hessian)
        return values, vectors

    def newton_step(self, exact: bool) -> tuple[np.ndarray, float]:
        """A step downhill, which leaves a saddle, and the fall that it promises."""
        values, vectors = self.curvature if exact else self.quick_curvature
        slope = vectors.T @ (self.jacobian @ self.point.gradient)
        step = -slope / np.maximum(np.abs(values), FLAT)
        concave = values < -100 * FLAT
        step[concave] = np.copysign(np.clip(np.abs(step[concave]), 0.3, 0.7), step[concave])
        step = np.clip(step, -LONGEST_STEP, LONGEST_STEP)
        return vectors @ step, float(-(slope @ step + np.minimum(values, 0) @ step**2) / 2)


@dataclass(frozen=True)
class Optimum:
    chart: Chart
    converged: bool
    steps: int

    @property
    def point(self) -> Point:
        return self.chart.point

    @property
    def has_vanishing_error(self) -> bool:
        """Whether some rows' error variance ran to zero, where δ no longer moves the criterion."""
        if np.ptp(self.chart.likelihood.system.errors.slopes @ self.point.delta) < np.log(100):
            return False
        values, vectors = self.chart.quick_curvature
        flat = vectors[len(self.chart.units) :, np.abs(values) < 1e-3]
        return not self.converged or bool(np.sum(flat**2) > 0.5)


@contextmanager
def fit_progress(likelihood: Likelihood) -> Iterator[Report]:
    """For a long fit, a bar that counts the digits of the criterion that have settled."""
    design = likelihood.system.design
    if likelihood.system.exact_steps or not is_costly(design):
        yield lambda promise: None
        return
    with progress_bar("Fitting the model", 12) as advance:
        shown = 0

        def report(promise: float) -> None:
            nonlocal shown
            digits = int(np.clip(4 - np.log10(max(promise, 1e-8)), shown, 12))
            advance(digits - shown)
            shown = digits

        yield report


def minimise(
    likelihood: Likelihood, restarts: bool = True, report: Report = lambda promise: None
) -> Optimum:
    system = likelihood.system
    start = Chart(likelihood, np.eye(system.design.width))
    if not likelihood.n_parameters:
        return Optimum(start, converged=True, steps=0)
    best = _descend(_scored(start) if system.exact_steps else _rescaled(start), report)
    if best.converged and (
        not restarts
        or best.chart.quick_curvature[0][0] > WELL_DETERMINED
        or _is_regular(system.design)
    ):
        return best
    # With few groups the criterion can have several minima, on and off the boundary.
    for gamma in _other_starts(best.chart):
        with suppress(np.linalg.LinAlgError):
            other = _descend(Chart(likelihood, gamma), report, best)
            if other.point.criterion < best.point.criterion - 1e-7:
                best = other
    return best


def minimise_near(likelihood: Likelihood, gamma: np.ndarray) -> Optimum:
    """From the optimum for like data, such as those that a resample was drawn from."""
    best = _descend(Chart(likelihood, gamma, floor=0.01), lambda promise: None)
    return best if best.converged else minimise(likelihood)


def _is_regular(design: RandomDesign) -> bool:
    """Many rows, no slopes, and levels that are many or of like size: a design without the small,
    outlying groups that make a second minimum."""
    sizes = (np.bincount(each.codes) for each in design.groupings if each.n_levels < MANY_LEVELS)
    has_slopes = any(np.ptp(each.values) for each in design.groupings)
    return design.n >= MANY_ROWS and not has_slopes and all(n.max() <= 3 * n.min() for n in sizes)


def _other_starts(found: Chart) -> list[np.ndarray]:
    """Large variances, small ones, and each effect with all the variance that they share."""
    identity, total = np.eye(found.design.width), max(np.trace(found.point.gamma), 5)
    if len(identity) <= 1 or is_costly(found.design):
        return [30 * identity, 0.01 * identity]
    doubtful = found.quick_curvature[0][0] < POORLY_DETERMINED or not found.sd.all()
    # Uncorrelated effects on a covariate far from zero can need vast variances that nearly cancel.
    even = [scale * identity for scale in (30, 0.01, 1e7) if doubtful]
    return [*even, *(np.diag(0.001 + total * row) for row in identity)]


def _rescaled(chart: Chart) -> Chart:
    """Fellner and Schall's update of each variance, which needs only first derivatives."""
    own = np.flatnonzero(chart.design.rows == chart.design.cols)
    for _ in range(4):
        point = chart.point
        seen = chart.likelihood.df * point.first[own, -1, -1]
        ratios = np.clip(seen / np.maximum(point.gradient[own] + seen, 1e-300), 1e-4, 1e4)
        if (np.abs(np.log(ratios)) < 1).all():
            break
        if (proposal := _if_lower(chart, point.gamma * ratios)) is None:
            break
        chart = proposal
    return chart


def _scored(chart: Chart) -> Chart:
    """Fisher scoring, which finds each variance's order of magnitude in a step or two."""
    for _ in range(2):
        point = chart.point
        weights = point.information_inverse @ np.append(1, point.first[:, -1, -1])
        if weights[0] <= 0:
            break
        change = np.tensordot(weights[1:] / weights[0], chart.design.directions, 1)
        if (proposal := _if_lower(chart, point.gamma + change)) is None:
            break
        chart = proposal
    return chart


def _if_lower(chart: Chart, gamma: np.ndarray) -> Chart | None:
    with suppress(np.linalg.LinAlgError):
        proposal = Chart(chart.likelihood, gamma, floor=0.01)
        return None if proposal.point.criterion >= chart.point.criterion else proposal
    return None


def _descend(chart: Chart, report: Report, known: Optimum | None = None) -> Optimum:
    exact = chart.likelihood.system.exact_steps
    for count in range(MOST_STEPS):
        step, promise = chart.newton_step(exact)
        report(promise)
        least_fall, least_step = TOLERANCE if exact else QUICK_TOLERANCE
        if promise < least_fall and np.abs(step).max() < least_step:
            return Optimum(chart, converged=True, steps=count)
        if known and known.converged and _heading_for(chart, promise, known):
            return known
        lower = _lower(chart, step, promise)
        if lower is None and (exact or promise < ROUNDING):
            return Optimum(chart, converged=promise < ROUNDING, steps=count)
        exact = exact or lower is None or count >= MOST_QUICK_STEPS
        chart = lower or chart
    return Optimum(chart, converged=False, steps=MOST_STEPS)


def _heading_for(chart: Chart, promise: float, known: Optimum) -> bool:
    above = chart.point.criterion - known.point.criterion
    is_near = 0 <= above < 0.1 and abs(above - promise) < 0.1 * above
    return is_near and chart.quick_curvature[0][0] > 0


def _lower(chart: Chart, step: np.ndarray, promise: float) -> Chart | None:
    """The first of ever shorter steps that lowers the criterion."""
    for shrinkage in 0.4 ** np.arange(2 if promise < ROUNDING / 100 else 14):
        with suppress(np.linalg.LinAlgError):
            moved = chart.moved(step * shrinkage)
            if moved.point.criterion < chart.point.criterion:
                return moved
    return None
