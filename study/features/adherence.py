"""How close an essay and its sentences lie to its prompt (Li and Ng, 2024)."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from study.features.annotation import annotate, parser_version
from study.features.cache import TextCache, in_pieces
from study.features.embeddings import EMBEDDINGS, embed
from study.features.encoding.windows import vectors_version
from study.features.hardware import Hardware

COLUMNS = ("adherence/essay", "adherence/highest", "adherence/mean", "adherence/lowest")


def adherence(
    texts: Sequence[str], prompts: Sequence[str], parser: str, encoder: str, hardware: Hardware
) -> NDArray[np.float32]:
    """The four similarities of each text with the prompt wording beside it."""
    keys = [
        f"{len(prompt)}:{prompt}{text.strip()}" for prompt, text in zip(prompts, texts, strict=True)
    ]
    pairs = dict(zip(keys, zip(prompts, texts, strict=True), strict=True))
    version = vectors_version(encoder, hardware)
    cache = TextCache("adherence", f"{parser_version(parser)}; {version}")
    stored = cache.fetch(keys, partial(_compare_in_pieces, pairs, parser, encoder, hardware))
    return np.frombuffer(b"".join(stored), "<f4").reshape(-1, len(COLUMNS))


def _compare_in_pieces(
    pairs: dict[str, tuple[str, str]],
    parser: str,
    encoder: str,
    hardware: Hardware,
    keys: list[str],
) -> Iterator[dict[str, bytes]]:
    def passages(piece: list[str]) -> list[list[str]]:
        essays = annotate([pairs[key][1] for key in piece], parser)
        return [
            [pairs[key][0], essay.text, *(essay.sentence_texts or [""])]
            for key, essay in zip(piece, essays, strict=True)
        ]

    def compare(piece: list[str]) -> dict[str, bytes]:
        groups = passages(piece)
        vectors = embed([text for group in groups for text in group], encoder, hardware)
        by_essay = np.split(vectors, np.cumsum([len(group) for group in groups])[:-1])
        return dict(zip(piece, map(_similarities, by_essay), strict=True))

    pieces = in_pieces(keys)
    everything = [text for piece in pieces for group in passages(piece) for text in group]
    EMBEDDINGS.fill(everything, encoder, hardware)  # All at once, so that a GPU's batches are full.
    return map(compare, pieces)


def _similarities(vectors: NDArray[np.float32]) -> bytes:
    whole, *sentences = (vectors[1:] * vectors[0]).sum(axis=1)
    return np.array([whole, max(sentences), np.mean(sentences), min(sentences)], "<f4").tobytes()
