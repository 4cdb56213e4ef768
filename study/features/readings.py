"""An encoder's reading of a whole text: a vector for each word piece, and a summary.

Each text is read once, ever. One longer than the encoder's window is read a window at a time.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from study.features.cache import TextCache, in_pieces
from study.features.embeddings import STORED_TYPE, TOKENS_PER_BATCH, encoder_version, load_encoder
from study.metrics.scale import Singles

FORMAT = 1  # Raise it when what is stored changes.
DEPTH = 2 / 3  # The last layers blur the pieces into the meaning of the whole.
SENTENCE_ENDS = [".", "!", "?"]
WIDTH = np.dtype("<u4")


@dataclass(frozen=True)
class Reading:
    pieces: NDArray[np.int8]  # Word pieces by dimensions. Only a row's direction is kept.
    summary: NDArray[np.float16]  # The text's embedding, then the maxima over its sentences'.

    def __bytes__(self) -> bytes:
        width = np.array(self.pieces.shape[1], WIDTH)
        return width.tobytes() + self.summary.tobytes() + self.pieces.tobytes()

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Reading":
        width = int(np.frombuffer(stored, WIDTH, 1)[0])
        summary = np.frombuffer(stored, STORED_TYPE, 2 * width, WIDTH.itemsize)
        pieces = np.frombuffer(stored, np.int8, offset=WIDTH.itemsize + summary.nbytes)
        return cls(pieces.reshape(-1, width), summary)


def read(texts: Sequence[str], encoder: str) -> list[Reading]:
    """The encoder is loaded only if the cache lacks a text."""
    stored = _cache(encoder).fetch(texts, partial(_read_in_pieces, encoder))
    return [Reading.from_bytes(each) for each in stored]


def fill_readings(texts: Iterable[str], encoder: str) -> None:
    _cache(encoder).fill(texts, partial(_read_in_pieces, encoder))


def directions(vectors: NDArray[Any]) -> Singles:
    """Each row at a length of 1, or left at 0."""
    units = vectors.astype(np.float32)
    units /= np.sqrt(np.maximum(np.einsum("ij,ij->i", units, units), 1e-12))[:, None]
    return units


def _cache(encoder: str) -> TextCache:
    return TextCache("readings", f"{encoder_version(encoder)}, format {FORMAT}")


def _read_in_pieces(encoder: str, texts: list[str]) -> Iterator[dict[str, bytes]]:
    model = load_encoder(encoder, "cpu")
    ends = model.tokenizer.convert_tokens_to_ids(SENTENCE_ENDS)
    for some in in_pieces(sorted(texts, key=len)):
        cut = model.tokenizer(
            [text.strip() for text in some],
            truncation=True,
            max_length=model.max_seq_length,
            return_overflowing_tokens=True,
        )
        windows, owners = cut["input_ids"], np.array(cut["overflow_to_sample_mapping"])
        states = _states(model.eval()[0].auto_model, windows)
        yield {
            text: bytes(_reading([states[int(at)] for at in np.flatnonzero(owners == owner)], ends))
            for owner, text in enumerate(some)
        }


def _states(network: Any, windows: list[list[int]]) -> dict[int, tuple[NDArray[Any], ...]]:
    """Each window's pieces, with their vectors at DEPTH and at the last layer."""
    import torch

    states: dict[int, tuple[NDArray[Any], ...]] = {}
    lengths = np.array([len(window) for window in windows])
    for length in np.unique(lengths):  # Windows of one length need no padding.
        alike, size = np.flatnonzero(lengths == length), max(1, TOKENS_PER_BATCH["cpu"] // length)
        for start in range(0, len(alike), size):
            batch = alike[start : start + size]
            ids = torch.tensor([windows[at] for at in batch])
            with torch.inference_mode():
                layers = network(input_ids=ids, output_hidden_states=True).hidden_states
            inner, last = layers[round(DEPTH * (len(layers) - 1))], layers[-1]
            kept = ids.numpy(), inner.float().numpy(), last.float().numpy()
            states.update(zip(batch, zip(*kept, strict=True), strict=True))
    return states


def _reading(windows: list[tuple[NDArray[Any], ...]], ends: list[int]) -> Reading:
    ids, inner, last = map(np.concatenate, zip(*windows, strict=True))
    closing = np.isin(ids[:-1], ends)  # The very last piece is the encoder's own closing mark.
    starts = np.append(0, 1 + np.flatnonzero(closing[:-1] & ~closing[1:]))
    sentences = directions(np.add.reduceat(last, starts))
    summary = np.append(directions(last.sum(axis=0, keepdims=True)), sentences.max(axis=0))
    pieces = np.rint(127 * inner / np.abs(inner).max(axis=1, keepdims=True))
    return Reading(pieces.astype(np.int8), summary.astype(STORED_TYPE))
