"""Our REML criterion against lme4's on awkward random designs. Fails if ours is ever worse.

python benchmarks/mixed_random_designs.py [DESIGNS] [SEED]
"""

import sys

import numpy as np
from mixed_designs import awkward_design, in_r

import study

TOLERANCE = 1e-4


def main(count=200, seed=1):
    designs = [awkward_design(np.random.default_rng([seed, number])) for number in range(count)]
    theirs = in_r("criterion", [(formula, frame, {}) for formula, frame in designs])
    gaps, singular, unconverged = [], 0, 0
    for number, ((formula, frame), criterion) in enumerate(zip(designs, theirs, strict=True)):
        if criterion is None:
            continue
        model = study.lmer(formula, frame)
        gaps.append(model.reml_criterion - criterion)
        singular += model.is_singular
        unconverged += not model.converged
        if gaps[-1] > TOLERANCE:
            print(f"Design {number} is worse by {gaps[-1]:.2g}: {formula}")
    print(
        f"lme4 fitted {len(gaps)} of {count} designs. Ours is worse by more than {TOLERANCE} in "
        f"{np.sum(np.array(gaps) > TOLERANCE)} (at most by {max(gaps):.1e}) and better in "
        f"{np.sum(np.array(gaps) < -TOLERANCE)}; {singular} singular, {unconverged} not converged."
    )
    return int(max(gaps) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
