"""Names and seeds that depend only on content."""

import hashlib
import json
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray


def digest(*parts: Any) -> str:
    """A hash of numeric arrays and JSON values."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            whole.update(f"{part.dtype.str}{part.shape}".encode() + part.tobytes())
        else:
            whole.update(json.dumps([part], sort_keys=True).encode())
    return whole.hexdigest()[:32]


@cache
def installed_code() -> str:
    """A hash of this package's files, and of the versions of the libraries behind its reports."""
    paths = sorted(Path(__file__).parent.rglob("*.*"))
    sources = b"".join(path.read_bytes() for path in paths if "__pycache__" not in path.parts)
    libraries = "matplotlib", "numpy", "pandas", "pyarrow", "scikit-learn", "scipy", "statsmodels"
    return digest(np.frombuffer(sources, np.uint8), [version(name) for name in libraries])


def hashed(texts: Sequence[str] | NDArray) -> NDArray[np.uint64]:
    """A hash of each text."""
    return pd.util.hash_array(np.asarray(texts, dtype=object), categorize=False)


def seed_from(*parts: Any) -> int:
    return int(digest(*parts)[:8], 16) >> 1


def generator(*parts: Any) -> np.random.Generator:
    return np.random.default_rng(int(digest(*parts), 16))
