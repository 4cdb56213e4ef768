"""Sentences cut to at most 50 tokens, as the networks and the readability formulas read them."""

from collections.abc import Iterator
from itertools import pairwise

from study.features.annotation import Annotation

LONGEST_SEGMENT = 50
CLAUSE_OPENERS = frozenset(
    {"because", "but", "so", "You", "He", "She", "We", "It", "They", "Your", "His", "Her"}
)


def segments(text: Annotation) -> list[slice]:
    """Slices of `text.tokens` or `text.tags` that cover it in order. An empty text has none."""
    return [piece for sentence in text.sentences for piece in _pieces(text.tokens, sentence)]


def _pieces(tokens: list[str], sentence: slice) -> Iterator[slice]:
    if sentence.stop - sentence.start <= LONGEST_SEGMENT:
        yield sentence
        return
    breaks = [at for at in range(sentence.start + 1, sentence.stop) if tokens[at] in CLAUSE_OPENERS]
    for start, stop in pairwise([sentence.start, *breaks, sentence.stop]):
        for at in range(start, stop, LONGEST_SEGMENT):
            yield slice(at, min(at + LONGEST_SEGMENT, stop))
