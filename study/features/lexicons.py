"""Word lists, each loaded on first use."""

import re
from functools import cache, lru_cache
from importlib import metadata
from runpy import run_path
from typing import Any

from study.errors import missing_extra

PACKAGES = ("pyspellchecker", "readability", "vaderSentiment")

_VOWEL_GROUP = re.compile(r"[aeiouy]+")
_SILENT_ENDING = re.compile(r"(?:(?<![aeiouy])(?<![^aeiouy]l)e|(?<![aeiouytd])ed)$")


@cache
def lexicon_versions() -> str:
    try:
        return ", ".join(f"{name} {metadata.version(name)}" for name in PACKAGES)
    except metadata.PackageNotFoundError:
        raise missing_extra("Computing essay features", "nlp") from None


@cache
def stop_words() -> frozenset[str]:
    """spaCy's list, read from its file because importing spaCy takes seconds."""
    source = metadata.distribution("spacy").locate_file("spacy/lang/en/stop_words.py")
    return frozenset(run_path(str(source))["STOP_WORDS"])


@cache
def dictionary() -> frozenset[str]:
    from spellchecker import SpellChecker

    return frozenset(SpellChecker().word_frequency.dictionary)


@cache
def easy_words() -> frozenset[str]:
    """The Dale–Chall list."""
    from readability.langdata import LANGDATA

    return LANGDATA["en"]["basicwords"]


@cache
def sentiment_analyser() -> Any:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    return SentimentIntensityAnalyzer()


@lru_cache(maxsize=500_000)
def syllables(word: str) -> int:
    """Groups of vowels in a lower-cased word, less a silent -e or -ed, and at least one."""
    return max(1, len(_VOWEL_GROUP.findall(_SILENT_ENDING.sub("", word))))
