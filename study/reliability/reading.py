"""From a table with a column or a row for each rating, to a `RatingTable`."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from study.data.columns import ScoreColumns
from study.data.prompt_column import prompt_candidates, unnamed_columns
from study.data.response_rows import in_natural_order
from study.data.scored_table import ScoredTable
from study.errors import StudyError, listed
from study.reliability.table import RatingTable

MOST_RATERS = 2000


def rating_table(scored: ScoredTable, columns: ScoreColumns) -> RatingTable:
    """Each combination of the `by` columns is a panel, whose raters are its own."""
    scales = {each.rating_scale for each in scored.prompts.values()}
    if len(scales) > 1:
        cause = f"The items have different scales: {listed(sorted(map(str, scales)))}."
        raise StudyError(cause, "Analyse the items of each scale apart.", scored.table.path)
    ratings = scored.ratings
    rows, raters = ratings.response, np.array(ratings.raters, object)[ratings.rater]
    panels = {name: _categorical(scored.labels[name][rows]) for name in columns.by}
    for name in reversed(columns.by):
        raters = scored.labels[name][rows] + ", " + raters
    table = RatingTable(
        response=_categorical(scored.ids[rows]) if columns.id else pd.Categorical(rows + 1),
        item=pd.Categorical.from_codes(scored.prompt_of[rows], list(scored.prompts)),
        rater=_categorical(raters),
        value=ratings.value,
        scale=scales.pop(),
        has_items=columns.prompt is not None,
        panels=panels,
        groups={name: each[rows] for name, each in scored.groups.items()},
        left_out=sum(scored.left_out.values(), Counter()),
        notes=[*scored.notes, *([] if columns.prompt else _pooled_items(scored, columns))],
    )
    named = {"response": columns.id, "item": columns.prompt, "rater": columns.rater}
    for facet, column in named.items():
        # A frame's numbers stay numbers, so that the results can be joined back to it.
        is_own = column and scored.table.path is None and not (columns.by and facet == "rater")
        if is_own and scored.table.column(str(column)).cells.dtype.kind in "iu":
            table = replace(table, **{facet: getattr(table, facet).rename_categories(int)})
    if not 2 <= (n_raters := len(table.rater.categories)) <= MOST_RATERS:
        cause = f"This takes from 2 to {MOST_RATERS:,} raters, and there are {n_raters:,}."
        raise StudyError(cause, "Check the columns named.", scored.table.path)
    return table.take(np.lexsort((table.rater.codes, table.item.codes, table.response.codes)))


def _categorical(labels: np.ndarray) -> pd.Categorical:
    return pd.Categorical.from_codes(*in_natural_order(labels))


def _pooled_items(scored: ScoredTable, columns: ScoreColumns) -> list[str]:
    others = unnamed_columns(scored.table, columns.names)
    return [
        f"Column '{found.column}' divides the responses into {found.n_prompts:,} groups, which "
        "were pooled. If they are items, name it as `item` (--item): pooling inflates agreement."
        for found in prompt_candidates(scored.table, scored.scores, others)[:1]
    ]
