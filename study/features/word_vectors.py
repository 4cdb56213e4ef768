"""The networks' vocabulary, and the vectors from which its embeddings start."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from study.errors import StudyError
from study.features.cache import digest
from study.features.embeddings import embed
from study.features.encoding.windows import formatted_version
from study.features.hardware import Hardware
from study.features.tokens import Tokens
from study.files.text import read_text
from study.metrics.scale import Singles

WIDTH = 50
VOCABULARY_SIZE = 4000
RESERVED = PADDING, UNKNOWN, NUMBER = range(3)
DEVIATION = WIDTH**-0.5  # Of every vector that does not come from a file.
ENCODER, RANDOM = "encoder", "random"  # Any other source is the path of a GloVe file.


def commonest_words(tokens: Tokens, counts: NDArray[np.intp]) -> list[str]:
    """The vocabulary, given how often training essays use each of `tokens.words`."""
    counts = np.where(tokens.is_number, 0, counts)
    commonest = np.argsort(-counts, kind="stable")[: VOCABULARY_SIZE - len(RESERVED)]
    return [tokens.words[at] for at in commonest if counts[at]]


def entries(tokens: Tokens, vocabulary: NDArray[np.uint64]) -> NDArray[np.intp]:
    """The row of the embedding table for each of `tokens.words`, given the vocabulary's hashes."""
    rows = {word: row for row, word in enumerate(vocabulary.tolist(), len(RESERVED))}
    known = np.array([rows.get(word, UNKNOWN) for word in tokens.hashes], np.intp)
    return np.where(tokens.is_number, NUMBER, known)


def starting_vectors(
    vocabulary: Sequence[str], source: str, encoder: str, hardware: Hardware
) -> Singles:
    """The embedding table. Whatever the source lacks starts at random."""
    shape, bound = (len(RESERVED) + len(vocabulary), WIDTH), DEVIATION * 3**0.5
    table = np.random.default_rng(0).uniform(-bound, bound, shape).astype(np.float32)
    words = table[len(RESERVED) :]
    if source == ENCODER:
        # Too few words cannot span every dimension.
        if len(vocabulary) > 1:
            components = _principal_components(embed(vocabulary, encoder, hardware))
            words[:, : components.shape[1]] = components * (DEVIATION / components.std())
    elif source != RANDOM:
        for at, vector in read_glove(Path(source), vocabulary).items():
            words[at] = vector
    return table


def vectors_name(source: str, encoder: str) -> str:
    if source == ENCODER:
        return f"{Path(encoder).name} reduced to {WIDTH} dimensions, in place of GloVe"
    return RANDOM if source == RANDOM else Path(source).name


def vectors_version(source: str, encoder: str) -> str:
    if source == ENCODER:
        return formatted_version(encoder)
    if source == RANDOM:
        return RANDOM
    path = Path(source)
    if not path.is_file():
        raise StudyError(
            f"word_vectors: there is no file '{source}'.",
            f"Give the path of a GloVe file such as glove.6B.50d.txt, or {ENCODER} or {RANDOM}.",
        )
    status = path.stat()
    return _checked_digest(path.resolve(), status.st_mtime_ns, status.st_size)


def read_glove(path: Path, words: Sequence[str]) -> dict[int, Singles]:
    """The vectors that the file has for these words, by each word's position."""
    positions = {word: at for at, word in enumerate(words)}
    found = {}
    for number, line in enumerate(read_text(path, "utf-8").split("\n"), 1):
        if (at := positions.pop(line.partition(" ")[0], None)) is not None:
            found[at] = _vector(line, path, number)
    if words and not found:
        raise StudyError(
            "None of the training essays' words is in this file.",
            "Use vectors for lower-case English words, such as glove.6B.50d.txt.",
            path,
        )
    return found


@lru_cache(maxsize=8)
def _checked_digest(path: Path, modified: int, size: int) -> str:
    text = read_text(path, "utf-8")
    _vector(text.partition("\n")[0], path, 1)
    return digest(text.encode()).hex()


def _vector(line: str, path: Path, number: int) -> Singles:
    try:
        vector = np.array(line.partition(" ")[2].split(), np.float32)
    except ValueError:
        vector = np.empty(0, np.float32)
    if len(vector) != WIDTH or not np.isfinite(vector).all():
        raise StudyError(
            f"This line is not a word and {WIDTH} numbers with spaces between them.",
            f"Use {WIDTH}-dimensional vectors in GloVe's text format, such as glove.6B.50d.txt.",
            path,
            number,
        )
    return vector


def _principal_components(vectors: Singles) -> Singles:
    from sklearn.decomposition import PCA

    count = min(WIDTH, len(vectors) - 1, vectors.shape[1])
    return PCA(count, svd_solver="covariance_eigh").fit_transform(vectors.astype(float))
