"""Moving between a prompt's scale and the scale that a scorer trains on, and judging on both."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from study.metrics.moments import Moments
from study.metrics.scale import Floats, Scale
from study.scorers.contract import Rows, Sample


class Judge:
    def __init__(self, prompt_of: Rows, scales: Sequence[Scale | None], unit: bool) -> None:
        """With `unit`, scorers see scores from 0 to 1 by each prompt's declared limits."""
        self.prompt_of, self.scales = prompt_of, scales
        self.lowest = np.array([scale.min if unit and scale else 0 for scale in scales], float)
        self.span = np.array([scale.max - scale.min if unit and scale else 1 for scale in scales])

    def for_training(self, sample: Sample) -> Sample:
        prompts, second = self.prompt_of[sample.rows], sample.second_scores
        lowest, span = self.lowest[prompts], self.span[prompts]
        second = None if second is None else (second - lowest) / span
        return replace(sample, scores=(sample.scores - lowest) / span, second_scores=second)

    def on_own_scale(self, rows: Rows, predicted: Floats) -> Floats:
        prompts = self.prompt_of[rows]
        return self.lowest[prompts] + predicted * self.span[prompts]

    def qwk(self, held: Sample, predicted: Floats) -> float:
        """The mean over prompts; 0 if none is defined, so that trials can still be ranked."""
        human, machine = (self.on_own_scale(held.rows, each) for each in (held.scores, predicted))
        prompts, kappas = self.prompt_of[held.rows], []
        for prompt in np.unique(prompts):
            scale, here = self.scales[prompt], prompts == prompt
            rounded = scale.round(machine[here]) if scale else machine[here]
            kappas.append(Moments.of(human[here].round(9), rounded.round(9)).qwk)
        return float(np.nanmean(kappas)) if np.isfinite(kappas).any() else 0.0

    def merit(self, criterion: str | None, held: Sample, predicted: Floats) -> Floats:
        """For each row of predictions, a number that is higher when it is better."""
        if criterion == "mse":
            merits = -np.mean((predicted - held.scores) ** 2, axis=1)
        else:
            merits = np.array([self.qwk(held, each) for each in predicted])
        return np.where(np.isfinite(predicted).all(axis=1), merits, -np.inf)
