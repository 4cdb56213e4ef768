"""The length of a text in any script, and the hashes by which texts are compared."""

import math
import re
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray

from study.hashing import hashed

# Chinese characters and kana are a word each, as word processors count them.
IDEOGRAPHS = re.compile(
    "[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\uff66-\uff9f\U00020000-\U000323af]"
)
# Thai, Lao, Tibetan, Burmese and Khmer spell their words, but put no spaces between them.
UNSPACED_LETTERS = re.compile("[\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff]")
LETTERS_IN_A_WORD = 4
WORDLIKE = re.compile(r"\w")


def count_words(text: str) -> int:
    if text.isascii():
        return len(text.split())
    rest, ideographs = IDEOGRAPHS.subn(" ", text)
    rest, letters = UNSPACED_LETTERS.subn(" ", rest)
    if not ideographs + letters:
        return len(text.split())
    spaced = sum(1 for piece in rest.split() if WORDLIKE.search(piece))
    return ideographs + math.ceil(letters / LETTERS_IN_A_WORD) + spaced


def measure_texts(texts: Sequence[str]) -> dict[str, NDArray]:
    """`fingerprint` ignores case, spacing and Unicode form; `digest` ignores nothing."""
    words, plain = np.empty(len(texts), np.int32), np.empty(len(texts), object)
    for row, text in enumerate(texts):
        pieces = normalize("NFKC", text).casefold().split()
        words[row] = len(pieces) if text.isascii() else count_words(text)
        plain[row] = " ".join(pieces)
    return {"words": words, "digest": hashed(texts), "fingerprint": hashed(plain)}
