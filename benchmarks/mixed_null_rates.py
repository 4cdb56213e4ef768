"""How often each Type 3 test rejects at 5% in the paper's design when no fixed effect exists.

python benchmarks/mixed_null_rates.py [DRAWS] [SEED]
"""

import sys

import numpy as np
import pandas as pd
from mixed_designs import PAPER_FORMULA, paper_design
from scipy import stats

import study

METHODS = ("satterthwaite", "kenward_roger", "containment")


def main(draws=1000, seed=1):
    rng, rejected = np.random.default_rng(seed), 0
    for _ in range(draws):
        model = study.lmer(PAPER_FORMULA, paper_design(rng))
        p = {df: model.anova(df=df).set_index("term").p_value for df in METHODS}
        rejected += pd.DataFrame(p) < 0.05
    print((100 * rejected / draws).round(1).to_string())
    for name, coverage in {"one term": 0.95, "all terms": 0.95 ** (1 / len(rejected))}.items():
        low, high = 100 * np.array(stats.binom.interval(coverage, draws, 0.05)) / draws
        print(f"95% limits of simulation error, for {name}: {low:.1f} to {high:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
