"""Scoring new responses with a saved scorer."""

import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from os import PathLike
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import pandas as pd

from study.data.scales import Scales
from study.data.text_measures import count_words
from study.deployment.drift import Tally
from study.deployment.folder import SavedPrompt, SavedPrompts, ScorerRecord, read_folder
from study.deployment.prompts import PromptFinder
from study.deployment.reading import Batch, NewResponses
from study.deployment.routing import routed
from study.errors import StudyError, listed
from study.features.hardware import Hardware
from study.files.options import ReadOptions
from study.files.outputs import output_file
from study.files.table import TableSource
from study.metrics.probabilities import DEFAULT_COVERAGE, SET_ENDS, probability_columns
from study.render.numbers import counted
from study.render.spreadsheet import csv_text
from study.scorers.trained import Trained

ROWS_A_BATCH, CHARACTERS_A_CALL = 5000, 2_000_000
NOT_SCORED = "not scored"


class ScoringWarning(UserWarning):
    """Drift, a new prompt, a flagged response that was not routed, or how a file was read."""


@dataclass
class ScoringSummary:
    n_scored: int = 0
    n_routed: int | None = None
    flags: Counter[str] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        reasons = listed(f"{reason} {count:,}" for reason, count in self.flags.most_common())
        flagged = f"{self.flags.total():,} flagged" + (f" ({reasons})" if reasons else "")
        sent = "" if self.n_routed is None else f", {self.n_routed:,} routed to a person"
        return f"{counted(self.n_scored, 'response')}: {flagged}{sent}."


@dataclass(frozen=True, eq=False, repr=False)
class SavedScorer:
    folder: Path
    record: ScorerRecord
    prompts: SavedPrompts
    models: list[Trained]
    hardware: Hardware

    def __repr__(self) -> str:
        new = ", and for new ones" if self.prompts.new else ""
        return f"{self.record.scorer}, for {counted(len(self.prompts.known), 'prompt')}{new}."

    @property
    def accuracy(self) -> pd.DataFrame:
        """Agreement with the human scores of training responses, while they were held out."""
        return pd.DataFrame([each.model_dump() for each in self.record.accuracy])

    def score(
        self,
        responses: TableSource,
        route: float | None = None,
        *,
        scale: Scales | None = None,
        coverage: float | None = None,
        options: ReadOptions | None = None,
    ) -> pd.DataFrame:
        """A row for each response, in their order and under a data frame's own index.

        `route` is the share to send to people, `scale` is that of new prompts, and `coverage` adds
        conformal sets, which new prompts cannot have. Drift is reported as a ScoringWarning.
        """
        scoring = _Scoring(self, responses, route, scale, coverage, options)
        scored = pd.concat(scoring.frames(), ignore_index=True)
        for each in scoring.summary.warnings:
            warnings.warn(each, ScoringWarning, stacklevel=2)
        return scored.set_axis(responses.index) if isinstance(responses, pd.DataFrame) else scored

    def score_file(
        self,
        file: str | PathLike[str],
        out: str | PathLike[str],
        route: float | None = None,
        *,
        scale: Scales | None = None,
        coverage: float | None = None,
        options: ReadOptions | None = None,
    ) -> ScoringSummary:
        """As `score`, but written to a CSV file a batch at a time."""
        if Path(out).suffix.lower() != ".csv":
            raise StudyError("Scores are written as CSV.", "Give a name that ends in .csv.", out)
        with (
            output_file(Path(out), [Path(file)]) as scratch,
            scratch.open("w", encoding="utf-8", errors="replace", newline="") as written,
        ):
            scoring = _Scoring(self, file, route, scale, coverage, options)
            for number, frame in enumerate(scoring.frames()):
                header, _, rows = csv_text(frame).partition("\n")
                written.write(rows if number else f"{header}\n{rows}")
        return scoring.summary


def load(
    folder: str | PathLike[str],
    *,
    resources: Mapping[str, str | PathLike[str]] | None = None,
    jobs: int | None = None,
    device: str = "auto",
) -> SavedScorer:
    """The scorer that `train` saved. `resources` finds what has moved: {"encoder": PATH}."""
    moved = {key: str(place) for key, place in (resources or {}).items()}
    record, prompts, models = read_folder(Path(folder), moved)
    hardware = models[0].recipe.hardware(jobs, device)
    return SavedScorer(Path(folder), record, prompts, models, hardware)


