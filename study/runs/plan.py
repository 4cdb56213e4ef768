"""A design's data, splits and cells, before and while they are trained."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from study.data.corpus import Exclusion, exclusions_frame
from study.data.responses import Responses
from study.design.imports import Imported
from study.design.loading import Design
from study.errors import listed
from study.files.outputs import Origin, file_hash
from study.runs.cells import Cell
from study.runs.store import Store
from study.sampling.base import Split


@dataclass
class Plan:
    design: Design
    out: Path
    origin: Origin
    base: Path  # Where the design's relative paths start.
    responses: Responses
    prompts: pd.DataFrame  # A row per prompt, with its factors.
    splits: dict[str, list[Split]]
    cells: list[Cell]
    excluded: list[Exclusion]
    notes: list[str] = field(default_factory=list)  # On how files were read.
    awaited: list[Path] = field(default_factory=list)  # Imports that are yet to be made.

    @property
    def store(self) -> Store:
        return Store(self.out / "cells")

    @property
    def exclusions(self) -> pd.DataFrame:
        return exclusions_frame(self.excluded)

    @property
    def simulated(self) -> bool:
        return any(corpus.reader == "simulated" for corpus in self.design.corpora.values())

    @cached_property
    def data_hashes(self) -> dict[str, dict[str, str]]:
        """By corpus or imported scorer, and then by file."""
        hashes = {corpus: dict(files) for corpus, files in self.responses.files.items()}
        hash_of = cache(file_hash)  # Many scorers may read one file.
        for name, scorer in self.design.scorers.items():
            if isinstance(scorer, Imported):
                path = self.base / scorer.path
                hashes.setdefault(name, {})[path.name] = hash_of(path)
        return hashes

    def load_stored(self) -> None:
        if not self.store.folder.is_dir():
            return
        for second_wave in (False, True):
            for cell in self.cells:
                waiting = cell.trainer and not cell.scored and bool(cell.parents) == second_wave
                if waiting and cell.is_ready:
                    found = self.store.get(cell.key)
                    if found and (found.held_out is not None or not cell.wants_probabilities):
                        cell.scored = found

    def summary(self) -> pd.DataFrame:
        """How many cells there are, and how many of them are stored."""
        frame = pd.DataFrame(
            [(c.sampling, c.variant, c.split.trained_on, len(c.split.train)) for c in self.cells],
            columns=["sampling", "scorer", "trained_on", "size"],
        )
        frame["stored"] = [bool(cell.scored and cell.trainer) for cell in self.cells]
        return frame.groupby(["sampling", "scorer", "trained_on"], sort=False, as_index=False).agg(
            smallest=("size", "min"),
            largest=("size", "max"),
            cells=("size", "size"),
            stored=("stored", "sum"),
        )

    def empty_combinations(
        self, labels: Mapping[str, Mapping[str, str]] | None = None
    ) -> list[str]:
        """Levels, and pairs of levels, that no tested prompt has. `labels` rename them."""
        tests = (split.test for splits in self.splits.values() for split in splits)
        tested = np.unique(np.concatenate([np.unique(self.responses.prompt_of[t]) for t in tests]))
        frame = self.prompts.iloc[tested].astype({"dataset": "category"})
        for name, renamed in (labels or {}).items():
            frame[name] = frame[name].cat.rename_categories(renamed)
        names = list(frame[["dataset", *self.design.factors]].select_dtypes("category"))
        empty = []
        for name in names:
            levels = frame[name].cat.categories
            if len(unused := levels.difference(frame[name].dropna(), sort=False)):
                empty.append(f"{name} = {listed(unused)}")
        for first, second in combinations(names, 2):
            for level, counts in pd.crosstab(frame[first], frame[second]).iterrows():
                if len(unused := counts.index[counts == 0]):
                    empty.append(f"{first} = {level} with {second} = {listed(unused)}")
        return empty
