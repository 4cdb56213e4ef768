"""25 features of length, syntax, words and readability, after Uto, Xie and Ueno (2020)."""

from math import sqrt

from study.features.lexicons import easy_words, syllables
from study.features.prose import Prose, dale_chall, ratio

COUNT = 25
WORD_CLASSES = {
    "nouns": "NN",
    "verbs": "VB",
    "adverbs": "RB",
    "adjectives": "JJ",
    "conjunctions": "CC",
}


def uto_features(prose: Prose) -> dict[str, float]:
    return {
        "words": len(prose.words),
        "sentences": len(prose.sentences),
        "lemmas": sum(lemma[-1].isalnum() for lemma in set(prose.annotation.lemmas)),
        "commas": prose.token_counts[","],
        "exclamation_marks": prose.token_counts["!"],
        "question_marks": prose.token_counts["?"],
        "word_length": prose.word_length,
        "sentence_length": prose.sentence_length,
        **{
            name: sum(n for tag, n in prose.tag_counts.items() if tag.startswith(start))
            for name, start in WORD_CLASSES.items()
        },
        "misspellings": prose.misspellings,
        "stop_words": prose.stop_words,
        **_readability(prose),
    }


def _readability(prose: Prose) -> dict[str, float]:
    words, sentences, length = len(prose.words), len(prose.sentences), prose.sentence_length
    total = polysyllabic = difficult = 0
    easy = easy_words()
    for word, n in prose.word_counts.items():
        beats = syllables(word)
        total += n * beats
        polysyllabic += n * (beats >= 3)
        difficult += n * (beats >= 2 and word not in easy)
    per_word = ratio(total, words)
    return {
        "automated_readability": prose.automated_readability,
        "coleman_liau": 5.88 * prose.word_length - 29.6 * ratio(sentences, words) - 15.8,
        "dale_chall": dale_chall(difficult, words, sentences),
        "flesch_ease": 206.835 - 84.6 * per_word - 1.015 * length,
        "kincaid": 11.8 * per_word + 0.39 * length - 15.59,
        "fog": 0.4 * (length + 100 * ratio(polysyllabic, words)),
        "linsear_write": prose.linsear_write,
        "smog": sqrt(30 * ratio(polysyllabic, sentences)) + 3,
        "difficult_words": difficult,
        "syllables": total,
    }
