"""All of a design's corpora as one table, whose row numbers are what samples are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from pathlib import Path

import numpy as np
import pandas as pd

from study.data.copies import has_repeated_rows, one_writers
from study.data.corpus import TRAIT, Corpus, Exclusion, Rows
from study.data.corpus_files import CorpusReader
from study.data.scored_table import NOT_CHOSEN
from study.data.simulated import simulate
from study.data.spec import CorpusSpec, SimulatedSize
from study.data.text_measures import measure_texts
from study.errors import StudyError, listed, suggestion
from study.files.header import folded
from study.hashing import generator
from study.lists import grouped
from study.metrics.raters import RatingPairs
from study.metrics.ratings import Ratings
from study.metrics.scale import Floats
from study.ordering import natural_order


def load_corpus(
    name: str,
    spec: CorpusSpec,
    base: Path,
    seed: int,
    wanted: Sequence[str],
    frame: pd.DataFrame | None = None,
) -> Corpus:
    """`wanted` are further columns to keep. A `frame` is read in place of the spec's file."""
    if spec.reader == "simulated":
        corpus = simulate(name, spec.size or SimulatedSize(), seed, spec.dataset)
        spec.require_prompts([prompt.title for prompt in corpus.prompts])
        return _selected(corpus, spec, seed)
    corpus = CorpusReader(name, spec, base, wanted, frame).read()
    measures = measure_texts(corpus.texts(corpus.responses.index.to_numpy()))
    return _selected(replace(corpus, responses=corpus.responses.assign(**measures)), spec, seed)


def _selected(corpus: Corpus, spec: CorpusSpec, seed: int) -> Corpus:
    """The prompts and responses that the design asks for, in the order of the prompts' names."""
    positions = {prompt.title: at for at, prompt in enumerate(corpus.prompts)}
    groups, words = corpus.responses.groupby("prompt").indices, corpus.responses.words.to_numpy()
    texts, own = corpus.responses.fingerprint.to_numpy(), np.zeros(len(words), bool)
    has_ids, repeating = spec.reader != "table" or bool(spec.columns.id), []
    prompts, kept, exclusions = [], [], list(corpus.exclusions)
    for title in sorted(positions, key=natural_order):
        prompt, rows = corpus.prompts[positions[title]], groups[positions[title]]
        if not (spec.keeps(title) and words[rows].any()):
            reason = "all the prompt's texts are blank" if spec.keeps(title) else NOT_CHOSEN
            exclusions.append(Exclusion(prompt.name, reason, len(rows)))
            continue
        own[rows] = one_writers(texts[rows], words[rows], has_ids)
        if has_repeated_rows(texts[rows], has_ids):
            repeating.append(title)
        if spec.max_per_prompt and len(rows) > spec.max_per_prompt:
            surplus = len(rows) - spec.max_per_prompt
            exclusions.append(Exclusion(prompt.name, "over max_per_prompt", surplus))
            order = generator(seed, "max_per_prompt", title).permutation(len(rows))
            rows = rows[np.sort(order[: spec.max_per_prompt])]
        prompts.append(prompt)
        kept.append(rows)
    if not prompts:
        reasons = listed(f"{each.where}: {each.reason}" for each in exclusions)
        raise StudyError("No prompt is left.", f"{reasons}.")
    responses = corpus.responses.assign(one_writers=own).iloc[np.concatenate(kept)]
    responses["prompt"] = np.repeat(np.arange(len(kept)), [len(rows) for rows in kept])
    notes = list(corpus.notes)
    if repeating:
        notes.append(
            f"Answers to prompt {listed(repeating)} recur as if each row held one rating, so "
            "identical texts are taken for one student's. If rows are ratings, name `id`, `rater` "
            "and `rating`, so that each response counts once."
        )
    return replace(corpus, prompts=prompts, responses=responses, exclusions=exclusions, notes=notes)


