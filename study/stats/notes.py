"""What went on in a fit, in sentences for the people who read its tables."""

from __future__ import annotations

from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from study.errors import joined, listed
from study.stats.fixed_design import FixedDesign
from study.stats.formula import Term, label, variables_in
from study.stats.hypotheses import moderators
from study.stats.random_design import level_combinations
from study.stats.syntax import Call, Name, Node, columns_in, walk
from study.stats.variables import Factor

if TYPE_CHECKING:
    from study.stats.model import LinearMixedModel

METHOD_NAMES = {
    "satterthwaite": "Satterthwaite",
    "kenward_roger": "Kenward-Roger",
    "containment": "containment",
    "residual": "residual",
}
LOGARITHMS = ("log", "log2", "log10")


def fit_notes(model: LinearMixedModel) -> list[str]:
    return [*doubts(model), *boundaries(model), *omissions(model)]


def doubts(model: LinearMixedModel) -> list[str]:
    """Reasons not to take the tables at face value."""
    found = []
    if not model.converged:
        found.append(
            "The fit did not converge, so its estimates and tests are not reliable. The random "
            "terms may leave no error variance, or may be more than the data can support."
        )
    if model.formula.random and not model.point.information_inverse[1]:
        found.append(
            "The data cannot tell all the variances apart: a random term repeats a fixed term or "
            "another random term. Their estimates, and tests that rest on them, are arbitrary."
        )
    return found + [
        f"In these data {label(term)} cannot be fully separated from "
        f"{joined(map(label, others))}. Their tests cover only the differences that can be "
        "separated, and a term with none has no test."
        for term, others in aliases(model.fixed).items()
    ]


def boundaries(model: LinearMixedModel) -> list[str]:
    found = []
    for block in model.random.blocks:
        zero, group = model.optimum.chart.sd[block.span] == 0, label(block.term.group)
        effects = listed(column.name for column in block.columns)
        if zero.all():
            found.append(f"the variance of {effects} by {group} is estimated as zero")
        elif zero.any():
            found.append(f"the effects {effects} by {group} are perfectly correlated")
    return [f"The fit is singular: {'; '.join(found)}."] if found else []


def omissions(model: LinearMixedModel) -> list[str]:
    found = []
    if model.n_dropped:
        counts = listed(f"{name}: {count:,}" for name, count in model.frame.missing.items())
        total = model.n_dropped + model.n_used
        found.append(f"Missing values left out {model.n_dropped:,} of {total:,} rows ({counts}).")
    found += [
        f"Empty cells of {term}: {listed(cells)}." for term, cells in model.empty_cells.items()
    ]
    if model.dropped_columns:
        found.append(
            f"Columns dropped because they depend on earlier ones: {listed(model.dropped_columns)}."
        )
    return found


def empty_cells(design: FixedDesign) -> dict[str, list[str]]:
    found = {}
    for term in design.terms:
        factors = {v: value for v in term if isinstance(value := design.values[v], Factor)}
        if len(factors) > 1:
            seen = set(level_combinations(list(factors.values()))[1])
            cells = product(*(factor.levels for factor in factors.values()))
            if empty := [" × ".join(cell) for cell in cells if cell not in seen]:
                found[label(tuple(factors))] = empty
    return found


def aliases(design: FixedDesign) -> dict[Term, list[Term]]:
    """For each term with dropped columns, the terms they depend on, its own margins aside."""
    found: dict[Term, list[Term]] = {}
    lengths = np.linalg.norm(design.r, axis=0)
    for index in np.setdiff1d(range(len(design.all_columns)), design.kept):
        term, column = design.all_columns[index].term, design.all_coordinates[:, index]
        used = np.abs(design.r_inverse @ column) * lengths > 1e-6 * np.linalg.norm(column)
        for other in (design.columns[i].term for i in np.flatnonzero(used)):
            if not set(other) <= set(term) and other not in found.get(term, []):
                found.setdefault(term, []).append(other)
    return found


def is_logarithm(node: Node) -> bool:
    """Whether a variable is the logarithm of a column."""
    is_call = isinstance(node, Call) and node.function in LOGARITHMS
    return is_call and isinstance(list(walk(node))[1], Name)


def _zero(node: Node) -> str:
    return f"{node} = 0" + f" ({columns_in(node)[0]} = 1)" * is_logarithm(node)


def held_at_zero(design: FixedDesign) -> list[str]:
    """Says which terms are tested where a covariate is zero."""
    held = moderators(design)
    places = " and ".join(map(_zero, variables_in(map(tuple, held.values()))))
    verb = "is" if len(held) == 1 else "are"
    return [f"As in R and SAS, {joined(map(label, held))} {verb} tested at {places}."] * bool(held)
