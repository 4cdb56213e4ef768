"""Sentence embeddings, of as much of each text as the encoder reads at once."""

from collections.abc import Sequence

import numpy as np

from study.features.encoding.network import Network
from study.features.encoding.windows import STORED_TYPE, Reader, Window, directions, stacked
from study.features.hardware import Hardware
from study.metrics.scale import Singles


def _embedding(windows: list[Window], network: Network) -> bytes:
    return directions(windows[0].embedding[None]).astype(STORED_TYPE).tobytes()


EMBEDDINGS = Reader("embeddings", (1,), _embedding, whole=False)


def embed(texts: Sequence[str], encoder: str, hardware: Hardware) -> Singles:
    """A vector of length 1 for each text."""
    return stacked(EMBEDDINGS.fetch(texts, encoder, hardware)).astype(np.float32)
