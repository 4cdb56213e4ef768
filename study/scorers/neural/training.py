"""The one training loop."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim.adamw import adamw

from study.errors import StudyError
from study.metrics.scale import Floats
from study.scorers.contract import Sample, Validation
from study.scorers.neural.batching import shuffled_batches, sorted_batches
from study.scorers.neural.network import Network
from study.scorers.neural.settings import NetworkSettings


@dataclass(frozen=True)
class HeldOut:
    essays: Any
    judge: Validation


class Trainer:
    """`essays` is anything that the network reads and that row numbers can index."""

    def __init__(
        self, network: Network, essays: Any, gold: Tensor, settings: NetworkSettings, seed: int
    ) -> None:
        self.network, self.essays, self.gold, self.settings = network, essays, gold, settings
        self.generator = np.random.default_rng(seed)
        self.weights: list[Tensor] = list(network.parameters())
        self.means = [torch.zeros_like(each) for each in self.weights]
        self.squares = [torch.zeros_like(each) for each in self.weights]
        self.steps = [torch.zeros((), device=each.device) for each in self.weights]

    def step(self, slopes: list[Tensor]) -> None:
        # The optimiser's class takes longer over its bookkeeping than FB-NN over a batch.
        state = (self.means, self.squares, [], self.steps)
        options = {"lr": self.settings.learning_rate, **self.network.optimiser}
        with torch.no_grad():
            adamw(
                self.weights, slopes, *state, fused=True, amsgrad=False, maximize=False, **options
            )

    def epoch(self) -> None:
        network = self.network.train()
        lengths = network.lengths(self.essays)
        for rows in shuffled_batches(lengths, self.settings.batch_size, self.generator):
            self.step(network.gradients(self.weights, self.essays[rows], self.gold[rows]))

    def run(self, held_out: HeldOut | None) -> Network:
        """The network as it was at its best epoch, or at its last if none can be judged."""
        best, best_quality, best_epoch = self.network, -np.inf, 0
        for epoch in range(1, self.settings.max_epochs + 1):
            self.epoch()
            if held_out is None:
                continue
            quality = held_out.judge.quality(predict(self.network, held_out.essays)[:, 0])
            held_out.judge.report(epoch, quality)
            if quality > best_quality:
                best, best_quality, best_epoch = deepcopy(self.network), quality, epoch
            elif best_epoch and epoch - best_epoch >= self.settings.patience:
                break
        return best


def gold_scores(sample: Sample, with_traits: bool, device: str) -> Tensor:
    """Essays by outputs, the holistic score first."""
    traits = [sample.traits] if with_traits and sample.traits is not None else []
    return torch.tensor(np.column_stack([sample.scores, *traits]), dtype=torch.float32).to(device)


@torch.no_grad()
def predict(network: Network, essays: Any) -> Floats:
    """Essays by outputs."""
    batches = sorted_batches(network.lengths(essays), network.essays_predicted_together)
    network.eval()
    by_length = torch.cat([network(essays[rows]) for rows in batches]).double().cpu().numpy()
    if np.isnan(by_length).any():
        raise StudyError("Training diverged: the scores are not numbers.", "Lower `learning_rate`.")
    return by_length[np.argsort(np.concatenate(batches))]
