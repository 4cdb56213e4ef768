"""The 86 prompt-independent features of Ridley, He, Dai, Huang and Chen (2020)."""

from collections import Counter
from string import punctuation

from study.features.annotation import Annotation
from study.features.lexicons import sentiment_analyser
from study.features.prose import Prose, dale_chall, ratio
from study.features.segments import segments

COUNT = 86
TAGS = (
    *(",", ".", "VB", "JJR", "WP", "PRP$", "VBN", "VBG", "IN", "CC", "JJS", "PRP", "MD", "WRB"),
    *("RB", "VBD", "RBR", "VBZ", "NNP", "POS", "WDT", "DT", "CD", "NN", "TO", "JJ", "VBP", "RP"),
    "NNS",
)


def ridley_features(prose: Prose) -> dict[str, float]:
    text = prose.annotation
    return {
        **_readability(text),
        **_lengths(prose),
        **_syntax(text),
        "misspellings": prose.misspellings,
        "automated_readability": prose.automated_readability,
        "linsear_write": prose.linsear_write,
        "content_word_share": ratio(len(prose.words) - prose.stop_words, len(prose.words)),
        **_sentiment(text),
        **{f"share_of_{tag}": ratio(prose.tag_counts[tag], len(text.tags)) for tag in TAGS},
    }


def _readability(text: Annotation) -> dict[str, float]:
    """The 35 measures of the `readability` package, on segments."""
    from readability import PUNCTRE, getmeasures

    if all(PUNCTRE.match(token) for token in text.tokens):  # The package refuses these.
        return dict.fromkeys(_measures(getmeasures("word"), 1), 0.0)
    lines = "\n".join(" ".join(text.tokens[segment]) for segment in segments(text))
    return _measures(getmeasures(lines), text.paragraphs)


def _measures(groups: dict[str, dict[str, float]], paragraphs: int) -> dict[str, float]:
    counts = groups["sentence info"]
    del counts["directspeech_ratio"]
    counts["paragraphs"] = paragraphs
    counts["sentences_per_paragraph"] = counts["sentences"] / paragraphs
    # The package adds this formula's constant on the wrong side of its threshold.
    groups["readability grades"]["DaleChallIndex"] = dale_chall(
        counts["complex_words_dc"], counts["words"], counts["sentences"]
    )
    return {
        f"{group}/{name}": value for group, each in groups.items() for name, value in each.items()
    }


def _lengths(prose: Prose) -> dict[str, float]:
    return {
        "word_length": prose.word_length,
        "word_length_variance": _variance(list(map(len, prose.words))),
        "sentence_length": prose.sentence_length,
        "sentence_length_variance": _variance(list(map(len, prose.sentences))),
        "characters": prose.characters,
        "words": len(prose.words),
        "commas_and_prepositions": prose.token_counts[","] + prose.tag_counts["IN"],
        "words_used_once": list(Counter(prose.words).values()).count(1),
    }


def _variance(values: list[int]) -> float:
    return ratio(
        len(values) * sum(each * each for each in values) - sum(values) ** 2, len(values) ** 2
    )


def _syntax(text: Annotation) -> dict[str, float]:
    depths, sizes = _tree(text.heads)
    relative = [relation == "relcl" for relation in text.relations]
    clause_sizes = [size for size, is_clause in zip(sizes, relative, strict=True) if is_clause]
    sentences = text.sentences
    return {
        "relative_clauses": ratio(len(clause_sizes), len(sentences)),
        "relative_clause_size": ratio(sum(clause_sizes), len(clause_sizes)),
        "most_relative_clauses": max((sum(relative[each]) for each in sentences), default=0),
        "sentence_depth": ratio(sum(max(depths[each]) for each in sentences), len(sentences)),
        "token_depth": ratio(sum(depths), len(depths)),
    }


def _tree(heads: list[int]) -> tuple[list[int], list[int]]:
    """Each token's depth below its root, and the number of tokens in its subtree."""
    children: list[list[int]] = [[] for _ in heads]
    downwards: list[int] = []
    for token, head in enumerate(heads):
        (downwards if head == token else children[head]).append(token)
    depths, sizes = [0] * len(heads), [1] * len(heads)
    for token in downwards:  # The list grows as it is read.
        for child in children[token]:
            depths[child] = depths[token] + 1
            downwards.append(child)
    for token in reversed(downwards):
        if depths[token]:
            sizes[heads[token]] += sizes[token]
    return depths, sizes


def _sentiment(text: Annotation) -> dict[str, float]:
    tones = [_tone(sentence) for sentence in text.sentence_texts]
    mean = ratio(sum(tones), len(tones))
    return {
        "positive_sentences": ratio(sum(tone > 0 for tone in tones), len(tones)),
        "negative_sentences": ratio(sum(tone < 0 for tone in tones), len(tones)),
        "neutral_sentences": ratio(tones.count(0), len(tones)),
        "positivity": max(mean, 0),
        "negativity": max(-mean, 0),
    }


def _tone(sentence: str) -> float:
    """VADER's compound score. A third of sentences have no word that it knows, and skip it."""
    analyser, words = sentiment_analyser(), sentence.lower().split()
    known = analyser.lexicon.keys()
    bare = [word.strip(punctuation) for word in words]
    if sentence.isascii() and known.isdisjoint(bare) and known.isdisjoint(words):
        return 0
    return analyser.polarity_scores(sentence)["compound"]
