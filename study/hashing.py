"""Names and seeds that depend only on content."""

import hashlib
import json
from typing import Any

import numpy as np


def digest(*parts: Any) -> str:
    """A hash of numeric arrays and JSON values."""
    whole = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            whole.update(f"{part.dtype.str}{part.shape}".encode() + part.tobytes())
        else:
            whole.update(json.dumps([part], sort_keys=True).encode())
    return whole.hexdigest()[:32]


def seed_from(*parts: Any) -> int:
    return int(digest(*parts)[:8], 16) >> 1


def generator(*parts: Any) -> np.random.Generator:
    return np.random.default_rng(int(digest(*parts), 16))
