"""`study train`: one of a design's scorers, trained on all its data and saved."""

import json
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from study.data.corpus import Exclusion
from study.data.layouts import LAYOUTS
from study.data.pool import Pool, Prompt
from study.data.spec import CorpusSpec
from study.deployment.folder import (
    HeldOutAccuracy,
    NewPrompts,
    ResponseColumns,
    SavedPrompt,
    SavedPrompts,
    ScorerRecord,
    manifest_entries,
    model_stem,
    write_prompts,
)
from study.deployment.scoring import SavedScorer, load
from study.design.loading import Design, Overrides, Source, load_design
from study.design.scorers import ModelScorer
from study.design.variants import Variant, variant_name
from study.errors import StudyError, listed, suggestion
from study.features.hardware import Hardware
from study.files.outputs import outputs, require_fit
from study.files.state import state_files
from study.flags.screen import Flags
from study.hashing import generator
from study.metrics.moments import Moments
from study.metrics.probabilities import HeldOut, ScoreProbabilities
from study.metrics.scale import Floats, Ties
from study.progress import progress_bar
from study.runs.cells import Cell, CellScorer, refuse_unreadable
from study.runs.memory import require_memory
from study.runs.plan import Plan
from study.runs.planning import AnyPath, read_responses, run_origin
from study.runs.probability_columns import held_out_by_prompt
from study.runs.tasks import make_task
from study.runs.writing import LIBRARIES
from study.sampling.across_prompts import CrossDataset, LeavePromptsOut
from study.sampling.base import Split
from study.scorers import held_out, trained
from study.scorers.contract import Scorer

ACROSS_PROMPTS = (LeavePromptsOut, CrossDataset)
TEXTS_RESCORED, TOLERANCE = 20, 1e-4
FEWEST_WORDS_OF_A_TEXT = 4


def train(
    design: Source,
    scorer: str | None = None,
    out: AnyPath | None = None,
    *,
    sampling: str | None = None,
    data: AnyPath | None = None,
    set: Overrides = (),
    jobs: int | None = None,
    device: str = "auto",
) -> SavedScorer:
    """Train one of a design's scorers on every scored response, and save it in the folder `out`.

    The first scheme that uses the scorer, or else `sampling`, says which prompts share a model.
    """
    if out is None:
        raise StudyError("There is nowhere to save the scorer.", "Give `out`, a folder.")
    planned = _without_splits(load_design(design, set), Path(out), data)
    origin = planned.origin
    require_fit(planned.out, origin)
    name, variant = _variant(planned.design, scorer)
    cells = list(_cells(planned, name, variant, _sampling(planned.design, name, sampling)))
    recipe = cells[0].recipe
    recipe.kind.check_saving(recipe.settings)
    refuse_unreadable(cells, recipe)
    require_memory(cells)
    hardware = recipe.hardware(jobs, device, max(len(cell.split.train) for cell in cells))
    with (
        outputs(planned.out, origin) as written,
        progress_bar(name, sum(len(cell.split.train) for cell in cells)) as advance,
    ):
        saving = _Saving(written.staging, hardware, planned.design.ties)
        for cell in cells:
            saving.add(cell)
            advance(len(cell.split.train))
        write_prompts(SavedPrompts(saving.prompts, saving.new), written.staging)
        written.about = manifest_entries(_record(planned, cells[0], saving))
    return load(planned.out)


def _without_splits(design: Design, out: Path, data: AnyPath | None) -> Plan:
    base = design.document.folder if data is None else Path(data)
    responses = read_responses(design, base)
    origin = replace(run_origin(design, [*responses.paths]), command="train")
    return Plan(design, out, origin, base, responses, pd.DataFrame(), {}, [], [], responses.notes)


def _variant(design: Design, wanted: str | None) -> tuple[str, Variant]:
    variants = {
        variant_name(name, variant.levels): (name, variant)
        for name, scorer in design.scorers.items()
        if isinstance(scorer, ModelScorer)
        for variant in scorer.variants
    }
    if wanted in variants or (wanted is None and len(variants) == 1):
        return variants[wanted or next(iter(variants))]
    if own := [each for each, (name, _) in variants.items() if name == wanted]:
        remedy = f"Name one with --scorer: {listed(own, separator='; ')}."
        raise design.document.error(("scorers", str(wanted)), f"'{wanted}' is varied.", remedy)
    if wanted in design.scorers or not variants:
        cause, remedy = "Imported predictions cannot be trained.", "Choose a scorer with a model."
        raise design.document.error(("scorers",), cause, remedy)
    cause = f"There is no scorer '{wanted}'." if wanted else "Name one scorer with --scorer."
    raise design.document.error(("scorers",), cause, suggestion(wanted or "", variants))


