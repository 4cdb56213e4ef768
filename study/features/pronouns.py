"""English pronouns in Li and Ng's seven groups."""

_WORDS = {
    "first_person": "i me my mine myself we us our ours ourselves",
    "second_person": "you your yours yourself yourselves",
    "third_person": "he him his himself she her hers herself it its itself "
    "they them their theirs themselves",
    "demonstrative": "this that these those",
    "interrogative": "who whom whose which what whoever whichever whatever",
    "indefinite": "all another any anybody anyone anything both each either everybody everyone "
    "everything few many neither nobody none nothing one oneself others several some somebody "
    "someone something",
}
GROUP_OF = {word: group for group, words in _WORDS.items() for word in words.split()}
GROUPS = (*_WORDS, "relative")


def pronoun_group(word: str, tag: str, in_question: bool) -> str | None:
    """The group of a lower-cased word of `GROUP_OF`, or None where it is no pronoun."""
    group = GROUP_OF[word]
    if group == "interrogative":
        return group if in_question else "relative"
    if word == "that":
        return {"DT": group, "WDT": "relative"}.get(tag)
    return None if tag == "CD" else group
