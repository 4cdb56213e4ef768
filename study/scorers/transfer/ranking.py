"""How good each essay is beside the others on its prompt, in standard deviations.

A first ridge regression reads features standardised within the prompt. A second adds what the
prompt's other essays say: whether this one uses their words, and how the first regression rated
the essays that do. That picks up the prompt's content without any of its scores.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from study.metrics.scale import Floats
from study.scorers.contract import Rows, Sample

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PENALTY = 200
FARTHEST = 3  # Standard deviations. One runaway feature must not decide a score.
RARE_SHARE = 0.01  # Words in fewer of a prompt's essays than this gain little more weight.


@dataclass(frozen=True)
class Standard:
    mean: Floats
    sd: Floats

    @classmethod
    def of(cls, values: Floats) -> "Standard":
        """A column that is constant, rounding aside, becomes 0."""
        sd = values.std(axis=0)
        return cls(values.mean(axis=0), np.where(sd > 1e-9, sd, np.inf))

    def exact(self, values: Floats) -> Floats:
        return (values - self.mean) / self.sd

    def clipped(self, values: Floats) -> Floats:
        return np.clip(self.exact(values), -FARTHEST, FARTHEST)


@dataclass(frozen=True)
class Linear:
    """A ridge regression whose predictions have the mean and spread of its training scores."""

    features: Standard
    weights: Floats
    output: Standard
    mean: float
    sd: float

    @classmethod
    def fit(cls, features: Floats, scores: Floats) -> "Linear":
        standard = Standard.of(features)
        design = standard.clipped(features)
        weights = _ridge(design, standardised(scores))
        return cls(standard, weights, Standard.of(design @ weights), scores.mean(), scores.std())

    def predict(self, features: Floats) -> Floats:
        raw = self.features.clipped(features) @ self.weights
        return self.mean + self.sd * self.output.exact(raw)


@dataclass(frozen=True)
class Peers:
    """One prompt's essays as the first regression sees them."""

    rows: Rows
    features: Standard
    merits: Floats

    @classmethod
    def of(cls, rows: Rows, features: Floats, weights: Floats) -> "Peers":
        standard = Standard.of(features)
        return cls(rows, standard, standardised(standard.clipped(features) @ weights))

    def opinions(self, words: "csr_array", outsiders: Rows | None = None) -> Floats:
        """Each essay's similarity to the peers: summed, and weighted by their merits.

        It is of the peers themselves, each leaving itself out, unless `outsiders` are given.
        """
        own = words[self.rows]
        holders = own.sum(axis=0)
        lengths = np.sqrt(1 + own @ (holders > 1).astype(float))
        votes = np.column_stack([1 / lengths, self.merits / lengths])
        # An outsider is one more holder of each of its words.
        counted = holders + (outsiders is not None)
        weights = (counted > 1) / (counted + RARE_SHARE * len(self.rows))
        by_word = weights[:, None] * (own.T @ votes)
        if outsiders is None:
            return (own @ by_word - (own @ weights)[:, None] * votes) / lengths[:, None]
        others = words[outsiders]
        return others @ by_word / np.sqrt(1 + others @ (counted > 1).astype(float))[:, None]


@dataclass(frozen=True)
class Cohort:
    """All that is needed to place one more essay among a prompt's essays."""

    peers: Peers
    opinions: Standard
    output: Standard


@dataclass(frozen=True)
class Ranker:
    first: Floats
    second: Floats

    @classmethod
    def fit(
        cls, words: "csr_array", features: Sequence[Floats], samples: Sequence[Sample]
    ) -> tuple["Ranker", list[Cohort]]:
        """From each training prompt's features and sample."""
        scores = np.concatenate([standardised(sample.scores) for sample in samples])
        first = _ridge(np.vstack([Standard.of(each).clipped(each) for each in features]), scores)
        seen = [
            _with_opinions(words, each, sample.rows, first)
            for each, sample in zip(features, samples, strict=True)
        ]
        second = _ridge(np.vstack([design for design, _, _ in seen]), scores)
        cohorts = [
            Cohort(peers, opinions, Standard.of(design @ second))
            for design, peers, opinions in seen
        ]
        return cls(first, second), cohorts

    def among(self, words: "csr_array", features: Floats, rows: Rows) -> Floats:
        """The essays of a new prompt, against one another."""
        return standardised(_with_opinions(words, features, rows, self.first)[0] @ self.second)

    def against(self, cohort: Cohort, words: "csr_array", features: Floats, rows: Rows) -> Floats:
        """New essays on a training prompt, each alone against that prompt's training essays."""
        opinions = cohort.opinions.clipped(cohort.peers.opinions(words, rows))
        design = np.hstack([cohort.peers.features.clipped(features), opinions])
        return cohort.output.exact(design @ self.second)


def _with_opinions(
    words: "csr_array", features: Floats, rows: Rows, first: Floats
) -> tuple[Floats, Peers, Standard]:
    peers = Peers.of(rows, features, first)
    opinions = peers.opinions(words)
    standard = Standard.of(opinions)
    design = np.hstack([peers.features.clipped(features), standard.clipped(opinions)])
    return design, peers, standard


def standardised(values: Floats) -> Floats:
    return Standard.of(values).exact(values)


def _ridge(design: Floats, scores: Floats) -> Floats:
    penalty = PENALTY * np.eye(design.shape[1])
    return np.linalg.solve(design.T @ design + penalty, design.T @ scores).astype(float)
