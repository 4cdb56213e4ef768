"""The declared score scales: one for every prompt, or one for each."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

import numpy as np

from study.errors import StudyError, listed
from study.evaluation.cases import spelled
from study.files.table import read_table
from study.metrics.scale import Scale

Limits = Scale | Sequence[float] | Mapping[str, float]
Scales = Limits | Mapping[Any, Limits] | str | PathLike[str]
MOST_POINTS = 1001


def scales_for(prompts: Sequence[Any], declared: Scales) -> list[Scale]:
    """Each prompt's scale. `prompts` is `[None]` when there is no prompt column."""
    if isinstance(declared, str | PathLike):
        declared = read_scales(declared)
    if not isinstance(declared, Mapping) or {"min", "max"} <= set(declared):
        return [as_scale(declared)] * len(prompts)
    if prompts[0] is None:
        raise StudyError(
            "Scales are given by prompt, but no prompt column is named.",
            "Name it with `prompt` (--prompt), or give one scale.",
        )
    by_prompt = {spelled(prompt): limits for prompt, limits in declared.items()}
    if absent := [prompt for prompt in prompts if spelled(prompt) not in by_prompt]:
        raise StudyError(
            f"No scale is declared for prompt {listed(absent)}.",
            f"There are scales for: {listed(by_prompt)}.",
        )
    return [as_scale(by_prompt[spelled(prompt)]) for prompt in prompts]


def as_scale(limits: Any) -> Scale:
    try:
        if isinstance(limits, Mapping):
            limits = Scale(**limits)
        scale = limits if isinstance(limits, Scale) else Scale(*map(float, limits))
    except (TypeError, ValueError):
        raise StudyError(
            f"{limits} is not a score scale.",
            "Give the lowest score, the highest and a step that divides their distance, "
            "such as 1, 6, 0.5. The step is 1 if left out.",
        ) from None
    if (scale.max - scale.min) / scale.step > MOST_POINTS - 0.5:
        raise StudyError(
            f"The scale {scale} has more than {MOST_POINTS:,} points.",
            "Give the step that human scores take; predictions need not lie on it.",
        )
    return scale


def read_scales(path: str | PathLike[str]) -> dict[str, Scale]:
    table = read_table(path, ["prompt", "min", "max"])
    steps = table.numbers("step") if table.has("step") else np.ones(len(table))
    limits = np.column_stack([table.numbers("min"), table.numbers("max"), steps])
    scales: dict[str, Scale] = {}
    for row, prompt in enumerate(table.labels("prompt")):
        try:
            scale = as_scale(tuple(limits[row].tolist()))
        except StudyError as error:
            raise table.error(row, error.cause, error.remedy) from None
        if scales.setdefault(prompt, scale) != scale:
            raise table.error(row, f"Prompt {prompt} has a second scale.", "Remove one of them.")
    return scales
