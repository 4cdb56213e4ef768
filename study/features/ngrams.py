"""Binary n-gram features, the same as scikit-learn's CountVectorizer gives, without strings.

An n-gram is a node of a trie: its number is looked up from the number of its first n - 1 symbols
and its last symbol. That is exact for any alphabet and any number of texts.

Those numbers belong to one pool of texts. Each feature also has a name, a 64-bit hash of its
symbols, which is the same in every pool. Saved scorers find features by it.
"""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from study.compiling import compiled
from study.features.writing_systems import LETTER, OTHER, SPACE, WORD, role_of
from study.hashing import hashed

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Codes = NDArray[np.int32]
Names = NDArray[np.uint64]
Offsets = NDArray[np.int64]
Trie = NDArray[np.int64]  # An open-addressed table: (parent and symbol, node) in each row.

FIRST_CAPACITY = 1 << 16
STEM_LETTERS = 5  # Endings and most misspellings come later in a word.


@dataclass(frozen=True)
class FeatureSets:
    """The features of text r are `features[starts[r]:starts[r + 1]]`, each below `width`."""

    starts: Offsets
    features: Codes
    names: Names

    def __len__(self) -> int:
        return len(self.starts) - 1

    @property
    def width(self) -> int:
        return len(self.names)

    def take(self, rows: NDArray[np.intp]) -> "FeatureSets":
        """With only the features in use, in order of name: a text's own order is not kept."""
        by_feature = self.matrix()[rows].tocsc()
        used = np.flatnonzero(np.diff(by_feature.indptr))
        used = used[np.argsort(self.names[used])]
        taken = by_feature[:, used].tocsr()  # Which sorts each row, in linear time.
        # These are saved, and narrow numbers take half as long to compress and to read back.
        features: Any = taken.indices.astype(np.uint16 if len(used) <= 1 << 16 else np.int32)
        return FeatureSets(taken.indptr.astype(np.int64), features, self.names[used])

    def followed_by(self, later: "FeatureSets") -> "FeatureSets":
        """These texts, as `take` gave them, and then those of another pool."""
        places = np.searchsorted(self.names, later.names)
        new = (np.append(self.names, np.uint64(0))[places] != later.names) | (places == self.width)
        places[new] = self.width + np.arange(new.sum())
        return FeatureSets(
            np.append(self.starts, self.starts[-1] + later.starts[1:]),
            np.append(self.features, places.astype(np.int32)[later.features]),
            np.append(self.names, later.names[new]),
        )

    def matrix(self) -> "csr_array":
        """Texts by features, with a one for each feature that a text has."""
        from scipy.sparse import csr_array

        ones = np.ones(len(self.features), np.float32)
        return csr_array((ones, self.features, self.starts), (len(self), self.width))


class Characters:
    """Lower-cased texts as small integers, laid end to end."""

    def __init__(self, texts: Sequence[str]) -> None:
        lowered = [text.lower() for text in texts]
        self.starts = _starts(map(len, lowered))
        # The leading blank only puts that character in the alphabet.
        points = np.frombuffer("".join([" ", *lowered]).encode("utf-32-le", "surrogatepass"), "<i4")
        present = np.zeros(points.max() + 1, bool)
        present[points] = True
        alphabet = [chr(point) for point in np.flatnonzero(present)]
        self.codes = (np.cumsum(present, dtype=np.int32) - 1)[points[1:]]
        self.names = np.flatnonzero(present).astype(np.uint64)
        self.blank = alphabet.index(" ")
        self.roles = np.array([role_of(each) for each in alphabet])

    def ngrams(self, shortest: int, longest: int) -> FeatureSets:
        """Character n-grams, with each run of two or more spaces taken as one blank."""
        codes, starts = _squeeze_spaces(self.codes, self.starts, self.roles, self.blank)
        return FeatureSets(*_runs(codes, starts, self.names, shortest, longest))

    def word_ngrams(self, shortest: int, longest: int) -> FeatureSets:
        """A word is two or more letters or digits, or a character of a script without spaces."""
        words = _words(self.codes, self.starts, self.roles, self.names)
        return FeatureSets(*_runs(*words, shortest, longest))


