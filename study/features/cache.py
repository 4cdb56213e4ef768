"""A per-user store of whatever is slow to compute from a text, keyed by the text's hash."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

from platformdirs import user_cache_path

from study.errors import StudyError
from study.progress import progress_bar

SECONDS_TO_WAIT_FOR_A_WRITER = 600
TEXTS_PER_PIECE = 200

# Given the texts that are not stored yet, yields their values a few at a time, in any order.
Producer = Callable[[list[str]], Iterable[Mapping[str, bytes]]]


def cache_folder() -> Path:
    return Path(os.environ.get("STUDY_CACHE") or user_cache_path("study"))


def digest(content: bytes) -> bytes:
    return blake2b(content, digest_size=16).digest()


def folder_digest(folder: Path) -> str:
    """A short hash of a model's files, wherever the folder lies."""
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    return digest(b"".join(digest(path.read_bytes()) for path in files)).hex()[:12]


@dataclass(frozen=True)
class TextCache:
    """One SQLite file. Its transactions make interruptions and concurrent writers harmless."""

    kind: str
    version: str  # Everything but the text that the values depend on.

    @property
    def path(self) -> Path:
        return cache_folder() / f"{self.kind}-{digest(self.version.encode()).hex()[:12]}.sqlite"

    def fill(self, texts: Iterable[str], produce: Producer) -> None:
        """Compute and store what is missing, keeping each piece as soon as it is done."""
        with self._opened() as database:
            missing = [
                text
                for text in dict.fromkeys(texts)
                if not database.execute("SELECT 1 FROM entry WHERE key = ?", _key(text)).fetchone()
            ]
            if not missing:
                return
            pieces = produce(missing)  # It may fill other caches first, with their own bars.
            with progress_bar(f"Computing {self.kind}", len(missing)) as advance:
                for piece in pieces:
                    entries = [(*_key(text), value) for text, value in piece.items()]
                    with database:
                        database.executemany("INSERT OR IGNORE INTO entry VALUES (?, ?)", entries)
                    advance(len(piece))

    def fetch(self, texts: Sequence[str], produce: Producer) -> list[bytes]:
        self.fill(texts, produce)
        with self._opened() as database:
            query = "SELECT value FROM entry WHERE key = ?"
            return [database.execute(query, _key(text)).fetchone()[0] for text in texts]

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise self._unusable(error) from error
        try:
            with closing(sqlite3.connect(self.path, SECONDS_TO_WAIT_FOR_A_WRITER)) as database:
                database.execute("CREATE TABLE IF NOT EXISTS entry (key BLOB UNIQUE, value BLOB)")
                yield database
        except sqlite3.DatabaseError as error:
            raise self._unusable(error) from error

    def _unusable(self, error: Exception) -> StudyError:
        return StudyError(
            f"This cache file cannot be used: {error}.",
            "Delete it to have it rebuilt, or set STUDY_CACHE to a folder with room to write.",
            self.path,
        )


def in_pieces(texts: list[str]) -> list[list[str]]:
    """Shares of work small enough to lose to an interruption."""
    return [texts[at : at + TEXTS_PER_PIECE] for at in range(0, len(texts), TEXTS_PER_PIECE)]


def on_cores(
    work: Callable[[list[str]], dict[str, bytes]], texts: list[str], jobs: int
) -> Iterator[dict[str, bytes]]:
    from joblib import Parallel, delayed

    pieces = in_pieces(texts)
    workers = Parallel(min(jobs, len(pieces)), return_as="generator_unordered")
    return workers(delayed(work)(piece) for piece in pieces)


def _key(text: str) -> tuple[bytes]:
    return (digest(text.strip().encode(errors="replace")),)
