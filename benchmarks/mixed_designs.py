"""Simulated data for the mixed-model benchmarks, and the bridge that fits it in R."""

import json
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

PAPER_FORMULA = (
    "qwk ~ log(train_size) * (dataset + length) + agreement + (1 + log(train_size) || prompt)"
)
SIZES = np.array([400, 800, 1200, 2000, 5000, 10000])
# From Tables 3 to 5 of Yao, Cahill and McCaffrey: prompts by agreement, by length and by size.
AGREEMENT = [[21, 96, 38], [5, 28, 69], [0, 15, 29], [27, 52, 4]]
LENGTH = [[0, 66, 71, 18, 0, 0], [0, 62, 36, 4, 0, 0], [6, 26, 11, 1, 0, 0], [0, 0, 0, 12, 65, 6]]
LARGEST_SIZE = [28, 11, 26, 49, 52, 218]


def paper_design(rng, copies=1):
    """384 prompts for each copy, with the paper's variances and no fixed effect at all."""

    def shuffled(counts):
        return rng.permutation(np.repeat(np.arange(len(counts)), np.multiply(counts, copies)))

    n_sizes = shuffled(LARGEST_SIZE) + 1
    prompt = np.repeat(np.arange(len(n_sizes)), n_sizes)
    levels = {
        "dataset": np.repeat(np.arange(4), np.sum(AGREEMENT, axis=1) * copies),
        "agreement": np.concatenate([shuffled(row) for row in AGREEMENT]),
        "length": np.concatenate([shuffled(row) for row in LENGTH]),
        "prompt": np.arange(len(n_sizes)),
    }
    frame = pd.DataFrame({name: _factor(codes[prompt]) for name, codes in levels.items()})
    frame["train_size"] = np.concatenate([SIZES[:count] for count in n_sizes])
    intercept, slope = rng.normal(0, np.sqrt([0.0015, 6.19e-6]), (len(n_sizes), 2))[prompt].T
    noise = rng.normal(0, np.sqrt(0.00034), len(frame))
    return frame.assign(qwk=0.6 + intercept + slope * np.log(frame.train_size) + noise)


def two_factor_design(rng, rows, n_g, n_h, nested=False):
    g = rng.integers(n_g, size=rows)
    h = rng.integers(n_h, size=n_g)[g] if nested else rng.integers(n_h, size=rows)
    x, a = rng.normal(size=rows), rng.integers(3, size=rows)
    y = 0.3 * x + 0.1 * a + rng.normal(0, 0.7, n_g)[g] + rng.normal(0, 0.4, n_h)[h]
    columns = {"x": x, "a": _factor(a), "g": _factor(g), "h": _factor(h)}
    return pd.DataFrame({"y": y + rng.normal(size=rows), **columns})


RANDOM_TERMS = [
    "(1 | g)",
    "(1 + x | g)",
    "(1 + x || g)",
    "(1 + x + z | g)",
    "(1 + b | g)",
    "(1 | g) + (1 | h)",
    "(1 | g/h)",
    "(1 + x | g) + (1 | h)",
    "(1 + x | g) + (1 + z | h)",
    "(1 + x || g) + (1 | g:h) + (1 | h)",
]


def awkward_design(rng):
    """Unbalanced, with small groups, badly scaled covariates and variances near zero."""
    n_g, n_h = rng.choice([4, 6, 10, 25, 60]), rng.integers(3, 9)
    rows = int(n_g * rng.uniform(3.5, 8)) + 12
    g = rng.choice(n_g, rows, p=rng.dirichlet(np.full(n_g, rng.choice([0.7, 5]))))
    h, a, b = (rng.integers(count, size=rows) for count in (n_h, 3, 2))
    x, z = rng.normal(size=(2, rows))

    def effects(codes):
        return rng.choice([0, 0.01, 0.1, 0.5, 1, 3, 20]) * rng.normal(size=codes.max() + 1)[codes]

    y = x + 0.5 * a + effects(g) + effects(h) + rng.normal(size=rows)
    terms = rng.choice(RANDOM_TERMS)
    y += x * effects(g) * ("x" in terms) + z * effects(h if "z | h" in terms else g) * (
        "z" in terms
    )
    y += effects(g * n_h + h) * ("g/h" in terms or "g:h" in terms) + b * effects(g) * ("b" in terms)
    numbers = {
        name: (values + rng.choice([0, 3, 100])) * 10.0 ** rng.integers(-3, 5)
        for name, values in {"y": y, "x": x, "z": z}.items()
    }
    factors = {name: _factor(codes) for name, codes in {"a": a, "b": b, "g": g, "h": h}.items()}
    return f"y ~ a * x + z + {terms}", pd.DataFrame(numbers | factors)


def _factor(codes):
    return pd.Categorical([f"L{code:05}" for code in codes])


def in_r(task, cases):
    """What mixed_models.R returns for each (formula, frame, options)."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = []
        for number, (formula, frame, options) in enumerate(cases):
            path = Path(folder, f"{number}.csv")
            frame.to_csv(path, index=False)
            jobs.append({"task": task, "formula": formula, "data": str(path), **options})
        script = Path(__file__).with_name("mixed_models.R")
        done = subprocess.run(
            ["Rscript", script],
            input=json.dumps(jobs),
            stdout=subprocess.PIPE,
            text=True,
            check=True,
        )
    return json.loads(done.stdout)
