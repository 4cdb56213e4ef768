import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def simulated():
    """Makes unbalanced data with crossed groups g and h, from a seed."""

    def make(seed, rows=160, n_g=14, n_h=6):
        rng = np.random.default_rng(seed)
        a, b = rng.choice(3, rows, p=[0.5, 0.3, 0.2]), rng.choice(3, rows, p=[0.25, 0.35, 0.4])
        g, h = rng.integers(n_g, size=rows), rng.integers(n_h, size=rows)
        x, size = rng.normal(1, 1, rows), rng.choice([100, 200, 400, 800], rows)
        y = 0.3 * a + 0.2 * np.log(size) + rng.normal(size=n_g)[g] + rng.normal(size=n_h)[h]
        y += x * rng.normal(0.5, 0.6, n_g)[g] + rng.normal(size=rows)
        codes = {"a": a, "b": b, "g": g, "h": h}
        factors = {name: [f"{name}{code}" for code in each] for name, each in codes.items()}
        return pd.DataFrame({"y": y, "x": x, "size": size, **factors})

    return make
