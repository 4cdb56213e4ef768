"""Running analyses and writing their report, for a run or for anyone's results."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd

from study.design.analyses.base import Analysis
from study.design.analyses.descriptive import Corpora, Curve, Summary
from study.design.analyses.evaluation import Evaluation
from study.design.analyses.robustness import Robustness
from study.design.document import Document
from study.design.loading import Source, read_analyses
from study.errors import StudyError
from study.files.options import ReadOptions
from study.files.outputs import Origin, Outputs, paths_among
from study.render.model import Report, Section
from study.render.report import publish_report, write_report
from study.reporting.arrangement import arranged
from study.reporting.conditions import twin_levels
from study.reporting.exclusions import exclusions_section, no_predictions
from study.reporting.method import methods_section
from study.reporting.runner import run_analysis
from study.runs.plan import Plan
from study.runs.run import Run

SIMULATED = "Simulated data."


def report_on_run(planned: Plan, run: Run, written: Outputs) -> list[Section]:
    analyses = planned.design.analysis or _default_analyses(planned, run)
    sections = [
        *(_sections(analyses, run) if len(run.results) else []),
        methods_section(planned),
        exclusions_section(planned, run),
    ]
    report = arranged(_report(planned.design.title, sections, run))
    write_report(report, written.staging, written.drawn_figures)
    return sections


def analyze(
    plan: Source,
    results: str | Path | pd.DataFrame | Run,
    out: str | Path | None = None,
    *,
    sheet: str | Sequence[str] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
) -> Report:
    """Carry out an analysis plan on a run, its folder, a table file or a data frame.

    With `out`, the report is written there.
    """
    document = Document.of(plan)
    analyses = read_analyses(document, ())
    run = Run.of(results, analyses.values(), ReadOptions(encoding, separator, sheet))
    sections = _sections(analyses, run)
    if run.failures:
        warning = f"The run is incomplete: {len(run.failures):,} of its cells failed."
        sections.insert(0, Section("", warnings=[warning]))
    report = _report(document.path.stem if document.path else "Analysis", sections, run)
    if out is not None:
        origin = Origin("analyze", paths_among(plan, results))
        # The R and SAS scripts read the results.
        publish_report(arranged(report), out, origin, results=run.results)
    return report


def _default_analyses(planned: Plan, run: Run) -> dict[str, Analysis]:
    """For a design with no analysis."""
    curves = [name for name, each in planned.design.sampling.items() if each.scheme == "nested"]
    analyses: dict[str, Analysis] = {"data": Corpora()}
    for number, sampling in enumerate(run.results.sampling.unique(), 1):
        where = {"sampling": sampling}
        by = ["train_size"] if sampling in curves else ["trained_on", "dataset"]
        analyses[f"summary_{number}"] = Summary(by=by, where=where)
        if sampling in curves:
            analyses[f"curve_{number}"] = Curve(where=where)
    analyses["fitness"] = Evaluation(title="Fitness for use")
    if any(scheme.stress for scheme in planned.design.sampling.values()):
        analyses["robustness"] = Robustness()
    return analyses


def _sections(analyses: Mapping[str, Analysis], run: Run) -> list[Section]:
    """An analysis that the results cannot support says why, and the others go on."""
    sections, said = [], set[str]()
    for name, analysis in analyses.items():
        try:
            section = run_analysis(name, analysis, run)
            new = [warning for warning in section.warnings if warning not in said]
            sections.append(replace(section, warnings=new))
            said.update(section.warnings)
        except StudyError as error:
            message = f"Analysis '{name}' could not be done. {error.cause} {error.remedy}".strip()
            sections.append(Section(analysis.title or name, warnings=[message]))
    notes = (
        run.manifest.notes if run.manifest else [*dict.fromkeys([*run.notes, *twin_levels(run)])]
    )
    return [*sections, *no_predictions(run), *([Section("", warnings=notes)] if notes else [])]


def _report(title: str, sections: list[Section], run: Run) -> Report:
    if (manifest := run.manifest) is None:
        return Report(title, sections)
    provenance = {
        "seed": run.seed,
        "data files (SHA-256)": {
            f"{corpus}/{file}": sha256[:16]
            for corpus, files in manifest.data_hashes.items()
            for file, sha256 in files.items()
        },
        "resources": {name: used for name, used in manifest.resources.items() if used},
        "devices": manifest.devices,
        "versions": manifest.versions,
    }
    return Report(title, sections, SIMULATED if run.simulated else "", provenance)
