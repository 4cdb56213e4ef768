"""From a user's file to text."""

import gzip
import zlib
from math import inf
from pathlib import Path

from charset_normalizer import from_bytes

from study.errors import StudyError

# In order of preference. Left to rank them, the detector misreads valid UTF-8 such as `α→β`, and
# unrestricted it takes German for cp1250.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]


def read_text(path: Path, encoding: str | None = None) -> str:
    try:
        raw = path.read_bytes()
        raw = gzip.decompress(raw) if path.suffix.lower() == ".gz" else raw
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise StudyError(f"Cannot read this file: {reason}.", "Check the path.", path) from None
    if encoding is None:
        found = from_bytes(raw, cp_isolation=ENCODINGS, threshold=inf, preemptive_behaviour=False)
        match = min(found, key=lambda each: ENCODINGS.index(each.encoding), default=None)
        if match is None:
            raise StudyError("This is not a text file.", "Save it as UTF-8 text.", path)
        return str(match).removeprefix("\ufeff")
    try:
        return raw.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise StudyError(f"'{encoding}' is not an encoding.", "Try utf-8 or cp1252.") from None
    except UnicodeDecodeError as error:
        raise StudyError(
            f"This line is not valid {encoding}.",
            "Declare the file's real encoding, or leave `encoding` out.",
            path,
            raw.count(b"\n", 0, error.start) + 1,
        ) from None
