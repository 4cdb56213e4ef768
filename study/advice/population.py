"""The curves of a run's prompts, fitted together, and the curves that a new prompt may have.

A prompt's four curve parameters are multivariate normal around a regression on its raters'
agreement and its responses' length. The posterior is sampled by Metropolis steps within Gibbs.
"""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from study.advice.curves import Curves, Points, ceiling_of, unit_variance
from study.metrics.scale import Floats
from study.threads import one_thread

# Priors, for height, headroom, log rate and log instability.
CENTRE = np.array([1.0, 0.5, np.log(0.8), np.log(0.5)])
CENTRE_SD = np.array([1.5, 1.2, 0.4, 0.7])
TYPICAL_SD = np.array([0.7, 0.7, 0.25, 0.4])  # Between prompts; also the SD of each slope.
WISHART_DF = 8
K = len(CENTRE)

AGREEMENT_UNIT, LOG_WORDS_UNIT = 0.5, 1.5  # A large difference in Fisher's z and in log words.
AGREEMENT_LIMITS = (0.05, 0.995)
NO_NOISE = 5.0  # The z of raters who never differ.
FEWEST_PAIRS = 20
CHAINS, WARM_UP, STEPS, THINNING = 8, 800, 1200, 4
CANDIDATES = 20_000


@dataclass(frozen=True)
class Traits:
    """What is known of prompts without training a scorer."""

    z: Floats  # Fisher's z of the raters' correlation.
    z_error: Floats
    ratings: Floats  # How many ratings make a score.
    log_words: Floats
    spread: Floats

    @classmethod
    def of(cls, facts: pd.DataFrame) -> "Traits":
        """A prompt with no agreement has about that of the rest. With none, the ceiling is 1."""
        r = facts.agreement.where(facts.n_double >= FEWEST_PAIRS).clip(*AGREEMENT_LIMITS)
        # A few pairs that all agree do not show that the raters never differ.
        r = r.clip(upper=1 - 1 / (4 * facts.n_double * facts.spread**2 + 2))
        z = np.arctanh(r)
        error = np.sqrt(unit_variance(r, facts.spread) / facts.n_double) / (1 - r**2)
        usual = (z.median(), AGREEMENT_UNIT) if z.count() else (NO_NOISE, 0.0)
        columns = z.fillna(usual[0]), error.fillna(usual[1]), facts.ratings, np.log1p(facts.words)
        return cls(*(np.asarray(each, float) for each in (*columns, facts.spread)))

    def covariates(self, centre: "Traits") -> Floats:
        agreement = (self.z - centre.z.mean()) / AGREEMENT_UNIT
        length = (self.log_words - centre.log_words.mean()) / LOG_WORDS_UNIT
        return np.column_stack([np.ones(len(self.z)), agreement, length])

    def curves(self, state: Floats) -> Curves:
        """The last of a state's five numbers is the standardised error of the agreement.

        Its upper tail is long, because a careless second rater or an expert's final score puts the
        true ceiling far above what the agreement suggests.
        """
        error = state[..., K]
        z = self.z + self.z_error * error + 2 * np.maximum(error - 2, 0)
        agreement = np.maximum(np.tanh(np.minimum(z, NO_NOISE)), AGREEMENT_LIMITS[0])
        return Curves.of(state[..., :K], ceiling_of(agreement, self.ratings), self.spread)


