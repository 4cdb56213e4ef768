"""Texts cut into windows that an encoder can read, and what it makes of each."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from study.features.cache import TextCache
from study.features.encoders import encoder_version, short_version
from study.features.encoding.loading import load_network
from study.features.encoding.network import Ids, Network
from study.features.hardware import Hardware
from study.metrics.scale import Singles

FORMAT = 2  # Raise it when the vectors change.
STORED_TYPE = np.dtype("<f2")  # Half the disk, and dot products move by about 0.0001.
CHARACTERS_READ_TOGETHER = {"cpu": 40_000, "cuda": 400_000}


class Window(NamedTuple):
    ids: NDArray[np.int64]
    own: slice  # The text's pieces, without the encoder's marks and prompt.
    layers: list[Singles]
    embedding: Singles  # Empty unless the last layer was asked for.


@dataclass(frozen=True)
class Reader:
    """One use of encoders. Each text is read for it once, ever."""

    kind: str
    depths: tuple[float, ...]  # The layers that it needs, as shares of the encoder's depth.
    summarise: Callable[[list[Window], Network], bytes]  # What is kept of a text's windows.
    longest: int | None = None  # A window's length, if less than the encoder's own.
    whole: bool = True  # Otherwise a text is cut off where its first window ends.
    prepare: Callable[[str], str] = str.strip

    def fetch(self, texts: Sequence[str], encoder: str, hardware: Hardware) -> list[bytes]:
        """The encoder is loaded only if the cache lacks a text."""
        cache = self.cache(encoder, hardware)
        return cache.fetch(texts, lambda missing: self._read(missing, encoder, hardware))

    def fill(self, texts: Sequence[str], encoder: str, hardware: Hardware) -> None:
        self.cache(encoder, hardware).fill(texts, lambda some: self._read(some, encoder, hardware))

    def cache(self, encoder: str, hardware: Hardware) -> TextCache:
        return TextCache(self.kind, vectors_version(encoder, hardware))

    def _read(
        self, texts: list[str], encoder: str, hardware: Hardware
    ) -> Iterator[dict[str, bytes]]:
        network = load_network(encoder, hardware.device)
        texts = sorted(texts, key=len)  # A GPU takes windows of one length together.
        shares = np.cumsum([len(text) + 10 for text in texts])
        shares //= CHARACTERS_READ_TOGETHER[hardware.kind] * hardware.threads
        for start, end in pairwise([0, *np.flatnonzero(np.diff(shares)) + 1, len(texts)]):
            read = self.windows(texts[start:end], network, hardware.threads)
            summaries = (self.summarise(each, network) for each in read)
            yield dict(zip(texts[start:end], summaries, strict=True))

    def windows(self, texts: list[str], network: Network, threads: int) -> list[list[Window]]:
        before, after = network.before, network.after
        room = min(network.longest, self.longest or network.longest) - len(before) - len(after)
        readable = [self.prepare(text).encode(errors="replace").decode() for text in texts]
        cut = [self._cut(ids, room) for ids in network.pieces(readable)]
        inputs = [[*before, *part, *after] or [0] for parts in cut for part in parts]
        layers = [max(1, round(depth * network.depth)) for depth in self.depths]
        outputs, own = network.run(inputs, layers, threads), slice(len(before), -len(after) or None)
        nothing = np.empty(0, np.float32)
        windows = (
            Window(np.array(ids), own, states, nothing if embedding is None else embedding)
            for ids, (states, embedding) in zip(inputs, outputs, strict=True)
        )
        return [list(islice(windows, len(parts))) for parts in cut]

    def _cut(self, ids: Ids, room: int) -> list[Ids]:
        """Into equal parts, so that no last few pieces are read without context."""
        if len(ids) <= room or not self.whole:
            return [ids[:room]]
        count = math.ceil(len(ids) / room)
        return [ids[at * len(ids) // count : (at + 1) * len(ids) // count] for at in range(count)]


def formatted_version(encoder: str) -> str:
    """For the keys of a scorer that can also do without an encoder, and so keeps its version."""
    return f"{encoder_version(encoder)}, format {FORMAT}"


def vectors_version(encoder: str, hardware: Hardware) -> str:
    """A GPU does not round activations, so its vectors are kept apart from a CPU's."""
    return f"{short_version(encoder_version(encoder))}, format {FORMAT}, {hardware.kind}"


def directions(vectors: NDArray[np.number]) -> Singles:
    """Each row at a length of 1, or left at 0."""
    units = vectors.astype(np.float32)
    units /= np.sqrt(np.maximum(np.einsum("ij,ij->i", units, units), 1e-12))[:, None]
    return units


def stacked(stored: list[bytes]) -> NDArray[np.float16]:
    """Vectors of one length, as rows."""
    return np.frombuffer(b"".join(stored), STORED_TYPE).reshape(len(stored), -1 if stored else 0)