class Responses:
    """A prompt's responses are neighbouring rows."""

    def __init__(self, corpora: Mapping[str, Corpus]) -> None:
        parts = list(corpora.values())
        self.prompts = [prompt for corpus in parts for prompt in corpus.prompts]
        self.exclusions = [each for corpus in parts for each in corpus.exclusions]
        self.attributes = list(dict.fromkeys(name for c in parts for name in c.attributes))
        self.headers = [name for corpus in parts for name in corpus.header]
        self.files = {
            name: {path.name: sha256 for path, sha256 in corpus.files.items()}
            for name, corpus in corpora.items()
        }
        self.paths = {path: sha256 for corpus in parts for path, sha256 in corpus.files.items()}
        self.notes = [f"{name}: {note}" for name, c in corpora.items() for note in c.notes]
        self.table = pd.concat([corpus.responses for corpus in parts])
        self._source_rows = self.table.index.to_numpy()
        self._sources = [corpus.texts for corpus in parts]
        self._source_starts = np.cumsum([0, *(len(corpus.responses) for corpus in parts)])
        sizes = np.concatenate([np.bincount(corpus.responses.prompt) for corpus in parts])
        self.starts = np.concatenate([[0], np.cumsum(sizes)])
        self.prompt_of = np.repeat(np.arange(len(sizes)), sizes)
        self.table = self.table.drop(columns="prompt").reset_index(drop=True)
        self.scores = self.table.score.to_numpy()
        self.words = self.table.words.to_numpy()
        self.digests = self.table.digest.to_numpy()
        self.fingerprints = self.table.fingerprint.to_numpy()
        self.one_writers = self.table.one_writers.to_numpy()
        self.ratings = Ratings.concatenate(
            [corpus.ratings.take(corpus.responses.index.to_numpy()) for corpus in parts]
        )
        self.traits = {
            name.removeprefix(TRAIT): self.table[name].to_numpy()
            for name in self.table.columns
            if name.startswith(TRAIT)
        }

    def rows_of(self, *prompts: int) -> Rows:
        return np.concatenate([np.arange(self.starts[at], self.starts[at + 1]) for at in prompts])

    def texts(self, rows: Rows) -> list[str]:
        texts = np.empty(len(rows), object)
        sources = np.searchsorted(self._source_starts, rows, "right") - 1
        for source in np.unique(sources):
            here = sources == source
            texts[here] = self._sources[source](self._source_rows[rows[here]])
        return texts.tolist()

    def rating_pairs(self, rows: Rows) -> RatingPairs:
        """Of one prompt's rows."""
        criterion = self.prompts[self.prompt_of[rows[0]]].criterion
        return RatingPairs.of(self.ratings.take(rows), criterion)

    @cached_property
    def rating_matrix(self) -> Floats:
        """Each response's first, second and later ratings."""
        matrix = np.full((len(self.scores), self.ratings.counts.max()), np.nan)
        for rows in map(self.rows_of, range(len(self.prompts))):
            own = self.ratings.take(rows).matrix()
            matrix[rows, : own.shape[1]] = own
        return matrix

    def ratings_in_score(self, rows: Rows) -> float:
        """Of one prompt's rows: how many ratings a score rests on, on average."""
        if self.prompts[self.prompt_of[rows[0]]].rule in (None, "first"):
            return 1.0
        return float(np.maximum(self.ratings.counts[rows], 1).mean())

    def further_ratings(self, rows: Rows) -> Floats:
        """The ratings other than the score itself, on its scale, rising, and padded with NaN."""
        ratings = self.ratings.take(rows)
        values, owners = ratings.value.copy(), self.prompt_of[rows][ratings.response]
        for at, entries in pd.Series(owners).groupby(owners).indices.items():
            prompt = self.prompts[at]
            values[entries] = prompt.rating_scale.convert(values[entries], prompt.scale)
        return replace(ratings, value=values).besides(self.scores[rows]).ascending(1)

    @cached_property
    def datasets(self) -> dict[str, list[int]]:
        """Each dataset's prompts."""
        return grouped(range(len(self.prompts)), lambda at: self.prompts[at].dataset)

    def column(self, name: str) -> pd.Series:
        """A column of the responses' file or of the prompts' file, for every response."""
        keys = sorted({key for prompt in self.prompts for key in prompt.attributes})
        known = {key: [prompt.attributes.get(key) for prompt in self.prompts] for key in keys}
        known["dataset"] = [prompt.dataset for prompt in self.prompts]
        known["prompt"] = [prompt.title for prompt in self.prompts]
        own = [f"column:{name}", *([name] if name in self.attributes else [])]
        found = [self.table[key] for key in own if key in self.table]
        found += [
            pd.Series(values, dtype="str").iloc[self.prompt_of].reset_index(drop=True)
            for key, values in known.items()
            if folded(key) == folded(name)
        ]
        if not found:
            remedy = suggestion(name, [*self.headers, *known, *self.attributes])
            raise StudyError(f"No corpus has a column '{name}'.", remedy)
        return reduce(pd.Series.combine_first, found)

    def prompt_column(self, name: str) -> pd.Series:
        """A column that is the same for all of a prompt's responses."""
        by_prompt = self.column(name).groupby(self.prompt_of)
        if len(mixed := np.flatnonzero(by_prompt.nunique() > 1)):
            prompt = self.prompts[mixed[0]]
            raise StudyError(
                f"Column '{name}' differs between responses to prompt {prompt.name}.",
                "A factor describes a prompt. List a writer's column under `attributes`.",
            )
        return by_prompt.first()

    def describe_prompts(self) -> pd.DataFrame:
        described = []
        for at, prompt in enumerate(self.prompts):
            rows = self.rows_of(at)
            pairs = self.rating_pairs(rows)
            raters = pairs.moments()
            scales = {"score": prompt.scale, "rating": prompt.rating_scale}
            described.append(
                {
                    "dataset": prompt.dataset,
                    "prompt": prompt.name,
                    "n_responses": len(rows),
                    "n_double_scored": int(pairs.multiple.sum()),
                    **{
                        f"{kind}_{limit}": float(getattr(scale, limit))
                        for kind, scale in scales.items()
                        for limit in ("min", "max", "step")
                    },
                    "score_points": len(prompt.scale.points),
                    "mean_score": self.scores[rows].mean(),
                    "mean_words": self.words[rows].mean(),
                    "human_human_correlation": float(raters.pearson),
                    "human_human_qwk": float(raters.qwk),
                    "category": prompt.attributes.get("category"),
                    "grades": prompt.attributes.get("grades"),
                    "resolved_by": prompt.rule,
                    "ratings_in_score": self.ratings_in_score(rows),
                }
            )
        return pd.DataFrame(described)