class _Scoring:
    """One table of responses. It is read through once, for its faults, before any is scored."""

    def __init__(
        self,
        saved: SavedScorer,
        source: TableSource,
        route: float | None,
        scale: Scales | None,
        coverage: float | None,
        options: ReadOptions | None,
    ) -> None:
        if route is not None and not 0 <= route <= 1:
            raise StudyError(f"{route} is not a share to route.", "Give 0.25 for a quarter.")
        if coverage is not None and not 0 < coverage < 1:
            raise StudyError(f"{coverage} is not a coverage.", "Give 0.9 for 90%.")
        self.saved, self.route, self.coverage = saved, route, coverage
        known, columns = saved.prompts.known, saved.record.columns
        titles = {name: [p.prompt.title for p in known if p.corpus == name] for name in columns}
        self.responses = NewResponses(source, columns, titles, options or ReadOptions())
        finder = PromptFinder(saved.prompts, self.responses, scale, saved.models[0].unit_scores)
        self.by_title: dict[str, SavedPrompt] = {}
        for batch in self.responses.batches(ROWS_A_BATCH):
            for title in pd.unique(batch.titles):
                if title not in self.by_title:
                    self.by_title[title] = finder.find(title, batch)
        self.new_titles = [title for title, each in self.by_title.items() if each.is_new]
        if coverage and self.new_titles:
            cause = (
                f"Sets would not keep their coverage on a new prompt: {listed(self.new_titles)}."
            )
            remedy = "Leave out --coverage, or train on scored responses to each prompt."
            raise StudyError(cause, remedy)
        self.tallies = {title: Tally(prompt) for title, prompt in self.by_title.items()}
        self.summary = ScoringSummary()
        scales = [each.prompt.scale for each in (*known, *self.by_title.values())]
        self.whole_scores = all((scale.points % 1 == 0).all() for scale in scales)
        self.probabilities = probability_columns(scales)

    def frames(self) -> Iterator[pd.DataFrame]:
        # A scorer may read the responses to a new prompt together, so they are not parted.
        size = None if self.new_titles else ROWS_A_BATCH
        frames = map(self._scored, self.responses.batches(size))
        yield from frames if self.route is None else self._with_routes(frames, self.route)
        self.summary.warnings[:0] = self._warnings()

    def _warnings(self) -> Iterator[str]:
        if self.saved.record.simulated:
            yield "This scorer was trained on simulated data."
        yield from self.responses.notes
        if self.new_titles:
            yield (
                f"On a new prompt ({listed(self.new_titles)}) the p_ columns and risk are not "
                "calibrated, and only rank responses. Have people score a sample."
            )
        for tally in self.tallies.values():
            yield from tally.drift()

    def _scored(self, batch: Batch) -> pd.DataFrame:
        parts = []
        for title, rows in pd.Series(batch.titles).groupby(batch.titles).indices.items():
            parts.append(
                self._of_prompt(self.by_title[title], batch.texts[rows].tolist()).set_axis(rows)
            )
            self.tallies[title].add(parts[-1].score, parts[-1].flag)
        sets = SET_ENDS if self.coverage else ()
        names = ["predicted", "score", *self.probabilities, "risk", *sets, "flag"]
        frame = pd.concat(parts).sort_index().reindex(columns=names)
        scored = frame.predicted.notna()
        frame.loc[scored, self.probabilities] = frame.loc[scored, self.probabilities].fillna(0.0)
        frame.insert(0, "prompt", pd.array(batch.titles, "str"))
        frame.insert(0, "id", pd.array(batch.ids, "str"))
        self.summary.n_scored += len(frame)
        self.summary.flags.update(frame.flag[frame.flag != ""])
        return frame.astype(dict.fromkeys(["score", *sets], "Int64") if self.whole_scores else {})

    def _of_prompt(self, saved: SavedPrompt, texts: list[str]) -> pd.DataFrame:
        prompt, model, ties = saved.prompt, self.saved.models[saved.model], self.saved.record.ties
        predicted = np.empty(len(texts))
        flags = saved.flags.reasons(texts, prompt.text if saved.is_new else None)
        calls = np.cumsum(list(map(len, texts))) // CHARACTERS_A_CALL
        if saved.is_new:
            calls[:] = 0
        for call in np.unique(calls):
            rows = np.flatnonzero(calls == call)
            found = model.predict([texts[row] for row in rows], prompt, self.saved.hardware)
            predicted[rows] = found.scores
            flags[rows[list(found.failures)]] = [
                f"{NOT_SCORED}: {why}" for why in found.failures.values()
            ]
        words = np.array(list(map(count_words, texts)))
        uncertainty = saved.probabilities.columns(
            predicted, words, prompt.scale, ties, self.coverage or DEFAULT_COVERAGE
        )
        scores = {"predicted": predicted, "score": prompt.scale.round(predicted, ties) + 0.0}
        return pd.DataFrame(scores | uncertainty | {"flag": pd.array(flags, "str")})

    def _with_routes(self, frames: Iterable[pd.DataFrame], share: float) -> Iterator[pd.DataFrame]:
        """Who is routed depends on every risk, so the scores wait in a temporary file."""
        numbers, kept, sizes = {title: at for at, title in enumerate(self.by_title)}, [], []
        with TemporaryFile() as waiting:
            for frame in frames:
                sizes.append(waiting.write(frame.to_parquet(compression=None)))
                kept.append(
                    (
                        frame.risk.to_numpy(),
                        frame.flag.ne("").to_numpy(),
                        frame.prompt.map(numbers).to_numpy(np.int32),
                    )
                )
            risks, flagged, prompts = map(np.concatenate, zip(*kept, strict=True))
            routes, first = routed(risks, flagged, prompts, share), 0
            waiting.seek(0)
            for size in sizes:
                frame = pd.read_parquet(BytesIO(waiting.read(size)))
                yield frame.assign(route=routes[first : first + len(frame)])
                first += len(frame)
        self.summary.n_routed = int(routes.sum())
        if left := int((flagged & ~routes).sum()):
            self.summary.warnings.append(
                f"The share is too small for all that are flagged, and leaves out {left:,}."
            )
