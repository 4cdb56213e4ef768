"""Li and Ng's (2024) counts of tag bigrams, pronouns and common words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray

from study.features.annotation import Annotation
from study.features.lexicons import stop_words
from study.features.pronouns import GROUP_OF, GROUPS, pronoun_group

COMMONEST_WORDS = 100
PRONOUN_TERMS = (*(f"pronoun:{word}" for word in GROUP_OF), *(f"pronouns:{g}" for g in GROUPS))


@dataclass(frozen=True)
class Terms:
    """What one text holds, such as `tags:DT+NN`, `pronoun:she`, `pronouns:relative`, `word:cat`."""

    names: list[str]
    counts: NDArray[np.uint16]  # For each name: its occurrences, and the sentences that hold it.
    sentences: int


@dataclass(frozen=True)
class Vocabulary:
    bigrams: tuple[str, ...]  # A column each.
    words: tuple[str, ...]  # Pronouns too. Three columns each.

    @property
    def columns(self) -> list[str]:
        kinds = ("count", "sentences", "sentence_share")
        return [*self.bigrams, *(f"{word}/{kind}" for kind in kinds for word in self.words)]


def count_terms(text: Annotation) -> Terms:
    stops = stop_words()
    by_sentence = []
    for sentence in text.sentences:
        words, tags = [token.lower() for token in text.tokens[sentence]], text.tags[sentence]
        terms = [f"tags:{first}+{second}" for first, second in pairwise(tags)]
        for word, tag in zip(words, tags, strict=True):
            if word in GROUP_OF:
                if group := pronoun_group(word, tag, words[-1] == "?"):
                    terms += f"pronoun:{word}", f"pronouns:{group}"
            elif word not in stops and word.isalpha():
                terms.append(f"word:{word}")
        by_sentence.append(terms)
    occurrences = Counter(chain.from_iterable(by_sentence))
    holders = Counter(chain.from_iterable(map(set, by_sentence)))
    counts = [list(occurrences.values()), [holders[name] for name in occurrences]]
    return Terms(list(occurrences), np.array(counts).T.astype(np.uint16), len(by_sentence))


class TermTable:
    """The terms of many texts. What it returns for some rows never depends on the others."""

    def __init__(self, texts: Sequence[Terms]) -> None:
        import pandas as pd
        from scipy.sparse import csr_array

        names = np.array([name for text in texts for name in text.names], dtype=object)
        codes, distinct = pd.factorize(names)
        self._names = pd.Index(distinct, dtype=str)
        self._sentences = np.array([max(text.sentences, 1) for text in texts], np.float32)
        starts = np.cumsum([0, *(len(text.names) for text in texts)])
        shape = len(texts), len(distinct) + 1  # The last column stands for terms that none has.
        self._occurrences, self._holders = (
            csr_array((counts.astype(np.float32), codes, starts), shape)
            for counts in np.concatenate([text.counts for text in texts]).T
        )

    def vocabulary(self, rows: NDArray[np.intp]) -> Vocabulary:
        """Every tag bigram of these rows, the pronouns, and these rows' commonest words."""
        totals = self._occurrences[rows].sum(axis=0)[:-1]
        seen = dict(zip(self._names[totals > 0], totals[totals > 0], strict=True))
        words = sorted((-n, name) for name, n in seen.items() if name.startswith("word:"))
        return Vocabulary(
            tuple(sorted(name for name in seen if name.startswith("tags:"))),
            (*PRONOUN_TERMS, *(name for _, name in words[:COMMONEST_WORDS])),
        )

    def matrix(self, vocabulary: Vocabulary, rows: NDArray[np.intp]) -> NDArray[np.float32]:
        counted = self._names.get_indexer([*vocabulary.bigrams, *vocabulary.words])
        holders = self._holders[rows][:, counted[len(vocabulary.bigrams) :]].toarray()
        shares = holders / self._sentences[rows, None]
        return np.hstack([self._occurrences[rows][:, counted].toarray(), holders, shares])
