"""Names that are safe as file names, LaTeX labels and LaTeX macros."""

import re
import unicodedata

DIGITS = ["Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine"]


def file_stem(name: str) -> str:
    return re.sub(r"[^\w-]+", "_", _unaccented(name), flags=re.ASCII) or "_"


def label(name: str) -> str:
    return re.sub(r"[^\w:./-]+", "_", _unaccented(name), flags=re.ASCII)


def macro(name: str) -> str:
    """`growth_slope_2` becomes `studyGrowthSlopeTwo`, since a macro's name holds only letters."""
    words = re.findall(r"[A-Za-z]+|[0-9]", _unaccented(name))
    return "study" + "".join(DIGITS[int(w)] if w.isdigit() else w[0].upper() + w[1:] for w in words)


def unused(name: str, taken: set[str], suffix: str = "_") -> str:
    """Claim a name, lengthened until it differs from those taken by more than case."""
    while name.lower() in taken:
        name += suffix
    taken.add(name.lower())
    return name


def _unaccented(name: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