def _sampling(design: Design, scorer: str, wanted: str | None) -> str:
    if wanted is None:
        using = (name for name, s in design.sampling.items() if scorer in (s.scorers or [scorer]))
        return next(using, next(iter(design.sampling)))
    if wanted not in design.sampling:
        cause = f"There is no scheme '{wanted}'."
        raise design.document.error(("sampling",), cause, suggestion(wanted, design.sampling))
    return wanted


def _prompts_of_models(planned: Plan, sampling: str) -> list[list[int]]:
    scheme, responses = planned.design.sampling[sampling], planned.responses
    if isinstance(scheme, ACROSS_PROMPTS):
        key = "train_on" if isinstance(scheme, CrossDataset) else "datasets"
        return [sorted(chain(*scheme.chosen_datasets(responses, key).values()))]
    if getattr(scheme, "pooled", False):
        return list(scheme.chosen_datasets(responses).values())
    return [[at] for at in scheme.chosen_prompts(responses)]


def _cells(planned: Plan, name: str, variant: Variant, sampling: str) -> Iterator[Cell]:
    """One for each model, with every response to train on and none to test."""
    design, responses, scorer = planned.design, planned.responses, planned.design.scorers[name]
    folders, sizes = [planned.base, design.document.folder], np.diff(responses.starts)
    trainer = CellScorer.of(scorer.model, variant.recipe, folders, responses)
    models, fewest = _prompts_of_models(planned, sampling), held_out.FEWEST_RESPONSES
    if not any(sizes[at] >= fewest for prompts in models for at in prompts):
        cause = f"No prompt has the {fewest} scored responses that calibration takes."
        raise StudyError(cause, "Score more responses.", design.document.path)
    for prompts in models:
        if kept := [at for at in prompts if sizes[at] >= fewest]:
            titles = [responses.prompts[at].title for at in kept]
            rows = generator(design.seed, "train", titles).permutation(responses.rows_of(*kept))
            split = Split(listed(titles), rows, rows[:0], responses.prompts[kept[0]].dataset)
            scheme = design.sampling[sampling]
            cell = Cell(sampling, name, split, trainer, responses, design.seed, scheme)
            cell.levels = variant.levels
            if trainer.recipe.kind.needs_traits and not cell.trait_names:
                cause = f"{name} learns trait scores, and prompt {split.name} has none."
                raise StudyError(cause, "Name the corpus's `traits`, or choose another scorer.")
            yield cell


