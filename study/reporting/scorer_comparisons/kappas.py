"""One QWK for each dataset, training dataset, scorer and prompt, made fit to compare."""

from dataclasses import dataclass, replace

import pandas as pd

from study.errors import StudyError, listed
from study.render.model import Column
from study.render.numbers import counted
from study.reporting.base import NothingToShow
from study.reporting.conditions import (
    OF_SAMPLING,
    differences,
    fold_warnings,
    unnamed_conditions,
    with_variants,
)
from study.reporting.headings import heading
from study.reporting.levels import as_levels, groups, varies
from study.reporting.single_runs import run_once
from study.runs.columns import present
from study.runs.run import Run

SETUP = ["dataset", "trained_on", "scorer"]
KEYS = [*SETUP, "prompt"]
AVERAGING = "QWK is computed for each prompt on its own scale, then averaged."
# By column of the results: what a reader of any comparison must be told.
METHODS = {
    "scaling": "Feature scaling",
    "rescaled": "Rescaled to the spread of held-out human scores",
    "encoder": "Encoder",
    "second_encoder": "Second encoder",
    "word_vectors": "Word vectors",
}
TEST_DATASET = Column("dataset", "Tested on", repeats=False)


@dataclass(frozen=True)
class Kappas:
    """Within a dataset, every scorer has the same prompts, whatever it was trained on."""

    rows: pd.DataFrame  # KEYS, as categoricals in the design's order, and `qwk`.
    run: Run  # Its results are `keyed`, and number each `repeat`.
    notes: list[str]
    warnings: list[str]

    def means(self) -> pd.DataFrame:
        return self.rows.groupby(SETUP).qwk.mean().reset_index()

    def results(self) -> pd.DataFrame:
        """Those behind `rows`."""
        return self.run.results.merge(self.rows[KEYS])

    def run_once(self, dataset: object) -> list[str]:
        return run_once(self.run, self.run.results[self.run.results.dataset == dataset])

    def of_common_scorers(self) -> "Kappas":
        """For averages over scorers: those that were trained on every source of their dataset."""
        rows = self.rows
        sources = rows.groupby(["dataset", "scorer"]).trained_on.transform("nunique")
        common = sources == rows.groupby("dataset").trained_on.transform("nunique")
        if not common.any():
            raise NothingToShow("no scorer was trained on every dataset")
        notes = [*self.notes]
        if not common.all():
            partial = listed(rows.scorer[~common].unique())
            notes.append(f"Left out where they lack a training dataset: {partial}.")
        return replace(self, rows=rows[common], notes=notes)


def kappas(run: Run, within: bool = False) -> Kappas:
    """With `within`, only of scorers that were tested on the dataset that they were trained on."""
    run = keyed(run, within)
    results = run.results
    rows = results.groupby(KEYS).qwk.mean().reset_index()
    setups = rows.drop_duplicates(SETUP).groupby("dataset").size()
    defined = rows.groupby(["dataset", "prompt"]).qwk.transform("count")
    complete = defined == setups[rows.dataset].to_numpy()
    if not complete.any():
        raise NothingToShow("no prompt has a QWK for every scorer")
    warnings = fold_warnings(results, KEYS)
    if len(lost := rows[~complete].drop_duplicates(["dataset", "prompt"]).prompt):
        warnings.append(
            f"Comparisons of scorers leave out {counted(len(lost), 'prompt')} whose QWK is missing "
            f"or undefined for some scorer: {listed(lost)}."
        )
    notes = [AVERAGING, *method_notes(results), *warnings]
    if undefined := int(results.merge(rows[complete][KEYS]).qwk.isna().sum()):
        notes.append(f"Left out because QWK is undefined: {counted(undefined, 'repeat')}.")
    return Kappas(rows[complete], run, notes, warnings)


def keyed(run: Run, within: bool = False) -> Run:
    """With each variant as a scorer, and one result for each of the KEYS and `repeat`.

    The keys are categoricals, and both dataset columns share their levels.
    """
    run.require("dataset", "scorer", "prompt", "qwk")
    run = with_variants(run, "qwk", ["dataset"])
    results = run.results
    results = results if "trained_on" in results else results.assign(trained_on=results.dataset)
    if not pd.api.types.is_numeric_dtype(results.qwk) or results[KEYS].isna().any(axis=None):
        raise StudyError("Every result needs a dataset, a scorer, a prompt and a numeric qwk.")
    levels = {key: as_levels(results[key]).astype("category").cat.categories for key in KEYS}
    levels["dataset"] = levels["trained_on"] = levels["dataset"].union(levels["trained_on"], False)
    results = results.assign(
        **{key: pd.Categorical(results[key], levels[key]).rename_categories(str) for key in KEYS},
        repeat=groups(results, [key for key in run.repeats if key != "fold"]),
    )
    if within and (results := results[results.dataset == results.trained_on]).empty:
        raise NothingToShow("no scorer was trained and tested on the same dataset")
    run = replace(run, results=results)
    mixed = [key for key in unnamed_conditions(run, KEYS) if varies(results, key, SETUP)]
    if mixed or differences(run, KEYS) or results.duplicated([*KEYS, *run.repeats]).any():
        columns = listed(mixed or differences(run, KEYS)) or "no column"
        raise StudyError(
            f"A scorer has results that should not be averaged. They differ in {columns}.",
            "Choose one level with `where`, or number repeats in a column `replicate`.",
        )
    return run


def wide(
    frame: pd.DataFrame, index: list[str], across: str, spanner: str = ""
) -> tuple[pd.DataFrame, list[Column]]:
    """Means with a column for each level of `across`, and how to show those columns."""
    table = frame.groupby([*index, across]).qwk.mean().unstack(across).sort_index(axis=1)
    columns = [Column(f"qwk_{level}", str(level), "number", spanner=spanner) for level in table]
    return table.set_axis([column.key for column in columns], axis=1).reset_index(), columns


def with_prompt_facts(rows: pd.DataFrame, source: pd.DataFrame, *columns: str) -> pd.DataFrame:
    """`rows` with columns that `source` holds for each dataset and prompt."""
    keys = ["dataset", "prompt"]
    facts = source.astype(dict.fromkeys(keys, str)).drop_duplicates([*keys, *columns])
    if facts.duplicated(keys).any():
        raise StudyError(f"A prompt has several values of {listed(columns)}.", "Give each one.")
    found = facts.set_index(keys).reindex(pd.MultiIndex.from_frame(rows[keys].astype(str)))
    return rows.assign(**{column: found[column].array for column in columns})


def method_notes(results: pd.DataFrame) -> list[str]:
    """A condition of sampling is named if scorers that are compared differ in it."""
    compared = results.groupby(["dataset", "trained_on"])
    differing = [key for key in present(OF_SAMPLING, results) if compared[key].nunique().max() > 1]
    titles = METHODS | {key: heading(key) for key in differing}
    notes = []
    for column in results.columns.intersection(list(titles)):
        scorers = results.sort_values("scorer").groupby(column).scorer.unique()
        uses = [f"{value} for {listed(names)}" for value, names in scorers.items() if value != ""]
        if uses:
            notes.append(f"{titles[column]}: {'; '.join(uses)}.")
    return notes
