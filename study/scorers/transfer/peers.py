"""What the other essays on a prompt say about one essay's words. No score is read.

`terms` is essays by terms. Its first `n_peers` rows are the peers, and each leaves itself out. Any
further row is an outsider, which is compared with all the peers and affects nobody.
"""

import numpy as np
from scipy.sparse import csr_array

from study.metrics.scale import Floats

SHARES = (0.3, 0.1, 0.03, 0.01, 0)  # Of the peers: the lower edges of the bands of commonness.
RARE_SHARE = 0.01  # Terms in fewer of a prompt's essays than this gain little more weight.
COUNT_PADDING = 10  # So that a very short essay has no wild shares.


def coverage(terms: csr_array, n_peers: int) -> Floats:
    """How many of an essay's terms are common among its peers, less common, and so on."""

    def counts(rows: csr_array, others: Floats) -> Floats:
        return rows @ np.greater.outer(others, n_peers * np.array([*SHARES, -1])).astype(float)

    peers, outsiders, holders = _parted(terms, n_peers)
    at_least = np.vstack([counts(peers, holders - 1), counts(outsiders, holders)])
    bands = np.diff(at_least, prepend=0)
    return np.sqrt(np.hstack([at_least, bands / (at_least[:, -1:] + COUNT_PADDING)]))


def opinions(terms: csr_array, merits: Floats) -> Floats:
    """Each essay's similarity to the peers: summed, and weighted by their merits."""

    def weighed(rows: csr_array, others: Floats) -> tuple[Floats, Floats]:
        shared = (others > 0).astype(float)
        return shared / (others + 1 + RARE_SHARE * len(merits)), np.sqrt(1 + rows @ shared)[:, None]

    peers, outsiders, holders = _parted(terms, len(merits))
    weights, lengths = weighed(peers, np.maximum(holders - 1, 0))
    votes = np.column_stack([np.ones(len(merits)), merits]) / lengths
    by_term = peers.T @ votes
    of_peers = (peers @ (weights[:, None] * by_term) - (peers @ weights)[:, None] * votes) / lengths
    weights, lengths = weighed(outsiders, holders)
    return np.vstack([of_peers, outsiders @ (weights[:, None] * by_term) / lengths])


def _parted(terms: csr_array, n_peers: int) -> tuple[csr_array, csr_array, Floats]:
    peers = terms[:n_peers]
    return peers, terms[n_peers:], peers.sum(axis=0).astype(float)
