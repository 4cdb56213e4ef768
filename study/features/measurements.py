"""Everything that is measured on one essay alone, computed once and cached."""

import zlib
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from study.features import ridley, uto
from study.features.annotation import Annotation, annotate, fill_annotations, parser_version
from study.features.cache import TextCache, on_cores
from study.features.lexicons import lexicon_versions
from study.features.prose import Prose
from study.features.terms import Terms, count_terms

FORMAT = 1  # Raise it when a feature or the stored form changes.
# The start of a stored value. The terms' counts follow it, then their compressed names.
HEAD = np.dtype(
    [
        ("ridley", "<f4", ridley.COUNT),
        ("uto", "<f4", uto.COUNT),
        ("sentences", "<u4"),
        ("terms", "<u4"),
    ]
)


class Measurements:
    def __init__(self, texts: Sequence[str], parser: str, jobs: int = 1) -> None:
        self._stored = _cache(parser).fetch(texts, partial(_measure_in_pieces, parser, jobs))
        self._heads = np.frombuffer(b"".join(each[: HEAD.itemsize] for each in self._stored), HEAD)
        self.ridley: NDArray[np.float32] = self._heads["ridley"]
        self.uto: NDArray[np.float32] = self._heads["uto"]

    def terms(self) -> list[Terms]:
        unpacked = []
        for stored, head in zip(self._stored, self._heads, strict=True):
            counts = np.frombuffer(stored, "<u2", 2 * head["terms"], HEAD.itemsize)
            names = zlib.decompress(stored[HEAD.itemsize + counts.nbytes :]).decode().split()
            unpacked.append(Terms(names, counts.reshape(-1, 2), head["sentences"]))
        return unpacked


def fill_measurements(texts: Sequence[str], parser: str, jobs: int = 1) -> None:
    _cache(parser).fill(texts, partial(_measure_in_pieces, parser, jobs))


def measurements_version(parser: str) -> str:
    return f"{parser_version(parser)}; {lexicon_versions()}, format {FORMAT}"


def _cache(parser: str) -> TextCache:
    return TextCache("features", measurements_version(parser))


def _measure_in_pieces(parser: str, jobs: int, texts: list[str]) -> Iterator[dict[str, bytes]]:
    fill_annotations(texts, parser, jobs)
    return on_cores(partial(_measure, parser=parser), texts, jobs)


def _measure(texts: list[str], parser: str) -> dict[str, bytes]:
    return dict(zip(texts, map(_packed, annotate(texts, parser)), strict=True))


def _packed(text: Annotation) -> bytes:
    prose, terms = Prose(text), count_terms(text)
    values = [list(each(prose).values()) for each in (ridley.ridley_features, uto.uto_features)]
    head = np.array((*values, terms.sentences, len(terms.names)), HEAD)
    names = zlib.compress(" ".join(terms.names).encode(), 1)
    return head.tobytes() + terms.counts.astype("<u2").tobytes() + names
