"""Sentence embeddings. Each text is embedded once, ever."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from study.errors import StudyError, missing_extra
from study.features.cache import TextCache, folder_digest

if TYPE_CHECKING:
    from sentence_transformers import SentenceTransformer

DEFAULT_ENCODER = "all-MiniLM-L6-v2"
STORED_TYPE = np.dtype("<f2")  # Half the disk, and dot products move by about 0.0001.
TEXTS_SORTED_TOGETHER = 20_000
BATCHES_PER_PIECE = 8
TOKENS_PER_BATCH = {"cpu": 768}  # A processor is fastest while a batch fits its cache.
TOKENS_PER_GPU_BATCH = 16_384


def embed(
    texts: Sequence[str], encoder: str = DEFAULT_ENCODER, device: str = "cpu"
) -> NDArray[np.float32]:
    """A vector of length 1 for each text. The encoder is loaded only if the cache lacks one."""
    stored = _cache(encoder).fetch(texts, partial(_embed_in_pieces, encoder, device))
    flat = np.frombuffer(b"".join(stored), STORED_TYPE).astype(np.float32)
    return flat.reshape(len(texts), -1 if len(texts) else 0)


def fill_embeddings(texts: Iterable[str], encoder: str, device: str) -> None:
    _cache(encoder).fill(texts, partial(_embed_in_pieces, encoder, device))


@cache
def encoder_version(encoder: str = DEFAULT_ENCODER) -> str:
    """A published model's name, or a hash of a folder's files. Loads nothing."""
    if not find_spec("sentence_transformers"):
        raise missing_extra("Embedding text", "neural")
    if Path(encoder).is_dir():
        return f"folder {folder_digest(Path(encoder))}"
    return encoder.removeprefix("sentence-transformers/")


def _cache(encoder: str) -> TextCache:
    return TextCache("embeddings", encoder_version(encoder))


@cache
def load_encoder(encoder: str, device: str) -> "SentenceTransformer":
    from sentence_transformers import SentenceTransformer
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()
    try:
        return SentenceTransformer(encoder, device=device)
    except (OSError, ValueError) as error:
        name = encoder if "/" in encoder else f"sentence-transformers/{encoder}"
        raise StudyError(
            f"The encoder '{encoder}' could not be loaded: {str(error).splitlines()[0]}",
            f"Set `encoder` to a model's folder, or run this with a network: hf download {name}",
        ) from error


def _embed_in_pieces(encoder: str, device: str, texts: list[str]) -> Iterator[dict[str, bytes]]:
    model = load_encoder(encoder, device)
    budget = TOKENS_PER_BATCH.get(device, TOKENS_PER_GPU_BATCH)
    for start in range(0, len(texts), TEXTS_SORTED_TOGETHER):
        group = texts[start : start + TEXTS_SORTED_TOGETHER]
        tokens = model.tokenizer(group, truncation=True, max_length=model.max_seq_length)
        # Sorted by tokens, not characters, a batch needs almost no padding.
        waiting = sorted(zip(map(len, tokens["input_ids"]), group, strict=True))
        while waiting:
            batch_size = max(1, budget // waiting[-1][0])
            piece = [text for _, text in waiting[-batch_size * BATCHES_PER_PIECE :]]
            del waiting[-len(piece) :]
            vectors = model.encode(
                [text.strip() for text in piece],
                batch_size=batch_size,
                normalize_embeddings=True,
                show_progress_bar=False,
            )
            yield dict(zip(piece, map(bytes, vectors.astype(STORED_TYPE)), strict=True))
