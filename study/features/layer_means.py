"""An essay's mean vector at several of an encoder's layers: how it is written, at any length."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from study.features.cleaning import clean
from study.features.encoding.network import Network
from study.features.encoding.windows import STORED_TYPE, Reader, Window, stacked
from study.features.hardware import Hardware

DEPTHS = (1 / 6, 2 / 6, 3 / 6, 4 / 6)  # Higher layers say more of the topic than of the writing.
WINDOW = 256  # Attention costs little up to here.


def _means(windows: list[Window], network: Network) -> bytes:
    pieces = np.concatenate([np.hstack(window.layers)[window.own] for window in windows])
    return (pieces.sum(axis=0) / max(len(pieces), 1)).astype(STORED_TYPE).tobytes()


def _cleaned(text: str) -> str:
    """Line breaks and anonymisers' marks would tell corpora apart, not writers."""
    return clean(text).text


LAYER_MEANS = Reader("layers", DEPTHS, _means, WINDOW, prepare=_cleaned)


def layer_means(texts: Sequence[str], encoder: str, hardware: Hardware) -> NDArray[np.float16]:
    return stacked(LAYER_MEANS.fetch(texts, encoder, hardware))
