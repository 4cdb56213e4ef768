"""Writes that are either whole or absent."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from study.errors import StudyError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that takes the place of `path` if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid4().hex}.partial{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def writing(place: Path) -> Iterator[None]:
    """Turns a full disk or a locked file into a message."""
    try:
        yield
    except OSError as error:
        raise StudyError(
            f"Cannot write here: {error.strerror or error}.",
            "Free some space, close any open results, or choose another place with --out.",
            place,
        ) from None