class Symbols:
    """Each text as a sequence of named things, such as words."""

    def __init__(self, names_by_text: Sequence[Sequence[Hashable]]) -> None:
        numbers: dict[Hashable, int] = {}
        codes = [numbers.setdefault(name, len(numbers)) for each in names_by_text for name in each]
        self.codes, self.names = np.array(codes, np.int32), hashed(list(map(str, numbers)))
        self.starts = _starts(map(len, names_by_text))

    def ngrams(self, shortest: int, longest: int) -> FeatureSets:
        return FeatureSets(*_runs(self.codes, self.starts, self.names, shortest, longest))

    def pairs(self, window: int, ordered: bool) -> FeatureSets:
        """Pairs of symbols at most `window` places apart."""
        return FeatureSets(
            *_runs(*_pairs(self.codes, self.starts, self.names, window, ordered), 1, 1)
        )


def stems(words_by_text: Iterable[list[str]]) -> Symbols:
    return Symbols([[word[:STEM_LETTERS] for word in words] for words in words_by_text])


def named_features(names_by_text: Sequence[Sequence[Hashable]]) -> FeatureSets:
    return Symbols(names_by_text).ngrams(1, 1)


def side_by_side(blocks: Sequence[FeatureSets]) -> FeatureSets:
    starts = np.sum([block.starts for block in blocks], axis=0)
    features, filled, width = np.empty(starts[-1], np.int32), starts[:-1].copy(), 0
    for block in blocks:
        _append(features, filled, block.features, block.starts, width)
        width += block.width
    names = [_joined(np.uint64(at), block.names) for at, block in enumerate(blocks)]
    return FeatureSets(starts, features, np.concatenate(names))


def _starts(lengths: Iterable[int]) -> Offsets:
    return np.cumsum([0, *lengths], dtype=np.int64)


@compiled()
def _append(features: Codes, filled: Offsets, block: Codes, starts: Offsets, shift: int) -> None:
    for row in range(len(filled)):
        source, target = block[starts[row] : starts[row + 1]], features[filled[row] :]
        for at in range(len(source)):
            target[at] = source[at] + shift
        filled[row] += len(source)


