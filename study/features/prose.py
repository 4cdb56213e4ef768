"""Counts of whole words and sentences, which Ridley's and Uto's features share."""

import re
from collections import Counter

from study.features.annotation import Annotation
from study.features.lexicons import dictionary, stop_words, syllables

# The parser splits "dont" into "do" and "nt", which would hide the misspelling.
_WHOLE_WORD = re.compile(r"@?\w+(?:'\w+)*")
LINSEAR_SAMPLE = 100


def ratio(part: float, whole: float) -> float:
    """Zero when there is nothing to divide by, so that an empty essay has finite features."""
    return part / whole if whole else 0.0


def dale_chall(difficult_words: float, words: float, sentences: float) -> float:
    share = ratio(difficult_words, words)
    return 15.79 * share + 0.0496 * ratio(words, sentences) + (3.6365 if share > 0.05 else 0)


class Prose:
    def __init__(self, text: Annotation) -> None:
        self.annotation = text
        self.sentences = [
            words for each in text.sentence_texts if (words := _WHOLE_WORD.findall(each))
        ]
        self.words = [word for sentence in self.sentences for word in sentence]
        self.word_counts = Counter(map(str.lower, self.words))
        self.token_counts, self.tag_counts = Counter(text.tokens), Counter(text.tags)
        self.characters = sum(map(len, self.words))
        self.word_length = ratio(self.characters, len(self.words))
        self.sentence_length = ratio(len(self.words), len(self.sentences))
        self.stop_words = sum(
            self.word_counts[word] for word in self.word_counts.keys() & stop_words()
        )
        self.misspellings = sum(n for word, n in self.word_counts.items() if _is_misspelt(word))
        self.automated_readability = 4.71 * self.word_length + 0.5 * self.sentence_length - 21.43
        self.linsear_write = self._linsear_write()

    def _linsear_write(self) -> float:
        sentences = seen = 0
        while sentences < len(self.sentences) and seen < LINSEAR_SAMPLE:
            seen += len(self.sentences[sentences])
            sentences += 1
        points = sum(
            1 if syllables(word.lower()) < 3 else 3 for word in self.words[:LINSEAR_SAMPLE]
        )
        rate = ratio(points, sentences)
        return rate / 2 if rate > 20 else rate / 2 - 1


def _is_misspelt(word: str) -> bool:
    """Placeholders and numbers never are."""
    known = dictionary()
    return word not in known and word[0].isalpha() and word.removesuffix("'s") not in known
