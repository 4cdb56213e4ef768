"""Counts of the binary features that texts share.

Common features are packed into bits and counted 64 at a time. Each rare feature adds one to the
pairs on its posting list. All counts are exact.
"""

from typing import Any

import numba
import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from study.compiling import compiled
from study.data.pool import Rows
from study.features import products
from study.features.hardware import Hardware
from study.features.ngrams import Codes, FeatureSets, Offsets
from study.threads import in_threads

Bits = NDArray[np.uint64]
Counts = NDArray[np.int32]

COMMON_SHARE = 0.03
BLOCK = 16  # Rows that meet a reference text while its bits are in the cache.


class Overlaps:
    """An index of reference texts, for counting what any text shares with each of them."""

    def __init__(self, sets: FeatureSets, reference: Rows, hardware: Hardware) -> None:
        self.sets, self.reference, self.hardware = sets, reference, hardware
        frequency = document_frequency(sets, reference)
        common = frequency > max(COMMON_SHARE * len(reference), 1)
        self.bit_of = np.where(common, np.cumsum(common) - 1, -1).astype(np.int32)
        self.n_words = 4 * (int(common.sum()) // 256 + 1)
        self.list_starts = np.concatenate([[0], np.cumsum(np.where(common, 0, frequency))])
        self.bits = self._bits(reference)
        self.postings = _postings(sets.starts, sets.features, reference, self.list_starts)

    def among_reference(self) -> Counts:
        counts = self._count(self.reference, self.bits, triangle=True)
        _mirror(counts)
        return counts

    def with_reference(self, rows: Rows) -> Counts:
        return self._count(rows, self._bits(rows), triangle=False)

    def _bits(self, rows: Rows) -> Bits:
        return _pack(self.sets.starts, self.sets.features, rows, self.bit_of, self.n_words)

    def _count(self, rows: Rows, bits: Bits, triangle: bool) -> Counts:
        counts = np.empty((len(rows), len(self.reference)), np.int32)
        index, threads = (self.bits, self.list_starts, self.postings), self.hardware.threads
        if (common := self._common_on_gpu(bits)) is not None:
            bits = np.empty((len(rows), 0), np.uint64)

        def share(thread: int) -> None:
            firsts = np.arange(thread * BLOCK, len(rows), threads * BLOCK)
            _fill(
                counts, firsts, triangle, self.sets.starts, self.sets.features, rows, bits, *index
            )

        in_threads(share, range(threads), threads)
        return counts if common is None else np.add(counts, common, out=counts)

    def _common_on_gpu(self, bits: Bits) -> Counts | None:
        comparisons = 64 * bits.size * len(self.bits)
        if self.hardware.kind == "cpu" or comparisons < products.FEWEST_BIT_COMPARISONS:
            return None
        left, right = (np.unpackbits(each.view(np.uint8), axis=1) for each in (bits, self.bits))
        return products.on_gpu(left, right, self.hardware.device)


def document_frequency(sets: FeatureSets, rows: Rows) -> Counts:
    return _frequency(sets.starts, sets.features, rows, sets.width)


def known_features(sets: FeatureSets, rows: Rows, vocabulary_rows: Rows) -> Counts:
    """How many of each text's features occur in any of `vocabulary_rows`."""
    return _count_known(sets.starts, sets.features, rows, document_frequency(sets, vocabulary_rows))


@compiled()
def _frequency(starts: Offsets, features: Codes, rows: Rows, width: int) -> Counts:
    frequency = np.zeros(width, np.int32)
    for row in rows:
        for feature in features[starts[row] : starts[row + 1]]:
            frequency[np.uint32(feature)] += 1
    return frequency


@compiled()
def _count_known(starts: Offsets, features: Codes, rows: Rows, frequency: Counts) -> Counts:
    known = np.empty(len(rows), np.int32)
    for at, row in enumerate(rows):
        total = 0
        for feature in features[starts[row] : starts[row + 1]]:
            total += frequency[np.uint32(feature)] > 0
        known[at] = total
    return known


@compiled()
def _pack(starts: Offsets, features: Codes, rows: Rows, bit_of: Codes, n_words: int) -> Bits:
    bits = np.zeros((len(rows), n_words), np.uint64)
    for at, row in enumerate(rows):
        for feature in features[starts[row] : starts[row + 1]]:
            bit = bit_of[np.uint32(feature)]
            bits[at, max(bit, 0) >> 6] |= np.uint64(bit >= 0) << np.uint64(bit & 63)
    return bits


@compiled()
def _postings(starts: Offsets, features: Codes, rows: Rows, list_starts: Offsets) -> Codes:
    postings, filled = np.empty(list_starts[-1], np.int32), list_starts[:-1].copy()
    for at, row in enumerate(rows):
        for feature in features[starts[row] : starts[row + 1]]:
            if filled[feature] < list_starts[feature + 1]:
                postings[filled[feature]] = at
                filled[feature] += 1
    return postings


@intrinsic
def _bits_set(context: Any, word: Any) -> Any:
    return numba.int64(numba.uint64), lambda _, builder, __, arguments: builder.ctpop(arguments[0])


@compiled()
def _fill(
    counts: Counts,
    firsts: Rows,
    triangle: bool,
    starts: Offsets,
    features: Codes,
    rows: Rows,
    bits: Bits,
    reference_bits: Bits,
    list_starts: Offsets,
    postings: Codes,
) -> None:
    for first in firsts:
        last = min(first + BLOCK, len(rows))
        limit = last if triangle else len(reference_bits)
        for j in range(limit):
            for i in range(first, last):
                shared = 0
                for word in range(bits.shape[1]):
                    shared += _bits_set(bits[i, word] & reference_bits[j, word])  # type: ignore[call-arg]
                counts[i, j] = shared
        for i in range(first, last):
            row = counts[i]
            for feature in features[starts[rows[i]] : starts[rows[i] + 1]]:
                for at in range(
                    np.uint64(list_starts[feature]), np.uint64(list_starts[feature + 1])
                ):
                    other = np.uint32(postings[at])
                    if other >= limit:
                        break
                    row[other] += 1


@compiled()
def _mirror(counts: Counts) -> None:
    for first in range(0, len(counts), BLOCK):
        for j in range(first, len(counts)):
            for i in range(first, min(first + BLOCK, j)):
                counts[i, j] = counts[j, i]
