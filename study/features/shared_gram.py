"""One matrix of shared n-grams for a training sample and every sample inside it."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np

from study.data.pool import Rows
from study.features.gram import Counts, Overlaps
from study.features.hardware import Hardware
from study.features.ngrams import Characters, FeatureSets, Symbols, named_features, side_by_side
from study.features.writing_systems import words_of


def content_features(
    texts: Sequence[str],
    kinds: Sequence[str],
    parser: str,
    jobs: int = 1,
    stemmer: str | None = None,
) -> FeatureSets:
    characters, blocks = Characters(texts), []
    if "char_ngrams" in kinds:
        blocks.append(characters.ngrams(2, 5))
    if "word_ngrams" in kinds:
        blocks.append(_stem_ngrams(texts, stemmer) if stemmer else characters.word_ngrams(1, 2))
    if "dependencies" in kinds:
        from study.features.dependencies import dependency_features

        blocks.append(named_features(dependency_features(texts, parser, jobs)))
    if "length" in kinds:
        in_bin = cache(lambda number: [number])  # One list for each bin, not one for each text.
        blocks.append(named_features([in_bin(int(math.log1p(len(text)))) for text in texts]))
    return side_by_side(blocks)


def _stem_ngrams(texts: Sequence[str], language: str) -> FeatureSets:
    from nltk.stem.snowball import SnowballStemmer

    # A new stemmer for each word, since the Arabic one remembers the word before.
    stem = cache(lambda word: SnowballStemmer(language).stem(word))
    words = ([word for word in words_of(text) if len(word) > 1] for text in texts)
    return Symbols([list(map(stem, each)) for each in words]).ngrams(1, 2)


class SharedGram:
    """Keeps the counts for the latest training rows, so ask for the largest sample first."""

    def __init__(self, sets: FeatureSets, hardware: Hardware) -> None:
        self.sets, self.hardware = sets, hardware
        self.norms = np.diff(sets.starts).astype(np.int32)
        self._position = np.full(len(self.norms), -1)
        self._among: Counts | None = None
        self._across: tuple[bytes, Counts] | None = None

    def among(self, training: Rows) -> tuple[Counts, Rows]:
        """A square matrix, and where the training rows are in it."""
        positions = self._positions(training)
        if self._among is None:
            self._among = self._index.among_reference()
        return self._among, positions

    def across(self, rows: Rows, training: Rows) -> tuple[Counts, Rows]:
        """A matrix with one row for each of `rows`, and the columns of the training rows."""
        positions = self._positions(training)
        if self._across is None or self._across[0] != rows.tobytes():
            self._across = rows.tobytes(), self._index.with_reference(rows)
        return self._across[1], positions

    def _positions(self, training: Rows) -> Rows:
        if (self._position[training] < 0).any():
            self._among = self._across = None
            self._index = Overlaps(self.sets, training, self.hardware)
            self._position[:] = -1
            self._position[training] = np.arange(len(training))
        return self._position[training]
