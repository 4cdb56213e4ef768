"""An encoder's reading of a whole text: a vector for each word piece, and a summary."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from study.features.encoding.network import Network
from study.features.encoding.windows import STORED_TYPE, Reader, Window, directions
from study.features.hardware import Hardware

DEPTH = 2 / 3  # The last layers blur the pieces into the meaning of the whole.
STOPS = set(".!?。！？｡؟۔।॥։።፧။។")
WIDTH = np.dtype("<u2")  # A stored reading starts with its number of dimensions.


@dataclass(frozen=True)
class Reading:
    pieces: NDArray[np.int8]  # Word pieces by dimensions. Only a row's direction is kept.
    summary: NDArray[np.float16]  # The direction of their mean, then the maxima over sentences'.

    def __bytes__(self) -> bytes:
        width = np.array(self.pieces.shape[1], WIDTH)
        return width.tobytes() + self.summary.tobytes() + self.pieces.tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Reading":
        width = np.frombuffer(stored, WIDTH, 1).item()
        summary = np.frombuffer(stored, STORED_TYPE, 2 * width, WIDTH.itemsize)
        pieces = np.frombuffer(stored, np.int8, offset=WIDTH.itemsize + summary.nbytes)
        return cls(pieces.reshape(-1, width), summary)


def _reading(windows: list[Window], network: Network) -> bytes:
    ids = np.concatenate([window.ids for window in windows])
    vectors = np.concatenate([window.layers[0] for window in windows])
    closing = np.isin(ids[:-1], _stops(network))  # The last piece is the encoder's own mark.
    starts = np.append(0, 1 + np.flatnonzero(closing[:-1] & ~closing[1:]))
    sentences = directions(np.add.reduceat(vectors, starts))
    summary = np.append(directions(vectors.sum(axis=0, keepdims=True)), sentences.max(axis=0))
    largest = np.maximum(np.abs(vectors).max(axis=1, keepdims=True), 1e-30)
    pieces = np.rint(127 * vectors / largest).astype(np.int8)
    return bytes(Reading(pieces, summary.astype(STORED_TYPE)))


@cache
def _stops(network: Network) -> list[int]:
    """The pieces that end a sentence, with or without the mark for a space before them."""
    tokenizer = network.tokenizer
    short = (number for piece, number in tokenizer.get_vocab().items() if len(piece) <= 4)
    return [number for number in short if tokenizer.decode([number]).strip() in STOPS]


def _plain(text: str) -> str:
    """Capitals and spacing say nothing of content, but some encoders would tell them apart."""
    return " ".join(text.lower().split())


READINGS = Reader("readings", (DEPTH,), _reading, prepare=_plain)


def read(texts: Sequence[str], encoder: str, hardware: Hardware) -> list[Reading]:
    return [Reading.from_bytes(each) for each in READINGS.fetch(texts, encoder, hardware)]
