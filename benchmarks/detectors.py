"""Training blend's idea detectors beside the same network in PyTorch, in CPU time on one thread.

    python benchmarks/detectors.py DATA

DATA holds asap_sas. Both start from the same weights and see the same batches.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from threadpoolctl import threadpool_limits

from study.data.pool import Rows
from study.features.hardware import Hardware
from study.features.readings import read
from study.metrics.scale import Singles
from study.scorers.blend import descent, detectors
from study.scorers.blend.constants import BLEND
from study.scorers.blend.scorer import BlendSettings


def in_torch(
    pieces: Singles, starts: Rows, targets: Singles, batches: Rows, network: descent.Weights
) -> None:
    patterns, output, cuts = weights = [torch.tensor(w, requires_grad=True) for w in network]
    decays = BLEND.pattern_decay, BLEND.output_decay, 0
    groups = [{"params": [w], "weight_decay": d} for w, d in zip(weights, decays, strict=True)]
    optimiser = torch.optim.AdamW(groups, betas=BLEND.adam[:2], fused=True)
    rates = BLEND.peak_rate * np.array([1, 1, BLEND.cut_speed])
    lengths, steps = np.diff(starts), len(batches)
    for step, batch in enumerate(batches, 1):
        share = min(step / BLEND.warm_up, (steps + 1 - step) / (1 - BLEND.warm_up)) / steps
        for group, rate in zip(optimiser.param_groups, rates, strict=True):
            group["lr"] = rate * share
        # Padding repeats a response's last piece, which changes no maximum.
        within = np.minimum(np.arange(lengths[batch].max()), lengths[batch, None] - 1)
        best = (torch.from_numpy(pieces[starts[batch, None] + within]) @ patterns.T).max(1).values
        excess = best + output[0] - BLEND.typical_match
        logits = excess * (1 + excess**2).rsqrt() @ (output[1] + output[2:]).T + cuts
        optimiser.zero_grad()
        torch.nn.functional.binary_cross_entropy_with_logits(
            logits, torch.from_numpy(targets[batch]), reduction="sum"
        ).backward()
        optimiser.step()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    frame = pd.read_csv(parser.parse_args().data / "asap_sas/train_rel_2.tsv", sep="\t")
    seconds = []
    for _, prompt in frame.groupby("EssaySet"):
        readings = read(prompt.EssayText.tolist(), BlendSettings().encoder, Hardware())
        pieces, starts = detectors.PrincipalComponents.of(readings).apply(readings)
        targets = detectors._cuts_passed(prompt.Score1.to_numpy(float))
        rng, ones = np.random.default_rng(0), np.ones(len(prompt), np.float32)
        network = detectors._untrained(pieces.shape[1], targets, rng)
        batches = detectors._batches(np.arange(len(prompt)), rng)
        with threadpool_limits(1):
            times = [time.process_time()]
            in_torch(pieces, starts, targets, batches, network)
            times.append(time.process_time())
            descent.descend(pieces, starts, targets, ones, batches, network, BLEND)
        seconds.append(np.diff([*times, time.process_time()]))
    theirs, ours = np.sum(seconds[1:], axis=0)  # The first prompt warms both up.
    print(f"PyTorch: {theirs:.1f} CPU s; ours: {ours:.1f}; {theirs / ours:.1f} times as fast")


if __name__ == "__main__":
    main()
