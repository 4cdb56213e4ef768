"""The RBF kernel of binary vectors, from counts of shared features.

Squared distances are whole numbers, so the kernel is a look-up. The table holds the kernel less
one, which an SVR cannot tell from the kernel: it keeps its precision when gamma is small, and has
no denormal numbers when gamma is large.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from study.compiling import compiled
from study.data.pool import Rows
from study.features.gram import Counts
from study.metrics.scale import Floats, Singles


@dataclass(frozen=True)
class Side:
    """Rows or columns of a matrix of counts, with the number of features that each text has."""

    at: Rows
    norms: Counts

    def take(self, positions: Rows) -> "Side":
        return Side(self.at[positions], self.norms[positions])


def kernel_matrix(shared: Counts, side: Side, gamma: float) -> Singles:
    kernel = np.empty((len(side.at), len(side.at)), np.float32)
    _look_up(kernel, shared, side.at, side.norms, side.at, side.norms, _table(side, side, gamma))
    return kernel


def kernel_products(
    shared: Counts, rows: Side, columns: Side, gamma: float, beta: Floats
) -> Floats:
    """The kernel times each row of `beta`. A row's result does not depend on the other rows."""
    table = _table(rows, columns, gamma)
    return _multiply(shared, rows.at, rows.norms, columns.at, columns.norms, table, beta)


def _table(rows: Side, columns: Side, gamma: float) -> Singles:
    farthest = int(rows.norms.max(initial=0) + columns.norms.max(initial=0))
    return _table_below(1 << farthest.bit_length(), gamma)


@lru_cache(32)  # Every fold and size of a search asks for the same few.
def _table_below(distance: int, gamma: float) -> Singles:
    return np.expm1(-gamma * np.arange(distance)).astype(np.float32)


@compiled()
def _look_up(
    kernel: Singles,
    shared: Counts,
    rows: Rows,
    row_norms: Counts,
    columns: Rows,
    column_norms: Counts,
    table: Singles,
) -> None:
    for i in range(len(rows)):
        source, target, norm = shared[rows[i]], kernel[i], row_norms[i]
        for j in range(len(columns)):
            distance = norm + column_norms[j] - 2 * source[np.uint64(columns[j])]
            target[j] = table[np.uint64(distance)]


@compiled(fastmath={"reassoc", "contract"})
def _multiply(
    shared: Counts,
    rows: Rows,
    row_norms: Counts,
    columns: Rows,
    column_norms: Counts,
    table: Singles,
    beta: Floats,
) -> Floats:
    products, row = np.empty((len(beta), len(rows))), np.empty((1, len(columns)), np.float32)
    for i in range(len(rows)):
        _look_up(row, shared, rows[i : i + 1], row_norms[i : i + 1], columns, column_norms, table)
        for each in range(len(beta)):
            total = 0.0
            for j in range(len(columns)):
                total += beta[each, j] * row[0, j]
            products[each, i] = total
    return products