@dataclass(frozen=True)
class Population:
    facts: pd.DataFrame
    curves: Curves  # Draws by prompts.
    coefficients: Floats  # Draws by covariates by parameters.
    roots: Floats  # Of the covariance between prompts.
    r_hat: float  # The worst over prompts, for QWK at four times the largest size.

    def new_prompt(
        self, known: Mapping[str, float], pilot: pd.DataFrame | None, rng: np.random.Generator
    ) -> tuple[Curves, float]:
        """Draws of its curve, and how many independent ones they are worth.

        What is not `known` varies as it does among the run's prompts.
        """
        like, at = (rng.integers(len(each), size=CANDIDATES) for each in (self.facts, self.roots))
        traits = Traits(*(each[like] for each in astuple(Traits.of(self.facts.assign(**known)))))
        covariates = traits.covariates(Traits.of(self.facts))
        state = rng.standard_normal((CANDIDATES, K + 1))
        state[:, :K] = np.einsum("njk,nk->nj", self.roots[at], state[:, :K])
        state[:, :K] += np.einsum("nc,nck->nk", covariates, self.coefficients[at])
        curves = traits.curves(state)
        if pilot is None:
            return curves, CANDIDATES
        fit = Points(pilot, np.zeros(len(pilot), int)).log_likelihood(curves)
        weights = np.exp(fit - fit.max())
        weights /= weights.sum()
        return curves[rng.choice(CANDIDATES, CANDIDATES // 4, p=weights)], 1 / np.sum(weights**2)


@one_thread
def fit_population(
    facts: pd.DataFrame, points: pd.DataFrame, rng: np.random.Generator
) -> Population:
    """`facts` has a row for each prompt of `points`, indexed by its name."""
    chains = _Chains(Traits.of(facts), Points(points, facts.index.get_indexer(points.prompt)), rng)
    for _ in range(WARM_UP // 100):
        chains.adapt(np.array([chains.step() for _ in range(100)]))
    kept = []
    for _ in range(STEPS // THINNING):
        for _ in range(THINNING):
            chains.step()
        kept.append((chains.state, chains.coefficients, chains.precision))
    states, coefficients, precisions = map(np.array, zip(*kept, strict=True))
    curves = chains.traits.curves(states)
    beyond = curves.qwk(4.0 * points.train_size.max())
    r_hat = np.sqrt(beyond.var((0, 1)) / beyond.var(0).mean(0)).max()
    return Population(
        facts,
        chains.traits.curves(np.concatenate(states)),
        np.concatenate(coefficients),
        np.linalg.cholesky(np.linalg.inv(np.concatenate(precisions))),
        float(r_hat),
    )


class _Chains:
    """Every chain and every prompt moves at once."""

    state: Floats  # Chains by prompts by parameters.
    coefficients: Floats
    precision: Floats

    def __init__(self, traits: Traits, points: Points, rng: np.random.Generator) -> None:
        self.traits, self.points, self.rng = traits, points, rng
        self.x = traits.covariates(traits)
        self.prior_mean = np.vstack([CENTRE, np.zeros((2, K))])
        self.prior_sd = np.vstack([CENTRE_SD, TYPICAL_SD, TYPICAL_SD])
        scales = np.append(TYPICAL_SD, 1)
        start = rng.standard_normal((CHAINS, 1, K + 1)) + rng.standard_normal((len(self.x), K + 1))
        self.state = np.append(CENTRE, 0) + start * scales / 2
        self.fit = self._log_likelihood(self.state)
        self.precision = np.tile(np.diag(TYPICAL_SD**-2), (CHAINS, 1, 1))
        self.proposal = np.tile(np.diag(scales / 4), (len(self.x), 1, 1))
        self._draw_coefficients()

    def step(self) -> Floats:
        self._move_prompts()
        self._draw_coefficients()
        self._draw_precision()
        self._move_together()
        return self.state

    def adapt(self, states: Floats) -> None:
        """Propose in the shape of each prompt's recent moves."""
        centred = (states - states.mean(0)).reshape(-1, *states.shape[2:])
        covariance = np.einsum("npj,npk->pjk", centred, centred) / len(centred)
        self.proposal = np.linalg.cholesky(covariance + 1e-5 * np.eye(K + 1))

    def _log_likelihood(self, state: Floats) -> Floats:
        return self.points.log_likelihood(self.traits.curves(state))

    def _log_prior(self, state: Floats) -> Floats:
        apart = state[..., :K] - self.x @ self.coefficients
        return -((apart @ self.precision * apart).sum(-1) + state[..., K] ** 2) / 2

    def _move_prompts(self) -> None:
        noise = self.rng.standard_normal(self.state.shape)
        state = self.state + np.einsum("pjk,cpk->cpj", self.proposal, noise)
        fit = self._log_likelihood(state)
        self._accept(
            fit - self.fit + self._log_prior(state) - self._log_prior(self.state), state, fit
        )

    def _move_together(self) -> None:
        """Shift the regression with every prompt, which single prompts would do only slowly."""
        shift = self.rng.standard_normal(self.coefficients.shape) * TYPICAL_SD
        reach = np.array([0.1, 1, 1, 0.5])
        shift *= reach * self.rng.uniform(size=(CHAINS, 1, 1)) / np.sqrt(len(self.x))
        state, coefficients = self.state.copy(), self.coefficients + shift
        state[..., :K] += self.x @ shift
        fit = self._log_likelihood(state)
        before, after = (
            (((each - self.prior_mean) / self.prior_sd) ** 2).sum((1, 2)) / 2
            for each in (self.coefficients, coefficients)
        )
        taken = self._accept(((fit - self.fit).sum(1) + before - after)[:, None], state, fit)
        self.coefficients = np.where(taken[..., None], coefficients, self.coefficients)

    def _accept(self, log_ratio: Floats, state: Floats, fit: Floats) -> np.ndarray:
        taken = -self.rng.exponential(size=log_ratio.shape) < log_ratio
        self.state = np.where(taken[..., None], state, self.state)
        self.fit = np.where(taken, fit, self.fit)
        return taken

    def _draw_coefficients(self) -> None:
        weights, size = 1 / np.square(self.prior_sd.ravel()), self.prior_sd.size
        crossed = np.einsum("ab,cjk->cajbk", self.x.T @ self.x, self.precision)
        precision = crossed.reshape(CHAINS, size, size) + np.diag(weights)
        pull: Floats = (self.x.T @ self.state[..., :K] @ self.precision).reshape(CHAINS, size, 1)
        pull += (weights * self.prior_mean.ravel())[:, None]
        pull += np.linalg.cholesky(precision) @ self.rng.standard_normal(pull.shape)
        self.coefficients = np.linalg.solve(precision, pull).reshape(CHAINS, -1, K)

    def _draw_precision(self) -> None:
        apart = self.state[..., :K] - self.x @ self.coefficients
        scatter = apart.mT @ apart + (WISHART_DF - K - 1) * np.diag(TYPICAL_SD**2)
        normal = self.rng.standard_normal((CHAINS, K, WISHART_DF + len(self.x)))
        root = np.linalg.cholesky(np.linalg.inv(scatter)) @ normal
        self.precision = root @ root.mT
