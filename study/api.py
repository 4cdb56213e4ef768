"""`study.run`: train what is not yet stored, then write results and the report."""

import warnings
from dataclasses import dataclass
from pathlib import Path

from study.design.loading import Overrides, Source
from study.files.outputs import outputs
from study.render.model import Section
from study.render.numbers import counted
from study.runs.finished import Finished
from study.runs.plan import Plan
from study.runs.planning import AnyPath, plan
from study.runs.run import Run
from study.runs.training import train_cells


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ReportedRun(Run):
    """A run, with what this call trained and what its report found."""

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
    cluster: str | None = None,
    report: bool = True,
) -> ReportedRun:
    """Run a design, given as a YAML file or as the same mapping.

    `set` overrides its keys: `{"sampling.curve.replicates": 5}`. With `report=False` the run stops
    at the results and predictions. `jobs` defaults to every core.
    """
    planned = plan(design, out, data=data, set=set, cluster=cluster)
    n_stored = len({cell.key for cell in planned.cells if cell.trainer and cell.scored})
    n_trained = train_cells(planned, jobs, device, cluster)
    finished = Finished.earlier(planned) if report and not n_trained else None
    done, finished = (Run.open(planned.out), finished) if finished else _write(planned, report)
    if done.failures:
        first = done.failures[0]["error"]
        message = f"{counted(len(done.failures), 'cell')} failed. The first: {first}"
        warnings.warn(message, IncompleteRunWarning, stacklevel=2)
    return ReportedRun(
        *(done.results, done.prompts, done.stored, done.manifest, done.timings),
        out=planned.out,
        n_trained=n_trained,
        n_stored=n_stored,
        warnings=finished.warnings,
        findings=finished.findings,
    )


def _write(planned: Plan, report: bool) -> tuple[Run, Finished]:
    from study.runs.writing import manifest_of, write_tables

    whole = Section("")
    with outputs(planned.out, planned.origin) as written:
        tables = write_tables(planned, written.staging)
        written.about = manifest_of(planned, tables).model_dump(mode="json")
        written.publish()
        done = Run.open(planned.out)
        if report:
            from study.render.report import typesetting_notes
            from study.reporting.analyze import report_on_run

            whole = Section.joined(report_on_run(planned, Run.of(done), written))
        finished = Finished([*(whole.warnings or planned.notes)], [*whole.findings])
        written.publish()
        # A failure may be mended, or a font installed, with no change that the note would see.
        if report and not (done.failures or typesetting_notes(planned.out)):
            finished.record(planned)
    return done, finished
