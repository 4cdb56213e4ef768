"""Dependencies between content words, as strings that can be counted like n-grams."""

from collections.abc import Sequence

from study.features.annotation import DEFAULT_PARSER, Annotation, annotate

CONTENT_TAGS = ("NN", "VB", "JJ", "RB", "CD")
AUXILIARIES = frozenset({"aux", "auxpass"})
PREPOSITIONAL = frozenset({"prep", "agent", "dative"})
NEGATING_DETERMINERS = frozenset({"no", "neither"})


def dependency_features(
    texts: Sequence[str], parser: str = DEFAULT_PARSER, jobs: int = 1
) -> list[list[str]]:
    """For each text, its `relation:head:dependent` triples of lemmas, such as `neg:melt:not`."""
    return [_triples(annotation) for annotation in annotate(texts, parser, jobs)]


def _triples(text: Annotation) -> list[str]:
    lemmas, heads, relations = text.lemmas, text.heads, text.relations
    is_content = [
        tag.startswith(CONTENT_TAGS) and relation not in AUXILIARIES
        for tag, relation in zip(text.tags, relations, strict=True)
    ]
    triples = []
    for at, (lemma, head, relation) in enumerate(zip(lemmas, heads, relations, strict=True)):
        if relation == "neg" or (relation == "det" and lemma in NEGATING_DETERMINERS):
            triples.append(f"neg:{lemmas[head]}:{lemma}")
        elif is_content[at] and head != at:
            if relation == "pobj" and relations[head] in PREPOSITIONAL:
                # "melts in water" links two content words through a function word.
                relation, head = f"prep_{lemmas[head]}", heads[head]
            if is_content[head]:
                triples.append(f"{relation}:{lemmas[head]}:{lemma}")
    return triples
