"""Writing a run's tables, and its record of itself."""

import platform
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from study.design.scorers import DesignedScorer
from study.design.variants import level_label
from study.render.spreadsheet import write_csv
from study.runs.cells import Cell
from study.runs.columns import IDENTIFYING, SECONDS, present, types_of
from study.runs.manifest import Failure, Manifest, RecordedDesign, RecordedVariant
from study.runs.plan import Plan
from study.runs.prediction_rows import write_predictions
from study.runs.reading import PREDICTIONS, PROMPTS, RESULTS, STRESS, TIMINGS
from study.runs.results import results_table
from study.runs.stress_table import write_stress_table

LIBRARIES = ("study", "numpy", "pandas", "numba", "scipy", "scikit-learn", "optuna")
_version = cache(version)  # Each look-up parses a package's whole description.


def write_tables(planned: Plan, folder: Path) -> dict[str, pd.DataFrame]:
    """Returns those that are written as CSV, by file name."""
    factors = planned.prompts[list(planned.design.factors)]
    timed = results_table(planned.cells, factors, planned.design.ties)
    results = timed.drop(columns=SECONDS)
    write_predictions(planned.cells, results, planned.design.ties, folder / PREDICTIONS)
    write_stress_table(planned.cells, results, planned.design.ties, folder / STRESS)
    tables = {RESULTS: results, PROMPTS: planned.prompts}
    if timed[SECONDS].notna().any():
        tables[TIMINGS] = timed[[*present(IDENTIFYING, timed), *_levels(planned), SECONDS]]
    for name, table in tables.items():
        write_csv(table, folder / name)
    return tables


def _levels(planned: Plan) -> dict[str, list[str]]:
    """Of each varied column, as labels and in the design's order."""
    levels: dict[str, dict[str, None]] = {}
    for cell in planned.cells:
        for key, level in cell.levels.items():
            levels.setdefault(key, {})[level_label(level)] = None
    return {key: list(each) for key, each in levels.items()}


def manifest_of(planned: Plan, tables: dict[str, pd.DataFrame]) -> Manifest:
    design, datasets = planned.design, list(planned.responses.datasets)
    variants = {cell.variant: cell for cell in planned.cells}
    trainers = {name: cell.trainer for name, cell in variants.items() if cell.trainer}
    optional = [name for name in ("torch", "spacy") if name in sys.modules]
    factors = planned.prompts[list(design.factors)].select_dtypes("category")
    labels = [name for scheme in design.sampling.values() for name in scheme.labels]
    types = {name: types_of(table) for name, table in tables.items()}
    return Manifest(
        design=RecordedDesign.model_validate(design.resolved()),
        simulated=planned.simulated,
        data_hashes=planned.data_hashes,
        resources={name: trainer.resources for name, trainer in trainers.items()},
        devices=sorted({cell.scored.device for cell in planned.cells if cell.scored}),
        versions={"python": platform.python_version()}
        | {name: _version(name) for name in (*LIBRARIES, *optional)},
        levels={
            "dataset": datasets,
            "trained_on": datasets,
            "scorer": list(design.scorers),
            "labels": list(dict.fromkeys(labels)),
            **{key: each for key, each in _levels(planned).items() if types[RESULTS][key] == "str"},
            **{name: list(factors[name].cat.categories) for name in factors},
        },
        exclusions=planned.excluded,
        failures=[_failure(cell) for cell in planned.cells if not cell.scored],
        notes=planned.notes,
        varied={cell.scorer: list(cell.levels) for cell in variants.values() if cell.levels},
        variants={name: _recorded(design.scorers[c.scorer], c) for name, c in variants.items()},
        types=types,
    )


def _recorded(scorer: DesignedScorer, cell: Cell) -> RecordedVariant:
    if cell.trainer is None:
        return RecordedVariant(block=scorer.resolved())
    return RecordedVariant.of(scorer.model, cell.trainer.designed)


def _failure(cell: Cell) -> Failure:
    error = cell.failure or "A cell that chooses its hyperparameters failed."
    return Failure(sampling=cell.sampling, scorer=cell.variant, split=cell.split.name, error=error)