class _Saving:
    """Trains and writes one model at a time, and gathers what is kept of their prompts."""

    def __init__(self, folder: Path, hardware: Hardware, ties: Ties) -> None:
        self.folder, self.hardware, self.ties = folder, hardware, ties
        self.prompts: list[SavedPrompt] = []
        self.new: NewPrompts | None = None
        self.chosen: list[dict[str, object]] = []
        self.accuracy: list[HeldOutAccuracy] = []
        self.resources: dict[str, str] = {}

    def add(self, cell: Cell) -> None:
        task = make_task([cell])
        pool, [job] = task.pool, task.trainings
        job.recipe.kind.fill_caches(pool, job.recipe.settings, self.hardware)
        with threadpool_limits(1, "blas"):  # As in a run, so that --jobs changes no score.
            scorer = job.recipe.prepare(pool, self.hardware)
            model = trained.train(
                scorer, job.recipe, job.sample, job.seed, validation_share=job.validation_share
            )
            self._write(model, scorer)
            known = held_out.across_writers(scorer, model, job.sample, job.writers, job.seed)
            self._add_known(cell, pool, known)
            if isinstance(cell.scheme, ACROSS_PROMPTS):
                self._add_new(
                    cell, pool, held_out.across_prompts(scorer, model, job.sample, job.seed)
                )
        self.chosen.append(model.chosen)

    def _write(self, model: trained.Trained, scorer: Scorer) -> None:
        """A scorer of someone's own may lean on its pool or keep its texts, so both are tried."""
        stem, pool = model_stem(self.folder, len(self.chosen)), model.pool
        model.save(scorer, stem)
        reloaded = trained.Trained.load(model.recipe.kind, stem, {})
        self.resources = reloaded.recipe.resources()
        rows = np.flatnonzero(pool.prompt_of == 0)[::-1][:TEXTS_RESCORED]
        texts, described = [pool.texts[row] for row in rows], state_files(stem)[0].read_text()
        long = [text for text in texts if len(text.split()) >= FEWEST_WORDS_OF_A_TEXT]
        if any(json.dumps(text) in described for text in long):
            cause = "This scorer keeps the texts of responses, which a saved folder never holds."
            raise StudyError(cause, "Leave them out in the scorer's `to_saved`.")
        before = model.predict_rows(scorer, rows).scores
        after = reloaded.predict(texts, pool.prompts[0], self.hardware).scores
        if not np.allclose(before, after, TOLERANCE, TOLERANCE, equal_nan=True):
            cause = "Once saved and read back, this scorer gives other scores."
            raise StudyError(cause, "What `to_saved` returns must not refer to the pool's rows.")

    def _add_known(self, cell: Cell, pool: Pool, predicted: Floats) -> None:
        samples = held_out_by_prompt(cell, predicted)
        for position, (at, prompt) in enumerate(zip(cell.prompts, pool.prompts, strict=True)):
            if at not in samples:
                cause = f"No response to prompt {prompt.name} could be scored while held out."
                raise StudyError(cause, "Check that it has different responses, and the scorer.")
            texts = [pool.texts[row] for row in np.flatnonzero(pool.prompt_of == position).tolist()]
            scale, sample = prompt.scale, samples[at]
            scores = scale.round(sample.present().predicted, self.ties)
            counts = np.bincount(scale.positions(scores), minlength=len(scale.points))
            fitted = ScoreProbabilities.fit(sample), Flags.fit(texts, prompt.text)
            self.prompts.append(
                SavedPrompt(prompt, len(self.chosen), *fitted, counts.astype(float))
            )
            self.accuracy.append(_accuracy(prompt, "known prompt", sample, self.ties))

    def _add_new(self, cell: Cell, pool: Pool, predicted: Floats) -> None:
        if samples := held_out_by_prompt(cell, predicted):
            flags = Flags.for_new_prompts(
                pool.texts, pool.prompt_of, [p.text for p in pool.prompts]
            )
            self.new = NewPrompts(ScoreProbabilities.for_new_prompts(list(samples.values())), flags)
        for at, prompt in zip(cell.prompts, pool.prompts, strict=True):
            if at in samples:
                self.accuracy.append(_accuracy(prompt, "new prompt", samples[at], self.ties))


def _accuracy(prompt: Prompt, tested_as: str, sample: HeldOut, ties: Ties) -> HeldOutAccuracy:
    scale, human, predicted, _ = sample.present()
    scores = scale.round(predicted, ties)
    qwk = float(Moments.of(human, scores).qwk)
    return HeldOutAccuracy(
        prompt=prompt.name,
        tested_as=tested_as,
        n_train=len(sample.human),
        n_held_out=len(human),
        qwk=None if np.isnan(qwk) else qwk,
        exact=float(np.isclose(human, scores).mean()),
        rmse=float(np.sqrt(np.mean((human - scale.trim(predicted)) ** 2))),
    )


def _record(planned: Plan, cell: Cell, saving: _Saving) -> ScorerRecord:
    design, responses = planned.design, planned.responses
    assert cell.trainer is not None
    saved = {each.prompt.name for each in saving.prompts}
    corpora = dict.fromkeys(each.corpus for each in saving.prompts)
    too_small = [
        Exclusion(prompt.name, "too few responses to calibrate", len(responses.rows_of(at)))
        for prompts in _prompts_of_models(planned, cell.sampling)
        for at in prompts
        if (prompt := responses.prompts[at]).name not in saved
    ]
    return ScorerRecord(
        scorer=cell.variant,
        model=design.scorers[cell.scorer].model,
        model_version=cell.recipe.kind.version,
        recipe=cell.trainer.designed.resolved(),
        chosen=saving.chosen,
        resources=saving.resources,
        sampling=cell.sampling,
        seed=design.seed,
        ties=design.ties,
        simulated=any(design.corpora[name].reader == "simulated" for name in corpora),
        columns={name: _columns(design.corpora[name]) for name in corpora},
        data_hashes={name: responses.files[name] for name in corpora},
        exclusions=[*responses.exclusions, *too_small],
        notes=planned.notes,
        accuracy=saving.accuracy,
        versions={name: version(name) for name in LIBRARIES},
    )


def _columns(corpus: CorpusSpec) -> ResponseColumns:
    if corpus.reader == "simulated":
        return ResponseColumns(id="id", prompt="prompt", text="text")
    layout = LAYOUTS[corpus.reader]
    roles = layout.columns | corpus.columns.named()
    named = {role: roles[role] for role in ResponseColumns.model_fields if role in roles}
    return ResponseColumns(**named, stray_quotes=layout.stray_quotes)
