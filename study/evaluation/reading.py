"""Turns a table of scores and predictions into a case for each prompt."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from study.data.prompt_column import prompt_candidates, unnamed_columns
from study.data.repeated_responses import repeated_id_column
from study.data.resolution import Scoring
from study.data.scales import scales_by_prompt
from study.data.scored_table import ScoredTable
from study.errors import StudyError
from study.evaluation.cases import Case, as_groups
from study.evaluation.inputs import Inputs
from study.evaluation.predictions import PredictionColumn, read_predictions
from study.files.labels import as_label
from study.files.table import TableSource
from study.metrics.ratings import Positions, Ratings
from study.metrics.scale import Floats
from study.ordering import natural_order

# Pooling groups that account for this share of the scores' variance lifts a QWK of .67 to .70.
LARGEST_SHARE_POOLED = 0.1


def read_cases(data: TableSource, inputs: Inputs) -> tuple[list[Case], list[str]]:
    """The cases, and what the user should be told of how they were read."""
    scored, predictions, notes = read_predictions(data, inputs)
    columns = inputs.columns
    if columns.id is None and len(scored):
        _refuse_repeated_responses(scored, predictions[0].values, inputs)
    if columns.prompt is None and not inputs.pool:
        notes += _check_pooling(scored, inputs)
    systems, labels, runs = _systems(predictions, inputs)
    groups = {name: as_groups(name, each) for name, each in scored.groups.items()}
    declared = str(columns.score) if columns.score in columns.ratings else None
    # In one small prompt, a rater may match the resolved score by chance.
    is_found = all(each.criterion or not each.rule for each in scored.prompts.values())
    cases = []
    for keys, title, rows, scoring in _prompts(scored, inputs):
        human, ratings = scored.scores[rows], scored.ratings.take(rows)
        criterion = declared or (scoring.criterion if is_found else None)
        if not len(ratings):
            ratings, criterion = Ratings.of_columns(human[:, None], ["human"]), "human"
        cases.append(
            Case(
                keys,
                scoring.scale,
                scoring.rating_scale,
                human,
                ratings,
                criterion,
                {name: values[rows] for name, values in systems.items()},
                {name: each[rows] for name, each in groups.items()},
                scored.left_out.get(title, {}),
                labelled=bool(inputs.score_labels),
                system_labels=labels,
                runs={name: values[rows] for name, values in runs.items()},
            )
        )
    return cases, notes


def _prompts(
    scored: ScoredTable, inputs: Inputs
) -> Iterator[tuple[dict[str, Any], str, Positions, Scoring]]:
    """Every prompt's keys, title, rows and scales, also where none of its responses has a score."""
    column, rows = inputs.columns.prompt, scored.rows_by_prompt()
    titles = sorted({*rows, *scored.left_out}, key=natural_order)
    declared = scales_by_prompt(inputs.scale, titles, column)
    names: dict[str, Any] = {}
    if column is not None and scored.table.path is None:  # A frame's prompt 7 stays a number.
        cells = scored.table.column(column).cells
        names = {title: cells.iloc[each[0]] for title, each in rows.items()}
        if isinstance(cells.dtype, pd.CategoricalDtype):
            places = {as_label(each): at for at, each in enumerate(cells.cat.categories)}
            titles.sort(key=places.__getitem__)
    for title in titles:
        scale = declared.get(title) or next(iter(scored.prompts.values())).scale
        keys = {} if column is None else {"prompt": names.get(title, title)}
        scoring = scored.prompts.get(title, Scoring(scale, scale))
        yield keys, title, rows.get(title, np.empty(0, np.intp)), scoring


def _systems(
    predictions: Sequence[PredictionColumn], inputs: Inputs
) -> tuple[dict[str, Floats], dict[str, dict[str, str]], dict[str, Floats]]:
    """Each system's predictions, labels and matrix of runs. Runs alone are each a system."""
    evaluated = list(inputs.systems or inputs.runs)
    systems, labels = {}, {}
    runs: dict[str, list[Floats]] = {}
    for each in predictions:
        if each.column in evaluated:
            parts = each.by if each.by and len(evaluated) == 1 else (*each.by, each.column)
            name = ", ".join(map(str, parts))
            if name in systems:
                raise StudyError(f"Two systems are both called '{name}'.", "Rename one.")
            systems[name] = each.values
            labels[name] = dict(zip(inputs.system_by, each.by, strict=True))
            if not inputs.systems:
                labels[name]["run"] = each.column
        if each.column in inputs.runs:
            repeated = ", ".join(each.by or inputs.systems or ["system"])
            runs.setdefault(repeated, []).append(each.values)
    return systems, labels, {name: np.column_stack(each) for name, each in runs.items()}


def _unnamed_columns(scored: ScoredTable, inputs: Inputs) -> list[str]:
    named = [*inputs.columns.names, *inputs.predictions, *inputs.system_by]
    return unnamed_columns(scored.table, named)


def _refuse_repeated_responses(scored: ScoredTable, predicted: Floats, inputs: Inputs) -> None:
    free = _unnamed_columns(scored, inputs)
    if name := repeated_id_column(scored.table, scored.prompt_of, predicted, free):
        raise StudyError(
            f"Column '{name}' looks like the ids of responses that have several rows. Counting "
            "each row as a response would make the intervals too narrow.",
            "If each row holds one rating, name `id`, `rater`, `rating` and `resolve` in place of "
            "`human`. If each is a response of its own, name a column of distinct ids with `id`.",
            scored.table.path,
        )


def _check_pooling(scored: ScoredTable, inputs: Inputs) -> list[str]:
    """Refuses to pool what look like prompts if that would inflate agreement, and else warns."""
    table = scored.table
    candidates = prompt_candidates(table, scored.scores, _unnamed_columns(scored, inputs))
    remedy = (
        "If it holds prompts, name it with `prompt` (--prompt); if groups of writers, with "
        "`groups` (--group). To evaluate all responses as one set, give `pool` (--pool)."
    )
    if serious := [each for each in candidates if each.share >= LARGEST_SHARE_POOLED]:
        raise StudyError(
            f"Column '{serious[0].column}' looks like {serious[0].n_prompts:,} prompts. They "
            f"account for {serious[0].share:.0%} of the variance of human scores, so pooling them "
            "would inflate agreement.",
            remedy,
            table.path,
        )
    return [
        f"All responses were treated as one prompt, although column '{each.column}' looks like "
        f"{each.n_prompts:,} prompts. {remedy}"
        for each in candidates[:1]
    ]
