"""`study.run`: train what is not yet stored, then write results and the report."""

import platform
import sys
import warnings
from dataclasses import asdict, dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import joblib
import pandas as pd

from study.design.loading import Overrides, Source
from study.errors import StudyError
from study.execution import folder
from study.execution.cells import Cell
from study.execution.imported import import_predictions
from study.execution.planning import AnyPath, Plan, plan
from study.execution.results import collect
from study.execution.workers import check_resources, run_cells
from study.files.atomic import replacing
from study.render.model import Section
from study.render.numbers import counted
from study.render.spreadsheet import write_csv

LIBRARIES = ("study", "numpy", "pandas", "numba", "scipy", "scikit-learn", "optuna")


@dataclass(frozen=True, repr=False)
class Run:
    results: pd.DataFrame
    predictions: pd.DataFrame
    prompts: pd.DataFrame
    exclusions: pd.DataFrame
    failures: list[dict[str, str]]
    out: Path
    n_trained: int
    n_stored: int
    warnings: list[str]
    findings: list[str]

    def __repr__(self) -> str:
        failed = f", {len(self.failures):,} failed" if self.failures else ""
        return (
            f"{counted(self.n_trained, 'cell')} trained, {self.n_stored:,} already stored{failed}."
        )


class IncompleteRunWarning(UserWarning):
    pass


def run(
    design: Source,
    out: AnyPath | None = None,
    *,
    data: AnyPath | None = None,
    jobs: int | None = None,
    device: str = "auto",
    set: Overrides = (),
    report: bool = True,
) -> Run:
    """Run a design, given as a YAML file or as the same mapping.

    `set` overrides its keys: `{"sampling.curve.replicates": 5}`. With `report=False` the run stops
    at the results and predictions. `jobs` defaults to every core.
    """
    if jobs is not None and jobs < 1 and jobs != -1:
        raise StudyError(
            f"jobs cannot be {jobs}.", "Give 1 or more, or leave it out for all cores."
        )
    planned = plan(design, out, data=data, set=set)
    n_stored = sum(bool(cell.scored) for cell in planned.cells)
    import_predictions(planned)
    check_resources([cell for cell in planned.cells if not cell.scored], device)
    folder.claim(planned.out)
    n_trained = _train(planned, joblib.cpu_count() if jobs in (None, -1) else jobs, device)

    loaded = planned.design
    factors = planned.prompts[list(loaded.factors)]
    results, predictions = collect(planned.cells, planned.responses, factors, loaded.ties)
    failures = [_failure(cell) for cell in planned.cells if not cell.scored]
    about = _about(planned, failures)
    sections: list[Section] = []
    written = [planned.out / name for name in (folder.RESULTS, folder.PROMPTS, folder.PREDICTIONS)]
    with folder.writing(planned.out):
        folder.clear_outputs(planned.out)
        write_csv(results, written[0])
        write_csv(planned.prompts, written[1])
        with replacing(written[2]) as scratch:
            predictions.to_parquet(scratch, index=False)
        folder.write_manifest(planned.out, about, written)
        if report:
            from study.execution.reporting import report_on_run

            sections, files = report_on_run(planned, results, predictions, about)
            folder.write_manifest(planned.out, about, written + files)
    if failures:
        message = f"{counted(len(failures), 'cell')} failed. The first: {failures[0]['error']}"
        warnings.warn(message, IncompleteRunWarning, stacklevel=2)
    return Run(
        results=results,
        predictions=predictions,
        prompts=planned.prompts,
        exclusions=planned.exclusions,
        failures=failures,
        out=planned.out,
        n_trained=n_trained,
        n_stored=n_stored,
        warnings=[each for section in sections for each in section.warnings],
        findings=[each for section in sections for each in section.findings],
    )


def _train(planned: Plan, jobs: int, device: str) -> int:
    """The second wave is the cells that take their hyperparameters from the first."""
    trained = 0
    for scorer in planned.design.scorers:
        cells = [cell for cell in planned.cells if cell.scorer == scorer]
        for _wave in (1, 2):
            pending = [
                cell for cell in cells if cell.is_ready and not (cell.scored or cell.failure)
            ]
            if pending:
                run_cells(pending, planned.store, jobs, device)
                trained += sum(bool(cell.scored) for cell in pending)
                planned.load_stored()
    return trained


def _failure(cell: Cell) -> dict[str, str]:
    error = cell.failure or "A cell that chooses its hyperparameters failed."
    return {
        "sampling": cell.sampling,
        "scorer": cell.scorer,
        "split": cell.split.name,
        "error": error,
    }


def _about(planned: Plan, failures: list[dict[str, str]]) -> dict[str, Any]:
    trainers = {cell.scorer: cell.trainer for cell in planned.cells if cell.trainer}
    optional = [name for name in ("torch", "spacy") if name in sys.modules]
    factors = planned.prompts[list(planned.design.factors)].select_dtypes("category")
    return {
        "design": planned.design.resolved(),
        "simulated": planned.simulated,
        "data_hashes": planned.responses.files,
        "resources": {name: trainer.resources for name, trainer in trainers.items()},
        "devices": sorted({cell.scored.device for cell in planned.cells if cell.scored}),
        "versions": {"python": platform.python_version()}
        | {name: version(name) for name in (*LIBRARIES, *optional)},
        "levels": {
            "dataset": list(planned.responses.datasets),
            "trained_on": list(planned.responses.datasets),
            "scorer": list(planned.design.scorers),
            "labels": list(
                dict.fromkeys(
                    name for each in planned.design.sampling.values() for name in each.labels
                )
            ),
            **{name: list(factors[name].cat.categories) for name in factors},
        },
        "exclusions": [asdict(each) for each in planned.excluded],
        "failures": failures,
    }
