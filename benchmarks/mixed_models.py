"""CPU time from formula to Type 3 table, beside lmerTest, and memory as the rows grow.

python benchmarks/mixed_models.py [CHEM97.csv]

The optional file is mlmRev's Chem97, with the columns score, gcsecnt, gender, lea and school.
"""

import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from mixed_designs import PAPER_FORMULA, in_r, paper_design, two_factor_design

import study

TWO_FACTORS = "y ~ a * x + (1 | g) + (1 | h)"


def cases(rng):
    for copies in (1, 10):
        frame = paper_design(rng, copies)
        for df in ("Satterthwaite", "Kenward-Roger"):
            yield f"{384 * copies:,} prompts", PAPER_FORMULA, frame, df
    if sys.argv[1:]:
        frame = pd.read_csv(
            sys.argv[1], dtype=dict.fromkeys(["gender", "lea", "school"], "category")
        )
        yield (
            "Chem97",
            "score ~ gcsecnt * gender + (1 | lea) + (1 | school)",
            frame,
            "Satterthwaite",
        )
    for name, shape in {
        "crossed, 2,000 x 50": (20_000, 2000, 50),
        "crossed, 3,000 x 500": (30_000, 3000, 500),
        "nested, 20,000 in 4,000": (100_000, 20_000, 4000, True),
        "crossed, 24 x 6": (150, 24, 6),
    }.items():
        yield name, TWO_FACTORS, two_factor_design(rng, *shape), "Satterthwaite"
    yield (
        "18 slopes",
        "y ~ a * x + (1 + x | g)",
        two_factor_design(rng, 180, 18, 2),
        "Satterthwaite",
    )


def timed(formula, frame, df, repeats):
    seconds = []
    for _ in range(repeats + 1):
        start = time.process_time()
        table = study.lmer(formula, frame).anova(df=df)
        seconds.append(time.process_time() - start)
    return np.median(seconds[1:]), table


def peak_memory(formula, frame):
    tracemalloc.start()
    model = study.lmer(formula, frame)
    for df in ("satterthwaite", "kenward_roger", "containment"):
        model.anova(df=df)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def whole_commands(frame):
    """CPU seconds of `study fit` and of Rscript, start-up and reading included."""
    with tempfile.TemporaryDirectory() as folder:
        frame.to_csv(Path(folder, "d.csv"), index=False)
        script = f"library(lmerTest); m <- lmer({PAPER_FORMULA}, read.csv('d.csv'))"
        for command in (
            [sys.executable, "-m", "study", "fit", "d.csv", PAPER_FORMULA],
            ["Rscript", "-e", f"{script}; summary(m); anova(m)"],
        ):
            start = sum(os.times()[2:4])
            subprocess.run(command, cwd=folder, capture_output=True, check=True)
            yield sum(os.times()[2:4]) - start


def main():
    rng = np.random.default_rng(1)
    print(f"{'Design':<25}{'df':<15}{'Rows':>8}{'R ms':>9}{'Our ms':>8}{'Ratio':>7}  Gap in F, df")
    for name, formula, frame, df in cases(rng):
        repeats = 9 if len(frame) < 5000 else 3 if len(frame) < 25_000 else 1
        (r,) = in_r("time", [(formula, frame, {"df": df, "repeats": repeats})])
        seconds, table = timed(formula, frame, df, max(repeats, 3))
        gaps = [np.abs(table[key] / r[key] - 1).max() for key in ("statistic", "den_df")]
        print(
            f"{name:<25}{df:<15}{len(frame):>8,}{1000 * r['seconds']:>9,.0f}{1000 * seconds:>8.1f}"
            f"{r['seconds'] / seconds:>7.1f}  {gaps[0]:.0e}, {gaps[1]:.0e}"
        )
    for copies in (1, 10):
        ours, theirs = whole_commands(paper_design(rng, copies))
        print(f"{384 * copies:,} prompts, whole command: Rscript {theirs:.2f} s, ours {ours:.2f} s")
    print("\nPeak memory of a fit and all three tables")
    for copies in (1, 10, 100):
        for formula, frame in (
            (PAPER_FORMULA, paper_design(rng, copies)),
            (TWO_FACTORS, two_factor_design(rng, 2000 * copies, 200 * copies, 50)),
        ):
            print(f"{peak_memory(formula, frame) / 1e6:8.1f} MB {len(frame):>8,} rows  {formula}")


if __name__ == "__main__":
    main()