@compiled()
def _joined(first: Any, second: Any) -> Any:
    """The name of two names in this order, scrambled by SplitMix64's finaliser."""
    name = first * np.uint64(0x9E3779B97F4A7C15) + second + np.uint64(1)
    name = (name ^ (name >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    name = (name ^ (name >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return name ^ (name >> np.uint64(31))


@compiled()
def _node_names(trie: Trie, n_nodes: int, symbols: Names) -> Names:
    """The first nodes are the symbols, and any other comes after its parent."""
    names = np.empty(n_nodes, np.uint64)
    for row in range(len(trie)):
        if trie[row, 0] != 0:
            names[trie[row, 1]] = trie[row, 0]
    for node in range(n_nodes):
        if node < len(symbols):
            names[node] = _joined(np.uint64(0), symbols[node])
        else:
            key = np.int64(names[node])
            names[node] = _joined(names[(key >> 32) - 1], names[key & 0xFFFFFFFF])
    return names


@compiled(inline="always")
def _slot(trie: Trie, key: int | np.int64) -> np.uint64:
    """Where the key is, or else the empty row where it belongs."""
    mask = np.uint64(len(trie) - 1)
    slot = ((np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)) >> np.uint64(32)) & mask
    while trie[slot, 0] != key and trie[slot, 0] != 0:
        slot = (slot + np.uint64(1)) & mask
    return slot


@compiled(inline="always")
def _child(trie: Trie, parent: int, symbol: int, n_nodes: int) -> tuple[int, int]:
    key = ((np.int64(parent) + 1) << 32) | symbol
    slot = _slot(trie, key)
    if trie[slot, 0] == 0:
        trie[slot, 0], trie[slot, 1] = key, n_nodes
        n_nodes += 1
    return trie[slot, 1], n_nodes


@compiled()
def _with_room(trie: Trie, n_nodes: int) -> Trie:
    capacity = len(trie)
    while capacity < 2 * n_nodes:
        capacity *= 2
    if capacity == len(trie):
        return trie
    larger = np.zeros((capacity, 2), np.int64)
    for row in range(len(trie)):
        if trie[row, 0] != 0:
            slot = _slot(larger, trie[row, 0])
            larger[slot, 0], larger[slot, 1] = trie[row, 0], trie[row, 1]
    return larger


@compiled()
def _runs(
    symbols: Codes, starts: Offsets, names: Names, shortest: int, longest: int
) -> tuple[Offsets, Codes, Names]:
    """The distinct runs of symbols in each text. A symbol is its own node."""
    most, n_symbols = len(symbols) * (longest - shortest + 1), len(names)
    features, feature_starts = np.empty(most + 1, np.int32), np.zeros(len(starts), np.int64)
    # Sized for the worst case, but pages cost nothing until they are touched.
    last_text = np.empty(n_symbols + len(symbols) * (longest - 1), np.int32)
    trie, n_nodes, filled, cleared = np.zeros((FIRST_CAPACITY, 2), np.int64), n_symbols, 0, 0
    for row in range(len(starts) - 1):
        text = symbols[starts[row] : starts[row + 1]]
        new = len(text) * (longest - 1)
        trie = _with_room(trie, n_nodes - n_symbols + new)
        last_text[cleared : n_nodes + new] = -1
        cleared = max(cleared, n_nodes + new)
        nodes = text.copy()
        for order in range(1, longest + 1):
            ends = text[order - 1 :]
            for at in range(len(ends)):
                node = nodes[at]
                if order > 1:
                    node, n_nodes = _child(trie, node, ends[at], n_nodes)
                    nodes[at] = node
                if order >= shortest:
                    features[filled] = node
                    filled += last_text[node] != row
                    last_text[node] = row
        feature_starts[row + 1] = filled
    return feature_starts, features[:filled], _node_names(trie, n_nodes, names)


@compiled()
def _pairs(
    symbols: Codes, starts: Offsets, names: Names, window: int, ordered: bool
) -> tuple[Codes, Offsets, Names]:
    pairs, pair_starts = np.empty(len(symbols) * window, np.int32), np.zeros_like(starts)
    trie, n_nodes, filled = np.zeros((FIRST_CAPACITY, 2), np.int64), len(names), 0
    for row in range(len(starts) - 1):
        text = symbols[starts[row] : starts[row + 1]]
        trie = _with_room(trie, n_nodes + len(text) * window)
        for at, first in enumerate(text):
            for second in text[at + 1 : at + 1 + window]:
                in_order = ordered or names[first] < names[second]
                left, right = (first, second) if in_order else (second, first)
                pairs[filled], n_nodes = _child(trie, left, right, n_nodes)
                filled += 1
        pair_starts[row + 1] = filled
    return pairs[:filled], pair_starts, _node_names(trie, n_nodes, names)


@compiled()
def _squeeze_spaces(
    codes: Codes, starts: Offsets, roles: Offsets, blank: int
) -> tuple[Codes, Offsets]:
    kept, kept_starts, filled = np.empty_like(codes), np.zeros_like(starts), 0
    for row in range(len(starts) - 1):
        previous = OTHER
        for code in codes[starts[row] : starts[row + 1]]:
            if previous == SPACE and roles[code] == SPACE:
                kept[filled - 1] = blank
            else:
                kept[filled] = code
                filled += 1
            previous = roles[code]
        kept_starts[row + 1] = filled
    return kept[:filled], kept_starts


@compiled()
def _words(
    codes: Codes, starts: Offsets, roles: Offsets, names: Names
) -> tuple[Codes, Offsets, Names]:
    words, word_starts = np.empty(len(codes), np.int32), np.zeros_like(starts)
    trie, n_nodes, filled = np.zeros((FIRST_CAPACITY // 4, 2), np.int64), len(roles), 0
    for row in range(len(starts) - 1):
        text = codes[starts[row] : starts[row + 1]]
        trie = _with_room(trie, n_nodes + len(text))
        node = -1
        for at in range(len(text) + 1):
            role = roles[text[at]] if at < len(text) else OTHER
            if role != LETTER:
                if node >= len(roles):  # More than one character.
                    words[filled] = node
                    filled += 1
                if role == WORD:
                    words[filled] = text[at]
                    filled += 1
                node = -1
            elif node < 0:
                node = text[at]
            else:
                node, n_nodes = _child(trie, node, text[at], n_nodes)
        word_starts[row + 1] = filled
    return words[:filled], word_starts, _node_names(trie, n_nodes, names)
